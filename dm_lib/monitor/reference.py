"""What the training rows looked like: bins and counts, frozen when a model is deployed."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
from msgspec import Struct

from dm_lib.core.db import Db
from dm_lib.core.table import Column, ColumnType, Relation
from dm_lib.core.words import number
from dm_lib.monitor.counting import Magnitude, count_values, level_counts, numbers_query, one_by_one
from dm_lib.profile.counts import NUMBER_CELLS, batches

SCORE_COLUMN = " score"  # Import trims the names of columns, so no input has this one.

MAX_FREQUENT_LEVELS = 20
MAX_KNOWN_LEVELS = 10_000
FREQUENT_SHARE = 0.01
FREQUENT_ROWS = 10

# Places in every tuple of counts. Only text has a bin for other known levels.
OTHER, UNSEEN, MISSING = -3, -2, -1


class ColumnReference(Struct, frozen=True, kw_only=True):
    """`counts` has the ranges between `edges`, or the `levels` and then other; then unseen; then missing."""

    name: str
    type: ColumnType
    importance: float
    counts: tuple[int, ...]
    edges: tuple[float, ...] = ()
    magnitude: Magnitude = Magnitude()
    levels: tuple[str, ...] = ()
    rare_levels: tuple[str, ...] = ()

    @property
    def numeric(self) -> bool:
        return Column(self.name, self.type).numeric

    @property
    def labels(self) -> list[str]:
        """A name for each bin."""
        ranges = _whole_labels if self.type == "integer" and self.edges else _range_labels
        values = ranges(self.edges) if self.numeric else [*self.levels, "(other)"]
        return [*values, "(new)", "(missing)"]


class Reference(Struct, frozen=True, kw_only=True):
    """`dates` names the inputs that a batch must have but that are not tested.

    `name` says what the rows are, in words that can follow "against 3% in".
    """

    rows: int
    columns: tuple[ColumnReference, ...]
    score: ColumnReference
    dates: tuple[str, ...] = ()
    name: str = "training"

    @property
    def levels(self) -> dict[str, tuple[str, ...]]:
        """Every known level of each column."""
        return {column.name: (*column.levels, *column.rare_levels) for column in self.columns}

    def column(self, name: str) -> ColumnReference:
        """An input, or the score if `name` is `SCORE_COLUMN`."""
        return next(column for column in (*self.columns, self.score) if column.name == name)


def freeze(db: Db, inputs: Relation, scores: Relation | None, importance: Mapping[str, float]) -> Reference:
    """The reference for a model's raw training `inputs` and the out-of-fold column "score" of `scores`."""
    rows = db.value(f"SELECT count(*) FROM {inputs.sql}")
    tested = [column for column in inputs.columns if not column.temporal]
    texts = one_by_one(db, inputs, [c for c in tested if not c.numeric], rows)
    frozen = {
        column.name: column
        for column in (
            *_freeze_numbers(db, inputs, [c for c in tested if c.numeric], rows, importance),
            *(_freeze_levels(db, source, column, importance) for source, column in texts),
        )
    }
    scores = named_scores(scores or Relation("(SELECT 0 AS score LIMIT 0)", ()))
    (score,) = _freeze_numbers(db, scores, scores.columns, rows, {})
    return Reference(
        rows=rows,
        columns=tuple(frozen[column.name] for column in tested),
        score=score,
        dates=tuple(column.name for column in inputs.columns if column.temporal),
    )


def named_scores(scores: Relation) -> Relation:
    """The column "score" under the name that tells it from an input."""
    return Relation(
        f'(SELECT score AS "{SCORE_COLUMN}" FROM {scores.sql})', (Column(SCORE_COLUMN, "number"),)
    )


def edge_labels(edges: Sequence[float]) -> dict[float, str]:
    """Each edge as people write it, with more digits where two would otherwise look the same."""
    labels = {edge: number(edge) for edge in edges}
    return labels if len(set(labels.values())) == len(labels) else {edge: f"{edge:,.15g}" for edge in edges}


def _range_labels(edges: Sequence[float]) -> list[str]:
    if not edges:
        return ["(any value)"]
    text = edge_labels(edges)
    # A value with a bin of its own is not in the range above it.
    start = {edge: f"over {text[edge]}" if edges.count(edge) > 1 else text[edge] for edge in edges}
    between = [text[a] if a == b else f"{start[a]} to under {text[b]}" for a, b in pairwise(edges)]
    last = start[edges[-1]] + (" or more" if edges.count(edges[-1]) == 1 else "")
    return [f"under {text[edges[0]]}", *between, last]


def _whole_labels(edges: Sequence[float]) -> list[str]:
    """`3` and `5 to 6`, where other numbers need `3 to under 4` and `5 to under 7`."""
    labels = _range_labels(edges)
    for n, (a, b) in enumerate(pairwise(edges), 1):
        low, high = a + (edges.count(a) > 1), b - 1
        if low <= high:
            labels[n] = f"{low:,.0f}" + f" to {high:,.0f}" * (high > low)
    return labels


def _freeze_numbers(
    db: Db, relation: Relation, columns: Sequence[Column], rows: int, importance: Mapping[str, float]
) -> Iterator[ColumnReference]:
    def frozen(column: Column, values: np.ndarray) -> ColumnReference:
        edges = _edges(values)
        counted = count_values(values, edges)
        return ColumnReference(
            name=column.name,
            type=column.type,
            importance=float(importance.get(column.name, 0)),
            counts=counted.counts,
            edges=edges,
            magnitude=counted.magnitude,
        )

    with ThreadPoolExecutor() as pool:  # NumPy sorts on one core, but lets go of the interpreter
        for batch in batches(columns, rows, NUMBER_CELLS):
            yield from pool.map(frozen, batch, db.arrays(numbers_query(relation, batch)))


def _edges(values: np.ndarray) -> tuple[float, ...]:
    """The deciles of the values, which are sorted in place. One that spans several is given twice."""
    values.sort()
    finite = values[values.searchsorted(-np.inf, "right") : values.searchsorted(np.inf)]
    # Adding zero turns -0.0 into 0.0.
    deciles = [float(finite[(i * len(finite) - 1) // 10]) + 0 for i in range(1, 10) if len(finite)]
    return tuple(edge for edge, times in Counter(deciles).items() for _ in range(min(times, 2)))


def _freeze_levels(
    db: Db, relation: Relation, column: Column, importance: Mapping[str, float]
) -> ColumnReference:
    found = db.rows(f"""
        SELECT level, n, sum(n) OVER () FROM {level_counts(relation, column)}
        ORDER BY level IS NOT NULL, n DESC, level LIMIT {MAX_KNOWN_LEVELS + 2}""")
    rows = found[0][2] if found else 0
    seen = {level: n for level, n, _ in found}
    missing = seen.pop(None, 0)
    # Past the cap, levels as rare as the first one left out are all forgotten.
    forgotten = list(seen.values())[MAX_KNOWN_LEVELS] if len(seen) > MAX_KNOWN_LEVELS else 0
    known = [level for level, n in seen.items() if n > forgotten]
    # A row counts as unseen if the other rows would not have made its level known: without a cap, if it is
    # the only one. That is the rate of new levels to expect from an unchanged source.
    settled = {level: n for level, n in seen.items() if n > forgotten + 1}
    # Among many levels, some look frequent by luck unless they have a fair number of rows.
    least = max(FREQUENT_SHARE * rows, FREQUENT_ROWS if len(seen) > MAX_FREQUENT_LEVELS else 0)
    frequent = [n for n in settled.values() if n >= least][:MAX_FREQUENT_LEVELS]
    settled_rows = sum(settled.values())
    return ColumnReference(
        name=column.name,
        type=column.type,
        importance=float(importance.get(column.name, 0)),
        counts=(*frequent, settled_rows - sum(frequent), rows - missing - settled_rows, missing),
        levels=tuple(known[: len(frequent)]),
        rare_levels=tuple(known[len(frequent) :]),
    )
