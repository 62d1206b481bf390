"""Dates in PMML, which has no calendar: they become counts, and their parts come by arithmetic."""

from dataclasses import replace
from typing import NamedTuple

from dm_lib.export.markup.numbers import floor, math
from dm_lib.export.markup.terms import Term, cast, joined, shared, strict, when
from dm_lib.export.markup.texts import formatted, matches, substituted

SECOND = 1e6
DAY = 86_400 * SECOND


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
