"""Table steps that a formula defines."""

from typing import Annotated

from dm_lib.core.errors import UserError
from dm_lib.core.formula import parser
from dm_lib.core.params import Param
from dm_lib.core.table import ROW, Column, Relation
from dm_lib.core.words import count, percent
from dm_lib.prepare.table_step import Applied, Setting, TableStep
from dm_lib.prepare.tables.queries import Cell, carried, check_new_name, numbered, select, with_cell

_AT_SCORING = Param(
    "Also when scoring", "Turn this off if the formula makes or reads the target.", advanced=True
)


class Compute(TableStep, frozen=True, tag="compute"):
    title = "Compute a column"
    purpose = "Add or replace a column by a formula, for later table steps or as the target."

    name: Annotated[str, Param("Name", "A column that already has this name is replaced.")]
    formula: Annotated[str, Param("Formula", "Such as Quantity * UnitPrice.", long=True, formula=True)]
    at_scoring: Annotated[bool, _AT_SCORING] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_new_name(self.name)

    @property
    def keeps_rows(self) -> bool:
        return True

    def describe(self) -> str:
        return f"Compute “{self.name}” as {self.formula}"

    def apply(self, rows: Relation, setting: Setting) -> Applied:
        if setting.scoring and not self.at_scoring:
            return Applied(rows)
        expr, kind = parser.parse(self.formula, rows.columns).as_column()
        old, value = rows.find(self.name), parser.over(rows, expr)
        column = Column(old.name if old else self.name.strip(), kind)
        total, filled = setting.db.row(f"SELECT count(*), count({value}) FROM {rows.sql}")
        done = "replaced" if old else "added"
        note = f"“{column.name}” is {done}, with a value in {filled:,} of {count(total, 'row')}."
        return Applied(with_cell(rows, Cell(column, value)), (note,))


class KeepRows(TableStep, frozen=True, tag="keep rows"):
    title = "Keep rows"
    purpose = "Keep only the rows that meet a condition, such as sales without cancellations."

    condition: Annotated[str, Param("Condition", "Such as Quantity > 0.", long=True, formula=True)]
    at_scoring: Annotated[bool, _AT_SCORING] = True

    def describe(self) -> str:
        return f"Keep rows where {self.condition}"

    def apply(self, rows: Relation, setting: Setting) -> Applied:
        if setting.scoring and not self.at_scoring:
            return Applied(rows)
        test = parser.over(rows, parser.condition(self.condition, rows.columns))
        total, decided, kept = setting.db.row(
            f"SELECT count(*), count({test}), count(*) FILTER ({test}) FROM {rows.sql}"
        )
        if total and not kept and not setting.scoring:
            raise UserError(f"No row meets “{self.condition}”. Change the condition.")
        notes = [f"{kept:,} of {count(total, 'row')} ({percent(kept / max(total, 1))}) kept."]
        if decided < total:
            notes.append(
                f"Those left out include {count(total - decided, 'row')} where a value that it needs is missing."
            )
        return Applied(select(carried(rows.columns), rows.where(test).sql, numbered(ROW)), tuple(notes))
