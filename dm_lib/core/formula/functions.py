"""The functions and operators of a formula: what each takes, what it gives, and its expression."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Literal

from dm_lib.core.expr import Const, Expr, If, call

Kind = Literal["number", "text", "date", "condition"]
ANY = None  # in a signature: any kind, as long as all such arguments have the same


@dataclass(frozen=True)
class Signature:
    takes: tuple[Kind | None, ...]
    gives: Kind | None
    build: Callable[..., Expr]


def _plain(function: str, takes: tuple[Kind | None, ...], gives: Kind | None) -> Signature:
    return Signature(takes, gives, partial(call, function))


def _tidily(function: str) -> Signature:
    """Text is compared as a spreadsheet would: whatever its letter case and outer spaces."""
    return Signature(
        ("text", "text"), "condition", lambda a, b: call(function, call("tidy", a), call("tidy", b))
    )


def _comparison(function: str, swap: bool = False, negate: bool = False) -> list[Signature]:
    def build(signature: Signature, a: Expr, b: Expr) -> Expr:
        test = signature.build(b, a) if swap else signature.build(a, b)
        return call("not", test) if negate else test

    ways = [_tidily(function), _plain(function, (ANY, ANY), "condition")]
    return [Signature(way.takes, "condition", partial(build, way)) for way in ways]


def _round(x: Expr, digits: Expr) -> Expr:
    scale = call("power", Const(10.0), digits)
    return call("divide", call("round", call("multiply", x, scale)), scale)


def _days_between(later: Expr, earlier: Expr) -> Expr:
    return call("subtract", call("days", later), call("days", earlier))


def _many(function: str, kind: Kind | None) -> list[Signature]:
    return [
        Signature((kind,) * n, kind, lambda *args: reduce(partial(call, function), args)) for n in (2, 3, 4)
    ]


_N: tuple[Kind] = ("number",)
_T: tuple[Kind] = ("text",)

OPERATORS: dict[str, list[Signature]] = {
    "+": [_plain("add", _N * 2, "number")],
    "-": [
        _plain("subtract", _N * 2, "number"),
        Signature(("date", "date"), "number", _days_between),
        Signature(_N, "number", partial(call, "subtract", Const(0.0))),
    ],
    "*": [_plain("multiply", _N * 2, "number")],
    "/": [_plain("divide", _N * 2, "number")],
    "%": [_plain("remainder", _N * 2, "number")],
    "^": [Signature(_N * 2, "number", lambda a, b: call("finite", call("power", a, b)))],
    "&": [_plain("concat", _T * 2, "text")],
    "=": _comparison("equals"),
    "<>": _comparison("equals", negate=True),
    "<": _comparison("less"),
    ">": _comparison("less", swap=True),
    "<=": _comparison("at_most"),
    ">=": _comparison("at_most", swap=True),
    "and": [_plain("and", ("condition", "condition"), "condition")],
    "or": [_plain("or", ("condition", "condition"), "condition")],
    "not": [_plain("not", ("condition",), "condition")],
}

FUNCTIONS: dict[str, list[Signature]] = {
    **{name: [_plain(name, _N, "number")] for name in ("abs", "sqrt", "ln", "exp", "floor")},
    "round": [_plain("round", _N, "number"), Signature(_N * 2, "number", _round)],
    "min": _many("least", ANY),
    "max": _many("greatest", ANY),
    "if": [Signature(("condition", ANY, ANY), ANY, If)],
    "missing": [_plain("is_null", (ANY,), "condition")],
    "coalesce": _many("coalesce", ANY),
    **{name: [_plain(name, _T, "text")] for name in ("lower", "upper", "trim")},
    "length": [_plain("length", _T, "number")],
    "contains": [_tidily("contains")],
    "starts_with": [_tidily("starts_with")],
    "replace": [_plain("replace", _T * 3, "text")],
    "piece": [_plain("piece", ("text", "text", "number"), "text")],
    "substring": [_plain("substring", ("text", "number", "number"), "text")],
    **{
        name: [_plain(name, ("date",), "number")]
        for name in ("year", "quarter", "month", "day", "weekday", "hour")
    },
    "number": [
        Signature(_T, "number", lambda text: call("finite", call("number", text))),
        _plain("number", ("condition",), "number"),
    ],
    "text": [Signature(_T, "text", lambda text: text), _plain("text", (ANY,), "text")],
    "date": [_plain("timestamp", _T, "date")],
}
