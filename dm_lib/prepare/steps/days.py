"""Turning dates into numbers."""

from dm_lib.core.expr import Ref, call
from dm_lib.prepare.step import Fit, Stage, Step, Training
from dm_lib.prepare.steps.changes import Change, Dates, Keep, gather, is_date, made, scope


class CountDays(Step, frozen=True, tag="count days"):
    title = "Count days"
    purpose = "Turn dates into days since 1970, so that a model can tell earlier from later."
    group = "Construct"
    stage = Stage.CONSTRUCT

    columns: Dates = ()
    keep: Keep = False

    def describe(self) -> str:
        return f"Count the days to {scope(self.columns, 'date')}"

    def fit(self, training: Training) -> Fit:
        suffix = " days" if self.keep else ""
        changes = (
            Change(column, "Days since 1970", [made(column.name + suffix, call("days", Ref(column.name)))])
            for column in training.pick(self.columns, is_date)
        )
        return gather(training, changes)
