"""The working parts of linear and logistic regression."""
