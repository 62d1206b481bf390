"""A table's columns as variables with a few states each: ranges of a number, or common values."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from msgspec import Struct

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.rounding import roundest
from dm_lib.core.table import ROW, Column, Relation, Table
from dm_lib.core.words import listing
from dm_lib.discover.spelling import usual_spellings
from dm_lib.profile.bins import OTHER, value_text
from dm_lib.profile.kinds import is_code, level_order

UNKNOWN = -1
"""The code of a missing value, and of one that is in no state."""

_FEW_NUMBERS = 7
_SLACK = 0.01  # of the rows, by which a cut may miss its quantile for the sake of a round number
_GOLDEN = 2_654_435_761  # 2³² over the golden ratio, whose multiples spread evenly and follow no period


class Variable(Struct, frozen=True):
    """Its states are the ranges between `cuts`, or else `levels` and then, with `other`, all the rest."""

    name: str
    cuts: tuple[float, ...] = ()
    levels: tuple[str | float, ...] = ()
    other: bool = False

    @property
    def states(self) -> list[str]:
        if not self.cuts:
            return [*(v if isinstance(v, str) else _text(v) for v in self.levels), *[OTHER] * self.other]
        cuts = [_text(cut) for cut in self.cuts]
        return [f"under {cuts[0]}", *(f"{a} to under {b}" for a, b in pairwise(cuts)), f"{cuts[-1]} or more"]

    def code(self, rows: Relation) -> str:
        """SQL for the place of each row's state. A column that is absent is unknown throughout."""
        if not (column := rows.find(self.name)):
            return str(UNKNOWN)
        numeric = bool(self.cuts) or any(isinstance(level, float) for level in self.levels)
        cell = sql.finite(f"TRY_CAST({column.sql} AS DOUBLE)") if numeric else _cell(column, numeric)
        rest = len(self.cuts or self.levels) if self.cuts or self.other else UNKNOWN
        if not numeric:
            forms = ", ".join(f"lower({sql.literal(level)})" for level in self.levels)
            place = f"coalesce(list_position([{forms}]::VARCHAR[], lower({cell})) - 1, {rest})"
            return f"CASE WHEN {column.sql} IS NULL THEN {UNKNOWN} ELSE {place} END"
        tests = [f"< {sql.literal(cut)}" for cut in self.cuts] or [f"= {sql.literal(v)}" for v in self.levels]
        cases = " ".join(f"WHEN {cell} {test} THEN {place}" for place, test in enumerate(tests))
        return f"CASE WHEN {cell} IS NULL THEN {UNKNOWN} {cases} ELSE {rest} END"


def _text(value: float) -> str:
    """With every digit that it takes to tell the value from its neighbours."""
    text = value_text(value)
    return text if float(text.replace(",", "")) == value else repr(value)


def _cell(column: Column, numeric: bool) -> str:
    return column.plain_sql if numeric else f"trim({column.sql}::VARCHAR)"


def held_out(count: int, share: float) -> np.ndarray:
    """Which of so many rows or baskets to hold out: this share of any stretch of them."""
    return np.asarray((np.arange(count) + 1) * _GOLDEN % 2**32 < share * 2**32)


def training(rows: Table, share: float) -> Relation:
    """The rows that `held_out` leaves."""
    return rows.numbered.where(f"({ROW} + 1) * {_GOLDEN} % {2**32} >= {sql.literal(share * 2**32)}")


def fit_variables(
    db: Db, rows: Relation, names: Iterable[str], ranges: int, most_levels: int
) -> list[Variable]:
    return [_variable(db, rows, rows.column(name), ranges, most_levels) for name in names]


def _variable(db: Db, rows: Relation, column: Column, ranges: int, most_levels: int) -> Variable:
    cell = _cell(column, column.numeric)
    numbers = f"(SELECT {cell} AS usual, count(*) AS n FROM {rows.sql} WHERE {cell} IS NOT NULL GROUP BY 1)"
    found = db.rows(
        f"SELECT usual FROM {numbers if column.numeric else usual_spellings(cell, rows.sql)}"
        f" ORDER BY n DESC, usual LIMIT {max(most_levels, ranges, _FEW_NUMBERS) + 1}"
    )
    if column.numeric and len(found) > max(ranges, _FEW_NUMBERS) and not is_code(column.name):
        [values] = db.arrays(f"SELECT {cell} AS v FROM {rows.sql} WHERE {cell} IS NOT NULL")
        cuts = _cuts(np.sort(values), ranges)
        return Variable(column.name, tuple(np.ceil(cuts).tolist()) if column.type == "integer" else cuts)
    other = len(found) > most_levels
    levels = sorted(value for (value,) in found[: most_levels - other])
    scale = () if column.numeric else level_order(levels)
    return Variable(column.name, levels=scale or tuple(levels), other=other)


def _cuts(ordered: np.ndarray, ranges: int) -> tuple[float, ...]:
    """Round numbers near the quantiles. A value that fills the lowest range gets it to itself."""
    second, cuts = ordered[np.searchsorted(ordered, ordered[0], "right")], {}
    for share in np.arange(1, ranges) / ranges:
        low, high = (float(ordered[int((share + slack) * len(ordered))]) for slack in (-_SLACK, _SLACK))
        cut = max(roundest(math.nextafter(low, high), high), float(second))
        cuts[int(np.searchsorted(ordered, cut))] = cut  # of two with nothing between them, one is enough
    return tuple(cuts.values())


def encode(db: Db, rows: Relation, variables: Sequence[Variable]) -> np.ndarray:
    """The states' places, with a row for each variable and a column for each of the table's rows."""
    if not any(rows.find(variable.name) for variable in variables):
        wanted = listing(variable.name for variable in variables)
        raise UserError(
            f"The rows have none of the model’s columns, {wanted}. Check the file and its header."
        )
    codes = ", ".join(f"({v.code(rows)})::TINYINT AS c{n}" for n, v in enumerate(variables))
    return np.stack(db.arrays(f"SELECT {codes} FROM {rows.sql}"))
