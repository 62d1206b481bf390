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
_ROWS = Cell(Column("rows", "integer"), "count(*)")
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
        cells = [_ROWS] * self.count
        for how in ("sum", "average", "min", "max", "distinct", "commonest", "last"):
            for name in getattr(self, how):
                # A batch lacks the target. If it lacks an input, the model says so.
                if rows.find(name) or not setting.scoring:
                    cells.append(_summary(how, rows.column(name), order))
        unit = _unit(rows, self.by)
        result = _grouped(unit, cells, rows.sql, setting)
        return Applied(result, _notes(rows, unit, result, setting))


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
        unit = _unit(rows, self.by)
        summary = _summary(self.aggregate, rows.column(self.measure)) if self.measure else _ROWS
        # Summarising each unit and level first costs far less than a summary for every column.
        keys = "".join(f"{cell.sql} AS u{n}, " for n, cell in enumerate(unit))
        parts = stored(
            setting.db,
            f"SELECT {keys}{level_of(column)} AS level, {summary.sql} AS value, count(*) AS n, min({ROW}) AS {ROW} "
            f"FROM {rows.sql} GROUP BY {_first(len(unit) + 1)}",
        )
        placed = f"(SELECT *, {position('level', levels)} AS place FROM {parts})"
        cells = [self._cell(rows, summary, level, n) for n, level in enumerate(levels, 1)]
        result = _grouped([Cell(cell.column, f"u{n}") for n, cell in enumerate(unit)], cells, placed, setting)
        others, example = setting.db.row(
            f"SELECT coalesce(sum(n), 0), min(level) FROM {placed} WHERE place IS NULL"
        )
        warning = (
            f"Left out for a “{column.name}” that has no column, such as “{example}”: {count(others, 'row')}."
        )
        settled = replace(self, levels=levels, found_in=self.column)
        return Applied(result, _notes(rows, unit, result, setting), (warning,) if others else (), settled)

    def _cell(self, rows: Relation, summary: Cell, level: str, place: int) -> Cell:
        stem = rows.column(self.measure).name if self.measure else summary.column.name
        value = f"any_value(CASE WHEN place = {place} THEN value END)"
        adds_up = not self.measure or self.aggregate in ("sum", "distinct")
        return Cell(
            Column(f"{stem}_{slug(level)}", summary.column.type),
            f"coalesce({value}, 0)" if adds_up else value,
        )


def _check_unit(by: Sequence[str]) -> None:
    if not by:
        raise UserError("The unit of analysis is not stated. Choose the columns that identify it.")


def _summary(how: str, column: Column, order: str = ROW) -> Cell:
    """Every summary passes over missing values."""
    name, value = f"{column.name}_{how}", column.sql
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


def _unit(rows: Relation, by: Sequence[str]) -> list[Cell]:
    return [Cell(column, column.sql) for column in dict.fromkeys(map(rows.column, by))]


def _first(columns: int) -> str:
    """Positions for GROUP BY, where a name could mean either a column or an alias."""
    return ", ".join(str(n) for n in range(1, columns + 1))


def _grouped(unit: Sequence[Cell], cells: Sequence[Cell], source: str, setting: Setting) -> Relation:
    """One row for each unit, in the order in which the units first appear."""
    result = select(
        uniquely_named([*unit, *cells]), f"{source} GROUP BY {_first(len(unit))}", numbered(f"min({ROW})")
    )
    return Relation(stored(setting.db, f"FROM {result.sql}"), result.columns)


def _notes(rows: Relation, unit: Sequence[Cell], result: Relation, setting: Setting) -> tuple[str, ...]:
    gaps = " OR ".join(f"{cell.sql} IS NULL" for cell in unit)
    before, unnamed, after = setting.db.row(
        f"SELECT count(*), count(*) FILTER ({gaps}), (SELECT count(*) FROM {result.sql}) FROM {rows.sql}"
    )
    names = listing((cell.column.name for cell in unit), last="or")
    notes = (f"{count(before, 'row')} became {after:,}.",)
    gap = f"A missing {names} counts as a value of its own, in {count(unnamed, 'row')}."
    return (*notes, gap) if unnamed else notes
