"""Reading a formula, such as `if(age > 60, [net spend] / visits, 0)`, into a checked expression."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from dm_lib.core.errors import UserError, unknown
from dm_lib.core.expr import Call, Const, Expr, Ref, call, to_sql
from dm_lib.core.formula.functions import ANY, FUNCTIONS, OPERATORS, Kind, Signature
from dm_lib.core.table import Column, ColumnType, Relation, fold
from dm_lib.core.words import series

MAX_CHARACTERS = 2000
MAX_DEPTH = 60
MAX_SQL = 100_000  # some functions repeat an argument, so nesting them multiplies the length

_TOKEN = re.compile(
    r"""\s*(?:(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.]))
    |(?P<text>'(?:[^']|'')*'|"(?:[^"]|"")*"|“[^”]*”)|(?P<column>\[(?:[^\]]|\]\])*\])|(?P<word>[^\W\d][\w.]*)
    |(?P<sign><=|>=|<>|!=|==|\*\*|[-+*/%^&=<>(),])|(?P<end>\Z)|(?P<stray>.))""",
    re.VERBOSE | re.DOTALL,
)
_SYNONYMS = {"==": "=", "!=": "<>", "**": "^"}
_BINDING = {"or": 1, "and": 2, **dict.fromkeys(["=", "<>", "<", ">", "<=", ">=", "in"], 4), "&": 5}
_BINDING |= {"+": 6, "-": 6, "*": 7, "/": 7, "%": 7, "^": 9}
_PREFIXES = {"not": 3, "-": 8}
_KINDS: dict[ColumnType, Kind] = {"number": "number", "text": "text", "timestamp": "date"}
_NOUNS = {"number": "a number", "text": "text", "date": "a date", "condition": "a condition", ANY: "a value"}


@dataclass(frozen=True)
class Formula:
    """An expression over columns in their plain types."""

    expr: Expr
    kind: Kind

    def as_column(self) -> tuple[Expr, ColumnType]:
        """Numbers are kept finite, and a condition becomes 1 or 0."""
        if self.kind in ("number", "condition"):
            return call("finite" if self.kind == "number" else "number", self.expr), "number"
        return self.expr, "text" if self.kind == "text" else "timestamp"


def parse(text: str, columns: Sequence[Column]) -> Formula:
    """Refuses with the place and the cause of the first mistake."""
    if len(text) > MAX_CHARACTERS:
        raise UserError(f"The formula is longer than {MAX_CHARACTERS:,} characters. Split it into several.")
    parser = _Parser(text, columns)
    formula = parser.expression()
    parser.expect("", "an operator such as + or and")
    return formula


def condition(text: str, columns: Sequence[Column]) -> Expr:
    formula = parse(text, columns)
    if formula.kind != "condition":
        raise UserError(f"“{text}” gives {_NOUNS[formula.kind]}. Write a condition, such as age >= 18.")
    return formula.expr


def over(relation: Relation, expr: Expr) -> str:
    """SQL for a formula's expression over rows whose columns have their stored types."""
    return to_sql(expr, lambda name: relation.column(name).plain_sql)


def spelled(name: str) -> str:
    """A column's name as a formula needs it."""
    bare = re.fullmatch(r"[^\W\d][\w.]*", name) and name.lower() not in (*_BINDING, *_PREFIXES)
    return name if bare else f"[{name.replace(']', ']]')}]"


class _Token(NamedTuple):
    kind: str
    text: str
    start: int

    @property
    def sign(self) -> str | None:
        """The operator or punctuation that this is, if any. The end is the empty one."""
        return _SYNONYMS.get(self.text, self.text.lower()) if self.kind in ("sign", "word", "end") else None


class _Parser:
    def __init__(self, text: str, columns: Sequence[Column]) -> None:
        found = ((str(match.lastgroup), match) for match in _TOKEN.finditer(text))
        self._tokens = [_Token(kind, match[kind], match.start(kind)) for kind, match in found][::-1]
        self._columns = {fold(column.name): column for column in columns}
        self._depth = 0

    def expression(self, floor: int = 0) -> Formula:
        """Everything up to the first operator that binds no more tightly than `floor`."""
        self._depth += 1
        left, operators = self._operand(), 0
        while _BINDING.get(sign := self._tokens[-1].sign or "", 0) > floor:
            token, operators = self._tokens.pop(), operators + 1
            if sign == "in":
                left = self._among(token, left)
            else:
                right = self.expression(_BINDING[sign] - (sign == "^"))
                left = _apply(token, OPERATORS[sign], [left, right])
            if self._depth + operators > 3 * MAX_DEPTH:
                raise _too_involved()
        self._depth -= 1
        return left

    def expect(self, sign: str, wanted: str) -> None:
        if (token := self._tokens[-1]).sign != sign:
            raise _unexpected(token, wanted)
        self._tokens.pop()

    def _operand(self) -> Formula:
        if self._depth > MAX_DEPTH:
            raise _too_involved()
        token = self._tokens[-1]
        if token.kind in ("end", "stray") or (token.kind == "sign" and token.text not in "(-"):
            raise _unexpected(token, "a number, a column or text in quotes")
        self._tokens.pop()
        if token.kind == "number":
            if not math.isfinite(float(token.text)):
                raise UserError(f"The number {token.text} is too large. Use a smaller one.")
            return Formula(Const(float(token.text)), "number")
        if token.kind in ("text", "column"):
            inner = token.text[1:-1].replace(token.text[-1] * 2, token.text[-1])
            return Formula(Const(inner), "text") if token.kind == "text" else self._column(inner)
        if token.sign in _PREFIXES:
            return _apply(token, OPERATORS[token.sign], [self.expression(_PREFIXES[token.sign])])
        if token.text == "(":
            inside = self.expression()
            self.expect(")", "a closing bracket")
            return inside
        if self._tokens[-1].sign != "(":
            return self._column(token.text)
        if token.sign not in FUNCTIONS:
            raise unknown("function", token.text, FUNCTIONS)
        return _apply(token, FUNCTIONS[token.sign], self._arguments())

    def _arguments(self) -> list[Formula]:
        self.expect("(", "an opening bracket")
        arguments = [self.expression()]
        while self._tokens[-1].sign == ",":
            self._tokens.pop()
            arguments.append(self.expression())
        self.expect(")", "a comma or a closing bracket")
        return arguments

    def _among(self, token: _Token, value: Formula) -> Formula:
        tests = [_apply(token, OPERATORS["="], [value, option]) for option in self._arguments()]
        while len(tests) > 1:  # in pairs, so that a long list does not nest deeply
            tests = [*tests[2:], _apply(token, OPERATORS["or"], tests[:2])]
        return tests[0]

    def _column(self, name: str) -> Formula:
        if not (column := self._columns.get(fold(name))):
            refusal = unknown("column", name, [column.name for column in self._columns.values()])
            raise UserError(f"{refusal} Text goes in quotes, and a name with spaces in [square brackets].")
        return Formula(Ref(column.name), _KINDS[column.plain.type])


def _apply(token: _Token, signatures: Sequence[Signature], arguments: list[Formula]) -> Formula:
    if token.sign == "date" or any(argument.kind == "date" for argument in arguments):
        arguments = [_as_date(argument, quoted=token.sign == "date") for argument in arguments]
    for signature in (each for each in signatures if len(each.takes) == len(arguments)):
        pairs = list(zip(signature.takes, arguments, strict=True))
        free = {argument.kind for wanted, argument in pairs if wanted is ANY}
        if len(free) < 2 and all(wanted in (ANY, argument.kind) for wanted, argument in pairs):
            expr = signature.build(*(argument.expr for argument in arguments))
            if len(to_sql(expr)) * _repeats(expr) > MAX_SQL:
                raise _too_involved()
            return Formula(expr, signature.gives or free.pop())
    given = series(_NOUNS[argument.kind] for argument in arguments)
    ways = dict.fromkeys(_wanted(signature) for signature in signatures)
    raise UserError(
        f"“{token.text}” at character {token.start + 1} was given {given}, but takes {series(ways, 'or', 3)}. "
        "number(), text() and date() convert."
    )


def _wanted(signature: Signature) -> str:
    fixed = [_NOUNS[kind] for kind in signature.takes if kind is not ANY]
    free = len(signature.takes) - len(fixed)
    return series(fixed + {0: [], 1: ["one value"]}.get(free, [f"{free} values of one kind"]))


def _as_date(argument: Formula, quoted: bool) -> Formula:
    """Text in quotes beside a date is a date. Inside `date()` it is only checked."""
    if not (isinstance(argument.expr, Const) and isinstance(text := argument.expr.value, str)):
        return argument
    with suppress(ValueError):
        moment = Const(datetime.fromisoformat(text.strip()).isoformat(sep=" "))
        return Formula(moment, "text") if quoted else Formula(call("timestamp", moment), "date")
    raise UserError(f"“{text}” is not a date. Write it as 2025-12-31.")


def _repeats(expr: Expr) -> int:
    """How many times DuckDB's own macros copy the innermost argument."""
    if not isinstance(expr, Call):
        return 1
    inner = [_repeats(arg) for arg in expr.args]
    if expr.function in ("divide", "remainder"):
        inner[1] *= 2
    return max(inner) * (2 if expr.function == "piece" else 1)


def _unexpected(token: _Token, wanted: str) -> UserError:
    if token.kind == "end":
        return UserError(f"The formula ends too soon. Add {wanted}.")
    if token.text in "'\"“[":
        return UserError(f"The {token.text} at character {token.start + 1} is never closed. Close it.")
    return UserError(f"“{token.text}” at character {token.start + 1} is out of place. Put {wanted} there.")


def _too_involved() -> UserError:
    return UserError("The formula nests too deeply. Split it into several steps.")
