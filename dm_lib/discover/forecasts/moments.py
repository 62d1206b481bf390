"""Reading the user's rows. That leaves a temporary table, `moments`, with a row for each series and date.

Its columns are `series`, `second`, `entries` (rows), `known` (rows with an amount), `total`, and a mean for each
indicator, `x0`, `x1` and so on.
"""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.table import Relation
from dm_lib.core.words import count
from dm_lib.discover.forecasts.periods import DAY, lacks_order, seconds
from dm_lib.discover.forecasts.settings import SeriesSetup
from dm_lib.discover.spelling import usual_spellings

MOST_SERIES = 2000
MOST_INDICATORS = 40
MOST_LEVELS = 12
LARGEST = 1e100
"""An amount beyond this counts as missing, so that squares and their sums stay finite."""


class Indicator(Struct, frozen=True):
    """A number's mean over a period's rows or, with `level`, the share of them in that category."""

    column: str
    level: str | None = None


@dataclass(frozen=True)
class Skipped:
    """The rows that have no date, and those whose date is far from all the others."""

    undated: int
    strays: int


def stage(db: Db, rows: Relation, setup: SeriesSetup, indicators: tuple[Indicator, ...]) -> Skipped:
    """Make `moments`. An amount or indicator that the rows lack is unknown."""
    time = rows.column(setup.time)
    series, names = _series(rows, setup)
    amount = numbers(rows, Indicator(setup.value)) if setup.value and not setup.counts else "1e0"
    means = "".join(f", favg({numbers(rows, each)}) AS x{n}" for n, each in enumerate(indicators))
    cells = (
        f"SELECT lower({series}) AS form, {seconds(time)} AS second, count(*) AS entries,"
        f" count({amount}) AS known, fsum({amount}) AS total{means} FROM {rows.sql} GROUP BY 1, 2"
    )
    db.run(
        "CREATE OR REPLACE TEMP TABLE moments AS SELECT usual AS series, cells.* EXCLUDE (form)"
        f" FROM ({cells}) AS cells JOIN {names} USING (form)"
    )
    undated = _remove(db, "second IS NULL")
    if undated:
        _refuse_other_spellings(db, rows, setup.time)
    return Skipped(undated, _remove_strays(db))


def _series(rows: Relation, setup: SeriesSetup) -> tuple[str, str]:
    """SQL for the name of a row's series, and for the table of their usual spellings."""
    if not setup.group:
        return "''", "(SELECT '' AS form, '' AS usual)"
    name = f"coalesce(nullif(trim({rows.column(setup.group).sql}::VARCHAR), ''), '(blank)')"
    return name, usual_spellings(name, rows.sql)


def numbers(rows: Relation, wanted: Indicator) -> str:
    """SQL for one row's value."""
    if not (column := rows.find(wanted.column)):
        return "NULL::DOUBLE"
    if wanted.level is not None:
        return f"(lower(trim({column.sql}::VARCHAR)) = {sql.literal(wanted.level)})::DOUBLE"
    value = f"TRY_CAST({column.sql} AS DOUBLE)"
    return f"(CASE WHEN abs({value}) <= {LARGEST} THEN {value} END)"


def days(db: Db) -> np.ndarray:
    """The days that have rows, in order."""
    return db.arrays(f"SELECT DISTINCT floor(second / {DAY})::BIGINT FROM moments ORDER BY 1")[0]


def check_roles(db: Db, rows: Relation, setup: SeriesSetup) -> None:
    """Refuse, before any work, a column with two roles, or too many series."""
    named = [name for name in (setup.time, setup.value, setup.group, *setup.indicators) if name]
    if twice := next((name for name in named if named.count(name) > 1), None):
        raise UserError(f"“{twice}” is chosen twice. Give each column one role.")
    if setup.value and not setup.counts and not rows.column(setup.value).numeric:
        raise UserError(f"“{setup.value}” does not hold numbers. Choose an amount, or none to count rows.")
    if setup.group:
        groups = db.value(f"SELECT count(*) FROM {_series(rows, setup)[1]}")
        if groups > MOST_SERIES:
            raise UserError(
                f"“{setup.group}” would make {groups:,} series, and the limit is {MOST_SERIES:,}."
                " Choose a broader grouping, or filter the rows."
            )


def indicators_of(db: Db, rows: Relation, setup: SeriesSetup) -> tuple[Indicator, ...]:
    """A number as it is; a category as one indicator for each level but the commonest."""
    found: list[Indicator] = []
    for column in map(rows.column, setup.indicators):
        if column.numeric or column.type == "boolean":
            found.append(Indicator(column.name))
            continue
        levels = db.rows(
            f"SELECT lower(trim({column.sql}::VARCHAR)) FROM {rows.sql} WHERE {column.sql} IS NOT NULL"
            " GROUP BY 1 ORDER BY count(*) DESC, 1"
        )
        if not 2 <= len(levels) <= MOST_LEVELS:
            raise UserError(
                f"The indicator “{column.name}” has {count(len(levels), 'different value')}. Choose a number, or"
                f" a category with 2 to {MOST_LEVELS}. To mark some dates, give the others a value too."
            )
        found += [Indicator(column.name, level) for (level,) in levels[1:]]
    if len(found) > MOST_INDICATORS:
        raise UserError(
            f"The indicators make {len(found)} inputs, and the limit is {MOST_INDICATORS}. Choose fewer."
        )
    return tuple(found)


def _remove(db: Db, condition: str) -> int:
    removed = int(db.value(f"SELECT coalesce(sum(entries), 0) FROM moments WHERE {condition}"))
    db.run(f"DELETE FROM moments WHERE {condition}")
    return removed


def _refuse_other_spellings(db: Db, rows: Relation, name: str) -> None:
    """A few words among the dates, such as `Total`, are passed over. Many mean that these are no dates."""
    column = rows.column(name)
    unread, example = db.row(
        f"SELECT count({column.sql}), min({column.sql})::VARCHAR FROM {rows.sql} WHERE {seconds(column)} IS NULL"
    )
    read = db.value("SELECT coalesce(sum(entries), 0) FROM moments")
    if not read or unread > max(1, read / 10):
        if unread and lacks_order(example):
            raise UserError(
                f"“{name}” has dates such as “{example}” that could be day first or month first."
                " Import the file again with the date order set (--date-order dmy or mdy)."
            )
        found = f"holds “{example}”, which is no date" if unread else "is empty"
        raise UserError(
            f"“{name}” {found}. Choose a column of dates, or of periods such as 2024-01, 2024 Q1 or 2024."
        )


def _remove_strays(db: Db) -> int:
    """A date or two, such as 1900-01-01, that lie further from the rest than these do from one another."""
    found = days(db)
    few = max(1, len(found) // 50)
    if len(found) < 8:
        return 0
    core = found[few:-few]
    breaks = np.flatnonzero(np.diff(found) > max(2 * (core[-1] - core[0]), 366))
    first = max((found[n + 1] for n in breaks if n < few), default=found[0])
    last = min((found[n] for n in breaks if n >= len(found) - 1 - few), default=found[-1])
    return _remove(db, f"second < {first * DAY} OR second >= {(last + 1) * DAY}")
