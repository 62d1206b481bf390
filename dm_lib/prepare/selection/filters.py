"""Judging each column by itself."""

import math
from collections.abc import Callable
from typing import Annotated, Literal

import numpy as np

from dm_lib.core.errors import UserError
from dm_lib.core.params import Param
from dm_lib.core.table import Column
from dm_lib.prepare.selection.study import Ranking, bins, standardised
from dm_lib.prepare.step import Fit, Training
from dm_lib.profile.association import links
from dm_lib.profile.outcome import Outcome
from dm_lib.profile.sample import Variable

CELLS = 2_000_000
SMOOTHING = 0.5  # rows added to every bin of each class


def information(variable: Variable, outcome: Outcome) -> float:
    return outcome.information(bins(variable))


def divergence(variable: Variable, outcome: Outcome) -> float:
    """The mean of the two directions, in bits; and of many classes, the mean of each against the rest."""
    if outcome.many:
        return float(np.mean([divergence(variable, each) for _, each in outcome.against_the_rest()]))
    table = _table(variable, outcome) + SMOOTHING
    p, q = (table / table.sum(axis=0)).T
    return float((p - q) @ np.log2(p / q) / 2)


def logworth(variable: Variable, outcome: Outcome) -> float:
    """−log₁₀ of the p-value. Unlike the statistic, it compares columns with different numbers of levels."""
    from scipy.special import gammaincc

    table = _table(variable, outcome)
    if len(table) < 2:
        return 0.0
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    a, x = (table.shape[0] - 1) * (table.shape[1] - 1) / 2, ((table - expected) ** 2 / expected).sum() / 2
    if (p := gammaincc(a, x)) > 1e-300:
        return abs(math.log10(p))
    # Strong columns must still be told apart where p underflows, so take the tail's asymptote.
    return float(x + math.lgamma(a) - a * math.log(x) + math.log(x - a + 1)) / math.log(10)


def correlation(variable: Variable, outcome: Outcome) -> float:
    """Pearson's, without its sign; for text, the correlation ratio. Many classes count as text."""
    if variable.levels is None and not outcome.many:
        return abs(float(np.mean(standardised(variable.values) * standardised(outcome.values))))
    found = links(
        [variable, Variable(Column("", "number"), outcome.values, outcome.names if outcome.many else None)]
    )
    return found[0].strength if found else 0.0


def _table(variable: Variable, outcome: Outcome) -> np.ndarray:
    """Rows in each bin and class."""
    codes, classes = bins(variable), outcome.classes.max() + 1
    table = np.bincount(codes * classes + outcome.classes, None, (codes.max() + 1) * classes).reshape(
        -1, classes
    )
    return table[:, table.any(axis=0)]


_MEASURES: dict[str, tuple[str, Callable[[Variable, Outcome], float]]] = {
    "information gain": ("Information gain (bits)", information),
    "KL divergence": ("Class distance (KL, bits)", divergence),
    "chi-square": ("Chi-square logworth (−log₁₀ p)", logworth),
    "correlation": ("Absolute correlation", correlation),
}


class FilterColumns(Ranking, frozen=True, tag="filter columns"):
    title = "Filter columns"
    purpose = "Measure how much each column alone tells about the target, and keep the strongest."

    method: Annotated[
        Literal["information gain", "KL divergence", "chi-square", "correlation"],
        Param(
            "Measure", "Correlation sees only straight lines. Chi-square is given as −log₁₀ p: 2 is p = 0.01."
        ),
    ] = "information gain"

    def describe(self) -> str:
        return f"{self.rule} by {self.method}"

    def fit(self, training: Training) -> Fit:
        pool = self.study_target(training, CELLS)
        if self.method == "KL divergence" and not pool.names:
            raise UserError("This measure compares classes, and the target is an amount. Choose another.")
        outcome = Outcome(pool.outcome, pool.names, np.ones(len(pool)), pool.lots % 2 == 1)
        heading, measure = _MEASURES[self.method]
        return self.rank(pool, heading, [measure(variable, outcome) for variable in pool.variables])
