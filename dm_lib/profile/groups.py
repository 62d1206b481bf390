"""The parts of an exploring query: which rows, in which groups, measured how."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import Annotated, Literal

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.params import Param, Settings
from dm_lib.core.table import Column, Relation
from dm_lib.profile.bins import MISSING, OTHER, value_text
from dm_lib.profile.kinds import level_order

Aggregate = Literal["mean", "sum", "median", "minimum", "maximum", "count"]
Period = Literal["hour", "day", "week", "month", "quarter", "year"]
Test = Literal["is", "is not", "is at least", "is at most", "contains", "is missing", "is not missing"]

RANGES = 10
PERIOD_DAYS: dict[Period, float] = {
    "hour": 1 / 24,
    "day": 1,
    "week": 7,
    "month": 30,
    "quarter": 91,
    "year": 365,
}

_FUNCTIONS = {"mean": "avg", "minimum": "min", "maximum": "max"}
_OPERATORS = {"is": "=", "is not": "IS DISTINCT FROM", "is at least": ">=", "is at most": "<="}


class Filter(Settings, frozen=True):
    column: Annotated[str, Param("Column", pick="column")]
    test: Annotated[Test, Param("Test")] = "is"
    value: Annotated[str, Param("Value", "Write a date as 2025-12-31.")] = ""

    def __str__(self) -> str:
        return f"“{self.column}” {self.test}" + f" “{self.value}”" * (not self.test.endswith("missing"))

    def condition(self, db: Db, relation: Relation) -> str:
        column = relation.column(self.column)
        if self.test.endswith("missing"):
            return f"{column.sql} {self.test.replace('missing', 'NULL')}"
        if self.test == "contains":
            return f"contains(lower({column.sql}::VARCHAR), lower({sql.literal(self.value)}))"
        # A day stands for all of its hours.
        cell = f"{column.sql}::DATE" if column.temporal and ":" not in self.value else column.sql
        return f"{cell} {_OPERATORS[self.test]} {_constant(db, column, self.value)}"


def filtered(db: Db, relation: Relation, filters: Iterable[Filter]) -> Relation:
    return relation.where(" AND ".join(f"({f.condition(db, relation)})" for f in filters) or "TRUE")


def _constant(db: Db, column: Column, text: str) -> str:
    """What the user typed, as a value of the column."""
    if column.type == "text":
        return sql.literal(text)
    if column.numeric:
        type_, example = "HUGEINT" if text.strip().isdecimal() else "DOUBLE", "a number such as 12.5"
    elif column.temporal:
        type_, example = "TIMESTAMP", "a date such as 2025-12-31"
    else:
        type_, example = "BOOLEAN", "true or false"
    constant = f"TRY_CAST({sql.literal(text)} AS {type_})"
    # DuckDB would read 01/02/24 as a day in the year 1.
    if db.value(f"SELECT {constant} IS NULL") or (column.temporal and not text.strip()[:4].isdecimal()):
        raise UserError(f"“{column.name}” cannot be compared with “{text}”. Give {example}.")
    return constant


@dataclass(frozen=True)
class Measure:
    """An aggregate, and what to call it."""

    sql: str
    title: str
    style: Literal["integer", "number", "percent"]

    @property
    def of_rows(self) -> bool:
        return self.sql == "count(*)"


def measure(db: Db, relation: Relation, name: str | None, aggregate: Aggregate, level: str | None) -> Measure:
    """The count of rows, an aggregate of a column, or the share or count of rows where it equals `level`."""
    if not name:
        return Measure("count(*)", "Rows", "integer")
    column = relation.column(name)
    if level:
        hit = f"({Filter(name, 'is', level).condition(db, relation)})::INT"
        if aggregate in ("sum", "count"):
            return Measure(f"coalesce(sum({hit}), 0)", f"Rows where {column.name} is {level}", "integer")
        return Measure(f"avg({hit})", f"Share where {column.name} is {level}", "percent")
    if aggregate == "count":
        return Measure(f"count({column.sql})", f"Values of {column.name}", "integer")
    if not column.numeric and column.type != "boolean":
        raise UserError(
            f"“{column.name}” does not hold numbers, so it has no {aggregate}. "
            "Give one of its values to measure its share, or choose another column."
        )
    total = sql.finite(f"{_FUNCTIONS.get(aggregate, aggregate)}({column.sql}::DOUBLE)")
    return Measure(total, f"{aggregate.capitalize()} of {column.name}", "number")


@dataclass(frozen=True)
class Groups:
    """`sql` gives each row's position in `labels`. The last two are for other values and for the missing."""

    sql: str
    labels: Sequence[str]


def groups(db: Db, relation: Relation, name: str | None, most: int) -> Groups:
    """At most `most` groups: the commonest levels, ranges of numbers of equal depth, or periods."""
    if not name:
        return Groups("0", ["All rows"])
    column = relation.column(name)
    cell = column.sql
    if column.temporal:
        period = fitting_period(db, relation, column, most)
        cell = f"date_trunc('{period}', {cell})::TIMESTAMP"
    counted = (
        f"SELECT {cell} FROM {relation.sql} WHERE {cell} IS NOT NULL GROUP BY 1 ORDER BY count(*) DESC, 1"
    )
    levels = [level for (level,) in db.rows(f"{counted} LIMIT {most + 1}")]
    if column.numeric and len(levels) > most:
        return _ranges(db, relation, column, min(most, RANGES))
    if column.type == "text":
        levels = list(level_order(levels[:most]) or levels[:most])
        labels = levels
    else:
        levels = sorted(levels[:most])
        labels = [period_label(v, period) if column.temporal else _level_label(v) for v in levels]
    return _ladder(cell, [f"= {sql.literal(level)}" for level in levels], labels)


def _ranges(db: Db, relation: Relation, column: Column, most: int) -> Groups:
    shares = [i / most for i in range(most + 1)]
    low, *inner, high = db.value(f"SELECT quantile_disc({column.sql}, {shares}) FROM {relation.sql}")
    tops = sorted({*inner, high})
    labels = [f"{value_text(low)} to {value_text(tops[0])}" if low < tops[0] else value_text(low)]
    labels += [f"over {value_text(a)} to {value_text(b)}" for a, b in pairwise(tops)]
    return _ladder(column.sql, [f"<= {sql.literal(top)}" for top in tops], labels)


def _ladder(cell: str, tests: Sequence[str], labels: Sequence[str]) -> Groups:
    steps = " ".join(f"WHEN {cell} {test} THEN {i}" for i, test in enumerate(tests))
    position = f"(CASE WHEN {cell} IS NULL THEN {len(tests) + 1} {steps} ELSE {len(tests)} END)"
    return Groups(position, [*labels, OTHER, MISSING])


def _level_label(value: float) -> str:
    return str(value).lower() if isinstance(value, int) else f"{value:.12g}"


def fitting_period(db: Db, relation: Relation, column: Column, most: int) -> Period:
    """The shortest period of which the column spans fewer than `most`."""
    days = db.value(
        f"SELECT (epoch(max({column.sql})) - epoch(min({column.sql}))) / 86400 FROM {relation.sql}"
    )
    periods = [period for period in PERIOD_DAYS if period != "hour" or column.type == "timestamp"]
    return next((period for period in periods if (days or 0) / PERIOD_DAYS[period] <= most - 2), "year")


def period_label(start: datetime, period: Period) -> str:
    text = start.isoformat(" ", "minutes")
    if period == "quarter":
        return f"{text[:4]} Q{(start.month + 2) // 3}"
    return text[: {"hour": 16, "month": 7, "year": 4}.get(period, 10)]
