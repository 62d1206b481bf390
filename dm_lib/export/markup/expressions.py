"""A recipe's expressions as PMML terms."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from dm_lib.core.db import Db
from dm_lib.core.expr import Bands, Call, Const, Expr, If, Lookup, Ref, Sum, reads, to_sql
from dm_lib.core.table import Column
from dm_lib.export.markup import dates, numbers, texts
from dm_lib.export.markup.elements import tag, text
from dm_lib.export.markup.terms import (
    Term,
    any_of,
    coalesce,
    holds,
    joined,
    missing,
    ref,
    shared,
    strict,
    term,
    total,
    type_of,
    when,
    where_present,
)

DATA_TYPES = {
    "integer": "double",
    "number": "double",
    "text": "string",
    "boolean": "boolean",
    "date": "date",
    "timestamp": "string",
}


def _negated(test: Term) -> Term:
    return strict("not", "boolean", test)


def _either(a: Term, b: Term) -> Term:
    """True if one is, even if the other is missing."""
    a, b = shared(a), shared(b)
    return when(any_of(holds(a), holds(b)), True, where_present([a, b], False))


def _equals(a: Term, b: Term) -> Term:
    if not isinstance(b.value, str):
        return a.equals(b)
    a, (level,) = texts.without_controls(a, [b.value])
    return a.equals(level)


def _as_number(value: Term) -> Term:
    if value.type == "boolean":
        value = shared(value)
        return where_present([value], when(value, 1, 0))
    return texts.as_number(value) if value.type == "string" else value


def _as_text(value: Term) -> Term:
    value = shared(value)
    if value.type == "boolean":
        return where_present([value], when(value, "true", "false"))
    if value.type == "string":
        return texts.substituted(value, r"\.0\z| 00:00:00\z", "")
    return dates.as_text(value) if value.type == "moment" else texts.number_as_text(value)


_FUNCTIONS: dict[str, Callable[..., Term]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": numbers.divide,
    "remainder": numbers.remainder,
    "power": numbers.power,
    "abs": partial(numbers.math, "abs"),
    "sign": numbers.sign,
    "floor": numbers.floor,
    "round": numbers.rounded,
    "sqrt": numbers.sqrt,
    "ln": numbers.ln,
    "exp": partial(numbers.math, "exp"),
    "least": partial(numbers.extreme, "min"),
    "greatest": partial(numbers.extreme, "max"),
    "finite": numbers.finite,
    "equals": _equals,
    "less": lambda a, b: numbers.ordered(a) < b,
    "at_most": lambda a, b: numbers.ordered(a) <= b,
    "and": lambda a, b: _negated(_either(_negated(a), _negated(b))),
    "or": _either,
    "not": _negated,
    "is_null": missing,
    "coalesce": coalesce,
    "tidy": lambda value: texts.lower(texts.trim(value)),
    "trim": texts.trim,
    "lower": texts.lower,
    "upper": texts.upper,
    "length": texts.length,
    "concat": joined,
    "contains": texts.contains,
    "starts_with": texts.starts_with,
    "replace": texts.replaced,
    "piece": texts.piece,
    "substring": texts.substring,
    "days": dates.days,
    "year": lambda moment: dates.calendar(moment).year,
    "quarter": dates.quarter,
    "month": lambda moment: dates.calendar(moment).month,
    "day": lambda moment: dates.calendar(moment).day,
    "weekday": dates.weekday,
    "hour": dates.hour,
    "number": _as_number,
    "timestamp": dates.from_text,
    "text": _as_text,
}


def plain(column: Column, field: str) -> Term:
    """An input as steps meet it: a number, text or a moment."""
    if column.temporal:
        return (
            dates.from_date(ref(field))
            if column.type == "date"
            else dates.from_timestamp(ref(field, "string"))
        )
    if column.type == "boolean":
        return _as_text(ref(field, "boolean"))
    return ref(field, "double" if column.numeric else "string")


def stored(value: Term, column: Column) -> Term:
    """The value in the type of the column that it goes into."""
    if column.temporal:
        return replace(value, type="moment")
    if column.numeric:
        return _as_number(value)
    return value if value.type == "string" else _as_text(value)


def translate(db: Db, expr: Expr, columns: Mapping[str, Term]) -> Term:
    """DuckDB works out the calls that read no column."""

    def of(part: Expr) -> Term:
        return translate(db, part, columns)

    match expr:
        case Ref(name):
            return columns[name]
        case Const(value):
            return term(value)
        case _ if not reads(expr):
            found = db.value(f"SELECT {to_sql(expr)}")
            if isinstance(found, datetime):
                return replace(
                    term((found - datetime(1970, 1, 1)) / timedelta(microseconds=1)), type="moment"
                )
            return term(found)
        case Call(function, args):
            result = _FUNCTIONS[function](*map(of, args))
            return shared(result) if result.type == "string" else result
        case If(test, then, otherwise):
            return when(of(test), of(then), of(otherwise))
        case Lookup(arg):
            return _lookup(of(arg), expr)
        case Bands(arg, edges, values):
            return numbers.banded(of(arg), edges, values, "closedOpen")
        case Sum(constant, weights, terms):
            return total([term(constant), *(of(each) * w for w, each in zip(weights, terms, strict=True))])


def _lookup(key: Term, lookup: Lookup) -> Term:
    if not lookup.keys:
        return term(lookup.default)
    keys: Sequence[str | float] = lookup.keys
    if key.type == "string":
        key, keys = texts.without_controls(key, list(map(str, keys)))
    pairs = dict(zip(keys[::-1], lookup.values[::-1], strict=True))  # the first of equal keys counts
    rows = (tag("row", tag("key", text(k)), tag("value", text(v))) for k, v in reversed(pairs.items()))
    kind, default = type_of(lookup.values[0]), lookup.default
    attributes = {"outputColumn": "value", "dataType": kind, "defaultValue": default, "mapMissingTo": default}
    pair = Term(key.type, key.gaps, "FieldColumnPair", {"field": key, "column": "key"})
    return Term(kind, default is None, "MapValues", attributes, (pair, tag("InlineTable", *rows)))
