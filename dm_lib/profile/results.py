"""What the views of a table compute: small, plain, and ready to draw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from dm_lib.core.table import Relation
from dm_lib.profile.groups import Groups, Measure, Period
from dm_lib.profile.summary import Histogram


@dataclass(frozen=True)
class Distribution:
    column: str
    histogram: Histogram
    dates: bool
    left_out: int  # placeholders and outliers
    missing: int


@dataclass(frozen=True)
class Part:
    label: str
    rows: int
    value: float | None


@dataclass(frozen=True)
class Breakdown:
    column: str
    measure: Measure
    parts: Sequence[Part]
    pie: bool = False


@dataclass(frozen=True)
class Box:
    """The whiskers, `low` and `high`, are the furthest values within 1.5 box lengths of the box."""

    label: str
    rows: int
    low: float
    lower: float
    median: float
    upper: float
    high: float
    beyond: int


@dataclass(frozen=True)
class Boxes:
    column: str
    group: str
    boxes: Sequence[Box]


@dataclass(frozen=True)
class Cloud:
    """Every point, or for many rows the cells (left, right, bottom, top, rows) of a grid."""

    x: str
    y: str
    rows: int
    correlation: float | None
    points: Sequence[tuple[float, float]] = ()
    cells: Sequence[tuple[float, float, float, float, int]] = ()


@dataclass(frozen=True)
class Series:
    column: str
    measure: Measure
    period: Period
    points: Sequence[tuple[datetime, int, float | None]]  # the period's start, its rows and the measure


@dataclass(frozen=True)
class Patterns:
    """The commonest combinations of missing values among `columns`, with their rows."""

    rows: int
    complete: int
    incomplete_columns: int
    columns: Sequence[str]
    patterns: Sequence[tuple[Sequence[bool], int]]


@dataclass(frozen=True)
class Link:
    first: str
    second: str
    strength: float
    method: str


@dataclass(frozen=True)
class Matrix:
    columns: Sequence[str]
    links: Sequence[Link]  # each pair once, strongest first
    rows: int
    sampled: int
    left_out: int  # columns


@dataclass(frozen=True)
class PivotTable:
    """`cells` is keyed by positions in the labels of `down` and `across`. None stands for a total."""

    measure: Measure
    relation: Relation
    down: Groups
    across: Groups
    cells: Mapping[tuple[int | None, int | None], float | None]

    @property
    def rows(self) -> list[str]:
        return [self.down.labels[i] for i in self._used(0)]

    @property
    def columns(self) -> list[str]:
        return [self.across.labels[j] for j in self._used(1)]

    def values(self) -> list[list[float | None]]:
        """A list for each of `rows` and then the totals, with a value for each of `columns` and then the total."""
        across = [*self._used(1), None]
        return [[self.cells.get((i, j)) for j in across] for i in [*self._used(0), None]]

    def drill(self, row: int | None, column: int | None = None) -> Relation:
        """The rows behind a cell, by its place in `values`. None also means the total."""
        conditions = ["TRUE"]
        for axis, (groups, place) in enumerate([(self.down, row), (self.across, column)]):
            if place is not None and place < len(used := self._used(axis)):
                conditions.append(f"{groups.sql} = {used[place]}")
        return self.relation.where(" AND ".join(conditions))

    def _used(self, axis: int) -> list[int]:
        return sorted({position for key in self.cells if (position := key[axis]) is not None})


Result = Distribution | Breakdown | Boxes | Cloud | Series | Patterns | Matrix | PivotTable
