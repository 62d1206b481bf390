"""Reading a column as another type."""

from functools import partial, reduce
from typing import Annotated, Literal

from dm_lib.core import sql
from dm_lib.core.errors import UserError
from dm_lib.core.expr import Const, Expr, If, Ref, call, to_sql
from dm_lib.core.params import Param
from dm_lib.core.table import Column, ColumnType
from dm_lib.core.words import count
from dm_lib.prepare.step import Fit, Stage, Step, Training
from dm_lib.prepare.steps.changes import Change, gather, is_text, made, need_columns, scope
from dm_lib.prepare.steps.figures import measure

_TYPES: dict[str, ColumnType] = {"number": "number", "text": "text", "date": "timestamp"}
_PLACES = {"day first": (3, 2, 1), "month first": (3, 1, 2)}  # of the year, the month and the day


class ChangeType(Step, frozen=True, tag="change type"):
    title = "Change type"
    purpose = (
        "Read text as numbers or dates, or treat numeric codes as text. What does not fit becomes missing."
    )
    group = "Clean"
    stage = Stage.CLEAN

    columns: Annotated[tuple[str, ...], Param("Columns", pick="column")] = ()
    to: Annotated[Literal["number", "text", "date"], Param("New type")] = "number"
    decimal: Annotated[Literal["point", "comma"], Param("Decimal mark", when=("to", "number"))] = "point"
    order: Annotated[
        Literal["year first", "day first", "month first"],
        Param("Date order", "The year must have four digits.", when=("to", "date")),
    ] = "year first"

    def __post_init__(self) -> None:
        super().__post_init__()
        need_columns(self.columns)

    def describe(self) -> str:
        return f"Change {scope(self.columns, 'column')} to {self.to}"

    def fit(self, training: Training) -> Fit:
        columns = training.pick(self.columns, lambda column: is_text(column) != (self.to == "text"))
        exprs = [self._read(Ref(column.name)) for column in columns]
        aggregates = [
            [
                f"count({name})",
                f"count({to_sql(expr)})",
                f"min(CASE WHEN {to_sql(expr)} IS NULL THEN {name} END)",
            ]
            for name, expr in zip((sql.name(column.name) for column in columns), exprs, strict=True)
        ]
        found = zip(columns, exprs, measure(training, aggregates), strict=True)
        return gather(training, (self._change(column, expr, *counts) for column, expr, counts in found))

    def _read(self, value: Expr) -> Expr:
        if self.to == "text":
            return call("text", value)
        return _number(value, self.decimal) if self.to == "number" else _date(call("trim", value), self.order)

    def _change(self, column: Column, expr: Expr, present: int, read: int, example: str | None) -> Change:
        if read < present / 2:
            setting = "decimal mark" if self.to == "number" else "date order"
            raise UserError(
                f"Most values of “{column.name}”, such as “{example}”, cannot be read as a {self.to}. "
                f"Check the {setting}, or recode them first."
            )
        learned = f"{count(read, 'value')} changed"
        if read < present:
            learned += f"; {present - read:,} such as “{example}” became missing"
        return Change(column, learned, [made(column.name, expr, _TYPES[self.to])])


def _number(text: Expr, decimal: str) -> Expr:
    """A thousands mark counts only before three digits, so that 1,5 never becomes 15."""
    mark, grouping = (Const("."), Const(",")) if decimal == "point" else (Const(","), Const("."))
    group = _piece(_piece(call("trim", text), mark, 1), grouping, 2)
    bare = If(
        call("equals", call("length", group), Const(3.0)),
        call("replace", text, grouping, Const("")),
        Const(None),
    )
    digits: Expr = If(call("contains", text, grouping), bare, text)
    return call(
        "finite", call("number", digits if decimal == "point" else call("replace", digits, mark, grouping))
    )


def _date(text: Expr, order: str) -> Expr:
    """A short year or a PM gives no date: the engine takes 01/02/24 for the year 1, and ignores PM."""
    dash = Const("-")
    dashed = call("replace", call("replace", text, Const("/"), dash), Const("."), dash)
    if order in _PLACES:
        head = _piece(dashed, Const(" "), 1)
        year, month, day = (_piece(head, dash, place) for place in _PLACES[order])
        time = call("substring", text, call("add", call("length", head), Const(1.0)), Const(40.0))
        parts = [year, dash, month, dash, day, time]
        moment: Expr = call("timestamp", reduce(partial(call, "concat"), parts))
    else:
        year, moment = (
            _piece(dashed, dash, 1),
            call("coalesce", call("timestamp", text), call("timestamp", dashed)),
        )
    twelve_hours = call("contains", call("lower", text), Const("m"))
    return If(
        call("and", call("equals", call("length", year), Const(4.0)), call("not", twelve_hours)),
        moment,
        Const(None),
    )


def _piece(text: Expr, separator: Expr, place: int) -> Expr:
    return call("piece", text, separator, Const(float(place)))
