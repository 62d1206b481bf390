"""The queries that count a column's rows into bins. Only counts leave DuckDB, so memory stays bounded."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import Any

from msgspec import Struct

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.table import Column, Relation

COLUMNS_PER_SCAN = 50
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


def count_numbers(
    db: Db, relation: Relation, columns: Sequence[Column], edges: Sequence[Sequence[float]]
) -> list[tuple[tuple[int, ...], Magnitude]]:
    """For each column of a whole table, its counts and its magnitude."""
    return [(each.counts, each.magnitude) for each in count_ranges(db, relation, columns, edges)]


def count_ranges(
    db: Db, relation: Relation, columns: Sequence[Column], edges: Sequence[Sequence[float]]
) -> list[Counted]:
    """For each column, its rows in each range, unseen (none) and missing."""
    log = "ln(abs(nullif({x}, 0)))"
    moments = ["count_if({x} > 0)", "count_if({x} < 0)", f"sum({log})", f"sum({log} * {log})"]
    aggregates = [[*moments, "count(*)", "count({x})", *_rows_below(cuts)] for cuts in edges]
    counted = []
    for result in aggregate(db, relation, [f"{column.sql}::DOUBLE" for column in columns], aggregates):
        positive, negative, total, squares, rows, present, *below = (value or 0 for value in result)
        ranges = [high - low for low, high in pairwise([0, *below, present])]
        counted.append(Counted((*ranges, 0, rows - present), (positive, negative, total, squares)))
    return counted


def _rows_below(edges: Sequence[float]) -> list[str]:
    """An edge belongs to the range above it; one that is given twice is a range of its own."""
    return [
        f"count_if({{x}} {'<=' if edge == before else '<'} {sql.literal(edge)})"
        for before, edge in pairwise([math.nan, *edges])
    ]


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
