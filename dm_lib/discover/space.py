"""The columns by which rows are compared, and the rows as numbers along them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Struct

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.params import Param, Settings
from dm_lib.core.table import ROW, Column, Relation, Table
from dm_lib.core.words import count, listing
from dm_lib.discover.axes import Amount, Axis, Category, amount_sql

LEAST_ROWS = 10
MOST_COLUMNS = 300
SAMPLE_ROWS = 50_000
_CELLS_AT_ONCE = 1_500_000


class Comparison(Settings, frozen=True):
    columns: Annotated[tuple[str, ...], Param("Compare rows by", pick="column")] = ()
    categories: Annotated[
        tuple[str, ...],
        Param("Numbers that are labels", "Such as a shop's number.", pick="numeric column", advanced=True),
    ] = ()

    @property
    def compared(self) -> list[str]:
        return [*self.columns]


class Unused(Struct, frozen=True):
    column: str
    reason: str


class Space(Struct, frozen=True):
    """Rows are read as cells: a column for each amount, with NaN in the gaps, then one for each category."""

    amounts: tuple[Amount, ...]
    categories: tuple[Category, ...]

    @property
    def axes(self) -> tuple[Axis, ...]:
        return (*self.amounts, *self.categories)

    @property
    def names(self) -> list[str]:
        return [axis.column.name for axis in self.axes]

    def read(self, db: Db, rows: Relation) -> Iterator[np.ndarray]:
        """The cells of the rows, in order, piece by piece. The connection is busy until the last piece."""
        cells = ", ".join(f"({axis.sql})::DOUBLE AS c{n}" for n, axis in enumerate(self.axes))
        for batch in db.batches(f"SELECT {cells} FROM {rows.sql}", _CELLS_AT_ONCE // (len(self.axes) + 10)):
            yield np.array([column.to_numpy(zero_copy_only=False) for column in batch.columns]).T

    def scaled(self, cells: np.ndarray) -> np.ndarray:
        """The amounts, on their common scale."""
        scaled = np.empty((len(cells), len(self.amounts)), order="F")
        for n, amount in enumerate(self.amounts):
            scaled[:, n] = amount.scaled(cells[:, n])
        return scaled

    def held(self, cells: np.ndarray) -> np.ndarray:
        """Scaled amounts, with the extremes held at the ends of the ordinary values."""
        return np.asarray(
            self.scaled(cells).clip([a.low for a in self.amounts], [a.high for a in self.amounts])
        )

    def places(self, cells: np.ndarray) -> Iterator[tuple[Category, np.ndarray]]:
        """Each category, with the place of each row's level."""
        return zip(self.categories, cells[:, len(self.amounts) :].T.astype(int), strict=True)


class Prepared(Struct, frozen=True):
    """What becomes of each column. `gaps` has the share of missing values in each amount."""

    rows: int
    sampled: int
    space: Space
    gaps: tuple[float, ...]
    unused: tuple[Unused, ...]


@dataclass(frozen=True)
class Survey:
    """A space, and the cells of a sample of the rows in random order, so that any first few are a sample too."""

    space: Space
    cells: np.ndarray
    unused: tuple[Unused, ...]

    def prepared(self, rows: int) -> Prepared:
        gaps = np.isnan(self.cells[:, : len(self.space.amounts)]).mean(axis=0)
        return Prepared(rows, len(self.cells), self.space, tuple(gaps.tolist()), self.unused)


def survey(db: Db, rows: Table, setup: Comparison, least_share: float = 0.0) -> Survey:
    """Like `draw`, for the compared columns. Refuses a set-up that leaves nothing to compare."""
    if rows.rows < LEAST_ROWS:
        raise UserError(f"{count(rows.rows, 'row')} cannot be compared. Use a table of {LEAST_ROWS} or more.")
    if len(setup.compared) > MOST_COLUMNS:
        raise UserError(
            f"Rows can be compared by {MOST_COLUMNS} columns, not {len(setup.compared):,}. Choose fewer."
        )
    if not (found := draw(db, rows, setup.compared, setup.categories, least_share)):
        cause = f": in {listing(setup.compared)}, values never vary or hardly repeat" * bool(setup.compared)
        raise UserError(
            f"There is no column to compare rows by{cause}. Choose numbers or categories that vary."
        )
    return found


def draw(
    db: Db, rows: Table, names: Sequence[str], labels: Sequence[str], least_share: float
) -> Survey | None:
    """The space of those columns that can serve, if any. A category needs a level with `least_share` of the rows.

    Every sample of a table has the same rows.
    """
    columns = [rows.column(name) for name in names]
    varied = _varied(db, rows, columns) if columns else []
    if not varied:
        return None
    sample = _sample(db, rows, varied)
    axes = [_axis(db, sample, column, column.name in labels) for column in varied]
    idle = [a.column for a in axes if isinstance(a, Category) and not a.has_level(least_share)]
    space = Space(
        tuple(axis for axis in axes if isinstance(axis, Amount)),
        tuple(axis for axis in axes if isinstance(axis, Category) and axis.column not in idle),
    )
    unused = (
        *(Unused(column.name, "it never varies") for column in columns if column not in varied),
        *(Unused(column.name, "none of its values is common") for column in idle),
    )
    return Survey(space, np.concatenate(list(space.read(db, sample))), unused) if space.axes else None


@contextmanager
def steady() -> Iterator[None]:
    """Fitting on one thread, so that it repeats exactly, and without warnings about tied or repeated rows."""
    import warnings

    from sklearn.exceptions import ConvergenceWarning
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield


def _varied(db: Db, rows: Relation, columns: Sequence[Column]) -> list[Column]:
    """One value among gaps is a flag, and counts as varying."""
    tests = (f"min({c.sql}) < max({c.sql}) OR count({c.sql}) % count(*) > 0" for c in columns)
    varies = db.row(f"SELECT {', '.join(tests)} FROM {rows.sql}")
    return [column for column, flag in zip(columns, varies, strict=True) if flag]


def _axis(db: Db, sample: Relation, column: Column, label: bool) -> Axis:
    if not label and (column.numeric or column.temporal):
        [values] = db.arrays(f"SELECT {amount_sql(column)} FROM {sample.sql}")
        if column.temporal or len(np.unique(values[~np.isnan(values)])) > 2:
            return Amount.of(column, values)
    return Category.of(db, sample, column)


def _sample(db: Db, rows: Table, columns: Sequence[Column]) -> Relation:
    import pyarrow as pa

    picks = np.random.default_rng(0).choice(rows.rows, min(rows.rows, SAMPLE_ROWS), replace=False)
    db.register("picks", pa.table({"pick": picks}))
    names = ", ".join(sql.name(column.name) for column in columns)
    drawn = db.arrow(f"SELECT {names}, {ROW} FROM {rows.sql} WHERE {ROW} IN (FROM picks) ORDER BY {ROW}")
    db.register("surveyed", drawn.take(np.argsort(np.argsort(picks))))
    return Relation("surveyed", tuple(columns))
