"""Changing case as DuckDB does, on engines whose own way depends on a locale or knows only ASCII.

Text affects a score only by how it compares with the model's constants. So it is enough to map the letters
that can turn into, or out of, a letter of one of those; the others match nothing in either case. Only where
two columns are compared with each other does every letter count.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from string import ascii_letters

from dm_lib.core.db import connect
from dm_lib.core.expr import Bands, Call, Const, Expr, Lookup, reads
from dm_lib.export.edges import parts

_MATCHING = ("equals", "contains", "starts_with", "replace", "piece")
ORDERING = ("less", "at_most", "least", "greatest")
_CASED = ((0x80, 0xD800), (0xE000, 0x1F000))  # either side of the surrogates


def texts(exprs: Sequence[Expr]) -> frozenset[str]:
    """Every text constant."""
    found: list[object] = []
    for part in (part for expr in exprs for part in parts(expr)):
        match part:
            case Const(value):
                found.append(value)
            case Lookup(_, keys, values, default):
                found += [*keys, *values, default]
            case Bands(_, _, values):
                found += values
    return frozenset(value for value in found if isinstance(value, str))


def needs_every_letter(call: Call) -> bool:
    """Of a call on text: whether it does more than match a column with constants."""
    varying = sum(bool(reads(arg)) for arg in call.args[:2])
    return call.function in ORDERING or (call.function in _MATCHING and varying > 1)


@lru_cache(maxsize=4)
def case_map(function: str, constants: frozenset[str] | None) -> dict[str, str]:
    """What `lower` or `upper` does to the letters beyond ASCII that matter; with no constants, to all."""
    cases = _cases()
    matter = set(cases) if constants is None else set(ascii_letters).union(*constants)
    for _ in range(2):  # a final sigma becomes a capital, which becomes the usual sigma
        matter |= {each for c, forms in cases.items() if matter & {c, *forms} for each in (c, *forms)}
    changed = {char: forms[function == "upper"] for char, forms in cases.items() if char in matter}
    return {char: other for char, other in changed.items() if char != other}


@cache
def _cases() -> dict[str, tuple[str, str]]:
    """The lower and upper case of each letter beyond ASCII."""
    ranges = " UNION ALL ".join(f"FROM range{limits}" for limits in _CASED)
    with connect() as db:
        rows = db.rows(f"""
            SELECT c, lower(c), upper(c) FROM (
                SELECT chr(n::INT) AS c FROM ({ranges}) t(n))
            WHERE lower(c) <> c OR upper(c) <> c ORDER BY c""")
    return {char: (lower, upper) for char, lower, upper in rows}
