"""Counting a column's rows into bins, in bounded memory.

Text is grouped in DuckDB. Numbers stream through NumPy, which compares them several times as quickly.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import islice, pairwise
from typing import Any

import numpy as np
from msgspec import Struct

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.table import Column, Relation
from dm_lib.profile.counts import batches

COLUMNS_PER_SCAN = 50
CELLS_AT_ONCE = 10_000_000
PIECE_ROWS = 32_768  # few enough to stay in the processor's cache
NEW_LEVELS_KEPT = 100  # far more than are shown, so that parts of a batch can agree on the commonest


class Magnitude(Struct, frozen=True):
    """The non-zero values of a column. A change of units moves `log_mean` and nothing else."""

    rows: int = 0
    negative: float = 0.0
    log_mean: float = 0.0
    log_spread: float = 0.0


@dataclass(frozen=True)
class Counted:
    """One column of some rows. Those of two sets of rows add up to that of both."""

    counts: tuple[int, ...]
    sums: tuple[float, ...] = (0, 0, 0, 0)
    """How many values are positive and negative, and the sums of their logarithms and of the squares of those."""
    new_levels: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: Counted) -> Counted:
        return Counted(
            tuple(a + b for a, b in zip(self.counts, other.counts, strict=True)),
            tuple(a + b for a, b in zip(self.sums, other.sums, strict=True)),
            self.new_levels + other.new_levels,
        )

    @property
    def magnitude(self) -> Magnitude:
        positive, negative, total, squares = self.sums
        if not (rows := int(positive + negative)):
            return Magnitude()
        mean = total / rows
        # Rounded, since the last digits of a sum depend on how threads shared the rows.
        spread = math.sqrt(max(0.0, round(squares / rows - mean**2, 9)))
        return Magnitude(rows, negative / rows, round(mean, 6), round(spread, 6))

    def commonest_new(self, most: int) -> tuple[str, ...]:
        return tuple(sorted(self.new_levels, key=lambda level: (-self.new_levels[level], level))[:most])


def aggregate(
    db: Db, relation: Relation, values: Sequence[str], aggregates: Sequence[Sequence[str]]
) -> list[tuple[Any, ...]]:
    """For each value, the results of its own aggregates, in which `{x}` stands for the value."""
    results = []
    for start in range(0, len(values), COLUMNS_PER_SCAN):
        scan = range(start, min(start + COLUMNS_PER_SCAN, len(values)))
        inner = ", ".join(f"{values[i]} AS x{i}" for i in scan)
        outer = ", ".join(each.format(x=f"x{i}") for i in scan for each in aggregates[i])
        row = iter(db.row(f"SELECT {outer} FROM (SELECT {inner} FROM {relation.sql})"))
        results += [tuple(islice(row, len(aggregates[i]))) for i in scan]
    return results


def numbers_query(relation: Relation, columns: Sequence[Column]) -> str:
    """A SELECT of the columns as doubles, with NaN where they are missing."""
    cells = (f"coalesce({sql.name(c.name)}::DOUBLE, 'NaN'::DOUBLE) AS x{i}" for i, c in enumerate(columns))
    return f"SELECT {', '.join(cells)} FROM {relation.sql}"


def count_ranges(
    db: Db, relation: Relation, columns: Sequence[Column], edges: Sequence[Sequence[float]]
) -> list[Counted]:
    """For each column, its rows in each range, unseen (none) and missing."""
    cuts = dict(zip(columns, edges, strict=True))
    counted = {column: count_values(np.empty(0), cuts[column]) for column in columns}
    for group in batches(columns, PIECE_ROWS, CELLS_AT_ONCE):
        for piece in db.batches(numbers_query(relation, group), PIECE_ROWS):
            for column, values in zip(group, piece.columns, strict=True):
                counted[column] += count_values(np.from_dlpack(values), cuts[column])
    return list(counted.values())


def count_values(values: np.ndarray, edges: Sequence[float]) -> Counted:
    """An edge belongs to the range above it; one that is given twice is a range of its own."""
    if len(values) > PIECE_ROWS:
        pieces = (values[start : start + PIECE_ROWS] for start in range(0, len(values), PIECE_ROWS))
        return reduce(Counted.__add__, (count_values(piece, edges) for piece in pieces))
    present = _kept(values, np.isfinite(values))
    below = [
        _count(present <= edge if edge == before else present < edge)
        for before, edge in pairwise([math.nan, *edges])
    ]
    ranges = [high - low for low, high in pairwise([0, *below, len(present)])]
    logs, negative = np.log(np.abs(_kept(present, present != 0))), _count(present < 0)
    sums = (len(logs) - negative, negative, float(logs.sum()), float(np.square(logs).sum()))
    return Counted((*ranges, 0, len(values) - len(present)), sums)


def _kept(values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return values if wanted.all() else values[wanted]


def _count(marks: np.ndarray) -> int:
    return int(np.count_nonzero(marks))


def one_by_one(
    db: Db, relation: Relation, columns: Sequence[Column], rows: int
) -> Iterator[tuple[Relation, Column]]:
    """Each column, with a relation to query it in before the next is asked for.

    Planning a query takes time for every column of its source, so those of a wide one are copied out in groups.
    """
    if len(relation.columns) <= COLUMNS_PER_SCAN:
        yield from ((relation, column) for column in columns)
        return
    for group in batches(columns, rows, CELLS_AT_ONCE):
        db.run(
            f"CREATE OR REPLACE TEMP TABLE counted_columns AS {Relation(relation.sql, tuple(group)).query}"
        )
        yield from ((Relation("counted_columns", tuple(group)), column) for column in group)


def level_counts(relation: Relation, column: Column) -> str:
    """Text that can follow FROM: each `level` of the column, NULL included, with its `n` rows."""
    return f"(SELECT {column.sql}::VARCHAR AS level, count(*) AS n FROM {relation.sql} GROUP BY 1)"


def count_levels(
    db: Db, relation: Relation, column: Column, frequent: Sequence[str], rare: Sequence[str]
) -> Counted:
    """The rows in each frequent level, other, unseen and missing."""
    other, unseen, missing = range(len(frequent), len(frequent) + 3)
    known = f"[{', '.join(map(sql.literal, [*frequent, *rare]))}]::VARCHAR[]"
    found = db.rows(f"""
        SELECT CASE WHEN level IS NULL THEN {missing} WHEN place IS NULL THEN {unseen}
                    ELSE least(place - 1, {other}) END,
               sum(n), min((-n, level), {NEW_LEVELS_KEPT})
        FROM {level_counts(relation, column)}
        LEFT JOIN unnest({known}) WITH ORDINALITY AS known(level, place) USING (level)
        GROUP BY 1""")
    counts = {place: rows for place, rows, _ in found}
    new = Counter({level: -n for place, _, levels in found if place == unseen for n, level in levels})
    return Counted(tuple(counts.get(place, 0) for place in range(missing + 1)), new_levels=new)
