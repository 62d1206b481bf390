"""How people spell numbers and dates: the forms that a cell can take, and SQL that reads them.

Patterns match whole cells in any letter case, and mean the same to Python and to DuckDB.
"""

from dataclasses import dataclass
from typing import Literal

from dm_lib.core import sql

Kind = Literal["blank", "mark", "word", "other", "code", "long", "number", "date"]

_SPACE = "[ \t\r\n\u00a0\u2009\u202f\u3000]"
SPACES = f"{_SPACE}*"


def _cell(pattern: str) -> str:
    return f"{SPACES}(?:{pattern}){SPACES}"


def _either(*patterns: str) -> str:
    return f"(?:{'|'.join(patterns)})"


MARK = _cell(
    r"#?n/?a|n\.a\.?|<na>|-?nan|nat|\(?null\)?|none|nil|missing|\\n|[-–—]+|\.+|\?+"
    r"|#(?:div/0|value|ref|num|null)!|#name\?"
)

# Numbers

_CURRENCY = r"(?:(?:us|[acr]|nz|hk)?\$|[€£¥₹₩₽₺₪]|usd|eur|gbp|chf|jpy|cad|aud|sek|nok|dkk|pln|kr\.?|zł|kč)"
UNIT = f"{_CURRENCY}|%"
_GAP = "[ \u00a0\u2009\u202f'’]"
_INFINITY = "[-+]?inf(?:inity)?"
_EXPONENT = r"e(?:-\d{1,3}|\+?(?:[0-2]?\d?\d|30[0-8]))"
_PLAIN_WHOLE = r"-?(?:0|[1-9]\d{0,14})"
_WHOLE = rf"(?:\d+|[1-9]\d{{0,2}}(?:{_GAP}\d{{3}}){{1,4}})"
# The commas may also be Indian: 12,34,567.
_GROUPED = {".": r"[1-9]\d{0,2}(?:(?:,\d{3}){0,3}|(?:,\d\d)+),\d{3}", ",": r"[1-9]\d{0,2}(?:\.\d{3}){1,4}"}


def _amount(digits: str) -> str:
    """The digits with at most one sign, and a currency or percent sign before or after."""
    before, after = f"(?:{_CURRENCY}{_SPACE}?)?", f"(?:{_SPACE}?(?:{UNIT}))?"
    signed = _either(
        f"[-+−]?{before}{digits}{after}",
        f"{before}(?:[-+−]{digits}|{digits}-){after}",
        rf"{before}\({before}{digits}{after}\){after}",
    )
    return _cell(signed)


def _whole_amount(mark: str) -> str:
    return _amount(f"{_either(_WHOLE, _GROUPED[mark])}(?:[{mark}]0*)?")


def _any_amount(mark: str) -> str:
    return _amount(_either(rf"{_either(_WHOLE, _GROUPED[mark])}(?:[{mark}]\d*)?", rf"[{mark}]\d+"))


def _float(mark: str) -> str:
    return _either(rf"[-+]?(?:\d+[{mark}]?\d*|[{mark}]\d+)(?:{_EXPONENT})?", _INFINITY)


# Dates

_DAY, _MONTH, _BREAK = r"(?:0?[1-9]|[12]\d|3[01])", "(?:0?[1-9]|1[0-2])", "[-/.]"
_LATE_DAY, _YEAR = r"(?:1[3-9]|2\d|3[01])", r"\d{4}"
_NAME = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_ORDINAL = f"{_DAY}(?:st|nd|rd|th)?"
_CLOCK = r"(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d{1,9})?)?(?: ?[ap]m)?"
_OFFSET = r"[-+](?:0\d|1[0-4])(?::?[0-5]\d)?"
_BEFORE_CLOCK = "(?:t|,? +|:)"
_TIME = f"{_BEFORE_CLOCK}{_CLOCK}(?: ?(?:z|utc|gmt|{_OFFSET}))?"
_MIDNIGHT = rf"{_BEFORE_CLOCK}(?:0?0:00(?::00(?:\.0+)?)?|12:00(?::00)? ?am)(?: ?(?:z|utc|gmt|\+00:?0*))?"


def _year_last(first: str, second: str) -> str:
    return rf"{first}{_BREAK}{second}{_BREAK}(?:\d\d)?\d\d"


_CLEAR_DAY = _either(
    f"{_YEAR}{_BREAK}(?:{_MONTH}|{_NAME}){_BREAK}{_DAY}",
    rf"(?:{_WEEKDAY})?(?:{_ORDINAL}[-/. ]*{_NAME}[-/, ]*|{_NAME}[-/ ]{_ORDINAL}[-/, ]+)(?:\d\d)?\d\d",
    *(_year_last(n, n) for n in [*(f"0?{digit}" for digit in range(1, 10)), "10", "11", "12"]),
)
_ANY_DAY = _either(_CLEAR_DAY, _year_last(_DAY, _MONTH), _year_last(_MONTH, _DAY))

NUMBER = _either(*(pattern for mark in ".," for pattern in (_any_amount(mark), _cell(_float(mark)))))
DATE = _cell(f"{_ANY_DAY}(?:{_TIME})?")
SHORT_YEAR = _cell(rf"(?:\d\d?|[a-z]+)\W.*\D\d\d{_TIME}|(?:\d\d?|[a-z]+)\W[^:]*[^\d:]\d\d")
ZONED = _cell(f".*{_CLOCK} ?{_OFFSET}")


@dataclass(frozen=True)
class Form:
    """One way to spell a cell. A cell has the first of `FORMS` that matches it."""

    kind: Kind
    pattern: str
    shows: str | None = None  # the only decimal mark or date order that can read it
    open: str = ""  # if both can read it, with different results: the mark that it holds, or "date"
    fine: bool = False  # it has a fraction or a time of day
    plain: bool = False  # a bare cast reads it


def plain_decimal(mark: str) -> str:
    return rf"{_PLAIN_WHOLE}(?:[{mark}]\d+)?"


def _plain_forms(mark: str) -> tuple[Form, ...]:
    return (
        Form("number", rf"-?[1-9]\d{{0,2}}[{mark}]\d{{3}}", open=mark, plain=True),
        Form("number", f"{_PLAIN_WHOLE}[{mark}]0+", mark, plain=True),
        Form("number", plain_decimal(mark), mark, fine=True, plain=True),
    )


def _date_forms(day: str, shows: str | None = None, open: str = "") -> tuple[Form, Form]:
    return (
        Form("date", _cell(f"{day}(?:{_MIDNIGHT})?"), shows, open),
        Form("date", _cell(f"{day}{_TIME}"), shows, open, fine=True),
    )


_ISO_DAY = r"\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])"
EMPTY = Form("blank", "", plain=True)
_ISO_TIME = r"(?-i:[ T])(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?"
SPACED = Form("blank", SPACES)
WORD = Form("word", r"\D*")
INFINITY = Form("number", _cell(_INFINITY), fine=True)

FORMS = (
    EMPTY,
    Form("number", _PLAIN_WHOLE, plain=True),
    *_plain_forms("."),
    *_plain_forms(","),
    Form("date", _ISO_DAY, plain=True),
    SPACED,
    Form("mark", MARK),
    INFINITY,
    WORD,
    Form("code", _cell(r"-?0\d+(?:[.,]\d+)?|\+\d{8,}")),
    Form("long", _cell(r"-?\d{16,}|\d+e\d+")),
    Form("number", _amount(_WHOLE)),
    *(Form("number", _amount(rf"[1-9]\d{{0,2}}[{mark}]\d{{3}}"), open=mark) for mark in ".,"),
    *(Form("number", _whole_amount(mark), mark) for mark in ".,"),
    Form("number", _cell(rf"[-+]?\d+{_EXPONENT}"), fine=True),
    *(Form("number", _either(_any_amount(m), _cell(_float(m))), m, fine=True) for m in ".,"),
    Form("date", _ISO_DAY + r"(?-i:[ T])00:00:00(?:\.0{1,6})?", plain=True),
    Form("date", _ISO_DAY + _ISO_TIME, fine=True, plain=True),
    *_date_forms(_CLEAR_DAY),
    *_date_forms(_year_last(_LATE_DAY, _MONTH), "dmy"),
    *_date_forms(_year_last(_MONTH, _LATE_DAY), "mdy"),
    *_date_forms(_year_last(_MONTH, _MONTH), open="date"),
    Form("other", "(?s:.*)"),
)


def _regex(pattern: str) -> str:
    return sql.literal(f"(?i){pattern}")


def matches(text: str, pattern: str) -> str:
    """SQL that says whether the expression `text` is spelled so."""
    return f"regexp_full_match({text}, {_regex(pattern)})"


def extract(text: str, pattern: str) -> str:
    return f"regexp_extract({text}, {_regex(pattern)})"


def _replace(text: str, pattern: str, by: str = "") -> str:
    return f"regexp_replace({text}, {_regex(pattern)}, {sql.literal(by)}, 'g')"


def read_text(text: str) -> str:
    # Comparing is much faster than matching, and settles nearly every cell.
    return f"CASE WHEN {text} BETWEEN '!' AND '~' OR NOT {matches(text, SPACES)} THEN {text} END"


def read_boolean(text: str) -> str:
    true, false = _cell(r"true|t|yes|y|1(?:\.0)?"), _cell(r"false|f|no|n|0(?:\.0)?")
    return f"CASE WHEN {matches(text, true)} THEN TRUE WHEN {matches(text, false)} THEN FALSE END"


def read_number(text: str, mark: str) -> str:
    """12% is 0.12. The hundredth is taken in the text, so that it adds no rounding error."""
    sign = f"CASE WHEN regexp_matches({text}, '[-−(]') THEN '-' ELSE '' END"
    digits = _replace(text, rf"{_CURRENCY}|[^\d{mark}]")
    scale = f"CASE WHEN contains({text}, '%') THEN 'e-2' ELSE '' END"
    bare = (
        f"CASE WHEN {matches(text, _float(mark))} THEN {text}"
        f" WHEN {matches(text, _any_amount(mark))} THEN {sign} || {digits} || {scale}"
        f" WHEN {matches(text, _cell(_float(mark)))} THEN {_replace(text, _SPACE)} END"
    )
    return f"TRY_CAST({bare} AS DOUBLE)" if mark == "." else f"TRY_CAST(replace({bare}, ',', '.') AS DOUBLE)"


def read_plain(text: str, mark: str, type: str, *, alone: bool) -> str:
    """Plain numbers, which are `alone` in their column or stand among words. A bare cast is fastest."""
    pointed = text if mark == "." else f"replace({text}, ',', '.')"
    cast = f"TRY_CAST({pointed} AS {type})"
    return cast if alone else f"CASE WHEN {matches(text, plain_decimal(mark))} THEN {cast} END"


def read_integer(text: str, mark: str) -> str:
    """Nothing is rounded: a fraction, or more digits than a DOUBLE holds, does not fit."""
    exact = "lambda x: CASE WHEN x = trunc(x) AND abs(x) < 9e15 THEN x::BIGINT END"
    return (
        f"CASE WHEN {matches(text, ' *-?[0-9]+ *')} THEN TRY_CAST({text} AS BIGINT)"
        f" ELSE list_transform([{read_number(text, mark)}], {exact})[1] END"
    )


def read_moment(text: str, order: str | None, *, timed: bool) -> str:
    """A TIMESTAMP in UTC, or with `timed` false only the day. Without an order, open dates do not fit."""
    known = _ANY_DAY if order else _either(
        _CLEAR_DAY, _year_last(_LATE_DAY, _MONTH), _year_last(_MONTH, _LATE_DAY)
    )  # fmt: skip
    day = _read_day(text, order)
    value = f"{day}::DATE + {_read_clock(text)} - {_read_offset(text)}" if timed else day
    return (
        f"CASE WHEN {matches(text, _cell(f'{known}(?:{_TIME})?'))} THEN {value} ELSE {_read_bare(text)} END"
    )


def _read_day(text: str, order: str | None) -> str:
    bare = _replace(text, rf"^{SPACES}(?:{_WEEKDAY})?|(?:{_TIME})?{SPACES}$")
    spaced = f"translate({bare}, '/.-,', '    ')"
    # Ordinals lose their endings and months keep three letters: `1st September` gives `1 Sep`.
    short = _replace(_replace(spaced, r"(\d)(?:st|nd|rd|th)", r"\1"), r" *([a-z]{3})[a-z]* *", r" \1 ")
    starts = ["%m %d" if order == "mdy" else "%d %m"] if order else ["%d %m", "%m %d"]

    def parse(day: str, starts: list[str], year_first: str) -> str:
        # %Y also takes two digits, so the formats with %y come first.
        formats = [f"{start} {year}" for year in ("%y", "%Y") for start in starts]
        return (
            f"CASE WHEN {matches(text, _cell(_YEAR + '(?s:.*)'))} THEN try_strptime({day}, '{year_first}')"
            f" ELSE try_strptime({day}, {formats}) END"
        )

    named = parse(short, ["%d %b", "%b %d"], "%Y %b %d")
    return (
        f"(CASE WHEN regexp_matches({text}, {_regex(_NAME)}) THEN {named}"
        f" ELSE {parse(spaced, starts, '%Y %m %d')} END)"
    )


def _read_clock(text: str) -> str:
    clock = f"regexp_extract({text}, {_regex(f'{_BEFORE_CLOCK}({_CLOCK})')}, 1)"
    formats = [f"{h}:%M{s}{p}" for h, p in (("%H", ""), ("%I", "%p")) for s in ("", ":%S", ":%S.%n")]
    parsed = f"try_strptime(replace({clock}, ' ', ''), {formats})::TIME"
    return f"(CASE WHEN contains({text}, ':') THEN {parsed} ELSE TIME '00:00' END)"


def _read_offset(text: str) -> str:
    # Midnight at that offset, measured from midnight in UTC.
    midnight = f"try_strptime('1970 ' || {extract(text, f'{_OFFSET}{SPACES}$')}, '%Y %z')"
    return f"to_microseconds(CASE WHEN {matches(text, ZONED)} THEN -epoch_us({midnight}) ELSE 0 END)"


def _read_bare(text: str) -> str:
    """Spellings that are dates only in a column known to hold them: 20240131, 2024-01, Excel's 45322."""
    serial = f"TIMESTAMP '1899-12-30' + to_seconds(round({text}::DOUBLE * 86400))"
    return (
        f"CASE WHEN {matches(text, '[0-9]{8}|[0-9]{4}-[0-9]{2}')}"
        f" THEN try_strptime({text}, ['%Y-%m', '%Y%m%d'])"
        f" WHEN {matches(text, '[1-6][0-9]{4}(?:[.][0-9]+)?')} THEN {serial} END"
    )
