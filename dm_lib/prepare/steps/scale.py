"""Putting numbers on a common scale."""

import math
from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated, Literal

from dm_lib.core.expr import Const, Expr, Ref, call
from dm_lib.core.params import Param
from dm_lib.core.table import Column
from dm_lib.core.words import number
from dm_lib.prepare.step import Fit, Stage, Step, Training
from dm_lib.prepare.steps.changes import Change, Keep, Numbers, gather, is_number, made, scope
from dm_lib.prepare.steps.figures import Moments, moments, ranges, storable
from dm_lib.prepare.steps.outliers import capped

Scaled = tuple[Expr, str]
"""The expression, and what was learned."""


class Scale(Step, frozen=True, tag="scale"):
    title = "Scale"
    purpose = "Put numbers on a common scale, or pull in a long tail with a logarithm."
    group = "Construct"
    stage = Stage.RESHAPE

    columns: Numbers = ()
    method: Annotated[
        Literal["z-score", "min-max", "decimal scaling", "log"],
        Param("Method", "The log is ln(1 + |x|) with the sign of x, so it suits zero and negative values."),
    ] = "z-score"
    beyond: Annotated[
        Literal["clip", "extend"],
        Param(
            "New values out of range", "Clip them to 0 or 1, or extend the scale.", when=("method", "min-max")
        ),
    ] = "clip"
    keep: Keep = False

    def describe(self) -> str:
        return f"Scale {scope(self.columns, 'numeric column')} by {self.method}"

    def fit(self, training: Training) -> Fit:
        columns = training.pick(self.columns, is_number)
        suffix = "" if not self.keep else " log" if self.method == "log" else " scaled"
        changes = []
        for column, scaled in zip(columns, self._scaled(training, columns), strict=True):
            expr, learned = scaled or (Ref(column.name), "No values to learn from, so it stays as it is")
            changes.append(Change(column, learned, [made(column.name + suffix, expr)]))
        return gather(training, changes)

    def _scaled(self, training: Training, columns: Sequence[Column]) -> list[Scaled | None]:
        if self.method == "z-score":
            return [
                _z_score(c, m) if m else None
                for c, m in zip(columns, moments(training, columns), strict=True)
            ]
        scale = {"min-max": self._min_max, "decimal scaling": _decimal, "log": _log}[self.method]
        found = zip(columns, ranges(training, columns), strict=True)
        return [
            scale(column, *(ends or (0.0, 0.0))) if ends or self.method == "log" else None
            for column, ends in found
        ]

    def _min_max(self, column: Column, low: float, high: float) -> Scaled:
        value = capped(Ref(column.name), (low, high)) if self.beyond == "clip" else Ref(column.name)
        expr = _linear(value, low, storable(column, high - low))
        learned = (
            f"{number(low)} to {number(high)} became 0 to 1" if low < high else f"{number(low)} became 0"
        )
        return expr if self.beyond == "clip" else call("finite", expr), learned


def _linear(value: Expr, origin: float, unit: float) -> Expr:
    """A column that never varies is only shifted."""
    return call("divide", call("subtract", value, Const(origin)), Const(unit or 1.0))


def _z_score(column: Column, found: Moments) -> Scaled:
    expr = call("finite", _linear(Ref(column.name), found.mean, found.deviation))
    return expr, f"Mean {number(found.mean)} and deviation {number(found.deviation)}"


def _decimal(column: Column, low: float, high: float) -> Scaled:
    largest = max(-low, high)
    power = storable(column, float(f"1e{Decimal(repr(largest)).adjusted() + 1}")) if largest else 1.0
    return call("finite", call("divide", Ref(column.name), Const(power))), f"Divided by {number(power)}"


def _log(column: Column, low: float, high: float) -> Scaled:
    value = Ref(column.name)
    expr = call("multiply", call("sign", value), call("ln", call("add", Const(1.0), call("abs", value))))
    ends = (number(math.copysign(math.log1p(abs(end)), end)) for end in (low, high))
    return expr, f"{number(low)} to {number(high)} became {' to '.join(ends)}"
