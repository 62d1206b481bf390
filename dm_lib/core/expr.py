"""The closed set of expressions that fitted steps and formulas are made of.

Being plain data, one expression serves preview, training and scoring, and is stored inside a model.
Values are numbers, text, timestamps or truth values. A missing argument gives a missing result, except
in `coalesce`, `is_null`, `and`, `or`, `If` and `Lookup`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct

from dm_lib.core import sql

_SQL = {
    "add": "({0} + {1})",
    "subtract": "({0} - {1})",
    "multiply": "({0} * {1})",
    "divide": "({0} / nullif({1}, 0))",
    "remainder": "({0} % nullif({1}, 0))",
    "power": "pow({0}, {1})",
    "abs": "abs({0})",
    "sign": "sign({0})::DOUBLE",
    "floor": "floor({0})",
    "round": "round({0})",
    "sqrt": "(CASE WHEN {0} >= 0 THEN sqrt({0}) END)",
    "ln": "(CASE WHEN {0} > 0 THEN ln({0}) END)",
    "exp": "exp({0})",
    "least": "(CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN {1} END)",
    "greatest": "(CASE WHEN {0} >= {1} THEN {0} WHEN {0} < {1} THEN {1} END)",
    "finite": sql.finite("{0}"),
    "equals": "({0} = {1})",
    "less": "({0} < {1})",
    "at_most": "({0} <= {1})",
    "and": "({0} AND {1})",
    "or": "({0} OR {1})",
    "not": "(NOT {0})",
    "is_null": "({0} IS NULL)",
    "coalesce": "coalesce({0}, {1})",
    "tidy": "lower(trim({0}))",
    "trim": "trim({0})",
    "lower": "lower({0})",
    "upper": "upper({0})",
    "length": "length({0})::DOUBLE",
    "concat": "({0} || {1})",
    "contains": "contains({0}, {1})",
    "starts_with": "starts_with({0}, {1})",
    "replace": "replace({0}, {1}, {2})",
    "piece": "nullif(split_part({0}, {1}, TRY_CAST({2} AS INTEGER)), '')",  # counting from 1
    "substring": "substring({0}, TRY_CAST({1} AS INTEGER), TRY_CAST({2} AS INTEGER))",
    "days": "(epoch({0}) / 86400)",  # since 1970
    "year": "year({0})::DOUBLE",
    "quarter": "quarter({0})::DOUBLE",
    "month": "month({0})::DOUBLE",
    "day": "day({0})::DOUBLE",
    "weekday": "isodow({0})::DOUBLE",  # Monday is 1
    "hour": "hour({0})::DOUBLE",
    "number": "TRY_CAST({0} AS DOUBLE)",  # from text or a truth value
    "timestamp": "TRY_CAST({0} AS TIMESTAMP)",  # from ISO text
    "text": r"regexp_replace(({0})::VARCHAR, '^-(0)\.0$|\.0$| 00:00:00$', '\1')",  # 3 and not 3.0
}
# Trimming looks up every character's Unicode class, which unpadded ASCII can be spared.
_QUICK_TIDY = (
    "lower(CASE WHEN strlen({0}) = length({0}) AND NOT starts_with({0}, ' ') AND NOT ends_with({0}, ' ') "
    "THEN {0} ELSE trim({0}) END)"
)
_MANY = 100  # keys, from which a lookup is worth a quicker form


class Ref(Struct, frozen=True, tag="column"):
    name: str


class Const(Struct, frozen=True, tag="constant"):
    value: str | int | float | bool | None


class Call(Struct, frozen=True, tag="call"):
    function: str
    args: tuple[Expr, ...]

    def __post_init__(self) -> None:
        if self.function not in _SQL:
            raise ValueError(f"unknown function {self.function}")


class If(Struct, frozen=True, tag="if"):
    """A missing test takes the `otherwise` branch."""

    test: Expr
    then: Expr
    otherwise: Expr


class Lookup(Struct, frozen=True, tag="lookup"):
    """The value that stands beside `arg` among the keys, or else the default."""

    arg: Expr
    keys: tuple[str | float, ...]
    values: tuple[str | float, ...]
    default: str | float | None


class Bands(Struct, frozen=True, tag="bands"):
    """The value for the band that `arg` falls in. An edge belongs to the band above it."""

    arg: Expr
    edges: tuple[float, ...]
    values: tuple[str | float, ...]


class Sum(Struct, frozen=True, tag="sum"):
    """A constant plus weighted terms."""

    constant: float
    weights: tuple[float, ...]
    terms: tuple[Expr, ...]


Expr = Ref | Const | Call | If | Lookup | Bands | Sum


def call(function: str, *args: Expr) -> Call:
    return Call(function, args)


def flag(test: Expr) -> If:
    """1 where the test holds, otherwise 0."""
    return If(test, Const(1.0), Const(0.0))


def to_sql(expr: Expr, column: Callable[[str], str] = sql.name, known: Mapping[Expr, str] = {}) -> str:
    """The expression in DuckDB's dialect. `column` gives the SQL for a column, and `known` for whole calls."""

    def of(part: Expr) -> str:
        return to_sql(part, column, known)

    match expr:
        case Ref(name):
            return column(name)
        case Const(value):
            return sql.literal(value)
        case Call() if known and expr in known:
            return known[expr]
        case Call("tidy", (Ref(name),)):
            return _QUICK_TIDY.format(column(name))
        case Call(function, args):
            return _SQL[function].format(*map(of, args))
        case If(test, then, otherwise):
            return f"(CASE WHEN {of(test)} THEN {of(then)} ELSE {of(otherwise)} END)"
        case Lookup(arg, keys, values, default):
            found = f"{_list(values)}[{_position(keys, of(arg))}]" if keys else "NULL"
            return f"coalesce({found}, {sql.literal(default)})"
        case Bands(arg, edges, values):
            tests = [*(f"< {sql.literal(edge)}" for edge in edges), "IS NOT NULL"]
            cases = (f"WHEN {of(arg)} {t} THEN {sql.literal(v)}" for t, v in zip(tests, values, strict=True))
            return f"(CASE {' '.join(cases)} END)"
        case Sum(constant, weights, terms):
            products = [f"{sql.literal(w)} * {of(term)}" for w, term in zip(weights, terms, strict=True)]
            return _balanced([sql.literal(constant), *products])


def tidy_sql(name: str) -> str:
    """A text column as levels are matched: in lower case, with no outer spaces."""
    return to_sql(call("tidy", Ref(name)))


def reads(expr: Expr) -> frozenset[str]:
    """The names of the columns that the expression needs."""
    match expr:
        case Ref(name):
            return frozenset([name])
        case Const():
            return frozenset()
        case Call(_, parts) | Sum(_, _, parts):
            return frozenset().union(*map(reads, parts))
        case If(test, then, otherwise):
            return reads(test) | reads(then) | reads(otherwise)
        case Lookup(arg) | Bands(arg):
            return reads(arg)


def _position(keys: Sequence[str | float], value: str) -> str:
    """Where the value is among the keys. A CASE would try them one by one."""
    if len(keys) <= _MANY or not (
        len(set(keys)) == len(keys) and all(isinstance(k, str) and "\0" not in k for k in keys)
    ):
        return f"list_position({_list(keys)}, {value})"
    # A list is searched key by key, and an enum by hash. But each failed cast spells out the whole enum, a
    # thousand times slower, so a bit for each key's hash turns nearly all other values away first.
    enum, bits = f"ENUM({', '.join(map(sql.literal, keys))})", 256 * len(keys)
    hashes = f"list_transform(enum_range(NULL::{enum}), lambda key: (hash(key) % {bits})::INTEGER)"
    likely = f"get_bit(list_aggregate({hashes}, 'bitstring_agg', 0, {bits}), (hash({value}) % {bits})::INTEGER) = 1"
    return f"CASE WHEN {likely} THEN enum_code(TRY_CAST({value} AS {enum}))::INTEGER + 1 END"


def _list(values: Sequence[str | float]) -> str:
    if len(values) > _MANY and all(isinstance(value, float) for value in values):
        return (
            f"('{list(map(float, values))}'::DOUBLE[])"  # one literal is far quicker to plan than thousands
        )
    return f"[{', '.join(map(sql.literal, values))}]"


def _balanced(terms: Sequence[str]) -> str:
    """A sum that nests only as deep as the logarithm of its length, since DuckDB stops at 1,000."""
    half = len(terms) // 2
    return f"({_balanced(terms[:half])} + {_balanced(terms[half:])})" if half else terms[0]
