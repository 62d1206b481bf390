"""Turning stand-ins for no value into gaps."""

from contextlib import suppress
from datetime import date, datetime
from typing import Annotated

from dm_lib.core.errors import UserError
from dm_lib.core.expr import Const, Expr, If, Ref, call
from dm_lib.core.params import Param
from dm_lib.core.table import Column
from dm_lib.core.words import count, listing
from dm_lib.prepare.step import Fit, Stage, Step, Training
from dm_lib.prepare.steps.changes import AnyColumns, Change, gather, made, scope
from dm_lib.prepare.steps.figures import as_number, changed, measure
from dm_lib.prepare.steps.levels import Key, among, matched, tidied


class Placeholders(Step, frozen=True, tag="placeholders"):
    title = "Placeholders to missing"
    purpose = "Treat values that stand for no value, such as 999, unknown or 1900-01-01, as missing."
    group = "Clean"
    stage = Stage.CLEAN

    columns: AnyColumns = ()
    values: Annotated[
        tuple[str, ...], Param("Values", "Words, numbers such as -1, or dates written as 1900-01-01.")
    ] = ("?", "n/a", "null", "unknown")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.values:
            raise UserError("No value is listed. List at least one that stands for no value.")

    def describe(self) -> str:
        return f"Treat {listing(self.values, most=4)} as missing in {scope(self.columns, 'column')}"

    def fit(self, training: Training) -> Fit:
        words = tidied(training, self.values)
        columns = training.pick(self.columns, lambda column: bool(_keys(column, words)))
        exprs = [If(among(_value(c), _keys(c, words)), Const(None), Ref(c.name)) for c in columns]
        counts = measure(training, [[changed(c, expr)] for c, expr in zip(columns, exprs, strict=True)])
        changes = (
            Change(c, f"{count(rows, 'value')} became missing", [made(c.name, expr, c.type)])
            for c, expr, (rows,) in zip(columns, exprs, counts, strict=True)
        )
        return gather(training, changes)


def _value(column: Column) -> Expr:
    return call("floor", call("days", Ref(column.name))) if column.temporal else matched(column)


def _keys(column: Column, words: list[str]) -> list[Key]:
    """Those of the listed values that the column could hold."""
    read = as_number if column.numeric else _as_day if column.temporal else str
    return [key for word in words if (key := read(word)) is not None]


def _as_day(text: str) -> float | None:
    with suppress(ValueError):
        return float((datetime.fromisoformat(text).date() - date(1970, 1, 1)).days)
    return None
