"""Many numeric columns as one standardised space, from which components, factors and clusters are made."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from dm_lib.core.errors import UserError
from dm_lib.core.expr import Const, Expr, Ref, Sum, call
from dm_lib.core.table import Column
from dm_lib.prepare.step import Fit, Output, Plot, Sheet, Training
from dm_lib.prepare.steps.changes import is_number, joint, made

MOST_ROWS = 20_000
DECIMALS = 10  # kept of what linear algebra gives, whose last digits vary between machines


@dataclass(frozen=True)
class Space:
    """A sample of the columns that vary, with mean 0 and deviation 1, and the mean in the gaps."""

    columns: Sequence[Column]
    constant: Sequence[Column]
    means: np.ndarray
    deviations: np.ndarray
    points: np.ndarray

    @property
    def correlations(self) -> np.ndarray:
        return np.asarray(self.points.T @ self.points / len(self.points))

    def combination(self, weights: np.ndarray, constant: float = 0.0) -> Expr:
        """A weighted sum of the standardised columns."""
        terms = tuple(
            call("coalesce", call("subtract", Ref(column.name), Const(mean)), Const(0.0))
            for column, mean in zip(self.columns, self.means.tolist(), strict=True)
        )
        return Sum(
            round(constant, DECIMALS), tuple((weights.round(DECIMALS) / self.deviations).tolist()), terms
        )

    def scores(self, noun: str, weights: np.ndarray) -> list[Output]:
        return [made(f"{noun} {n}", call("finite", self.combination(w))) for n, w in enumerate(weights, 1)]

    def loadings(self, noun: str, loadings: np.ndarray) -> Sheet:
        headings = ["Column", *(f"{noun} {n}" for n in range(1, len(loadings) + 1)), "Share explained"]
        table = np.vstack([loadings, (loadings**2).sum(axis=0)]).T.round(3) + 0.0
        return Sheet(
            "Loadings",
            headings,
            [[c.name, *row] for c, row in zip(self.columns, table.tolist(), strict=True)],
        )

    def fit(
        self,
        training: Training,
        outputs: Sequence[Output],
        said: Sequence[str],
        keep: bool,
        *exhibits: Plot | Sheet,
    ) -> Fit:
        """The fit that adds these outputs, with a sentence about each."""
        transform = joint(training, outputs, [*self.columns, *self.constant], keep)
        learned = {output.column.name: text for output, text in zip(transform.outputs, said, strict=True)}
        unused = {column.name: "Not used, since it does not vary" for column in self.constant}
        return Fit(transform, learned | unused, exhibits=exhibits)


@contextmanager
def standardised(training: Training, names: Sequence[str], least: int, most: int) -> Iterator[Space]:
    """The space of the named columns. Work on it runs on one thread, so that it repeats exactly."""
    from threadpoolctl import threadpool_limits

    columns = training.pick(names, is_number)
    if len(columns) > most:
        raise UserError(f"This step takes up to {most} columns, and has {len(columns):,}. Choose fewer.")
    values = training.sample(columns, MOST_ROWS).values
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    varies = high / 2 - low / 2 > 1e-290
    if varies.sum() < least:
        raise UserError(
            f"This step needs {least} or more numeric columns that vary. Choose more, or move it down."
        )
    size = np.maximum(-low, high)[varies]  # dividing by it first keeps the squares finite
    points = values[:, varies] / size
    means = np.nanmean(points, axis=0)
    points = np.nan_to_num(points - means, copy=False)
    deviations = points.std(axis=0)
    used = [column for column, flag in zip(columns, varies, strict=True) if flag]
    with threadpool_limits(1):
        yield Space(
            used, [c for c in columns if c not in used], means * size, deviations * size, points / deviations
        )


def signs(rows: np.ndarray) -> np.ndarray:
    """The sign by which to multiply each row so that its largest entry is positive."""
    largest = np.abs(rows).round(DECIMALS).argmax(axis=1, keepdims=True)
    return np.where(np.take_along_axis(rows, largest, axis=1) < 0, -1.0, 1.0)
