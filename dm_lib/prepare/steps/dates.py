"""Numbers made from dates: their parts, and the time from one to another."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated, Literal

from dm_lib.core.errors import UserError
from dm_lib.core.expr import Const, Expr, If, Ref, Sum, call, to_sql
from dm_lib.core.params import Param
from dm_lib.core.table import Column
from dm_lib.core.words import series
from dm_lib.prepare.step import Fit, Output, Stage, Step, Training
from dm_lib.prepare.steps.changes import Change, Dates, Keep, gather, is_date, made, scope
from dm_lib.prepare.steps.figures import measure


class DateParts(Step, frozen=True, tag="date parts"):
    title = "Date parts"
    purpose = "Take the year, month, weekday or hour from a date, to show seasons and habits."
    group = "Construct"
    stage = Stage.CONSTRUCT

    columns: Dates = ()
    parts: Annotated[
        tuple[Literal["year", "quarter", "month", "day", "weekday", "hour"], ...],
        Param("Parts", "Monday is weekday 1."),
    ] = ("month", "weekday")
    keep: Keep = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.parts:
            raise UserError("No part is chosen. Choose at least one, such as the month.")

    def describe(self) -> str:
        return f"Take the {series(self.parts)} of {scope(self.columns, 'date')}"

    def fit(self, training: Training) -> Fit:
        parts = list(dict.fromkeys(self.parts))
        outputs = {
            column: [made(f"{column.name} {part}", call(part, Ref(column.name))) for part in parts]
            for column in training.pick(self.columns, is_date)
        }
        return gather(training, _with_ranges(training, outputs, parts), self.keep)


class DateDifference(Step, frozen=True, tag="date difference"):
    title = "Age or time between dates"
    purpose = "Count the whole days, weeks, months or years from a date up to another column or a fixed date."
    group = "Construct"
    stage = Stage.CONSTRUCT

    columns: Annotated[
        tuple[str, ...], Param("From", "Leave empty for every other date.", pick="date column")
    ] = ()
    until: Annotated[str | None, Param("Up to the column", pick="date column")] = None
    fixed: Annotated[
        date | None,
        Param("Or up to the date", "It stays the same at scoring, so that scores can be repeated."),
    ] = None
    unit: Annotated[Literal["days", "weeks", "months", "years"], Param("In whole")] = "days"
    keep: Keep = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.until) == bool(self.fixed):
            raise UserError("The count needs one end. Give either a column or a fixed date.")

    def describe(self) -> str:
        end = f"“{self.until}”" if self.until else self.fixed
        return f"Count the {self.unit} from {scope(self.columns, 'date')} to {end}"

    def fit(self, training: Training) -> Fit:
        until = training.column(self.until, is_date, "a date") if self.until else None
        end = Ref(until.name) if until else call("timestamp", Const(str(self.fixed)))
        to = until.name if until else self.fixed
        outputs = {
            column: [made(f"{self.unit} from {column.name} to {to}", self._between(Ref(column.name), end))]
            for column in training.pick(self.columns, is_date)
            if column != until
        }
        return gather(training, _with_ranges(training, outputs, [self.unit]), self.keep)

    def _between(self, start: Expr, end: Expr) -> Expr:
        """Completed units by the calendar, whatever the time of day; negative if the end comes first."""
        gap = call("subtract", self._position(end), self._position(start))
        if self.unit == "days":
            return gap
        size = Const({"weeks": 7.0, "months": 100.0, "years": 1200.0}[self.unit])
        whole = call("floor", call("divide", call("abs", gap), size))
        return If(call("less", gap, Const(0.0)), call("subtract", Const(0.0), whole), whole)

    def _position(self, moment: Expr) -> Expr:
        if self.unit in ("days", "weeks"):
            return call("floor", call("days", moment))
        # On a scale of 100 to the month, a month is complete once its day comes round again.
        return Sum(0.0, (1200.0, 100.0, 1.0), tuple(call(part, moment) for part in ("year", "month", "day")))


def _with_ranges(
    training: Training, outputs: dict[Column, list[Output]], labels: Sequence[str]
) -> list[Change]:
    aggregates = [
        [f"{end}({to_sql(output.expr)})" for output in each for end in ("min", "max")]
        for each in outputs.values()
    ]
    changes = []
    for (column, each), ends in zip(outputs.items(), measure(training, aggregates), strict=True):
        spans = zip(labels, ends[::2], ends[1::2], strict=True)
        said = ", ".join(f"{label} {low:.0f} to {high:.0f}" for label, low, high in spans if low is not None)
        changes.append(Change(column, said.capitalize() or "No dates in the training rows", each))
    return changes
