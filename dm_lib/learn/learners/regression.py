"""Linear and logistic regression."""

from typing import Annotated

from dm_lib.core.params import Param
from dm_lib.learn.conversions import joined, ridge
from dm_lib.learn.examples import Examples
from dm_lib.learn.learner import Learned, Learner
from dm_lib.model.arrays import bounded
from dm_lib.model.families.linear import Linear


class Regressing(Learner, frozen=True):
    purpose = "Adds up one weight per column."
    assumes = "Each column has a straight-line effect."
    suits = "Explaining."
    shortcomings = "It is blind to curves and interactions."
    group = "Readable"

    penalty: Annotated[
        float, Param("Penalty", "How strongly weights are pulled towards zero.", 1e-6, 1e6)
    ] = 10.0

    def fit(self, examples: Examples) -> Learned:
        from sklearn.impute import SimpleImputer
        from sklearn.preprocessing import StandardScaler

        imputer, scaler = SimpleImputer(keep_empty_features=True), StandardScaler(copy=False)
        design = scaler.fit_transform(imputer.fit_transform(bounded(examples.features)))
        weights, intercepts = ridge(design, examples, self.penalty)
        fill = tuple(imputer.statistics_.tolist())
        parts = [
            Linear(float(intercept - column @ scaler.mean_), tuple(column.tolist()), fill)
            for intercept, column in zip(intercepts, weights.T / scaler.scale_, strict=True)
        ]
        return Learned(joined(parts))


class Logistic(Regressing, frozen=True, tag="logistic"):
    title = "Logistic regression"
    tasks = ("two classes", "many classes")


class LinearRegression(Regressing, frozen=True, tag="linear"):
    title = "Linear regression"
    tasks = ("regression",)
