"""Linear and logistic regression: penalised, plain, or on inputs that are selected step by step."""

import warnings
from typing import Annotated, Literal

import numpy as np

from dm_lib.core.params import Param
from dm_lib.learn.characteristics import by_input
from dm_lib.learn.conversions import ridge
from dm_lib.learn.examples import Examples
from dm_lib.learn.learner import Learned, Learner
from dm_lib.learn.regress import exhibits
from dm_lib.learn.regress.design import Design
from dm_lib.learn.regress.estimate import estimate
from dm_lib.learn.regress.likelihood import Criterion
from dm_lib.learn.regress.stepwise import select
from dm_lib.model.model import Exhibit
from dm_lib.model.task import Kind

_LASSO_SHARES = {"ridge": 0.0, "lasso": 1.0, "elastic net": 0.5}
_SELECTIONS = ("forward", "backward", "stepwise")
_MOST_COEFFICIENTS = 1500


class Regressing(Learner, frozen=True):
    suits = "Effects that must be stated and tested, few rows, and a yardstick for more flexible models."
    shortcomings = (
        "It is blind to curves and interactions that the recipe does not make, and extremes pull it."
    )
    group = "Readable"

    method: Annotated[
        Literal["ridge", "lasso", "elastic net", "plain", "forward", "backward", "stepwise"],
        Param(
            "Method",
            "Ridge shrinks coefficients, and lasso and elastic net also drop some. Plain gives p-values, as do "
            "forward, backward and stepwise, which choose the columns.",
        ),
    ] = "ridge"
    penalty: Annotated[
        float,
        Param(
            "Penalty",
            "How strongly coefficients are pulled towards zero.",
            1e-6,
            1e6,
            when=("method", *_LASSO_SHARES),
            tries=(0.1, 1.0, 3.0, 10.0, 30.0, 100.0, 1000.0),
        ),
    ] = 10.0
    criterion: Annotated[
        Criterion,
        Param("Criterion", "SBC keeps fewer columns.", when=("method", *_SELECTIONS), tries=("AIC", "SBC")),
    ] = "AIC"

    @property
    def label(self) -> str:
        if self.method in _SELECTIONS:
            return f"{self.title}, {self.method} by {self.criterion}"
        return self.title + f", {self.method}" * (self.method != "ridge")

    def check(self, kind: Kind, rows: int, features: int) -> None:
        super().check(kind, rows, features)
        if self.method not in _LASSO_SHARES:
            self.refuse_beyond(300 if self.method in _SELECTIONS else 1000, features, "features")
        if self.method != "ridge":
            self.refuse_beyond(20_000_000 // features, rows)

    def fit(self, examples: Examples) -> Learned:
        design = Design.of(examples)
        if self.method not in _LASSO_SHARES:
            return self._unpenalised(design)
        weights, intercepts = self._shrunk(design)
        coefficients, outputs = np.vstack([intercepts, weights]), slice(None) if examples.many else 0
        return Learned(
            design.predictor(range(len(weights)), coefficients),
            lambda x: (design.standardised(x) @ weights + intercepts)[:, outputs],
            lambda: [exhibits.penalised(design, coefficients)],
        )

    def _shrunk(self, design: Design) -> tuple[np.ndarray, np.ndarray]:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import ElasticNet, LogisticRegression

        rows, share = design.examples, _LASSO_SHARES[self.method]
        if not (share and design.factor.any()):
            return ridge(design.matrix, rows, self.penalty)
        rows.tick()
        warnings.filterwarnings("ignore", category=ConvergenceWarning)
        if rows.classes:
            model = LogisticRegression(
                C=1 / self.penalty, l1_ratio=share, solver="saga", tol=1e-3, random_state=rows.seed
            )
        else:
            model = ElasticNet(self.penalty / rows.weight.sum(), l1_ratio=share, precompute=True)
        centre, unit = rows.standard  # so that the penalty means the same in any currency
        model.fit(design.matrix, (rows.outcome - centre) / unit, sample_weight=rows.weight)
        return np.atleast_2d(model.coef_).T * unit, np.atleast_1d(model.intercept_) * unit + centre

    def _unpenalised(self, design: Design) -> Learned:
        examples, groups = design.examples, by_input(design.examples)
        sets = max(len(examples.classes) - 1, 1)
        self.refuse_beyond(_MOST_COEFFICIENTS // sets, len(examples.columns), "features")
        stages = select(design, self.method, self.criterion) if self.method in _SELECTIONS else []
        offered = sorted(n for name in (stages[-1].inputs if stages else groups) for n in groups[name])
        found = estimate(design, design.estimable(offered))
        coefficients = np.pad(found.coefficients, ((0, 0), (int(examples.many), 0)))

        def original(features: np.ndarray) -> np.ndarray:
            margin = design.standardised(features)[:, found.places] @ coefficients[1:] + coefficients[0]
            return np.asarray(margin if examples.many else margin[:, 0])

        def tables() -> list[Exhibit]:
            made = [exhibits.overall(found), exhibits.tested(design, found, offered, bool(stages))]
            return made + [exhibits.trace(stages, self.criterion)] * bool(stages)

        return Learned(design.predictor(found.places, coefficients), original, tables)


class Logistic(Regressing, frozen=True, tag="logistic"):
    title = "Logistic regression"
    purpose = "Adds up a coefficient times each column, which gives the log-odds of the class."
    assumes = "Each column has a straight-line effect on the log-odds, and rows are independent."
    tasks = ("two classes", "many classes")


class LinearRegression(Regressing, frozen=True, tag="linear"):
    title = "Linear regression"
    purpose = "Adds up a coefficient times each column, which gives the amount."
    assumes = "Each column has a straight-line effect. Its tests also need independent errors of even spread."
    tasks = ("regression",)
