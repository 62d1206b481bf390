"""One column as a direction in which rows can differ: an amount or a category."""

import numpy as np
from msgspec import Struct

from dm_lib.core.db import Db
from dm_lib.core.expr import Expr, Lookup, Ref, call, to_sql
from dm_lib.core.table import Column, Relation
from dm_lib.core.words import number
from dm_lib.model.arrays import bounded
from dm_lib.profile.bins import MISSING, OTHER, date_text, value_text

MOST_LEVELS = 2000
_BENDS = np.geomspace(1, 1e-3, 13)  # as shares of a column's range, mildest first
_EVEN = 0.3  # a skew that needs no more bending


class Amount(Struct, frozen=True, tag="amount"):
    """A number or a date, in standard deviations of its ordinary values.

    If `bend` is not 0, values first go through `asinh((value − origin) / bend)`. That is a logarithm which
    also takes zero and negative values. `low` and `high` are the scaled ends of the ordinary values.
    """

    column: Column
    origin: float
    bend: float
    centre: float
    unit: float
    low: float
    high: float
    typical: float

    @classmethod
    def of(cls, column: Column, values: np.ndarray) -> "Amount":
        known = bounded(values[~np.isnan(values)])
        known = known if len(known) else np.zeros(1)
        origin, bend = _bending(known)
        bent = _bent(known, origin, bend)
        low, high = _fences(bent)
        held = bent.clip(low, high)
        centre, unit = float(held.mean()), float(held.std())
        unit = unit if unit > 1e-12 * abs(centre) + 1e-100 else 1.0
        ends = (low - centre) / unit, (high - centre) / unit
        return cls(column, origin, bend, centre, unit, *ends, float(np.median(known)))

    @property
    def sql(self) -> str:
        return amount_sql(self.column)

    def scaled(self, values: np.ndarray) -> np.ndarray:
        return bounded((_bent(bounded(values), self.origin, self.bend) - self.centre) / self.unit)

    def unscaled(self, scaled: float) -> float:
        bent = scaled * self.unit + self.centre
        return self.origin + self.bend * float(np.sinh(np.clip(bent, -100, 100))) if self.bend else bent

    def text(self, value: float) -> str:
        """A value that occurs in the table."""
        return date_text(value) if self.column.temporal else value_text(value)

    def roughly(self, value: float) -> str:
        """A value that was worked out, such as a median."""
        if self.column.temporal or (self.column.type == "integer" and abs(value) >= 100):
            return self.text(round(value))
        return number(round(value, 1) if self.column.type == "integer" else value)


class Category(Struct, frozen=True, tag="category"):
    """A column of labels, read as places in `keys`, which hold the repeated values, commonest first.

    Two more places follow: any other value, then a gap. `counts` has the sampled rows at every place.
    """

    column: Column
    keys: tuple[str | float, ...]
    levels: tuple[str, ...]
    counts: tuple[int, ...]

    @classmethod
    def of(cls, db: Db, rows: Relation, column: Column) -> "Category":
        found = db.rows(f"""
            SELECT {to_sql(_key(column), lambda _: _cell(column))} AS key, min({_cell(column)}), count(*) AS n
            FROM {rows.sql} GROUP BY 1 ORDER BY n DESC, 1""")
        missing = sum(n for key, _, n in found if key is None)
        kept = [row for row in found if row[0] is not None and row[2] > 1][:MOST_LEVELS]
        counts = [n for *_, n in kept]
        return cls(
            column,
            tuple(key for key, *_ in kept),
            tuple(f"{level:.15g}" if column.numeric else level.strip() for _, level, _ in kept),
            (*counts, sum(n for *_, n in found) - sum(counts) - missing, missing),
        )

    @property
    def sql(self) -> str:
        places, cell = tuple(map(float, range(len(self.keys)))), _cell(self.column)
        place = to_sql(Lookup(_key(self.column), self.keys, places, float(len(places))), lambda _: cell)
        return f"CASE WHEN {cell} IS NULL THEN {len(places) + 1} ELSE {place} END"

    @property
    def labels(self) -> tuple[str, ...]:
        return (*self.levels, OTHER, MISSING)

    @property
    def shares(self) -> np.ndarray:
        return np.asarray(np.divide(self.counts, sum(self.counts)))

    def has_level(self, least_share: float) -> bool:
        """Whether some value repeats, in at least this share of the rows."""
        return bool(self.keys) and bool(self.shares[0] >= least_share)


Axis = Amount | Category


def amount_sql(column: Column) -> str:
    return f"epoch({column.sql})" if column.temporal else f"{column.sql}::DOUBLE"


def _cell(column: Column) -> str:
    return f"{column.sql}::{'DOUBLE' if column.numeric else 'VARCHAR'}"


def _key(column: Column) -> Expr:
    """What two values must share to be one level. Letter case and outer spaces do not count."""
    return Ref(column.name) if column.numeric else call("tidy", Ref(column.name))


def _bent(values: np.ndarray, origin: float, bend: float) -> np.ndarray:
    return np.arcsinh((values - origin) / bend) if bend else values


def _bending(known: np.ndarray) -> tuple[float, float]:
    """The origin and the mildest bend that even out a long tail; zeros if there is none."""
    for side in (1, -1):
        first, low, middle, high, ninth, last = np.quantile(
            side * known, [0.01, 0.125, 0.5, 0.875, 0.9, 0.99]
        )
        # A distant group of rows passes one of these tests but not both, and must keep its distance.
        if high - middle >= 1.5 * (middle - low) and last - middle > 2 * (ninth - middle):
            body = (side * known).clip(first, last) - first
            skews = np.array([abs(_skew(np.arcsinh(body / (last - first) / bend))) for bend in _BENDS])
            return float(side * first), float((last - first) * _BENDS[skews.clip(_EVEN).argmin()])
    return 0.0, 0.0


def _skew(values: np.ndarray) -> float:
    gaps = values - values.mean()
    return float((gaps * gaps * gaps).mean() / gaps.std() ** 3)


def _fences(values: np.ndarray) -> tuple[float, float]:
    """The range of the middle nine tenths, widened by its own width on each side."""
    for tail in (0.05, 0.005, 0):
        low = float(np.quantile(values, tail, method="higher"))
        high = float(np.quantile(values, 1 - tail, method="lower"))
        if high > low:
            break
    return 2 * low - high, 2 * high - low
