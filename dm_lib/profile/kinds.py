"""Guessing what kind of variable a column is. A false identifier would drop a real predictor."""

import math
import re
from collections.abc import Sequence

from dm_lib.profile.counts import Numbers, Texts
from dm_lib.profile.summary import Kind

ENOUGH_ROWS = 20  # below this, distinct values are no surprise
MOST_DISCRETE = 30

_MONTHS = "january february march april may june july august september october november december"
_DAYS = "monday tuesday wednesday thursday friday saturday sunday"
_SCALES = [
    *(names.split() for names in (_MONTHS, _DAYS)),
    *([name[:3] for name in names.split()] for names in (_MONTHS, _DAYS)),
    ["none", "very low", "low", "medium", "moderate", "high", "very high"],
    ["very poor", "poor", "fair", "average", "good", "very good", "excellent"],
    ["strongly disagree", "disagree", "neutral", "agree", "strongly agree"],
    ["very dissatisfied", "dissatisfied", "neutral", "satisfied", "very satisfied"],
    ["never", "rarely", "sometimes", "often", "usually", "always"],
    ["xxs", "xs", "s", "m", "l", "xl", "xxl"],
    ["small", "medium", "large"],
    ["bronze", "silver", "gold", "platinum"],
]
_BAND = re.compile(r"(<=?|>=?|under|over)?\s*[$€£]?(\d[\d,]*(?:\.\d+)?)(k?)\s*(\)|\+|-|–|to\b|$|\s)")
_KEY = re.compile(
    "(account|acct|application|case|client|cust|customer|employee|invoice|member|order|patient|phone|policy"
    "|record|row|serial|transaction|user)(id|no|nr|num|number|key|ref|code)$"
)
_PERSON = re.compile(
    "(account|acct|borrower|client|cust|customer|donor|household|member|patient|person|student|subject"
    "|subscriber|user)(id|no|nr|num|number|key)$"
)
_MEASURES = {
    "age",
    "amount",
    "balance",
    "cost",
    "days",
    "income",
    "price",
    "salary",
    "score",
    "spend",
    "year",
}
_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}\b|\d{4}-(0\d|1[012])$")
_AMOUNT = re.compile(r"[-+]?\d*[.,]\d+$")


def name_words(name: str) -> list[str]:
    """`customerID` and `Customer id` both give customer, id."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def names_a_person(name: str) -> bool:
    """Such as `CustomerID` or `account_no`."""
    return bool(_PERSON.match("".join(name_words(name))))


def is_birth_date(name: str) -> bool:
    """Such a date describes a person. It does not say when a row was recorded."""
    return any(word in ("dob", "born") or "birth" in word for word in name_words(name))


def number_kind(name: str, numbers: Numbers) -> Kind:
    if not len(numbers) or not numbers.whole:
        return "continuous"
    if _named_key(name, len(numbers), numbers.rows) or _counts_rows(name, numbers):
        return "identifier"
    if name_words(name)[-1:] == ["id"] or (len(numbers) == 2 and numbers.values.tolist() == [0, 1]):
        return "nominal"
    return "discrete" if len(numbers) <= MOST_DISCRETE else "continuous"


def text_kind(name: str, texts: Texts) -> Kind:
    if _named_key(name, texts.distinct, texts.rows):
        return "identifier"
    if texts.rows < ENOUGH_ROWS or _mostly(_DATE, texts) or _mostly(_AMOUNT, texts):
        return "nominal"
    words, variety = texts.words / texts.rows, texts.distinct / texts.rows
    if (words >= 4 and variety > 0.5) or (words >= 8 and texts.distinct > 100):
        return "free text"
    return "identifier" if variety >= 0.95 and not texts.damaged else "nominal"


def level_order(levels: Sequence[str]) -> tuple[str, ...]:
    """The levels from lowest to highest if they form a known scale or numeric bands; otherwise nothing."""
    if not 3 <= len(levels) <= MOST_DISCRETE:
        return ()
    plain = {level: level.strip().lower() for level in levels}
    for scale in _SCALES:
        if set(plain.values()) <= set(scale):
            return tuple(sorted(levels, key=lambda level: scale.index(plain[level])))
    starts = {}
    for level, text in plain.items():
        if not (band := _BAND.match(text)) or _DATE.match(text):
            return ()
        side = 0 if not band[1] else -1 if band[1][0] in "<u" else 1
        starts[level] = (float(band[2].replace(",", "")) * (1000 if band[3] else 1), side)
    if len(set(starts.values())) < len(levels) or all(text.isdigit() for text in plain.values()):
        return ()
    return tuple(sorted(levels, key=starts.__getitem__))


def is_code(name: str) -> bool:
    """Whether the name says that the values are labels, even if they are digits."""
    return bool(set(name_words(name)[-1:]) & {"id", "no", "code", "zip", "postcode", "sku"})


def _named_key(name: str, distinct: int, rows: int) -> bool:
    if distinct >= 100 and names_a_person(name):
        return True  # however often it repeats, as it does in monthly snapshots
    words = name_words(name) or [""]
    named = words[0] == "id" or words[-1] in ("id", "uuid", "guid") or _KEY.search("".join(words))
    return bool(named) and (distinct == rows > 2 or (distinct >= ENOUGH_ROWS and distinct > rows / 2))


def _counts_rows(name: str, numbers: Numbers) -> bool:
    """Whether values are so dense that measurements would often repeat, and yet these hardly do.

    Being distinct is not enough: incomes are.
    """
    rows, repeats = numbers.rows, numbers.rows - len(numbers)
    if rows < ENOUGH_ROWS or repeats > 0.05 * rows or _MEASURES & set(name_words(name)):
        return False
    lower, upper = numbers.quantiles([0.25, 0.75])
    room = 2 * (upper - lower) + 1
    expected = rows + room * math.expm1(-rows / room)
    return room <= 5 * rows and repeats <= (expected - 7) / 7


def _mostly(pattern: re.Pattern[str], texts: Texts) -> bool:
    shown = texts.levels[:100]
    return sum(bool(pattern.match(str(level.value))) for level in shown) > len(shown) / 2
