"""Growing a sample until more rows change nothing."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from dm_lib.core.errors import UserError
from dm_lib.core.params import Param
from dm_lib.core.words import count, number, percent
from dm_lib.prepare.sampling.base import MOST_ROWS, ROWS, Sampling
from dm_lib.prepare.sampling.pool import Pool, keeping, kept, shuffle
from dm_lib.prepare.selection import quick
from dm_lib.prepare.selection.study import coded, most_rows
from dm_lib.prepare.step import Fit, Plot, Training

MODEL = "quick model’s AUC"
CALM_STEPS = 2  # one small change is too often luck
FEWEST = 10  # a sample is measured once it has this many values, or this many rows of each class
MODEL_CELLS = 8_000_000
MOST_TESTED = 10_000
_SUMMARIES: dict[str, Callable[[np.ndarray], float]] = {
    "mean": np.mean,
    "median": lambda values: float(np.median(values)),
    "standard deviation": lambda values: values.std(ddof=1),
}


@dataclass(frozen=True)
class _Gauge:
    """A sample is the start of `order`. `read` gives its figure, and what a change is a share of."""

    pool: Pool
    order: np.ndarray
    read: Callable[[np.ndarray], tuple[float, float] | None]


class ProgressiveSample(Sampling, frozen=True, tag="progressive sample"):
    title = "Progressive sample"
    purpose = "Grow a random sample until a quick model’s AUC, or a summary of a column, stops changing."

    watch: Annotated[
        Literal["quick model’s AUC", "mean", "median", "standard deviation"], Param("Watch the")
    ] = "quick model’s AUC"
    column: Annotated[
        str | None,
        Param("Of", "Leave empty for the target.", pick="numeric column", when=("watch", *_SUMMARIES)),
    ] = None
    tolerance: Annotated[
        float,
        Param(
            "Largest change that counts as none",
            "A share of the column’s standard deviation, or of the AUC or the target rate itself.",
            0,
            0.5,
            share=True,
        ),
    ] = 0.01
    start: Annotated[int, Param("Rows to start with", "", FEWEST, MOST_ROWS, advanced=True)] = 500
    growth: Annotated[float, Param("Growth factor", "", 1.2, 10, advanced=True)] = 2.0

    @property
    def _watched(self) -> str:
        if self.watch == MODEL:
            return MODEL
        return f"{self.watch} of {f'“{self.column}”' if self.column else 'the target'}"

    def describe(self) -> str:
        return f"Grow a sample until the {self._watched} changes by {percent(self.tolerance, 2)} or less"

    def fit(self, training: Training) -> Fit:
        gauge = self._model(training) if self.watch == MODEL else self._summary(training)
        points, size = self._grow(gauge)
        axis = self._watched[0].upper() + self._watched[1:]
        curve = [Plot("As the sample grows", "Rows", axis, points, size)] if points else []
        if size is None:
            said = "could not be measured on so few values"
            if points:
                said = f"had not settled by {count(points[-1][0], 'row')}"
            return Fit(learned={ROWS: f"The {self._watched} {said}, so every row stays"}, exhibits=curve)
        said = f"{kept(size, gauge.pool.total)}: the {self._watched} settled at {number(points[-1][1])}"
        keep = keeping(training, gauge.pool, gauge.order[:size])
        return Fit(learned={ROWS: said}, keep=keep, exhibits=curve)

    def _grow(self, gauge: _Gauge) -> tuple[list[tuple[int, float]], int | None]:
        """The curve, and the size at which it settled if it did."""
        points: list[tuple[int, float]] = []
        size, calm = self.start, 0
        while True:
            sample = gauge.order[:size]
            if reading := gauge.read(sample):
                figure, unit = reading
                calm = calm + 1 if points and abs(figure - points[-1][1]) <= self.tolerance * unit else 0
                points.append((len(sample), figure))
            # A last step that is cut short changes little whether or not the figure has settled.
            if size >= len(gauge.order):
                return points, None
            if calm == CALM_STEPS:
                return points, size
            size = math.ceil(size * self.growth)

    def _summary(self, training: Training) -> _Gauge:
        if self.column:
            column = training.column(self.column, lambda column: column.numeric, "a number")
            pool = shuffle(training, self.seed, [column])
        else:
            training.need_target()
            pool = shuffle(training, self.seed)
            if pool.many:
                raise UserError(
                    f"A target of many classes has no {self.watch}. Name a column, or watch the quick model."
                )
        values = pool.variables[0].values if self.column else pool.outcome
        classes = not self.column and pool.binary
        scale = np.abs(np.nan_to_num(values)).max() or 1  # or squares could overflow

        def read(sample: np.ndarray) -> tuple[float, float] | None:
            known = values[sample][~np.isnan(values[sample])] / scale
            if (_rarer(known) if classes else len(known)) < FEWEST:
                return None
            unit = _rarer(known) / len(known) if classes else known.std()
            return float(scale * _SUMMARIES[self.watch](known)), float(scale * unit)

        return _Gauge(pool, np.arange(len(pool)), read)

    def _model(self, training: Training) -> _Gauge:
        training.need_target()
        columns = training.rows.columns
        pool = shuffle(training, self.seed, columns, most_rows(MODEL_CELLS, len(columns)))
        codes, parts = coded(pool), quick.parts(pool)
        tested = np.flatnonzero(parts == 0)[:MOST_TESTED]
        sides = pool.targets if pool.names else [_upper_half(pool.outcome)]
        # The same classes are judged at every size, so each must have enough rows to be tested on.
        judged = [side for side in sides if _rarer(side[tested]) >= FEWEST]

        def read(sample: np.ndarray) -> tuple[float, float] | None:
            if min((_rarer(side[sample]) for side in judged), default=0) < FEWEST:
                return None
            rows = np.concatenate([sample, tested])
            folds = (quick.Fold.of(codes[:, rows], side[rows], parts[rows], 0) for side in judged)
            return (auc := float(np.mean([fold.auc() for fold in folds]))), auc

        return _Gauge(pool, np.flatnonzero(parts != 0), read)


def _upper_half(amounts: np.ndarray) -> np.ndarray:
    """Rows at the median itself join the smaller side."""
    middle = np.quantile(amounts, 0.5, method="lower")
    return np.asarray(max(amounts > middle, amounts >= middle, key=_rarer), float)


def _rarer(outcome: np.ndarray) -> int:
    return int(min(outcome.sum(), len(outcome) - outcome.sum()))
