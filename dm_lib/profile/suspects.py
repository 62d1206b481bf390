"""Values that are probably not what they seem: placeholders, outliers and misspelt categories."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from dm_lib.profile.bins import date_text
from dm_lib.profile.counts import Numbers
from dm_lib.profile.summary import Frequency, Spelling

NO_VALUE = {"", "?", "??", "???", "-", "--", "---", ".", "n/a", "#n/a", "n.a.", "na", "nan", "null", "(null)"}
NO_VALUE |= {"unknown", "unk", "missing", "not known", "not available", "undefined", "(blank)", "#value!"}
NO_DATE = {"0001-01-01", "1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1901-01-01", "1970-01-01"}
NO_DATE |= {"2099-12-31", "2999-12-31", "9999-01-01", "9999-12-31"}

_CODE = re.compile(r"-?9+[789](\.9+)?|-?(7{3,}|8{3,})|-[1-9]0*")
_JOINS = re.compile(r"(?<=[^\W\d])[\s_.'’-]+(?=[^\W\d])|(?<=[^\W\d])\.$")
_YEAR = 365 * 86_400e6
_MOST_OUTLIERS = 0.05


def without_codes(numbers: Numbers) -> slice:
    """The values that remain once codes such as 999 or -1 are taken from each end."""
    low = _codes_at_start(numbers)
    return slice(low, len(numbers) - _codes_at_start(numbers[low:][::-1]))


def without_date_codes(dates: Numbers) -> slice:
    """The dates that remain without a first or last one, such as 1900-01-01, that stands for none."""

    def is_code(end: int, beside: int) -> bool:
        gap = abs(float(dates.values[end]) - float(dates.values[beside]))
        return date_text(dates.values[end] / 1e6) in NO_DATE and gap > 2 * _YEAR

    return slice(0, len(dates)) if len(dates) < 3 else slice(int(is_code(0, 1)), len(dates) - is_code(-1, -2))


def _codes_at_start(numbers: Numbers) -> int:
    """How many leading values look like codes, and lie far from the rest or in a heap apart from it."""
    for size in (3, 2, 1):
        codes, near = numbers[:size], numbers[size : size + 5]
        if len(near) < 4 or not all(_CODE.fullmatch(f"{value:.15g}") for value in codes.values):
            continue
        code, nearest = float(codes.values[-1]), float(near.values[0])
        if code > 0 and (np.unique(near.values // 1) % 10 == 9).sum() >= 3:
            continue  # a price list: 19, 29, 49, 99
        gap, spacing = abs(nearest - code), abs(float(near.values[-1]) - nearest) / (len(near) - 1)
        far = gap > abs(float(numbers.values[-1]) - nearest) and (codes.rows > 1 or "999" in str(code))
        heap = codes.counts.max() >= 5 * np.median(near.counts) and gap >= 5 * spacing
        lone_negative = size == 1 and code < 0 <= nearest and codes.rows >= 5 * near.counts.max()
        if far or heap or lone_negative:
            return size
    return 0


def without_outliers(numbers: Numbers) -> slice:
    """The values that remain once the extremes are taken from each end. A long tail alone has none."""
    if len(numbers) < 10:
        return slice(0, len(numbers))
    body = numbers
    if numbers.counts.max() > numbers.rows / 2:
        # A column of mostly zeros is judged by its other values.
        body = Numbers(numbers.values, np.where(numbers.counts > numbers.rows / 2, 0, numbers.counts))
    p5, p25, median, p75, p95 = body.quantiles([0.05, 0.25, 0.5, 0.75, 0.95])
    most = max(1, _MOST_OUTLIERS * body.rows)
    reach = (p75 - p25) * (1.5 + 15 / body.rows**0.5)  # Tukey's, widened since few rows leave gaps by chance
    low = _outliers_at_start(body, median, median - p25 + reach, median - p5, most)
    high = _outliers_at_start(body[::-1], median, p75 - median + reach, p95 - median, most)
    return slice(low, len(numbers) - high)


def _outliers_at_start(numbers: Numbers, median: float, fence: float, tail: float, most: float) -> int:
    """How many leading values are past the fence, and either beyond a gap or ten tails from the median."""
    size = min(int(numbers.counts[: int(most) + 1].cumsum().searchsorted(most, "right")), len(numbers) - 1)
    distance = np.abs(numbers.values[: size + 1] - median)
    apart = distance[:-1] > np.maximum(2 * distance[1:], fence / 2)
    beyond_gap = apart & (distance[:-1] - distance[1:] > 3 * _least_step(numbers))
    extreme = (distance[:-1] > fence) & (beyond_gap | (distance[:-1] > 10 * max(tail, fence / 2)))
    extreme &= numbers.counts[:size] > 0
    return int(np.flatnonzero(extreme)[-1]) + 1 if extreme.any() else 0


def _least_step(numbers: Numbers) -> float:
    return float(np.abs(np.diff(numbers.values[:50].astype(float))).min())


def text_placeholders(levels: Sequence[Frequency]) -> tuple[Frequency, ...]:
    found = [level for level in levels if str(level.value).strip().lower() in NO_VALUE]
    others = [str(level.value) for level in levels[:50] if level not in found]
    if any(re.fullmatch("[A-Z]{2,5}", other) for other in others) and all(map(str.isupper, others)):
        # Among codes, NA is Namibia or North America.
        found = [level for level in found if level.value != "NA"]
    if any(other in ("+", "++") for other in others):
        found = [level for level in found if level.value not in ("-", "--")]
    return tuple(found)


def spellings(levels: Sequence[Frequency]) -> tuple[Spelling, ...]:
    """Groups of levels, commonest first, that differ only in case, accents, spaces or punctuation."""
    groups = defaultdict(list)
    for level in levels:
        groups[_plain(str(level.value))].append(level)
    groups.pop("", None)
    return tuple(Spelling(str(usual.value), tuple(rest)) for usual, *rest in groups.values() if rest)


def _plain(text: str) -> str:
    """Signs and the marks between digits carry meaning (A+ and A-, 1.5 and 15), so they stay."""
    text = text.casefold().strip()
    if not text.isascii():
        text = re.sub("(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", text))
    return _JOINS.sub("", text)
