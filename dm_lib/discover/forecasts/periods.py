"""Calendars, which number periods from 1970, and the spellings of periods that import leaves as text."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from dm_lib.core import sql
from dm_lib.core.table import Column

Unit = Literal["hour", "day", "weekday", "week", "month", "quarter", "year"]

HOUR, DAY = 3600, 86400
MONDAY = 4
"""The first Monday of 1970, in days from its start."""


@dataclass(frozen=True)
class Rhythm:
    """What goes with a unit. `cycles` are the calendar's longer ones, in periods."""

    seconds: int
    season: int
    horizon: int
    label: str
    months: int = 0
    cycles: tuple[float, ...] = ()


RHYTHMS: dict[Unit, Rhythm] = {
    "hour": Rhythm(HOUR, 24, 24, "%Y-%m-%d %H:00", cycles=(168,)),
    "day": Rhythm(DAY, 7, 14, "%Y-%m-%d", cycles=(365.25,)),
    "weekday": Rhythm(DAY, 5, 10, "%Y-%m-%d", cycles=(365.25 * 5 / 7,)),
    "week": Rhythm(7 * DAY, 52, 8, "%Y-%m-%d", cycles=(365.25 / 7,)),
    "month": Rhythm(28 * DAY, 12, 12, "%Y-%m", months=1),
    "quarter": Rhythm(89 * DAY, 4, 4, "%Y Q", months=3),
    "year": Rhythm(364 * DAY, 1, 3, "%Y", months=12),
}


class Calendar(Struct, frozen=True):
    unit: Unit
    shift: int = 0
    """For weeks, the days from Thursday to the day on which they start."""

    @property
    def rhythm(self) -> Rhythm:
        return RHYTHMS[self.unit]

    def number(self, second: str) -> str:
        """SQL for the period that holds a moment, given in seconds. A weekend goes with its Friday."""
        if months := self.rhythm.months:
            moment = f"make_timestamp({second} * 1000000)"
            return f"floor(((year({moment}) - 1970) * 12 + month({moment}) - 1) / {months})::BIGINT"
        if self.unit == "weekday":
            day = f"(floor({second} / {DAY}) - {MONDAY})"
            return f"(5 * floor({day} / 7) + least({day} - 7 * floor({day} / 7), 4))::BIGINT"
        return f"floor(({second} - {self.shift * DAY}) / {self.rhythm.seconds})::BIGINT"

    def starts(self, periods: ArrayLike) -> np.ndarray:
        """The second at which each period starts."""
        numbers = np.asarray(periods, np.int64)
        if months := self.rhythm.months:
            return (numbers * months).astype("datetime64[M]").astype("datetime64[s]").astype(np.int64)
        if self.unit == "weekday":
            return np.asarray((numbers // 5 * 7 + numbers % 5 + MONDAY) * DAY)
        return numbers * self.rhythm.seconds + self.shift * DAY

    def ends(self, periods: ArrayLike) -> np.ndarray:
        if self.unit == "weekday":
            return np.asarray(self.starts(periods) + DAY)
        return self.starts(np.asarray(periods) + 1)

    def label(self, period: int) -> str:
        """`1961-01`, `2024 Q3`, `2011-12-09`."""
        start: datetime = self.starts(period).astype("datetime64[s]").item()
        quarter = str((start.month + 2) // 3) if self.unit == "quarter" else ""
        return start.strftime(self.rhythm.label) + quarter


_CENTURY = "(?:1[0-9]|2[0-2])[0-9]{2}"
_SPELLINGS = (
    (f"({_CENTURY})", r"\1 1", "%Y %m"),
    (f"({_CENTURY})(?:[-/. ]|m)([0-9]{{1,2}})", r"\1 \2", "%Y %m"),
    (f"({_CENTURY})([0-9]{{2}})", r"\1 \2", "%Y %m"),
    (f"({_CENTURY})([0-9]{{2}})([0-9]{{2}})", r"\1 \2 \3", "%Y %m %d"),
    (f"([0-9]{{1,2}})[-/. ]({_CENTURY})", r"\2 \1", "%Y %m"),
    (f"([a-z]{{3}})[a-z]*[-/., ]*({_CENTURY})", r"\2 \1", "%Y %b"),
    (f"({_CENTURY})[-/. ]*([a-z]{{3}})[a-z]*", r"\1 \2", "%Y %b"),
    ("([a-z]{3})-([0-3][0-9])", r"20\2 \1", "%Y %b"),
    ("([a-z]{3})-([4-9][0-9])", r"19\2 \1", "%Y %b"),
    (f"({_CENTURY})[- ]?w([0-9]{{1,2}})", r"\1 \2 1", "%G %V %u"),
)
_QUARTER = f"{_CENTURY}[-/ ]?q[1-4]|q[1-4][-/ ]?{_CENTURY}"


def is_spelled(text: str) -> bool:
    """Whether the text looks like a period."""
    patterns = (_QUARTER, *(pattern for pattern, _, _ in _SPELLINGS))
    return any(re.fullmatch(pattern, text.strip().lower()) for pattern in patterns)


def lacks_order(text: str) -> bool:
    """Whether it is a date such as 01/02/2024, which import leaves as text if nothing tells day from month."""
    return bool(re.match(r"(?:(?:0?[1-9]|1[0-2])[-/.]){2}(?:\d\d){1,2}\b", text.strip()))


def seconds(column: Column) -> str:
    """SQL for the column's moments in whole seconds from 1970; NULL where a value is no date."""
    moment = column.sql if column.temporal else _spelled(column)
    within = f"{moment} BETWEEN DATE '0001-01-01' AND DATE '9000-01-01'" if column.temporal else "TRUE"
    return f"(CASE WHEN {within} THEN floor(epoch({moment}))::BIGINT END)"


def _spelled(column: Column) -> str:
    text = f"lower(trim({column.sql}::VARCHAR))"
    if column.type == "number":
        text = rf"regexp_replace({text}, '\.0$', '')"
    cases = [
        f"WHEN regexp_full_match({text}, {sql.literal(pattern)}) THEN try_strptime("
        f"regexp_replace({text}, {sql.literal(f'^{pattern}$')}, {sql.literal(parts)}), '{form}')"
        for pattern, parts, form in _SPELLINGS
    ]
    year = f"regexp_extract(regexp_replace({text}, 'q[1-4]', ''), '[0-9]+')::INT"
    month = f"regexp_extract({text}, 'q([1-4])', 1)::INT * 3 - 2"
    cases.append(f"WHEN regexp_full_match({text}, '{_QUARTER}') THEN make_date({year}, {month}, 1)")
    return f"(CASE {' '.join(cases)} END)"
