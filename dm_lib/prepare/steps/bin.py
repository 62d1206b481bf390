"""Cutting numbers into bands."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np

from dm_lib.core import sql
from dm_lib.core.errors import UserError
from dm_lib.core.expr import Bands, Ref
from dm_lib.core.params import Param
from dm_lib.core.table import Column
from dm_lib.core.words import count, number, series
from dm_lib.prepare.step import Fit, Stage, Step, Training
from dm_lib.prepare.steps.changes import Change, Keep, Numbers, gather, is_number, made, scope
from dm_lib.prepare.steps.figures import measure, quantiles, ranges, shrinking

READABLE_BINS = 10
MOST_BINS = 100
MOST_ROWS = 50_000  # that supervised bins learn from
LEAST_SHARE = 0.05  # of the rows in a supervised bin
WORTHWHILE = 10  # a further supervised cut must remove this many rows' worth of variance


class Bin(Step, frozen=True, tag="bin"):
    title = "Bin"
    purpose = "Cut numbers into bands, which are easy to explain and let a linear model bend."
    group = "Construct"
    stage = Stage.RESHAPE

    columns: Numbers = ()
    method: Annotated[
        Literal["equal depth", "equal width", "manual", "supervised"],
        Param(
            "Method", "Equal depth puts as many rows in each bin. Supervised cuts where the target changes."
        ),
    ] = "equal depth"
    bins: Annotated[
        int | None,
        Param(
            "Bins",
            "Leave empty for the number that suits the rows.",
            2,
            MOST_BINS,
            when=("method", "equal depth", "equal width", "supervised"),
        ),
    ] = None
    edges: Annotated[
        tuple[float, ...], Param("Edges", "An edge belongs to the bin above it.", when=("method", "manual"))
    ] = ()
    result: Annotated[Literal["labels", "numbers"], Param("Give the bins as", "Numbers count from 1.")] = (
        "labels"
    )
    keep: Keep = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.method == "manual" and not 0 < len(self.edges) < MOST_BINS:
            raise UserError(
                f"Manual bins need edges. Give between 1 and {MOST_BINS - 1}, such as 18, 40 and 65."
            )

    def describe(self) -> str:
        bins = f"{self.bins} " if self.bins and self.method != "manual" else ""
        return f"Cut {scope(self.columns, 'numeric column')} into {bins}{self.method.replace(' ', '-')} bins"

    def fit(self, training: Training) -> Fit:
        columns = training.pick(self.columns, is_number)
        found = zip(columns, self._edges(training, columns), strict=True)
        return gather(training, (self._change(column, sorted(set(edges))) for column, edges in found))

    def _edges(self, training: Training, columns: Sequence[Column]) -> list[list[float]]:
        if self.method == "manual":
            return [list(map(float, self.edges))] * len(columns)
        bins = self.bins or suggested_bins(
            measure(training, [["count(*)"]])[0][0], len(training.classes) or 2
        )
        if self.method == "equal depth":
            return _equal_depth(training, columns, bins)
        if self.method == "equal width":
            return [_equal_width(*ends, bins) if ends else [] for ends in ranges(training, columns)]
        training.need_target()
        sample = training.sample(columns, MOST_ROWS)
        if len(training.classes) > 2:
            targets = (sample.outcome == np.unique(sample.outcome)[:, None]) * 1.0
        else:
            targets = sample.outcome[None] * shrinking(float(np.abs(sample.outcome).max()))
        return [_supervised(values, targets, bins) for values in sample.values.T]

    def _change(self, column: Column, edges: list[float]) -> Change:
        shown = [number(edge) for edge in edges]
        if self.method == "manual" or len(set(shown)) < len(shown):
            shown = [f"{edge:,}".removesuffix(".0") for edge in edges]
        values = _labels(shown) if self.result == "labels" else [n + 1.0 for n in range(len(edges) + 1)]
        expr = Bands(Ref(column.name), tuple(edges), tuple(values))
        output = made(column.name + " bin" * self.keep, expr, "text" if self.result == "labels" else "number")
        cuts = f"cut at {series(shown, most=10)}" if edges else "since there is nowhere to cut"
        return Change(column, f"{count(len(values), 'bin')}, {cuts}", [output])


def suggested_bins(rows: int, classes: int = 2) -> int:
    return max(classes, min(READABLE_BINS, rows // (3 * classes)))


def _labels(edges: list[str]) -> list[str]:
    if not edges:
        return ["any"]
    return [f"under {edges[0]}", *(f"{a} to under {b}" for a, b in pairwise(edges)), f"{edges[-1]} or more"]


def _equal_width(low: float, high: float, bins: int) -> list[float]:
    # Rounded, so that a value such as 0.3 is not a hair below the edge that it stands on.
    edges = (float(f"{low * (1 - n / bins) + high * (n / bins):.15g}") for n in range(1, bins))
    return [edge for edge in edges if low < edge <= high]


def _equal_depth(training: Training, columns: Sequence[Column], bins: int) -> list[list[float]]:
    """A lowest value that fills a bin, such as zero, gets one to itself: the cut moves to the next value."""
    found = [cuts or [0.0] for cuts in quantiles(training, columns, [n / bins for n in range(bins)])]
    aggregates = [
        [f"min(CASE WHEN {name} > {sql.literal(low)} THEN {name} END)"] if low in cuts else []
        for name, (low, *cuts) in zip((sql.name(column.name) for column in columns), found, strict=True)
    ]
    return [
        [
            edge
            for edge in (*second, *cuts)
            if edge is not None and edge > low and edge >= min(second, default=low)
        ]
        for (low, *cuts), second in zip(found, measure(training, aggregates), strict=True)
    ]


def _supervised(values: np.ndarray, targets: np.ndarray, bins: int) -> list[float]:
    """Cut again and again where that lowers the targets' variance most, as a tree on this column would.

    With a 0/1 row of `targets` for each class, that is Gini's criterion.
    """
    known = ~np.isnan(values)
    distinct, place, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    if len(distinct) < 2:
        return []
    targets = targets[:, known] - targets[:, known].mean(axis=1, keepdims=True)
    rows = np.append(0, counts.cumsum())
    sums = np.array([np.append(0, np.bincount(place, target).cumsum()) for target in targets])

    def best_cut(start: int, end: int) -> tuple[float, int, int, int]:
        below, total = rows[start + 1 : end] - rows[start], rows[end] - rows[start]
        excess = (
            sums[:, start + 1 : end] - sums[:, [start]] - below * (sums[:, [end]] - sums[:, [start]]) / total
        )
        gains = (excess**2).sum(axis=0) * total / (below * (total - below))
        gains[np.minimum(below, total - below) < LEAST_SHARE * rows[-1]] = -1
        return (
            (gains.max(), start + 1 + gains.argmax(), start, end) if len(gains) else (-1, start, start, end)
        )

    edges: list[float] = []
    candidates = [best_cut(0, len(distinct))]
    while len(edges) < bins - 1:
        gain, cut, start, end = best = max(candidates)
        if gain <= (WORTHWHILE * targets.var(axis=1).max() * len(targets) ** 0.5 if edges else 0):
            break
        candidates.remove(best)
        candidates += [best_cut(start, cut), best_cut(cut, end)]
        edges.append(float(distinct[cut]))
    return edges
