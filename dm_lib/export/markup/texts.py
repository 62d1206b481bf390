"""DuckDB's functions of text, in PMML. Most go through regular expressions, which treat any script alike."""

import re
from collections.abc import Sequence

from dm_lib.export.markup.elements import FORBIDDEN, NoEquivalentError
from dm_lib.export.markup.numbers import extreme, floor, math
from dm_lib.export.markup.terms import (
    Given,
    Term,
    any_of,
    cast,
    holds,
    joined,
    shared,
    strict,
    term,
    when,
    where_present,
)

_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_NUMBER = rf"^\s*[-+]?(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+]?{_DIGITS})?\s*\z"
_PRIVATE = 0x100000  # a plane of Unicode that no script uses
_PUNCTUATION = r"([!-/:-@\[-`{-~])"


def matches(text: Term, pattern: Given) -> Term:
    return strict("matches", "boolean", text, pattern)


def substituted(text: Term, pattern: Given, by: Given) -> Term:
    return strict("replace", "string", text, pattern, by)


def formatted(number: Term, pattern: Given) -> Term:
    """With a decimal point, whatever the evaluator's locale."""
    return substituted(strict("formatNumber", "string", number, pattern), ",", ".")


def trim(text: Term) -> Term:
    """Spaces of every width go, but tabs stay."""
    return substituted(text, r"^\p{Zs}+|\p{Zs}+\z", "")


def lower(text: Term) -> Term:
    """Letter by letter. Left to itself, an evaluator gives these two a form that depends on their word."""
    return strict("lowercase", "string", substituted(substituted(text, "Σ", "σ"), "İ", "i"))  # noqa: RUF001


def upper(text: Term) -> Term:
    return strict("uppercase", "string", substituted(text, "ß", "ẞ"))


def length(text: Term) -> Term:
    """In characters, where an evaluator might count an emoji as two."""
    return cast(strict("stringLength", "double", substituted(text, "(?s).", "x")), "double")


def contains(text: Term, part: Term) -> Term:
    return matches(text, _quoted(part))


def starts_with(text: Term, start: Term) -> Term:
    return matches(text, joined("^", _quoted(start)))


def replaced(text: Term, old: Term, new: Term) -> Term:
    old = shared(old)
    return substituted(
        text, _quoted(old) if old.value else when(old.equals(""), "(?!)", _quoted(old)), _quoted(new)
    )


def piece(text: Term, separator: Term, place: Term) -> Term:
    if not (separator.value and isinstance(place.value, float | int) and round(place.value) >= 1):
        raise NoEquivalentError("“piece” without a fixed separator and a fixed place from 1 up")
    text, mark = shared(text), _quoted(separator).value
    before = f"(?s)^(?>.*?{mark}){{{round(place.value) - 1}}}"
    found = shared(when(matches(text, before), substituted(text, rf"{before}(.*?)(?:{mark}.*)?\z", "$1")))
    return when(found.equals(""), None, found)


def substring(text: Term, start: Term, size: Term) -> Term:
    """A negative start counts from the end, and a negative size reaches backwards."""
    text, start, size = shared(text), shared(math("rint", start)), shared(math("rint", size))
    whole = length(text)
    at = shared(when(start < 0, whole + start, start - 1))
    first, last = (
        shared(extreme("min", extreme("max", extreme(end, at, at + size), 0), whole))
        for end in ("min", "max")
    )
    pattern = joined("(?s)^.{", formatted(first, "%.0f"), "}(.{", formatted(last - first, "%.0f"), "}).*")
    return substituted(text, pattern, "$1")


def as_number(text: Term) -> Term:
    text = shared(text)
    return cast(when(matches(text, _NUMBER), substituted(text, r"[\s_]", "")), "double")


def number_as_text(x: Term) -> Term:
    """The fewest digits that read back as the same number: 3, 0.1, 1e+20."""
    x = shared(x)
    size = shared(math("abs", x))
    far = shared(any_of(holds(size < 1e-4), holds(size >= 1e16)))
    lead = shared(when(far, 0, floor(math("log10", extreme("max", size, 1e-4)))))
    result = term(None)
    for digits in (17, 16, 15):
        decimals = formatted(extreme("max", term(digits - 1) - lead, 0), "%.0f")
        spelled = shared(formatted(x, joined("%.", decimals, when(far, "e", "f"))))
        result = spelled if digits == 17 else when(cast(spelled, "double").equals(x), spelled, result)
    bare = substituted(substituted(result, r"(\.\d*?)0+(?=e|\z)", "$1"), r"\.(?=e|\z)", "")
    return where_present([x], when(x.equals(0), "0", bare))


def without_controls(text: Term, levels: Sequence[str]) -> tuple[Term, list[str]]:
    """The text and the levels that it is held against, with stand-ins for what XML cannot hold."""
    stand_ins = {ord(each): chr(_PRIVATE + ord(each)) for each in FORBIDDEN.findall("".join(levels))}
    for code, stand_in in stand_ins.items():
        text = substituted(text, rf"\x{{{code:x}}}", stand_in)
    return text, [level.translate(stand_ins) for level in levels]


def _quoted(text: Term) -> Term:
    """The text as a pattern, or as a replacement, that stands for just itself."""
    if isinstance(text.value, str):
        return term(re.sub(_PUNCTUATION, r"\\\1", text.value))
    return substituted(text, _PUNCTUATION, r"\\$1")
