"""Summarising rows to one for each unit of analysis."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec.structs import replace

from dm_lib.core import sql
from dm_lib.core.errors import UserError
from dm_lib.core.params import Param
from dm_lib.core.table import ROW, Column, Relation
from dm_lib.core.words import count, listing
from dm_lib.prepare.table_step import Applied, Setting, TableStep
from dm_lib.prepare.tables.levels import check_levels, commonest, level_of, position, still_hold
from dm_lib.prepare.tables.queries import Cell, numbered, select, slug, stored, total, uniquely_named

MAX_LEVELS = 200
_UNIT = Param("One row for each", "The columns that identify the unit of analysis.", pick="column")


class Aggregate(TableStep, frozen=True, tag="aggregate"):
    title = "Aggregate"
    purpose = "Summarise the rows to one for each customer, account or other unit."

    by: Annotated[tuple[str, ...], _UNIT] = ()
    count: Annotated[bool, Param("Count the rows")] = True
    sum: Annotated[tuple[str, ...], Param("Sum", pick="numeric column")] = ()
    average: Annotated[tuple[str, ...], Param("Average", pick="numeric column")] = ()
    min: Annotated[tuple[str, ...], Param("Smallest or earliest", pick="column")] = ()
    max: Annotated[tuple[str, ...], Param("Largest or latest", pick="column")] = ()
    distinct: Annotated[tuple[str, ...], Param("Count different values", pick="column")] = ()
    commonest: Annotated[tuple[str, ...], Param("Commonest value", pick="column")] = ()
    last: Annotated[tuple[str, ...], Param("Last value", "The last that is not missing.", pick="column")] = ()
    order: Annotated[
        str | None,
        Param("Last according to", "Leave empty for the order of the rows.", pick="column", advanced=True),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_unit(self.by)

    def describe(self) -> str:
        return f"Summarise to one row for each {listing(self.by)}"

    def apply(self, rows: Relation, setting: Setting) -> Applied:
        order = rows.column(self.order).sql if self.order else ROW
        cells = [Cell(Column("rows", "integer"), "count(*)")] * self.count
        for how in ("sum", "average", "min", "max", "distinct", "commonest", "last"):
            for name in getattr(self, how):
                # A batch lacks the target. If it lacks an input, the model says so.
                if rows.find(name) or not setting.scoring:
                    cells.append(_summary(how, rows.column(name), order=order))
        return _grouped(rows, self.by, cells, setting)


class Pivot(TableStep, frozen=True, tag="pivot"):
    title = "Pivot"
    purpose = "Make one row for each unit, with a column for each value of a category."

    by: Annotated[tuple[str, ...], _UNIT]
    column: Annotated[str, Param("Column whose values become columns", pick="category column")]
    measure: Annotated[str | None, Param("Measure", "Leave empty to count rows.", pick="column")] = None
    aggregate: Annotated[
        Literal["sum", "average", "min", "max", "distinct", "last"], Param("Summary of the measure")
    ] = "sum"
    most: Annotated[
        int, Param("Most columns", "The commonest values get them.", low=1, high=MAX_LEVELS, advanced=True)
    ] = 50
    levels: Annotated[
        tuple[str, ...], Param("Values", "Found once and then kept. Clear them to look again.", advanced=True)
    ] = ()
    found_in: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_unit(self.by)
        check_levels(self.levels, MAX_LEVELS)

    def describe(self) -> str:
        return f"Spread “{self.column}” into columns, with one row for each {listing(self.by)}"

    def apply(self, rows: Relation, setting: Setting) -> Applied:
        column, levels = rows.column(self.column), self.levels
        if column in map(rows.column, self.by):
            raise UserError(
                f"“{column.name}” cannot both identify the rows and become columns. Choose another."
            )
        if not still_hold(levels, self.found_in, self.column, setting):
            levels = commonest(setting.db, level_of(column), rows.sql, self.most)
        place = position(level_of(column), levels)
        (placed,) = uniquely_named([Cell(Column("level", "integer"), place)], rows.names)
        which = sql.name(placed.column.name)
        rows = Relation(f"(SELECT *, {place} AS {which} FROM {rows.sql})", rows.columns)
        cells = [self._cell(rows, level, f"{which} = {n}") for n, level in enumerate(levels, 1)]
        applied = _grouped(rows, self.by, cells, setting)
        others, example = setting.db.row(
            f"SELECT count(*), min({level_of(column)}) FROM {rows.sql} WHERE {which} IS NULL"
        )
        warning = f"Values of “{column.name}” that have no column, such as “{example}”, are not counted: {count(others, 'row')}."
        settled = replace(self, levels=levels, found_in=self.column)
        return Applied(applied.rows, applied.notes, (warning,) if others else (), settled)

    def _cell(self, rows: Relation, level: str, where: str) -> Cell:
        if not self.measure:
            return Cell(Column(f"rows_{slug(level)}", "integer"), f"count(CASE WHEN {where} THEN 1 END)")
        column, summary = _summary(self.aggregate, rows.column(self.measure), where)
        name = f"{rows.column(self.measure).name}_{slug(level)}"
        return Cell(
            Column(name, column.type), f"coalesce({summary}, 0)" if self.aggregate == "sum" else summary
        )


def _check_unit(by: Sequence[str]) -> None:
    if not by:
        raise UserError("The unit of analysis is not stated. Choose the columns that identify it.")


def _summary(how: str, column: Column, where: str = "true", order: str = ROW) -> Cell:
    """Every summary passes over missing values."""
    name, value = f"{column.name}_{how}", f"(CASE WHEN {where} THEN {column.sql} END)"
    if how in ("sum", "average"):
        if not (column.numeric or column.type == "boolean"):
            raise UserError(
                f"“{column.name}” does not hold numbers, so it has no {how}. Choose another summary."
            )
        added = total(value) if column.type == "number" else f"sum({value}::BIGINT)"
        return Cell(
            Column(name, "number"), sql.finite(added if how == "sum" else f"{added} / count({value})")
        )
    if how == "distinct":
        return Cell(Column(name, "integer"), f"count(DISTINCT {value})")
    rank = ROW if order == ROW else f"({order} IS NOT NULL, {order}, {ROW})"
    summaries = {"commonest": f"mode({value} ORDER BY {ROW})", "last": f"arg_max({value}, {rank})"}
    return Cell(Column(name, column.type), summaries.get(how, f"{how}({value})"))


def _grouped(rows: Relation, by: Sequence[str], cells: Sequence[Cell], setting: Setting) -> Applied:
    """One row for each unit, in the order in which the units first appear."""
    unit = [Cell(column, column.sql) for column in dict.fromkeys(map(rows.column, by))]
    source = f"{rows.sql} GROUP BY {', '.join(str(n) for n in range(1, len(unit) + 1))}"
    result = select(uniquely_named([*unit, *cells]), source, numbered(f"min({ROW})"))
    table = stored(setting.db, f"FROM {result.sql}")
    units = setting.db.value(f"SELECT count(*) FROM {table}")
    gaps = " OR ".join(f"{cell.sql} IS NULL" for cell in unit)
    before, unnamed = setting.db.row(f"SELECT count(*), count(*) FILTER ({gaps}) FROM {rows.sql}")
    notes = [f"{count(before, 'row')} became {units:,}."]
    if unnamed:
        notes.append(
            f"A missing {listing(by, last='or')} counts as a value of its own, in {count(unnamed, 'row')}."
        )
    return Applied(Relation(table, result.columns), tuple(notes))
