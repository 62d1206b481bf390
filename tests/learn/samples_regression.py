from dm_lib.learn.learners.regression import LinearRegression, Logistic
from dm_lib.learn.learners.scorecard import Scorecard

METHODS = ("lasso", "plain", "backward", "stepwise")
SAMPLES = [kind(method) for kind in (Logistic, LinearRegression) for method in METHODS]
SAMPLES += [Logistic("elastic net"), Scorecard(monotone=False, higher="more likely")]
