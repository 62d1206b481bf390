"""Sampling within groups."""

from typing import Annotated, Literal

import numpy as np

from dm_lib.core.errors import UserError
from dm_lib.core.params import Param
from dm_lib.core.table import Column
from dm_lib.core.words import count, percent
from dm_lib.prepare.sampling.allocate import allocate, first_of_each
from dm_lib.prepare.sampling.base import ROWS, SizedSampling
from dm_lib.prepare.sampling.pool import Pool, keeping, kept, shuffle
from dm_lib.prepare.step import Fit, Sheet, Training
from dm_lib.profile.sample import Bins, Variable

MOST_STRATA = 5000
MOST_VALUES = 100  # numbers and dates with more are cut into tenths
BY_SPREAD = "by size × standard deviation"


class StratifiedSample(SizedSampling, frozen=True, tag="stratified sample"):
    title = "Stratified sample"
    purpose = "Train on a random sample from each class of the target, or from each level of a column."

    column: Annotated[
        str | None,
        Param("Strata", "Leave empty for the target. Measurements are cut into tenths.", pick="column"),
    ] = None
    allocation: Annotated[
        Literal["in proportion", "equally", "by size × standard deviation"],
        Param("Share the rows out", "The last (Neyman allocation) gives more to strata that vary more."),
    ] = "in proportion"
    spread_of: Annotated[
        str | None,
        Param(
            "Standard deviation of",
            "Leave empty for the target.",
            pick="numeric column",
            when=("allocation", BY_SPREAD),
        ),
    ] = None

    def describe(self) -> str:
        strata = f"“{self.column}”" if self.column else "the target"
        return f"Sample {self.amount}, stratified by {strata}, {self.allocation}"

    def fit(self, training: Training) -> Fit:
        pool = shuffle(training, self.seed, self._columns(training))
        strata = self._strata(pool)
        present, codes, rows = np.unique(strata.codes, return_inverse=True, return_counts=True)
        if len(rows) > MOST_STRATA:
            raise UserError(
                f"“{self.column}” has {len(rows):,} levels, and the most strata is {MOST_STRATA:,}. "
                "Choose a column with fewer, or take a cluster sample."
            )
        figures = {"Stratum": [strata.labels[code] for code in present], "Rows": rows.tolist()}
        weights = np.ones(len(rows)) if self.allocation == "equally" else rows
        if self.allocation == BY_SPREAD:
            varying = [pool.variables[-1].values] if self.spread_of else pool.targets
            spreads = np.hypot.reduce([_deviations(codes, values) for values in varying])
            figures["Standard deviation"] = spreads.tolist()
            weights = rows * (spreads / (spreads.max() or 1))
        taken = allocate(min(self.wanted(pool.total), pool.total), rows, weights)
        figures |= {"Sampled": taken.tolist(), "Share sampled": list(map(percent, taken / rows))}
        said = f"{kept(taken.sum(), pool.total)}, from {count((taken > 0).sum(), 'stratum', 'strata')}"
        return Fit(
            learned={ROWS: said if taken.all() else f"{said} of {len(rows):,}: too few rows for them all"},
            keep=keeping(training, pool, first_of_each(codes, taken)),
            exhibits=[Sheet("Allocation", list(figures), list(zip(*figures.values(), strict=True)))],
        )

    def _columns(self, training: Training) -> list[Column]:
        """The column of the strata, then that of the spread, unless they are the target or the same."""
        columns = [training.column(self.column)] if self.column else []
        if self.allocation == BY_SPREAD and self.spread_of:
            columns.append(training.column(self.spread_of, lambda column: column.numeric, "a number"))
        if not self.column or (self.allocation == BY_SPREAD and not self.spread_of):
            training.need_target()
        return list(dict.fromkeys(columns))

    def _strata(self, pool: Pool) -> Bins:
        if not self.column and pool.names:
            return Bins(pool.outcome.astype(int), pool.names)
        variable = pool.variables[0] if self.column else Variable(Column("", "number"), pool.outcome)
        return variable.binned(MOST_VALUES if len(np.unique(variable.ascending)) <= MOST_VALUES else 10)


def _deviations(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each group's sample standard deviation, or 0 where it has fewer than two values."""
    known = ~np.isnan(values)
    scale = np.abs(values[known]).max(initial=0) or 1
    values, rows = np.nan_to_num(values / scale), np.bincount(groups, known)
    means = np.bincount(groups, values) / np.maximum(rows, 1)
    squares = np.bincount(groups, known * (values - means[groups]) ** 2)
    return np.asarray(scale * np.sqrt(squares / np.maximum(rows - 1, 1)))
