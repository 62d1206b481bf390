"""Reining in extreme values."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal

from dm_lib.core import sql
from dm_lib.core.errors import UserError
from dm_lib.core.expr import Const, Expr, If, Ref, call
from dm_lib.core.params import Param
from dm_lib.core.table import Column
from dm_lib.core.words import count, number
from dm_lib.prepare.step import Fit, Stage, Step, Training
from dm_lib.prepare.steps.changes import Change, Numbers, gather, is_number, made, scope
from dm_lib.prepare.steps.drop import without
from dm_lib.prepare.steps.figures import measure, moments, quantiles, rows_where

Limits = tuple[float, float]
OPEN: Limits = (-math.inf, math.inf)

_WORDS = {
    "cap": ("Cap the outliers", "capped"),
    "make missing": ("Blank the outliers", "made missing"),
    "drop the training rows": ("Drop the training rows with outliers", "dropped with their rows"),
}


class Outliers(Step, frozen=True, tag="outliers"):
    title = "Outliers"
    purpose = "Cap extreme values, make them missing, or train without their rows."
    group = "Clean"
    stage = Stage.CONSTRUCT  # after placeholders, which would otherwise be capped into real values

    columns: Numbers = ()
    method: Annotated[
        Literal["interquartile range", "deviations", "percentiles", "given limits"], Param("Find them by")
    ] = "interquartile range"
    action: Annotated[Literal["cap", "make missing", "drop the training rows"], Param("What to do")] = "cap"
    ranges: Annotated[
        float,
        Param(
            "Ranges beyond a quartile", "Box plots use 1.5.", 0, 100, when=("method", "interquartile range")
        ),
    ] = 3.0
    deviations: Annotated[
        float, Param("Standard deviations from the mean", low=0.5, high=100, when=("method", "deviations"))
    ] = 3.0
    tail: Annotated[
        float, Param("Share at each end", low=0, high=0.25, share=True, when=("method", "percentiles"))
    ] = 0.01
    low: Annotated[float | None, Param("Lowest ordinary value", when=("method", "given limits"))] = None
    high: Annotated[float | None, Param("Highest ordinary value", when=("method", "given limits"))] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.method == "given limits" and self._given() == OPEN:
            raise UserError("No limit is given. Give the lowest ordinary value, the highest, or both.")
        if self.method == "given limits" and self._given()[0] > self._given()[1]:
            raise UserError("The lowest ordinary value is above the highest. Swap them.")

    def describe(self) -> str:
        how = _outside(self._given()) if self.method == "given limits" else f"by {self.method}"
        return f"{_WORDS[self.action][0]} in {scope(self.columns, 'numeric column')}, {how}"

    def fit(self, training: Training) -> Fit:
        columns = training.pick(self.columns, is_number)
        limits = self._limits(training, columns)
        aggregates = [
            [rows_where(_beyond(column, ends)), f"bool_and({sql.name(column.name)} IN (0, 1))"]
            for column, ends in zip(columns, limits, strict=True)
        ]
        changes, tests = [], []
        for column, ends, (rows, is_flag) in zip(columns, limits, measure(training, aggregates), strict=True):
            if self.method != "given limits" and (is_flag or ends == OPEN or ends[0] == ends[1]):
                changes.append(Change(column, "Left alone: its values vary too little to set limits"))
                continue
            tests.append(_beyond(column, ends))
            expr = (
                capped(Ref(column.name), ends)
                if self.action == "cap"
                else If(tests[-1], Const(None), Ref(column.name))
            )
            learned = f"{count(rows, 'value')} {_outside(ends)} {_WORDS[self.action][1]}"
            changes.append(Change(column, learned, [] if self._drops else [made(column.name, expr)]))
        return replace(gather(training, changes), keep=without(training, tests) if self._drops else None)

    @property
    def _drops(self) -> bool:
        return self.action == "drop the training rows"

    def _given(self) -> Limits:
        return OPEN[0] if self.low is None else float(self.low), OPEN[1] if self.high is None else float(
            self.high
        )

    def _limits(self, training: Training, columns: Sequence[Column]) -> list[Limits]:
        match self.method:
            case "interquartile range":
                quartiles = quantiles(training, columns, [0.25, 0.75])
                return [_widened(q[0], q[1], self.ranges * (q[1] - q[0])) if q else OPEN for q in quartiles]
            case "deviations":
                found = moments(training, columns)
                return [_widened(m.mean, m.mean, self.deviations * m.deviation) if m else OPEN for m in found]
            case "percentiles":
                tails = quantiles(training, columns, [self.tail, 1 - self.tail])
                return [(q[0], q[1]) if q else OPEN for q in tails]
            case "given limits":
                return [self._given()] * len(columns)


def capped(value: Expr, limits: Limits) -> Expr:
    """The value, brought within the limits. An infinite limit is none."""
    low, high = limits
    expr = If(call("less", Const(high), value), Const(high), value) if math.isfinite(high) else value
    return If(call("less", value, Const(low)), Const(low), expr) if math.isfinite(low) else expr


def _widened(low: float, high: float, reach: float) -> Limits:
    return (low - reach, high + reach) if math.isfinite(reach) else OPEN


def _beyond(column: Column, limits: Limits) -> Expr:
    low, high = (Const(end if math.isfinite(end) else None) for end in limits)
    return call("or", call("less", Ref(column.name), low), call("less", high, Ref(column.name)))


def _outside(limits: Limits) -> str:
    sides = zip(("below", "above"), limits, strict=True)
    return " or ".join(f"{side} {number(end)}" for side, end in sides if math.isfinite(end))
