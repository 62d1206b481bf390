"""A Bayesian network: which columns depend on which."""
