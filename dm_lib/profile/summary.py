"""The stored description of a table. A statistic that is undefined is None, never NaN."""

from typing import Literal

from msgspec import Struct

from dm_lib.core.errors import unknown
from dm_lib.core.finding import Finding
from dm_lib.core.table import ColumnType, fold

Kind = Literal["nominal", "ordinal", "discrete", "continuous", "date", "identifier", "free text"]
Value = int | float | str
"""A value of a column. Dates are ISO text, and booleans are `true` and `false`."""


class Frequency(Struct, frozen=True):
    value: Value
    rows: int


class Quantile(Struct, frozen=True):
    share: float
    value: float


class Histogram(Struct, frozen=True):
    """Bin i holds edges[i] ≤ value < edges[i + 1]. Dates count seconds from 1970."""

    edges: tuple[float, ...]
    counts: tuple[int, ...]


class Outliers(Struct, frozen=True):
    """`rows` values lie outside `low` to `high`, the range of the ordinary ones."""

    low: float
    high: float
    rows: int


class Spelling(Struct, frozen=True):
    """The commonest way to write one category, and the other ways."""

    usual: str
    variants: tuple[Frequency, ...]


class ColumnProfile(Struct, frozen=True, kw_only=True):
    name: str
    type: ColumnType
    kind: Kind
    order: tuple[str, ...] = ()  # the levels of an ordinal column, lowest first
    present: int
    missing: int  # includes the infinite
    infinite: int = 0
    distinct: int
    minimum: Value | None = None
    maximum: Value | None = None
    mean: float | None = None
    median: float | None = None
    mode: Value | None = None
    deviation: float | None = None
    skew: float | None = None
    quantiles: tuple[Quantile, ...] = ()
    frequent: tuple[Frequency, ...] = ()  # commonest first
    histogram: Histogram | None = None  # without placeholders and outliers
    placeholders: tuple[Frequency, ...] = ()
    outliers: Outliers | None = None
    spellings: tuple[Spelling, ...] = ()
    strays: tuple[Frequency, ...] = ()  # the commonest words in a text column of numbers
    stray_rows: int = 0
    vif: float | None = None

    @property
    def rows(self) -> int:
        return self.present + self.missing

    @property
    def numeric(self) -> bool:
        return self.type in ("integer", "number")

    @property
    def constant(self) -> bool:
        """One value in every row. One value among blanks is a flag, and says something."""
        return self.distinct == 1 and not self.missing

    @property
    def dull(self) -> bool:
        """Whether a chart of it shows nothing."""
        return self.kind in ("identifier", "free text") or self.distinct < 2


class Profile(Struct, frozen=True, kw_only=True):
    rows: int
    columns: tuple[ColumnProfile, ...]
    findings: tuple[Finding, ...] = ()
    duplicates: int = 0  # rows that repeat an earlier one

    def column(self, name: str) -> ColumnProfile:
        """The column of this name, whatever its letter case and outer spaces."""
        for column in self.columns:
            if fold(column.name) == fold(name):
                return column
        raise unknown("column", name, (column.name for column in self.columns))
