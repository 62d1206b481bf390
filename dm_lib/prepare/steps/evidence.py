"""Encoding a level by what the target does in it, without showing a training row its own outcome."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dm_lib.core import sql
from dm_lib.core.expr import Const, Expr, If, Ref, call, to_sql
from dm_lib.core.table import DRAW, OUTCOME
from dm_lib.prepare.step import Training
from dm_lib.prepare.steps.figures import GRAIN, grains, measure, shrinking
from dm_lib.prepare.steps.levels import Key, translated

PARTS = 5  # training rows get the figures of the other parts
PRIOR_ROWS = 20  # a level's rate is pulled towards the overall rate as if by this many rows
MOST_CLASSES = 10  # the commonest of many get a rate each


@dataclass(frozen=True)
class Tally:
    """Rows and summed outcomes by level and part. The last level stands for all that have no key."""

    value: Expr
    keys: Sequence[Key]
    rows: np.ndarray
    hits: np.ndarray
    binary: bool
    of: str = ""
    """Among many classes, the one that counts as a hit."""

    def figures(self, weigh: bool, parts: Sequence[int] = range(PARTS)) -> tuple[list[float], float]:
        """Each level's smoothed rate, or with `weigh` its weight of evidence; and that of unseen levels."""
        rows, hits = self.rows[:, parts].sum(axis=1), self.hits[:, parts].sum(axis=1)
        overall = float(hits.sum() / max(1, rows.sum()))
        rates: list[float] = ((hits + PRIOR_ROWS * overall) / (rows + PRIOR_ROWS))[:-1].tolist()
        if not weigh:
            return rates, overall
        return [_logit(rate) - _logit(overall) if 0 < overall < 1 else 0.0 for rate in rates], 0.0

    def lookup(self, weigh: bool, parts: Sequence[int] = range(PARTS)) -> Expr:
        figures, unseen = self.figures(weigh, parts)
        seen = self.rows[:-1, parts].sum(axis=1)
        table = [(key, figure) for key, figure, met in zip(self.keys, figures, seen, strict=True) if met]
        return translated(self.value, table, unseen)

    def out_of_fold(self, weigh: bool) -> Expr:
        expr = self.lookup(weigh, range(1, PARTS))
        for part in range(1, PARTS):
            in_part = call("equals", call("remainder", Ref(DRAW), Const(PARTS)), Const(part))
            expr = If(in_part, self.lookup(weigh, [other for other in range(PARTS) if other != part]), expr)
        return expr

    def information_value(self) -> float:
        hits, misses = self.hits.sum(axis=1), (self.rows - self.hits).sum(axis=1)
        return float((hits / hits.sum() - misses / misses.sum())[:-1] @ self.figures(weigh=True)[0])


def tally(training: Training, values: Sequence[Expr], keys: Sequence[Sequence[Key]]) -> list[list[Tally]]:
    """The outcomes beside each key of each value: one tally, or with many classes one for each."""
    if not values:
        return []
    training.need_target()
    if len(training.classes) > 2:
        common = f"SELECT {OUTCOME}::INT FROM {training.rows.sql} GROUP BY 1 ORDER BY count(*) DESC, 1"
        places = sorted(place for (place,) in training.db.rows(f"{common} LIMIT {MOST_CLASSES}"))
        sums = {training.classes[place]: f"count_if({OUTCOME} = {place})" for place in places}
        binary, grain, scale = True, 1.0, 1.0
    else:
        [(largest, binary)] = measure(training, [[f"max(abs({OUTCOME}))", f"bool_and({OUTCOME} IN (0, 1))"]])
        grain, scale = GRAIN, shrinking(largest)
        sums = {"": grains(f"{OUTCOME} * {sql.literal(scale)}")}
    starts = np.cumsum([0, *(len(known) + 1 for known in keys)]).tolist()
    slots = (
        translated(value, [(key, float(start + n)) for n, key in enumerate(known)], float(start + len(known)))
        for value, known, start in zip(values, keys, starts, strict=False)
    )
    totals = ", ".join(f"{each}::DOUBLE AS c{n}" for n, each in enumerate(sums.values()))
    cell, counted, *summed = training.db.arrays(f"""
        SELECT slot * {PARTS} + part, count(*), {totals}
        FROM (SELECT unnest([{", ".join(map(to_sql, slots))}])::INTEGER AS slot,
                     {DRAW} % {PARTS} AS part, {OUTCOME} FROM {training.rows.sql})
        GROUP BY 1""")
    rows, *hits = np.zeros((1 + len(sums), starts[-1], PARTS))
    rows.flat[cell] = counted
    for table, total in zip(hits, summed, strict=True):
        table.flat[cell] = total / grain / scale
    return [
        [
            Tally(value, known, rows[start:end], table[start:end], binary, of)
            for of, table in zip(sums, hits, strict=True)
        ]
        for value, known, start, end in zip(values, keys, starts, starts[1:], strict=False)
    ]


def _logit(rate: float) -> float:
    return math.log(rate / (1 - rate))
