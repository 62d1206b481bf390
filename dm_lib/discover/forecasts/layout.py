"""Deciding how `moments` become series: the period, what a repeated date means, and what a gap means.

Rows are readings if nearly every date that has any has the same number of them, and otherwise transactions.
The decisions are stored with a model, so that later files are read in the same way however short they are.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec import Struct, structs

from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.discover.forecasts.moments import Indicator, days
from dm_lib.discover.forecasts.periods import DAY, HOUR, MONDAY, RHYTHMS, Calendar
from dm_lib.discover.forecasts.settings import SeriesSetup

_NEARLY_ALL = 0.9
_MANY_PERIODS = 20
_MONTH = 2_629_800  # seconds, on average


class Layout(Struct, frozen=True):
    calendar: Calendar
    transactions: bool
    combine: Literal["sum", "mean", "count"]
    zero_gaps: bool
    averages_repeats: bool = False
    """Whether rows of one series and date count once, at their mean."""
    step: int | None = None
    """The seconds between readings, if several are added up for a period, and an absent one is unknown."""
    opens: int | None = None
    """A file that starts more than this many seconds into its first period lacks part of it."""
    closes: int | None = None
    """Likewise for a file that stops this long before the end of its last."""
    idle: tuple[int, ...] = ()
    """The days of the week, from 0 for Monday, that never have rows, and so are never lacking."""
    indicators: tuple[Indicator, ...] = ()


@dataclass(frozen=True)
class _Spacing:
    """The rows' own period, and how they fill it."""

    calendar: Calendar
    step: int
    readings: bool
    single: bool
    density: float


def infer(db: Db, setup: SeriesSetup, indicators: tuple[Indicator, ...]) -> Layout:
    timed = db.value(f"SELECT count(DISTINCT (second % {DAY} + {DAY}) % {DAY}) > 1 FROM moments")
    own = (timed and _by_the_clock(db)) or _by_the_calendar(db)
    transactions = setup.counts or not own.readings or (own.density < _NEARLY_ALL and _omits_zeros(db))
    calendar = _calendar(db, setup, own, clocked=timed and transactions)
    as_given = not transactions and calendar == own.calendar and own.step >= calendar.rhythm.seconds
    repeats = setup.combine == "auto" and own.single and not transactions
    chosen = "mean" if repeats and as_given else "sum" if setup.combine == "auto" else setup.combine
    combine = "count" if setup.counts else chosen
    zero_gaps = setup.gaps == "zero" or (setup.gaps == "auto" and transactions and combine != "mean")
    dense = own.density >= _NEARLY_ALL and own.calendar.unit != "weekday"
    scaled = combine == "sum" and dense and not (as_given or transactions or zero_gaps)
    layout = Layout(
        calendar,
        transactions,
        combine,
        zero_gaps,
        repeats,
        own.step if scaled else None,
        indicators=indicators,
    )
    whole = as_given or (calendar == own.calendar and not timed and _one_date_each(db, calendar))
    return layout if whole else _with_edges(db, layout)


def _by_the_clock(db: Db) -> _Spacing | None:
    """Readings at even steps of less than a day, if that is what the rows are."""
    (latest,) = db.arrays("SELECT DISTINCT second FROM moments ORDER BY 1 DESC LIMIT 100000")
    step, share = _commonest(-np.diff(latest))
    if step >= DAY or share < 0.7:
        return None
    found = _spacing(db, Calendar("hour" if step <= HOUR else "day"), step, f"floor(second / {step})")
    return found if found.readings and found.density > 0.25 else None


def _by_the_calendar(db: Db) -> _Spacing:
    found = days(db)
    gap = np.quantile(np.diff(found), 0.2, method="lower") * DAY if len(found) > 1 else DAY
    weekdays = (found - MONDAY) % 7
    longer = [unit for unit, rhythm in RHYTHMS.items() if DAY < rhythm.seconds <= gap + DAY]
    if not longer:
        calendar = Calendar("weekday" if len(found) >= 15 and weekdays.max() < 5 else "day")
    elif longer[-1] == "week":
        shift, share = _commonest(found % 7)
        calendar = Calendar("week", shift if share > 0.7 else MONDAY)
    else:
        calendar = Calendar(longer[-1])
    step = calendar.rhythm.months * _MONTH or calendar.rhythm.seconds
    return _spacing(db, calendar, step, calendar.number("second"))


def _commonest(values: np.ndarray) -> tuple[int, float]:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()]), counts.max() / len(values)


def _spacing(db: Db, calendar: Calendar, step: int, slot: str) -> _Spacing:
    slots = f"SELECT series, {slot} AS slot, sum(entries) AS entries FROM moments GROUP BY ALL"
    each, share = db.row(
        f"SELECT entries, count(*) / sum(count(*)) OVER () FROM ({slots}) GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 1"
    )
    spans = f"SELECT count(*) AS held, max(slot) - min(slot) + 1 AS span FROM ({slots}) GROUP BY series"
    density = db.value(f"SELECT sum(held) / sum(span) FROM ({spans})")
    # Transactions that fall at random, and fill most periods, seldom leave one with a single row.
    repeated = each == 1 and min(share, density) >= 0.7
    return _Spacing(calendar, step, share >= _NEARLY_ALL or repeated, each == 1, density)


def _omits_zeros(db: Db) -> bool:
    """Whether amounts come close to zero and never reach it, as when only days with a sale are listed."""
    least, middle, zeros = db.row(
        "SELECT quantile_disc(total, 0.05), median(total), count_if(total = 0) FROM moments"
    )
    return least is not None and not zeros and (least == 1 or 0 < least <= middle / 4)


def _calendar(db: Db, setup: SeriesSetup, own: _Spacing, *, clocked: bool) -> Calendar:
    if setup.period == "auto":
        if not clocked:
            return own.calendar
        brief = db.value(f"SELECT max(second) - min(second) < {14 * DAY} FROM moments")
        return Calendar("hour") if brief else Calendar("day") if own.step < DAY else own.calendar
    if setup.period == own.calendar.unit:
        return own.calendar
    if RHYTHMS[setup.period].seconds < own.calendar.rhythm.seconds and not clocked:
        raise UserError(
            f"The dates in “{setup.time}” are one {own.calendar.unit} apart, so they cannot be forecast by the"
            f" {setup.period}. Choose “{own.calendar.unit}” or a longer period."
        )
    return Calendar(setup.period, MONDAY if setup.period == "week" else 0)


def _one_date_each(db: Db, calendar: Calendar) -> bool:
    """Whether dates only name their periods, as the first or last day of a month does."""
    return bool(
        db.value(f"SELECT count(DISTINCT second) = count(DISTINCT {calendar.number('second')}) FROM moments")
    )


def _with_edges(db: Db, layout: Layout) -> Layout:
    """A period is complete if it lacks a stretch with under a twentieth of the rows, or one that others lack too."""
    period, second, entries = db.arrays(
        f"SELECT {layout.calendar.number('second')}, second, sum(entries)::DOUBLE FROM moments GROUP BY ALL"
    )
    each = entries.sum() / (np.ptp(period) + 1)
    # Among few transactions, a quiet stretch is no sign that the file was cut.
    share = max(0.05, 5 / each) if layout.transactions else 0.05
    if share >= 1:
        return layout
    opens, closes = (
        max(int(np.quantile(offsets, share, weights=entries, method="inverted_cdf")), _quiet(period, offsets))
        for offsets in (second - layout.calendar.starts(period), layout.calendar.ends(period) - second)
    )
    idle = np.setdiff1d(range(7), (days(db) - MONDAY) % 7) if layout.calendar.rhythm.months else np.empty(0)
    return structs.replace(layout, opens=opens, closes=closes, idle=tuple(idle.tolist()))


def _quiet(period: np.ndarray, offsets: np.ndarray) -> int:
    """How far from one end a tenth of the periods have their nearest row, as when Sundays close early."""
    order = np.lexsort((offsets, period))
    nearest = offsets[order][np.unique(period[order], return_index=True)[1]][1:-1]
    return int(np.quantile(nearest, _NEARLY_ALL, method="higher")) if len(nearest) >= _MANY_PERIODS else 0
