"""Turning dates into numbers."""

from typing import Annotated

from dm_lib.core.errors import UserError
from dm_lib.core.expr import Ref, call
from dm_lib.core.params import Param
from dm_lib.core.table import Column
from dm_lib.core.words import listing
from dm_lib.prepare.step import Fit, Output, Stage, Step, Training, Transform


class CountDays(Step, frozen=True, tag="count days"):
    title = "Count days"
    purpose = "Turn dates into days since 1970, so that a model can tell earlier from later."
    group = "Construct"
    stage = Stage.CONSTRUCT

    columns: Annotated[tuple[str, ...], Param("Columns", "Leave empty for every date.", pick="column")] = ()

    def describe(self) -> str:
        return f"Count the days to {listing(self.columns) or 'every date'}"

    def fit(self, training: Training) -> Fit:
        columns = training.pick(self.columns, lambda column: column.temporal)
        if others := [column.name for column in columns if not column.temporal]:
            raise UserError(f"Only dates have days to count. Take {listing(others)} out of that step.")
        outputs = tuple(Output(Column(c.name, "number"), call("days", Ref(c.name))) for c in columns)
        return Fit(Transform(outputs), {column.name: "Days since 1970" for column in columns})
