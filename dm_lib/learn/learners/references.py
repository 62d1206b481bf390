"""What every model is held against: knowing nothing, and what the business does today."""

from typing import Annotated

import numpy as np

from dm_lib.core.params import Param
from dm_lib.learn.conversions import constant, joined, ridge
from dm_lib.learn.examples import Examples
from dm_lib.learn.learner import Folds, Learned, Learner, Validated
from dm_lib.model.arrays import bounded
from dm_lib.model.families.linear import Additive, Curve

_KNOTS = 200


class Reference(Learner, frozen=True):
    """It is judged as one fixed score: refitted in each fold, its ties would fall apart between folds."""

    group = "References"

    def validate(self, folds: Folds) -> Validated:
        features = np.concatenate([fold.tested.features[:, : len(self.formulas)] for fold in folds.parts])
        return Validated(self, self.fit(folds.parts[-1].fitted).predictor.margin(features))


class Baseline(Reference, frozen=True, tag="baseline"):
    title = "Naive baseline"
    purpose = "Gives every row the overall rate or mean."
    assumes = "No column says anything."
    suits = "Showing what a model has to beat."
    shortcomings = "It cannot tell one row from another."

    def fit(self, examples: Examples) -> Learned:
        return constant(examples)


class CurrentRule(Reference, frozen=True, tag="current"):
    title = "Current rule"
    purpose = "Ranks rows by the rule or the score that the business uses today."
    assumes = (
        "The rule could be worked out when each decision was made. Training rows show which way it points."
    )
    suits = "Showing what a model adds to today’s practice."
    shortcomings = "A yes/no rule ranks in two steps only."

    formula: Annotated[
        str,
        Param("Rule or score", "A column, or a formula such as recency < 90 and orders >= 2.", formula=True),
    ] = ""

    @property
    def formulas(self) -> tuple[str, ...]:
        return (self.formula,)

    @property
    def reads_recipe(self) -> bool:
        return False

    def fit(self, examples: Examples) -> Learned:
        """A line through the score, or for classes through its rank, so that its order is kept."""
        x = bounded(examples.features[:, 0])
        known = np.sort(x[~np.isnan(x)])
        if not len(known) or known[0] == known[-1]:
            return constant(examples)
        knots = np.unique(np.quantile(known, np.linspace(0, 1, _KNOTS), method="nearest"))
        ranks = np.searchsorted(known, knots) + np.searchsorted(known, knots, "right")
        values = ranks if examples.classes else knots
        values = (values - values.mean()) / values.std()
        design = np.column_stack([np.nan_to_num(np.interp(x, knots, values)), np.isnan(x)])
        weights, intercepts = ridge(design, examples, 0.1)
        parts = [
            Additive(intercept, (Curve(0, tuple(knots.tolist()), tuple((slope * values).tolist()), gap),))
            for intercept, (slope, gap) in zip(intercepts.tolist(), weights.T.tolist(), strict=True)
        ]
        return Learned(joined(parts))
