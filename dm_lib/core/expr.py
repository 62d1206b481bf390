"""The closed set of expressions that fitted steps are made of.

Being plain data, one expression serves preview, training and scoring, and is stored inside a model.
"""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from dm_lib.core import sql

Function = Literal["coalesce", "days", "equals", "is_null", "remainder", "text", "tidy"]

_SQL: dict[Function, str] = {
    "coalesce": "coalesce({}, {})",
    "days": "(epoch({}) / 86400)",  # since 1970
    "equals": "({} = {})",
    "is_null": "({} IS NULL)",
    "remainder": "({} % {})",
    "text": "({})::VARCHAR",
    "tidy": "lower(trim({}))",
}


class Ref(Struct, frozen=True, tag="column"):
    name: str


class Const(Struct, frozen=True, tag="constant"):
    value: str | int | float | bool | None


class Call(Struct, frozen=True, tag="call"):
    function: Function
    args: tuple[Expr, ...]


class If(Struct, frozen=True, tag="if"):
    """A NULL test takes the `otherwise` branch."""

    test: Expr
    then: Expr
    otherwise: Expr


class Lookup(Struct, frozen=True, tag="lookup"):
    """The value that stands beside `arg` among the keys, or else the default."""

    arg: Expr
    keys: tuple[str | float, ...]
    values: tuple[float, ...]
    default: float


Expr = Ref | Const | Call | If | Lookup


def call(function: Function, *args: Expr) -> Call:
    return Call(function, args)


def flag(test: Expr) -> If:
    """1 where the test holds, otherwise 0."""
    return If(test, Const(1.0), Const(0.0))


def to_sql(expr: Expr) -> str:
    """The expression in DuckDB's dialect."""
    match expr:
        case Ref(name):
            return sql.name(name)
        case Const(value):
            return sql.literal(value)
        case Call(function, args):
            return _SQL[function].format(*map(to_sql, args))
        case If(test, then, otherwise):
            return f"(CASE WHEN {to_sql(test)} THEN {to_sql(then)} ELSE {to_sql(otherwise)} END)"
        case Lookup(arg, keys, values, default):
            if not keys:
                return sql.literal(default)
            # DuckDB hashes a constant list, where a CASE would try the keys one by one.
            position = f"list_position([{', '.join(map(sql.literal, keys))}], {to_sql(arg)})"
            return f"coalesce([{', '.join(map(sql.literal, values))}][{position}], {sql.literal(default)})"


def reads(expr: Expr) -> frozenset[str]:
    """The names of the columns that the expression needs."""
    match expr:
        case Ref(name):
            return frozenset([name])
        case Const():
            return frozenset()
        case Call(_, args):
            return frozenset().union(*map(reads, args))
        case If(test, then, otherwise):
            return reads(test) | reads(then) | reads(otherwise)
        case Lookup(arg):
            return reads(arg)
