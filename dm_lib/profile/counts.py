"""How often each value of a column occurs. Every statistic of the profile comes from these counts.

Numbers are sorted in NumPy, which is several times quicker than grouping them; text is grouped in DuckDB.
Columns are read a few at a time, so memory follows the length of a table and not its width.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.table import Column, Relation
from dm_lib.profile.summary import Frequency

NUMBER_CELLS = 4_000_000  # fetched at once
TEXT_CELLS = 200_000  # grouped at once; past this, a query for each column is quicker
GROUPS = 5_000_000  # distinct texts held at once
LEVELS = 5_000  # the commonest texts that are kept

_NO_INTEGER = -(2**63)
_NUMBER = r"\s*[-+]?(\d+[.,]?\d*|\.\d+)\s*"


@dataclass(frozen=True)
class Numbers:
    """Distinct finite values in ascending order, with their counts. Dates are microseconds from 1970."""

    values: np.ndarray
    counts: np.ndarray
    infinite: int = 0

    @classmethod
    def of(cls, column: np.ndarray) -> "Numbers":
        """Count a fetched column, which is sorted in place."""
        column.sort()
        infinite = 0
        if column.dtype.kind == "f":
            start, end = column.searchsorted(-np.inf, "right"), column.searchsorted(np.inf)
            infinite = int(start + column.searchsorted(np.nan) - end)
            column = column[start:end]
        else:
            column = column[column.searchsorted(_NO_INTEGER, "right") :]
        changes = np.ones(len(column) + 1, bool)
        np.not_equal(column[1:], column[:-1], out=changes[1:-1])
        return cls(column[changes[:-1]], np.diff(np.flatnonzero(changes)), infinite)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, part: slice) -> "Numbers":
        return Numbers(self.values[part], self.counts[part])

    @cached_property
    def rows(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def whole(self) -> bool:
        return self.values.dtype.kind != "f" or bool((self.values == np.rint(self.values)).all())

    def quantiles(self, shares: Sequence[float]) -> list[float]:
        """Interpolated between neighbouring rows, as in pandas and R."""
        places = np.array(shares) * (self.rows - 1)
        below, above = self.values[self.counts.cumsum().searchsorted([places // 1, np.ceil(places)], "right")]
        weight = places % 1
        return [float(q) for q in np.where(below == above, below, below * (1 - weight) + above * weight)]


@dataclass(frozen=True)
class Texts:
    """The commonest values of a text column, and totals over all of them."""

    levels: Sequence[Frequency] = ()
    strays: Sequence[Frequency] = ()  # the commonest values that are not numbers
    distinct: int = 0
    rows: int = 0
    words: int = 0
    numbers: int = 0  # rows that hold a number
    first: str | None = None
    last: str | None = None

    @property
    def damaged(self) -> bool:
        """Numbers with a few words among them."""
        return 0.8 * self.rows <= self.numbers < self.rows


def batches(columns: Sequence[Column], rows: int, cells: int) -> Iterator[Sequence[Column]]:
    size = min(250, max(1, cells // max(rows, 1)))
    return (columns[start : start + size] for start in range(0, len(columns), size))


def fetch_numbers(db: Db, relation: Relation, columns: Sequence[Column]) -> list[np.ndarray]:
    """Numeric or date columns in row order. Integers stay integers, since a DOUBLE would merge long keys."""
    selected = ", ".join(f"{_as_number(column)} AS c{i}" for i, column in enumerate(columns))
    return db.arrays(f"SELECT {selected} FROM {relation.sql}")


def as_floats(fetched: np.ndarray) -> np.ndarray:
    """A fetched column, with NaN where it is missing or infinite."""
    return np.where(np.isfinite(fetched) & (fetched != _NO_INTEGER), fetched, np.nan)


def _as_number(column: Column) -> str:
    name = sql.name(column.name)
    if column.type == "number":
        return f"coalesce({name}::DOUBLE, 'NaN'::DOUBLE)"
    return f"coalesce({f'epoch_us({name})' if column.temporal else name}::BIGINT, {_NO_INTEGER})"


def count_texts(db: Db, relation: Relation, columns: Sequence[Column], rows: int) -> list[Texts]:
    texts = [f"{column.sql}::VARCHAR" for column in columns]
    if len(texts) == 1:
        cells = f"(SELECT 0 AS k, {texts[0]} AS v FROM {relation.sql})"
    else:
        listed = ", ".join(texts)
        cells = f"(SELECT unnest(range({len(texts)})) AS k, unnest([{listed}]) AS v FROM {relation.sql})"
    distinct = db.value(f"SELECT approx_count_distinct(v) FROM {cells}") if rows > GROUPS else 0
    passes = max(1, math.ceil(distinct / GROUPS))
    found = [Texts()] * len(columns)
    for i in range(passes):
        share = f"AND hash(v) % {passes} = {i}" if passes > 1 else ""
        for k, levels, *totals, strays in db.rows(f"""
            SELECT k, min((-n, v), {LEVELS}), count(*), sum(n),
                sum(n * (1 + strlen(trim(v)) - strlen(replace(v, ' ', '')))), sum(n * is_number::INT),
                min(v), max(v), min((-n, v), 5) FILTER (NOT is_number)
            FROM (
                SELECT k, v, count(*) AS n, regexp_full_match(v, '{_NUMBER}') AS is_number
                FROM {cells} WHERE v IS NOT NULL {share} GROUP BY k, v
            ) GROUP BY k"""):
            found[k] = _merged(found[k], Texts(_frequencies(levels), _frequencies(strays), *totals))
    return found


def _frequencies(ranked: Sequence[tuple[int, str]] | None) -> list[Frequency]:
    return [Frequency(value, -rows) for rows, value in ranked or ()]


def _merged(a: Texts, b: Texts) -> Texts:
    """The counts of two sets of rows that share no value."""
    if not a.rows:
        return b

    def commonest(*levels: Frequency) -> list[Frequency]:
        return sorted(levels, key=lambda level: (-level.rows, level.value))

    return Texts(
        commonest(*a.levels, *b.levels)[:LEVELS],
        commonest(*a.strays, *b.strays)[:5],
        a.distinct + b.distinct,
        a.rows + b.rows,
        a.words + b.words,
        a.numbers + b.numbers,
        min(str(a.first), str(b.first)),
        max(str(a.last), str(b.last)),
    )
