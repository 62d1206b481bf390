"""A measure over time, and the dates at which its level changed."""

from itertools import pairwise
from typing import Literal

import numpy as np
from msgspec import Struct

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.table import Column, Relation
from dm_lib.discover.anomalies import changes
from dm_lib.model.arrays import Array, bounded
from dm_lib.profile.bins import DAY, moment
from dm_lib.profile.groups import PERIOD_DAYS, Measure, Period, period_label

Step = Literal["automatic", "day", "week", "month", "quarter", "year"]

MOST_PERIODS = 4000
_PERIODS: tuple[Period, ...] = ("day", "week", "month", "quarter", "year")
_SEASONS = {"day": "isodow", "month": "month", "quarter": "quarter"}
_SPACING = 0.6  # dates that usually lie this share of a period apart are one to a period


class Change(Struct, frozen=True):
    """The place of the first period at the new level, and the means of the levels on each side."""

    place: int
    before: float
    after: float
    gradual: bool


class Timeline(Struct, frozen=True, kw_only=True):
    column: str
    measure: str
    period: Period
    starts: Array  # seconds from 1970
    values: Array
    changes: tuple[Change, ...]

    @property
    def testable(self) -> bool:
        return len(self.values.values) >= changes.LEAST_PERIODS

    def label(self, place: int) -> str:
        return period_label(moment(float(self.starts.values[place])), self.period)


def timeline(db: Db, rows: Relation, date: Column, measure: Measure, step: Step, adds_up: bool) -> Timeline:
    """With `adds_up`, as for a count or a sum, a period that the dates cover only in part is left out."""
    dated = rows.where(f"isfinite({date.sql})")
    days = db.arrays(f"SELECT DISTINCT epoch({date.sql}::DATE) / {DAY} FROM {dated.sql} ORDER BY 1")[0]
    period, partial = _period(_core(days), step)
    starts, seasons, values = _periods(db, dated, date, measure, period, _core(days), adds_up and partial)
    found = changes.change_points(values, seasons)
    edges, steadied = [0, *found, len(values)], changes.steadied(values, seasons) if found else values
    levels = [float(values[start:end].mean()) for start, end in pairwise(edges) if found]
    return Timeline(
        column=date.name,
        measure=measure.title,
        period=period,
        starts=Array.of(starts),
        values=Array.of(values),
        changes=tuple(
            Change(
                at,
                levels[n],
                levels[n + 1],
                changes.is_gradual(steadied[edges[n] : edges[n + 2]], at - edges[n]),
            )
            for n, at in enumerate(found)
        ),
    )


def _core(days: np.ndarray) -> np.ndarray:
    """Without dates that lie far from all others, as 1900-01-01 and 9999-12-31 do when they stand for none."""
    if not len(days):
        return days
    low, high = np.quantile(days, [0.05, 0.95])
    return np.extract((days >= 2 * low - high) & (days <= 2 * high - low), days)


def _period(days: np.ndarray, step: Step) -> tuple[Period, bool]:
    """The period, made longer if there would be too many, and whether each takes in several dates."""
    spacing, span = (float(np.median(np.diff(days))), np.ptp(days)) if len(days) > 1 else (1.0, 0)
    least = max(span / MOST_PERIODS, _SPACING * spacing if step == "automatic" else PERIOD_DAYS[step])
    period: Period = next((period for period in _PERIODS if PERIOD_DAYS[period] >= least), "year")
    return period, spacing < _SPACING * PERIOD_DAYS[period]


def _periods(
    db: Db, rows: Relation, date: Column, measure: Measure, period: Period, days: np.ndarray, whole: bool
) -> list[np.ndarray]:
    """Each period's start, season and value. One without rows has a count of 0, unless its season has none."""
    if not len(days):
        return [days] * 3
    first, last = (sql.literal(moment(day * DAY)) for day in days[[0, -1]].tolist())
    season = f"{_SEASONS[period]}(start)" if period in _SEASONS else "0"
    covered = f"start >= {first} AND start + INTERVAL 1 {period} <= {last} + INTERVAL 1 day"
    starts, seasons, values = db.arrays(f"""
        WITH found AS (SELECT date_trunc('{period}', {date.sql})::TIMESTAMP, {measure.sql} FROM {rows.sql} GROUP BY 1)
        SELECT epoch(start) AS seconds, {season} AS season, value::DOUBLE AS value
        FROM generate_series(date_trunc('{period}', {first}), {last}, INTERVAL 1 {period}) AS periods(start)
        LEFT JOIN found AS found(start, value) USING (start)
        WHERE {covered if whole else "true"} ORDER BY 1""")
    kept = ~np.isnan(values)
    if measure.of_rows:
        kept = np.isin(seasons, seasons[kept])
    return [starts[kept], seasons[kept], bounded(np.nan_to_num(values[kept]))]
