"""Dates in PMML, which has no calendar: they become counts, and their parts come by arithmetic."""

from dataclasses import replace
from typing import NamedTuple

from dm_lib.export.markup.numbers import floor, math
from dm_lib.export.markup.terms import Term, cast, joined, shared, strict, when
from dm_lib.export.markup.texts import formatted, matches, substituted

SECOND = 1e6
DAY = 86_400 * SECOND
_WRITTEN = (
    r"^\s*(\d{1,5})([-/ \\])(\d\d?)\2(\d\d?)"
    r"(?:[ T]\s*(\d{1,9}):(\d\d?)(?::(\d\d?)(?:(\.\d{0,6})\d*)?)?(?![\t-\r])"
    r"(?:Z|[-+]\d\d(?:\d\d|:\d\d(?::\d\d)?)?| \S+)?\s*)?\z"
)


class Day(NamedTuple):
    year: Term
    month: Term
    day: Term


def from_date(field: Term) -> Term:
    year = Term("double", False, "Constant", {"dataType": "integer"}, ("1970",))
    return replace(cast(strict("dateDaysSinceYear", "double", field, year), "double") * DAY, type="moment")


def from_timestamp(text: Term) -> Term:
    """From ISO text, since PMML's own type and its functions stop at whole seconds."""
    timed = substituted(substituted(text, r"^([0-9-]+)\z", "$1T00:00:00"), " ", "T")
    whole = cast(substituted(timed, r"\.\d+\z", ""), "dateTime")
    seconds = cast(strict("dateSecondsSinceMidnight", "double", whole), "double")
    fraction = when(matches(text, r"\.\d+\z"), substituted(text, r"^.*\.(\d{1,6})\d*\z", "0.$1"), "0")
    time = seconds * SECOND + math("rint", cast(fraction, "double") * SECOND)
    return replace(from_date(whole) + time, type="moment")


def from_text(text: Term) -> Term:
    """As DuckDB casts: year first, with any zone ignored, and missing if there is no such day or time."""
    text = shared(text)
    written = shared(when(matches(text, _WRITTEN), text))
    year, month, day, hours, minutes, seconds, fraction = (
        cast(substituted(written, _WRITTEN, part), "double")
        for part in ("$1", "$3", "$4", "0$5", "0$6", "0$7", "0$8")
    )
    year = shared(when(month <= 2, year - 1, year))
    leaps = floor(year / 4) - floor(year / 100) + floor(year / 400)
    in_year = floor((math("modulo", month + 9, 12) * 153 + 2) / 5) + day
    midnight = shared((year * 365 + leaps + in_year - 719_469) * DAY)
    time = shared(((hours * 60 + minutes) * 60 + seconds) * SECOND + math("rint", fraction * SECOND))
    found = calendar(midnight)
    sound = (found.month.equals(month), found.day.equals(day), minutes < 60, seconds < 60, time <= DAY)
    return replace(when(strict("and", "boolean", *sound), midnight + time), type="moment")


def days(moment: Term) -> Term:
    return moment / SECOND / 86_400


def calendar(moment: Term) -> Day:
    """Counted from 1 March of the year 0, since that puts a leap day at the end of its year."""
    quarter_days = shared((floor(moment / DAY) + 719_468) * 4 + 3)
    century = floor(quarter_days / 146_097)
    in_century = shared(floor((quarter_days - century * 146_097) / 4) * 4 + 3)
    year = floor(in_century / 1461)
    in_year = shared(floor((in_century - year * 1461) / 4) * 5 + 2)
    month = floor(in_year / 153)
    late = shared(when(month >= 10, 1, 0))
    return Day(century * 100 + year + late, month + 3 - late * 12, floor((in_year - month * 153) / 5) + 1)


def quarter(moment: Term) -> Term:
    return floor((calendar(moment).month + 2) / 3)


def weekday(moment: Term) -> Term:
    return math("modulo", floor(moment / DAY) + 3, 7) + 1


def hour(moment: Term) -> Term:
    return floor(_in_day(moment) / (3600 * SECOND))


def as_text(moment: Term) -> Term:
    """2024-01-31, with the time unless it is midnight."""
    time, (year, month, day) = _in_day(moment), calendar(moment)
    minutes = floor(time / (60 * SECOND))
    seconds = substituted(formatted((time - minutes * 60 * SECOND) / SECOND, "%09.6f"), r"\.?0{1,6}\z", "")
    two = [formatted(part, "%02.0f") for part in (month, day, hour(moment), math("modulo", minutes, 60))]
    clock = when(time > 0, joined(" ", two[2], ":", two[3], ":", seconds), "")
    return joined(formatted(year, "%04.0f"), "-", two[0], "-", two[1], clock)


def _in_day(moment: Term) -> Term:
    return shared(moment - floor(moment / DAY) * DAY)
