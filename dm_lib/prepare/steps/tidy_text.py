"""Making one spelling of text that differs only in spaces and letter case."""

from typing import Annotated, Literal

from dm_lib.core.expr import Const, Expr, If, Ref, call
from dm_lib.core.params import Param
from dm_lib.core.words import count
from dm_lib.prepare.step import Fit, Stage, Step, Training
from dm_lib.prepare.steps.changes import Change, Texts, gather, is_text, made, scope
from dm_lib.prepare.steps.figures import changed, measure


class TidyText(Step, frozen=True, tag="tidy text"):
    title = "Tidy text"
    purpose = "Trim outer spaces and use one letter case. Text that is left empty becomes missing."
    group = "Clean"
    stage = Stage.CLEAN

    columns: Texts = ()
    case: Annotated[Literal["lower", "upper", "unchanged"], Param("Letter case")] = "lower"
    trim: Annotated[bool, Param("Trim outer spaces")] = True

    def describe(self) -> str:
        case = "" if self.case == "unchanged" else f", in {self.case} case"
        return f"Tidy {scope(self.columns, 'text column')}{case}"

    def fit(self, training: Training) -> Fit:
        columns = training.pick(self.columns, is_text)
        exprs = [self._tidy(Ref(column.name)) for column in columns]
        counts = measure(training, [[changed(c, expr)] for c, expr in zip(columns, exprs, strict=True)])
        changes = (
            Change(column, f"{count(rows, 'value')} changed", [made(column.name, expr, "text")])
            for column, expr, (rows,) in zip(columns, exprs, counts, strict=True)
        )
        return gather(training, changes)

    def _tidy(self, text: Expr) -> Expr:
        text = call("trim", text) if self.trim else text
        return unless_empty(text, text if self.case == "unchanged" else call(self.case, text))


def unless_empty(text: Expr, result: Expr) -> Expr:
    return If(call("equals", text, Const("")), Const(None), result)
