"""What a column step is: frozen settings which, fitted on training rows, give expressions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, ClassVar

from msgspec import Struct

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.expr import Expr, to_sql
from dm_lib.core.params import Param, Settings
from dm_lib.core.table import Column, Relation, fold


class Output(Struct, frozen=True):
    column: Column
    expr: Expr


class Transform(Struct, frozen=True):
    """A fitted step. An output replaces the column of its name, or else is added at the end."""

    outputs: tuple[Output, ...] = ()
    drops: tuple[str, ...] = ()

    def apply(self, relation: Relation, carry: tuple[str, ...] = ()) -> Relation:
        """The changed rows, in the same order, with the working columns in `carry`."""
        cells = {c.name: (c, sql.name(c.name)) for c in relation.columns if c.name not in self.drops}
        cells |= {output.column.name: (output.column, to_sql(output.expr)) for output in self.outputs}
        select = [f"{cell} AS {sql.name(name)}" for name, (_, cell) in cells.items()] + list(carry)
        columns = tuple(column for column, _ in cells.values())
        return Relation(f"(SELECT {', '.join(select)} FROM {relation.sql})", columns)


@dataclass(frozen=True)
class Fit:
    """What fitting a step gives: its transform, and in words what it learned about each column."""

    transform: Transform
    learned: Mapping[str, str] = field(default_factory=dict)
    for_training: Transform | None = None
    """Stands in for `transform` on the rows it was fitted on, where they must not see their own outcome."""


@dataclass(frozen=True)
class Training:
    """Training rows as they reach a step. They carry OUTCOME and DRAW."""

    db: Db
    rows: Relation
    origins: Mapping[str, frozenset[str]]
    """For each column, the dataset's columns that it was made from."""

    def pick(self, names: tuple[str, ...], suits: Callable[[Column], bool]) -> list[Column]:
        """The named columns that are still here, or with no names, every column that suits."""
        wanted = {fold(name) for name in names}
        return [c for c in self.rows.columns if (fold(c.name) in wanted if names else suits(c))]


class Step(Settings, frozen=True, kw_only=True):
    """The base of every column step."""

    title: ClassVar[str]
    purpose: ClassVar[str]

    reason: Annotated[str, Param("Reason", "Why this step is here, for whoever reviews it.")] = ""
    enabled: bool = True

    def describe(self) -> str:
        """What these settings do, as a phrase."""
        raise NotImplementedError

    def fit(self, training: Training) -> Fit:
        raise NotImplementedError
