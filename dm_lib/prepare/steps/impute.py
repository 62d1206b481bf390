"""Filling in missing values."""

import math
from typing import Annotated, Literal

from dm_lib.core import sql
from dm_lib.core.errors import UserError
from dm_lib.core.expr import Const, Ref, call, flag
from dm_lib.core.params import Param
from dm_lib.core.table import RESERVED_NAMES, Column, unique_names
from dm_lib.core.words import count, listing, number
from dm_lib.prepare.step import Fit, Output, Stage, Step, Training, Transform


class Impute(Step, frozen=True, tag="impute"):
    title = "Impute"
    purpose = "Fill in missing values with a figure learned from the training rows, or with a constant."
    group = "Clean"
    stage = Stage.IMPUTE

    columns: Annotated[
        tuple[str, ...],
        Param("Columns", "Leave empty for every column that the method suits.", pick="column"),
    ] = ()
    method: Annotated[Literal["median", "mean", "mode", "constant"], Param("Fill with")] = "median"
    constant: Annotated[str, Param("Constant", "Used only when filling with a constant.")] = "unknown"
    indicator: Annotated[
        bool, Param("Add a column that marks the filled rows", "That a value is missing often predicts.")
    ] = True

    def describe(self) -> str:
        fill = f"“{self.constant}”" if self.method == "constant" else f"the {self.method}"
        return f"Impute {fill} in {listing(self.columns, most=4) or 'every suitable column'}"

    def fit(self, training: Training) -> Fit:
        columns = training.pick(self.columns, self._suits)
        if not columns:
            return Fit(Transform())
        if misfits := [column.name for column in columns if not self._suits(column)]:
            raise UserError(
                f"{self.describe()}: that does not suit the type of {listing(misfits)}. "
                "Use the median, the mean or a number for numbers, and the mode or a word for text."
            )
        gaps = ", ".join(f"count(*) - count({sql.name(column.name)})" for column in columns)
        fills = ", ".join(map(self._fill, columns))
        row = training.db.row(f"SELECT {gaps}, {fills} FROM {training.rows.sql}")
        markers = unique_names([f"{c.name} missing" for c in columns], training.rows.names + RESERVED_NAMES)

        outputs, learned = [], {}
        for column, marker, missing, fill in zip(columns, markers, row, row[len(columns) :], strict=False):
            outputs.append(Output(column, call("coalesce", Ref(column.name), Const(fill))))
            if self.indicator and missing:
                outputs.append(Output(Column(marker, "number"), flag(call("is_null", Ref(column.name)))))
            learned[column.name] = _filled(missing, fill)
        return Fit(Transform(tuple(outputs)), learned)

    def _suits(self, column: Column) -> bool:
        if column.numeric:
            return self.method != "constant" or _as_number(self.constant) is not None
        return column.type == "text" and self.method in ("mode", "constant")

    def _fill(self, column: Column) -> str:
        name = sql.name(column.name)
        match self.method:
            case "constant":
                return sql.literal(_as_number(self.constant) if column.numeric else self.constant)
            case "mode":
                # DuckDB's own mode() breaks ties by whichever thread came first.
                entries = f"[(-e.value::BIGINT, e.key) FOR e IN map_entries(histogram({name}))]"
                return f"struct_extract(list_min({entries}), 2)"
            case _:
                return f"{self.method}({name})"


def _as_number(text: str) -> float | None:
    try:
        return float(text) if math.isfinite(float(text)) else None
    except ValueError:
        return None


def _filled(missing: int, fill: str | float | None) -> str:
    if fill is None:
        return "No values to learn from, so the gaps stay"
    shown = f"“{fill}”" if isinstance(fill, str) else number(fill)
    return f"{count(missing, 'gap')} filled with {shown}" if missing else f"No gaps; later ones get {shown}"
