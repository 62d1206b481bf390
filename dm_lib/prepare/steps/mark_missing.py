"""Recording where values are missing."""

from dm_lib.core.expr import Ref, call, flag
from dm_lib.core.table import Column
from dm_lib.core.words import count
from dm_lib.prepare.step import Fit, Output, Stage, Step, Training
from dm_lib.prepare.steps.changes import AnyColumns, Change, Keep, gather, is_any, made, scope
from dm_lib.prepare.steps.figures import gaps, measure


class MarkMissing(Step, frozen=True, tag="mark missing"):
    title = "Mark missing"
    purpose = "Add a column that is 1 where a value is missing, since the gap itself often predicts."
    group = "Clean"
    stage = Stage.CONSTRUCT

    columns: AnyColumns = ()
    keep: Keep = True

    def describe(self) -> str:
        return f"Mark the gaps in {scope(self.columns, 'column that has any')}"

    def fit(self, training: Training) -> Fit:
        columns = training.pick(self.columns, is_any)
        changes = (
            Change(column, f"{count(missing, 'gap')} marked", [marker(column)])
            for column, (missing,) in zip(
                columns, measure(training, [[gaps(c)] for c in columns]), strict=True
            )
            if missing or self.columns
        )
        return gather(training, changes, self.keep)


def marker(column: Column) -> Output:
    return made(f"{column.name} missing", flag(call("is_null", Ref(column.name))))
