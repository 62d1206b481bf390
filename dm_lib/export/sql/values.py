"""The expressions of `core.expr` in a dialect."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.expr import Bands, Call, Const, Expr, If, Lookup, Ref, Sum, call, reads, to_sql
from dm_lib.core.words import listing
from dm_lib.export.edges import children
from dm_lib.export.sql.letters import ORDERING, case_map, needs_every_letter
from dm_lib.export.sql.steps import Steps, case

Kind = Literal["number", "text", "timestamp", "truth"]

_DEEPEST = 4  # SQL Server nests ten CASEs, and SQLite's parser holds a hundred symbols
_KEYS_IN_A_ROW = 50
_FAN = 12
_MOST_REPLACED = 200
_LAST_PIECE = 100
_TESTS = ("equals", "less", "at_most", "and", "or", "not", "is_null", "contains", "starts_with")
_GIVES: dict[str, Kind] = {
    **dict.fromkeys(_TESTS, "truth"),
    **dict.fromkeys(("trim", "lower", "upper", "concat", "replace", "piece", "substring", "text"), "text"),
    "timestamp": "timestamp",
}
_ALIKE = ("coalesce", "least", "greatest")  # these give what they take
_COUNTS = ("floor", "round", "sign", "length", "year", "quarter", "month", "day", "weekday", "hour")
_REFUSED = {
    "timestamp": "date (reading a date from text)",
    "number": "number (reading a number from text)",
    "text": "text (of a number that may have a fraction)",
    "date text": "text (of a date)",
    "remainder": "% (by a number that may have a fraction)",
    "power": "^",
    "piece at": "piece (at a place or separator that varies, or counted from the end)",
    "substring at": "substring (at a place that varies, or counted from the end)",
}


@dataclass(frozen=True)
class Value:
    """SQL that can stand as an operand. A truth value is a condition, which only WHEN and its like can take."""

    sql: str
    kind: Kind | None
    """None for a bare NULL."""
    depth: int = 0
    whole: bool = False
    flag: bool = False
    """Whether it is always 0 or 1."""
    gaps: bool = True


NULL = Value("NULL", None)


class Translator:
    """Translates a model's expressions, a batch at a time. `constants` are the texts in all of them."""

    def __init__(self, db: Db, steps: Steps, constants: frozenset[str], every_letter: bool = False) -> None:
        self._db, self._steps, self._dialect = db, steps, steps.dialect
        self._constants, self._every_letter = constants, every_letter
        self.needs_every_letter = False
        """If this turns true, the work must be done again with `every_letter`."""
        self._columns: Mapping[str, Value] = {}
        self._uses = Counter[Expr]()
        self._known: dict[Expr, Value] = {}
        self._subject: frozenset[str] = frozenset()

    def translate(self, exprs: Sequence[Expr], columns: Mapping[str, Value]) -> list[Value]:
        self._columns, self._known, self._uses = columns, {}, Counter()
        waiting = list(exprs)
        for expr in waiting:
            self._uses[expr] += 1
            waiting += children(expr) if self._uses[expr] == 1 else ()
        return [self._of(expr) for expr in exprs]

    def named(self, hint: str, value: Value) -> Value:
        """The value as a column of its own."""
        if value.kind == "truth":
            return replace(value, sql=f"({self._steps.define(hint, self.counted(value).sql)} = 1)", depth=0)
        return replace(value, sql=self._steps.define(hint, value.sql), depth=0) if value.kind else value

    def counted(self, value: Value) -> Value:
        """A truth value as 1 or 0. Any other stays as it is."""
        if value.kind != "truth":
            return value
        zero, one = map(self._dialect.number, (0.0, 1.0))
        sql = case([(value.sql, one), (f"NOT {value.sql}", zero)])
        return Value(sql, "number", value.depth + 1, whole=True)

    def _of(self, expr: Expr) -> Value:
        if isinstance(expr, Ref):
            return self._columns[expr.name]
        if isinstance(expr, Const):
            return self._constant(expr.value)
        if expr not in self._known:
            value = self._work_out(expr) if reads(expr) else self._folded(expr)
            shared = self._uses[expr] > 1
            self._known[expr] = self._held(expr, value) if shared or value.depth >= _DEEPEST else value
        return self._known[expr]

    def _held(self, expr: Expr, value: Value) -> Value:
        """Something short enough to write more than once."""
        return self.named(min(reads(expr), default="value"), value) if value.depth else value

    def _folded(self, expr: Expr) -> Value:
        """DuckDB works out what depends on no column, so that no other engine need be able to."""
        value, type = self._db.row(f"SELECT v, typeof(v) FROM (SELECT {to_sql(expr)} AS v)")
        if type == "TIMESTAMP" and value is not None:
            return replace(self._constant(self._db.value(f"SELECT epoch({to_sql(expr)})")), kind="timestamp")
        return self._constant(value)

    def _constant(self, value: str | float | None) -> Value:
        if isinstance(value, bool):
            return Value("(1 = 1)" if value else "(1 = 0)", "truth", gaps=False)
        if isinstance(value, str):
            return Value(self._dialect.string(value), "text", gaps=False)
        if value is None or not math.isfinite(value):
            return NULL
        return Value(self._dialect.constant(value), "number", 0, value % 1 == 0, value in (0, 1), gaps=False)

    def _work_out(self, expr: Call | If | Lookup | Bands | Sum) -> Value:
        match expr:
            case If():
                return self._choice(expr)
            case Lookup(arg, keys, values, default):
                table = dict(reversed([*zip(keys, values, strict=True)]))
                found = self._lookup(self._held(arg, self._of(arg)), dict(reversed(table.items())), default)
                return _either(found, [*map(self._constant, (*values, default))], depth=_DEEPEST - 1)
            case Bands(arg, edges, values):
                x, results = self._held(arg, self._of(arg)).sql, [*map(self._constant, values)]
                tests = [*(f"{x} < {self._constant(edge).sql}" for edge in edges), f"{x} IS NOT NULL"]
                return _either(case(zip(tests, (r.sql for r in results), strict=True)), [*results, NULL])
            case Sum(constant, weights, terms):
                # In the order in which scoring adds them, since a tree may compare the last digit.
                held = tuple(Ref(self._held(term, self._of(term)).sql) for term in terms)
                return Value(to_sql(Sum(constant, weights, held), lambda sql: sql), "number", _DEEPEST - 1)
        return self._call(expr)

    def _choice(self, expr: Expr) -> Value:
        tests, results = [], []
        while isinstance(expr, If):
            tests.append(self._condition(self._of(expr.test)))
            results.append(self._of(expr.then))
            expr = expr.otherwise
        results.append(self._of(expr))
        *thens, otherwise = counted = [*map(self.counted, results)]
        sql = case(((test.sql, then.sql) for test, then in zip(tests, thens, strict=True)), otherwise.sql)
        value = _either(sql, counted, depth=1 + max(each.depth for each in (*tests, *counted)))
        return self._condition(value) if any(result.kind == "truth" for result in results) else value

    def _condition(self, value: Value) -> Value:
        return value if value.kind == "truth" else Value(f"({value.sql} = 1)", "truth", value.depth)

    def _lookup(self, x: Value, table: dict[str | float, str | float], default: str | float | None) -> str:
        """Many keys are first narrowed down by their order, since an engine tries a CASE's branches one by one."""
        spell = self._dialect.constant
        if len(table) <= _KEYS_IN_A_ROW or not x.kind:
            pairs = ((spell(key), self._constant(value).sql) for key, value in table.items() if x.kind)
            return case(pairs, self._constant(default).sql, x.sql)
        keys, size = sorted(table), max(_FAN, math.ceil(len(table) / _FAN))
        groups = [keys[start : start + size] for start in range(0, len(keys), size)]
        *inner, last = (self._lookup(x, {key: table[key] for key in group}, default) for group in groups)
        tests = (f"{self._ordered(x).sql} < {spell(group[0])}" for group in groups[1:])
        return case(zip(tests, inner, strict=True), last)

    def _ordered(self, x: Value) -> Value:
        return replace(x, sql=self._dialect.functions["ordered"].format(x.sql)) if x.kind == "text" else x

    def _call(self, expr: Call) -> Value:
        function = expr.function
        if function == "tidy":
            return self._of(call("lower", call("trim", *expr.args)))
        args = [*map(self._of, expr.args)]
        self._subject = reads(expr)
        if function in ("and", "or", "not"):
            return self._apply(function, [*map(self._condition, args)], "truth")
        given = next((arg.kind for arg in args if arg.kind), None)
        args = [*map(self.counted, args)]
        if NULL in args and (function != "coalesce" or not given):
            return self._constant(True) if function == "is_null" else NULL
        if given == "text" and needs_every_letter(expr):
            self.needs_every_letter = True
            args = [*map(self._ordered, args)] if function in ORDERING else args
        if function in _ALIKE:
            value = _either(self._apply(function, args, given).sql, args, 1 + max(arg.depth for arg in args))
            gaps = all(arg.gaps for arg in args) if function == "coalesce" else value.gaps
            return self._condition(value) if given == "truth" else replace(value, gaps=gaps, flag=False)
        if function in ("number", "text"):
            return self._converted(function, args[0], given)
        if function in ("lower", "upper") and function not in self._dialect.functions:
            return self._recased(function, args[0])
        if function in ("piece", "substring"):
            return self._cut(expr, args)
        if function == "remainder" and function not in self._dialect.functions and args[1].whole:
            function = "whole remainder"
        value = self._apply(function, args, _GIVES.get(function, "number"))
        return replace(value, whole=function in _COUNTS)

    def _apply(self, function: str, args: Sequence[Value], gives: Kind | None) -> Value:
        if not (template := self._dialect.functions.get(function)):
            raise self._refusal(_REFUSED.get(function, function))
        args = [
            self.named(self._hint, arg) if arg.depth and template.count(f"{{{n}}}") > 1 else arg
            for n, arg in enumerate(args)
        ]
        return Value(template.format(*(arg.sql for arg in args)), gives, 1 + max(arg.depth for arg in args))

    def _converted(self, function: str, x: Value, given: Kind | None) -> Value:
        if function == "number":
            return self._apply(function, [x], "number") if given == "text" else x
        if given == "truth":
            words = [(n, self._dialect.string(word)) for n, word in (("1", "true"), ("0", "false"))]
            return Value(case(words, of=x.sql), "text", x.depth + 1)
        if given == "timestamp":
            function = "date text"
        elif function not in self._dialect.functions and x.whole:
            # From 1e16, DuckDB writes an exponent.
            function = function if any(re.search(r"\de\+\d", t) for t in self._constants) else "whole text"
        return self._apply(function, [x], "text")

    def _recased(self, function: str, x: Value) -> Value:
        changes = case_map(function, None if self._every_letter else self._constants)
        if "translate" in self._dialect.functions:
            old, new = (self._constant("".join(side)) for side in (changes, changes.values()))
            return self._apply(f"ascii {function}", [self._apply("translate", [x, old, new], "text")], "text")
        if len(changes) > _MOST_REPLACED:
            raise self._refusal("a comparison of two texts whatever their letter case")
        for pair in changes.items():
            x = self.named(self._hint, x) if x.depth >= 2 * _DEEPEST else x
            x = self._apply("replace", [x, *map(self._constant, pair)], "text")
        return self._apply(f"ascii {function}", [x], "text")

    def _cut(self, expr: Call, args: Sequence[Value]) -> Value:
        """`piece` or `substring`."""
        function, (text, second, _) = expr.function, args
        fixed = [arg.value if isinstance(arg, Const) else None for arg in expr.args[1:]]
        counts = fixed[function == "piece" :]
        most = _LAST_PIECE if function == "piece" else 1e9
        if not (
            fixed[0] and all(isinstance(n, int | float) and 1 <= n <= most and n % 1 == 0 for n in counts)
        ):
            return self._apply(f"{function} at", args, "text")
        places = [Value(f"{n:.0f}", "number") for n in counts]
        if function == "substring" or "after" not in self._dialect.functions:
            return self._apply(function, [*args[: 3 - len(places)], *places], "text")
        for _ in range(1, int(places[0].sql)):
            text = self._apply("after", [text, second], "text")
        return self._apply("before", [text, second], "text")

    @property
    def _hint(self) -> str:
        return min(self._subject, default="value")

    def _refusal(self, function: str) -> UserError:
        return UserError(
            f"The preparation of {listing(sorted(self._subject))} uses {function}, which {self._dialect.label} "
            "cannot work out exactly as scoring does. Change that step and train again, or export for DuckDB."
        )


def _either(sql: str, results: Sequence[Value], depth: int = 1) -> Value:
    """A value that is always one of the results."""
    known = [result for result in results if result.kind]
    if not known:
        return NULL
    whole, flag = all(result.whole for result in known), all(result.flag for result in results)
    return Value(sql, known[0].kind, depth, whole, flag, any(result.gaps for result in results))
