"""Steps that choose training rows, and the calculator of sample sizes."""
