"""DuckDB's functions of numbers, in PMML."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal

from dm_lib.export.markup.elements import LARGEST, NoEquivalentError, Scalar, tag
from dm_lib.export.markup.terms import Given, Term, shared, strict, term, type_of, when, where_present


def math(function: str, *args: Given) -> Term:
    return strict(function, "double", *args)


def floor(x: Term) -> Term:
    """PMML's own `floor` gives an integer, which may overflow."""
    x = shared(x)
    near = shared(math("rint", x))
    return shared(when(near > x, near - 1, near))


def sign(x: Term) -> Term:
    x = shared(x)
    return where_present([x], when(x > 0, 1, when(x < 0, -1, 0)))


def rounded(x: Term) -> Term:
    """A half goes away from zero."""
    x = shared(x)
    size = shared(math("abs", x))
    whole = floor(size)
    return sign(x) * when(size - whole >= 0.5, whole + 1, whole)


def divide(a: Term, b: Term) -> Term:
    b = shared(b)
    return a / b if b.value else when(b.equals(0), None, a / b)


def remainder(a: Term, b: Term) -> Term:
    """With the sign of `a`. PMML's way of working it out gives the same for a whole divisor, and `a` up to 2⁵³."""
    if not isinstance(b.value, float | int) or not b.value or b.value % 1:
        raise NoEquivalentError("a remainder whose divisor is not a fixed whole number")
    a, divisor = shared(a), abs(b.value)
    left = shared(math("modulo", math("abs", a), divisor))
    return sign(a) * when(left < 0, left + divisor, left)


def power(a: Term, b: Term) -> Term:
    """Missing where it would be no real number."""
    a, b = shared(a), shared(b)
    return when(when(a < 0, math("rint", b).equals(b), True), math("pow", a, b))


def sqrt(x: Term) -> Term:
    x = shared(x)
    return when(x >= 0, math("sqrt", x))


def ln(x: Term) -> Term:
    x = shared(x)
    return when(x > 0, math("ln", x))


def finite(x: Term) -> Term:
    x = shared(x)
    return when(math("abs", x) <= LARGEST, x)


def extreme(function: Literal["min", "max"], a: Term, b: Given) -> Term:
    return replace(math(function, ordered(a), b), type=a.type)


def ordered(value: Term) -> Term:
    if value.type not in ("double", "moment"):
        raise NoEquivalentError("a comparison of text or conditions by their order")
    return value


def banded(
    x: Term, edges: Sequence[float], values: Sequence[Scalar], closed: Literal["closedOpen", "openClosed"]
) -> Term:
    """The value for the band that `x` falls in."""
    if not edges:
        return where_present([x], term(values[0]))
    bins = (
        tag(
            "DiscretizeBin", tag("Interval", closure=closed, leftMargin=low, rightMargin=high), binValue=value
        )
        for (low, high), value in zip(pairwise([None, *edges, None]), values, strict=True)
        if low != high
    )
    kind = type_of(values[0])
    return Term(kind, x.gaps, "Discretize", {"field": x, "dataType": kind}, tuple(bins))
