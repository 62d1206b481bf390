"""The plain forms that learners' results are converted to.

Each gives margins for a matrix of features: a prediction or log-odds for each row, or with many classes a
row of log-probabilities, up to a constant.
"""
