"""What most steps share: they change columns one by one, and say what they learned about each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated

from dm_lib.core.errors import UserError
from dm_lib.core.expr import Expr
from dm_lib.core.params import Param
from dm_lib.core.table import Column, ColumnType
from dm_lib.core.words import listing
from dm_lib.prepare.step import Fit, Output, Training, Transform

Numbers = Annotated[
    tuple[str, ...], Param("Columns", "Leave empty for every numeric column.", pick="numeric column")
]
Texts = Annotated[tuple[str, ...], Param("Columns", "Leave empty for every text column.", pick="text column")]
Dates = Annotated[tuple[str, ...], Param("Columns", "Leave empty for every date.", pick="date column")]
AnyColumns = Annotated[tuple[str, ...], Param("Columns", "Leave empty for every column.", pick="column")]
Keep = Annotated[bool, Param("Keep the original columns too")]


@dataclass(frozen=True)
class Change:
    """What becomes of one column. An output with the column's own name replaces it."""

    column: Column
    learned: str
    outputs: Sequence[Output] = ()
    for_training: Sequence[Output] | None = None


def made(name: str, expr: Expr, type: ColumnType = "number") -> Output:
    return Output(Column(name, type), expr)


def gather(training: Training, changes: Iterable[Change], keep: bool = True) -> Fit:
    """The changes as one fit, in which added columns have names of their own."""
    changes = list(changes)
    added = (o.column.name for c in changes for o in c.outputs if o.column.name != c.column.name)
    free = iter(training.new_names(added))
    outputs, stand_ins, drops = [], [], []
    for change in changes:
        old = change.column.name
        names = [old if output.column.name == old else next(free) for output in change.outputs]
        outputs += _named(change.outputs, names)
        stand_ins += _named(change.for_training or change.outputs, names)
        if not keep and old not in names:
            drops.append(old)
    differs = any(change.for_training for change in changes)
    return Fit(
        Transform(tuple(outputs), tuple(drops)),
        {change.column.name: change.learned for change in changes},
        Transform(tuple(stand_ins), tuple(drops)) if differs else None,
    )


def joint(training: Training, outputs: Sequence[Output], sources: Sequence[Column], keep: bool) -> Transform:
    """New columns that are each made from several."""
    names = training.new_names(output.column.name for output in outputs)
    return Transform(tuple(_named(outputs, names)), () if keep else tuple(column.name for column in sources))


def _named(outputs: Sequence[Output], names: Sequence[str]) -> list[Output]:
    return [made(name, output.expr, output.column.type) for output, name in zip(outputs, names, strict=True)]


def scope(columns: Sequence[str], otherwise: str) -> str:
    """A step's columns, for its description."""
    return listing(columns, most=4) or f"every {otherwise}"


def need_columns(columns: Sequence[str]) -> None:
    if not columns:
        raise UserError("No column is chosen. Choose at least one.")


def is_number(column: Column) -> bool:
    return column.numeric


def is_text(column: Column) -> bool:
    return column.type == "text"


def is_date(column: Column) -> bool:
    return column.temporal


def is_any(column: Column) -> bool:
    return True
