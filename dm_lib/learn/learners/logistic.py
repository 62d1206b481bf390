"""Logistic regression, fitted by scikit-learn."""

import warnings
from collections.abc import Callable
from typing import Annotated

from dm_lib.core.params import Param
from dm_lib.learn.learner import Examples, Learned, Learner
from dm_lib.model.predictor import Linear, bounded


class Logistic(Learner, frozen=True, tag="logistic"):
    title = "Logistic regression"
    purpose = "Adds up one weight per column. Stable and easy to explain, but blind to interactions."

    penalty: Annotated[
        float,
        Param("Penalty", "How strongly weights are pulled towards zero (ridge).", 1e-6, 1e6, advanced=True),
    ] = 10.0

    def fit(self, examples: Examples, tick: Callable[[], None]) -> Learned:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.impute import SimpleImputer
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        imputer, scaler = SimpleImputer(keep_empty_features=True), StandardScaler(copy=False)
        regression = LogisticRegression(C=1 / self.penalty, max_iter=300)
        # Stopping short only shrinks the weights a little, and validation measures the result.
        warnings.filterwarnings("ignore", "lbfgs failed to converge", ConvergenceWarning)
        pipeline = make_pipeline(imputer, scaler, regression).fit(
            bounded(examples.features), examples.outcome
        )

        weights = regression.coef_[0] / scaler.scale_
        intercept = float(regression.intercept_[0] - weights @ scaler.mean_)
        linear = Linear(intercept, tuple(weights.tolist()), tuple(imputer.statistics_.tolist()))
        return Learned(linear, lambda x: pipeline.decision_function(bounded(x)))
