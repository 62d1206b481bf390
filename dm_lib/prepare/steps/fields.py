"""Splitting a text column into several, and combining several into one."""

from functools import partial, reduce
from typing import Annotated

from dm_lib.core import sql
from dm_lib.core.errors import UserError
from dm_lib.core.expr import Const, Expr, If, Ref, call, to_sql
from dm_lib.core.params import Param
from dm_lib.core.table import Column
from dm_lib.core.words import count, listing
from dm_lib.prepare.step import Fit, Stage, Step, Training
from dm_lib.prepare.steps.changes import Change, Keep, gather, is_text, joint, made, need_columns, scope
from dm_lib.prepare.steps.figures import measure, rows_where
from dm_lib.prepare.steps.tidy_text import unless_empty

MOST_COMBINED = 20

Separator = Annotated[str, Param("Separator", "Leave empty for a space.")]


class Split(Step, frozen=True, tag="split"):
    title = "Split"
    purpose = "Cut text at a separator into columns, such as a postcode's area and its street."
    group = "Construct"
    stage = Stage.CONSTRUCT

    columns: Annotated[tuple[str, ...], Param("Columns", pick="text column")] = ()
    separator: Separator = ""
    parts: Annotated[int, Param("Parts", "Any further ones are left out.", 1, 20)] = 2
    keep: Keep = False

    def __post_init__(self) -> None:
        super().__post_init__()
        need_columns(self.columns)

    def describe(self) -> str:
        at = f"“{self.separator}”" if self.separator.strip() else "spaces"
        return f"Split {scope(self.columns, 'column')} at {at}"

    def fit(self, training: Training) -> Fit:
        columns = training.pick(self.columns, is_text)
        aggregates = [
            [
                f"count({sql.name(c.name)})",
                *(f"count({to_sql(self._part(c, self.parts + n))})" for n in (0, 1)),
            ]
            for c in columns
        ]
        found = zip(columns, measure(training, aggregates), strict=True)
        return gather(training, (self._change(column, *counts) for column, counts in found), self.keep)

    def _part(self, column: Column, place: int) -> Expr:
        text: Expr = call("trim", Ref(column.name))
        separator = self.separator if self.separator.strip(" ") else " "
        if separator == " ":
            for run in (4, 3, 2):  # a run of spaces is one separator
                text = call("replace", text, Const(" " * run), Const(" "))
        part = call("trim", call("piece", text, Const(separator), Const(float(place))))
        return unless_empty(part, part)

    def _change(self, column: Column, present: int, whole: int, longer: int) -> Change:
        outputs = [
            made(f"{column.name} {n}", self._part(column, n), "text") for n in range(1, self.parts + 1)
        ]
        learned = (
            f"{count(self.parts, 'part')}; {count(present - whole, 'value')} had fewer and {longer:,} more"
        )
        return Change(column, learned, outputs)


class Combine(Step, frozen=True, tag="combine"):
    title = "Combine"
    purpose = "Join columns into one text column, so that each combination of their values is a level."
    group = "Construct"
    stage = Stage.CONSTRUCT

    columns: Annotated[tuple[str, ...], Param("Columns", pick="column")] = ()
    name: Annotated[str, Param("Name", "Leave empty to name it after the columns.")] = ""
    separator: Separator = " / "
    keep: Keep = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 2 <= len(self.columns) <= MOST_COMBINED:
            raise UserError(f"Choose between 2 and {MOST_COMBINED} columns to combine.")

    def describe(self) -> str:
        return f"Combine {listing(self.columns, most=4)}"

    def fit(self, training: Training) -> Fit:
        columns = [training.column(name) for name in self.columns]
        texts = [call("trim" if is_text(column) else "text", Ref(column.name)) for column in columns]
        parts = [
            each
            for text in texts
            for each in (Const(self.separator or " "), call("coalesce", text, Const("")))
        ]
        blank = reduce(partial(call, "and"), (call("is_null", Ref(column.name)) for column in columns))
        expr = If(blank, Const(None), reduce(partial(call, "concat"), parts[1:]))
        name = self.name.strip() or " and ".join(column.name for column in columns)
        transform = joint(training, [made(name, expr, "text")], columns, self.keep)
        [(distinct, missing)] = measure(
            training, [[f"count(DISTINCT lower({to_sql(expr)}))", rows_where(blank)]]
        )
        learned = f"{count(distinct, 'combination')}; missing in {count(missing, 'row')}"
        return Fit(transform, {transform.outputs[0].column.name: learned})
