"""Filling in missing values."""

from collections.abc import Sequence
from typing import Annotated, Literal

from dm_lib.core.expr import Const, Expr, Ref, call
from dm_lib.core.params import Param
from dm_lib.core.table import Column
from dm_lib.core.words import count, listing, number
from dm_lib.prepare.step import Fit, Stage, Step, Training
from dm_lib.prepare.steps.changes import Change, gather, made, scope
from dm_lib.prepare.steps.figures import as_number, gaps, measure, moments, quantiles
from dm_lib.prepare.steps.guesses import guess
from dm_lib.prepare.steps.levels import count_levels
from dm_lib.prepare.steps.mark_missing import marker

Fill = str | float | None


class Impute(Step, frozen=True, tag="impute"):
    title = "Impute"
    purpose = (
        "Fill in missing values with a figure learned from the training rows, with a constant, or with what "
        "the other columns predict."
    )
    group = "Clean"
    stage = Stage.IMPUTE

    columns: Annotated[
        tuple[str, ...],
        Param("Columns", "Leave empty for every column that the method suits.", pick="column"),
    ] = ()
    method: Annotated[
        Literal["median", "mean", "mode", "constant", "a model"],
        Param("Fill with", "The median and the mean suit only numbers. A model never sees the target."),
    ] = "median"
    constant: Annotated[
        str, Param("Constant", "A word fills only text columns.", when=("method", "constant"))
    ] = "unknown"
    indicator: Annotated[
        bool, Param("Add a column that marks the filled rows", "That a value is missing often predicts.")
    ] = True

    def describe(self) -> str:
        fills = {"constant": f"“{self.constant}”", "a model": "predicted values"}
        return f"Impute {fills.get(self.method, f'the {self.method}')} in {scope(self.columns, 'suitable column')}"

    def fit(self, training: Training) -> Fit:
        columns = training.pick(self.columns, self._suits)
        missing = measure(training, [[gaps(column)] for column in columns])
        if self.method == "a model":
            fills = [_predicted(expr, used) for expr, used in guess(training, columns)]
        else:
            fills = [_fixed(fill) for fill in self._fills(training, columns)]
        changes = (self._change(c, n, *fill) for c, (n,), fill in zip(columns, missing, fills, strict=True))
        return gather(training, changes)

    def _suits(self, column: Column) -> bool:
        if column.numeric:
            return self.method != "constant" or as_number(self.constant) is not None
        return column.type == "text" and self.method not in ("median", "mean")

    def _fills(self, training: Training, columns: Sequence[Column]) -> Sequence[Fill]:
        match self.method:
            case "median":
                return [found[0] if found else None for found in quantiles(training, columns, [0.5])]
            case "mean":
                return [found.mean if found else None for found in moments(training, columns)]
            case "mode":
                counted = count_levels(training, columns, 2)
                return [levels.present[0].usual if levels.present else None for levels in counted]
            case _:
                return [as_number(self.constant) if c.numeric else self.constant for c in columns]

    def _change(self, column: Column, missing: int, fill: Expr, shown: str) -> Change:
        outputs = [made(column.name, call("coalesce", Ref(column.name), fill), column.type)]
        if self.indicator and missing:
            outputs.append(marker(column))
        if not shown:
            return Change(column, "No values to learn from, so the gaps stay", outputs)
        learned = f"{count(missing, 'gap')} filled with" if missing else "No gaps; later ones get"
        return Change(column, f"{learned} {shown}", outputs)


def _fixed(fill: Fill) -> tuple[Expr, str]:
    return Const(fill), "" if fill is None else f"“{fill}”" if isinstance(fill, str) else number(fill)


def _predicted(expr: Expr, predictors: Sequence[str]) -> tuple[Expr, str]:
    if isinstance(expr, Const):
        shown = _fixed(expr.value)[1]
        return expr, shown and f"{shown}, since no other column predicts it"
    return expr, f"a prediction from {listing(predictors, most=3)}"
