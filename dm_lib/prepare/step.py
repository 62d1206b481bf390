"""What a recipe's step is: frozen settings which, fitted on training rows, give expressions."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Annotated, ClassVar, Literal

import numpy as np
from msgspec import Struct

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError, unknown
from dm_lib.core.expr import Call, Expr, If, to_sql
from dm_lib.core.params import Param, Settings
from dm_lib.core.table import DRAW, OUTCOME, RESERVED_NAMES, ROW, Column, Relation, fold, unique_names

CARRIED = (ROW, OUTCOME, DRAW)
Group = Literal["Select rows", "Select columns", "Clean", "Construct"]
Suits = Callable[[Column], bool]


class Stage(IntEnum):
    """Where a new step goes in a recipe, so that it meets its columns in the state that it needs."""

    CLEAN = 1
    CONSTRUCT = 2
    EXCLUDE = 3
    IMPUTE = 4
    RESHAPE = 5
    ENCODE = 6
    REDUCE = 7


class Output(Struct, frozen=True):
    column: Column
    expr: Expr


class Transform(Struct, frozen=True):
    """A fitted step. An output replaces the column of its name, or else is added at the end."""

    outputs: tuple[Output, ...] = ()
    drops: tuple[str, ...] = ()

    def apply(self, relation: Relation, carry: tuple[str, ...] = ()) -> Relation:
        """The changed rows, in the same order, with the working columns in `carry`."""
        if not (self.outputs or self.drops):
            return relation
        cells = {c.name: (c, sql.name(c.name)) for c in relation.columns if c.name not in self.drops}
        inner = self._shared()
        for output in self.outputs:
            cell = to_sql(output.expr, known=inner)
            cells[output.column.name] = (output.column, f"({cell})::{output.column.sql_type}")
        worked_out = ", ".join(f"{to_sql(expr)} AS {name}" for expr, name in inner.items())
        source = f"(SELECT *, {worked_out} FROM {relation.sql})" if inner else relation.sql
        select = [f"{cell} AS {sql.name(name)}" for name, (_, cell) in cells.items()] + list(carry)
        columns = tuple(column for column, _ in cells.values())
        return Relation(f"(SELECT {', '.join(select)} FROM {source})", columns)

    def _shared(self) -> dict[Expr, str]:
        """A name for each tidied text that several outputs test. Repeating it makes a query slow to plan."""
        tests = (o.expr.test for o in self.outputs if isinstance(o.expr, If))
        tested = Counter(t.args[0] for t in tests if isinstance(t, Call) and t.function == "equals")
        return {
            e: f'" {n}"' for n, (e, uses) in enumerate(tested.items()) if uses > 1 and isinstance(e, Call)
        }


@dataclass(frozen=True)
class Plot:
    """A curve that explains a fit, such as a scree plot. `chosen` is the x that the step settled on."""

    title: str
    x_title: str
    y_title: str
    points: Sequence[tuple[float, float]]
    chosen: float | None = None


@dataclass(frozen=True)
class Sheet:
    """A table that explains a fit, such as loadings. Cells are text, numbers or None."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Fit:
    """What fitting a step gives: its transform, and in words what it learned about each column."""

    transform: Transform = field(default_factory=Transform)
    learned: Mapping[str, str] = field(default_factory=dict)
    for_training: Transform | None = None
    """Stands in for `transform` on the rows it was fitted on, where they must not see their own outcome."""
    keep: str | None = None
    """From a row step: a SELECT of the training rows to go on with, with every column that they came with."""
    exhibits: Sequence[Plot | Sheet] = ()


@dataclass(frozen=True)
class Sample:
    """Training rows in memory. `values` has a column for each that was asked for, with NaN in the gaps."""

    values: np.ndarray
    outcome: np.ndarray
    draw: np.ndarray


@dataclass(frozen=True)
class Training:
    """Training rows as they reach a step.

    Their columns are finite numbers, text or timestamps, any of which may be missing. They also carry ROW,
    OUTCOME and DRAW; a row step may have repeated some, and the copies agree in all three.
    """

    db: Db
    rows: Relation
    origins: Mapping[str, frozenset[str]]
    """For each column that is or was here, the dataset's columns that it was made from."""
    has_target: bool = True
    classes: Sequence[str] = ()
    unknown: list[str] = field(default_factory=list)
    """The named columns that no step so far has met, which may be mistyped."""
    unsuited: list[str] = field(default_factory=list)
    """Those that have a type which the step cannot use."""

    def pick(self, names: Sequence[str], suits: Suits) -> list[Column]:
        """The named columns that are still here and suit; or with no names, every column that suits."""
        here, met = {fold(column.name): column for column in self.rows.columns}, set(map(fold, self.origins))
        self.unknown.extend(name for name in names if fold(name) not in met)
        self.unsuited.extend(name for name in names if fold(name) in here and not suits(here[fold(name)]))
        wanted = {fold(name) for name in names} or here
        return [column for key, column in here.items() if key in wanted and suits(column)]

    def column(self, name: str, suits: Suits = lambda _: True, needs: str = "") -> Column:
        """A column that the step cannot do without. `needs` says what suits, such as “a date”."""
        if not (column := self.rows.find(name)):
            if fold(name) in map(fold, self.origins):
                raise UserError(f"An earlier step takes “{name}” away. Move this step above that one.")
            raise unknown("column", name, self.rows.names)
        if not suits(column):
            raise UserError(f"“{column.name}” is not {needs} at this step. Choose another, or move the step.")
        return column

    def new_names(self, wanted: Iterable[str]) -> list[str]:
        """Names for added columns that clash with none that is or was here."""
        return unique_names(wanted, [*self.origins, *RESERVED_NAMES])

    def need_target(self) -> None:
        """Call this before reading OUTCOME."""
        if not self.has_target:
            raise UserError("This step learns from the target. Name one.")

    def sample(self, columns: Sequence[Column], most: int) -> Sample:
        """Numeric columns of all the rows, or of a repeatable random `most` of them."""
        cells = [f"{sql.name(column.name)}::DOUBLE AS c{n}" for n, column in enumerate(columns)]
        outcome, draw, *values = self.db.arrays(
            f"SELECT {', '.join([OUTCOME, DRAW, *cells])} FROM {self.rows.sql} ORDER BY {DRAW}, {ROW} LIMIT {most}"
        )
        return Sample(np.array(values).reshape(len(columns), len(draw)).T, outcome, draw)


class Step(Settings, frozen=True, kw_only=True):
    """The base of every column step and row step."""

    title: ClassVar[str]
    purpose: ClassVar[str]
    group: ClassVar[Group]
    stage: ClassVar[Stage]

    reason: Annotated[str, Param("Reason", "Why this step is here, for whoever reviews it.")] = ""
    enabled: bool = True

    def describe(self) -> str:
        """What these settings do, as a phrase."""
        raise NotImplementedError

    def fit(self, training: Training) -> Fit:
        """Learn from the training rows, of which there is at least one."""
        raise NotImplementedError
