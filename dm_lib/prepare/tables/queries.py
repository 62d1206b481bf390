"""The pieces of SQL that table steps share."""

import re
import uuid
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.table import RESERVED_NAMES, ROW, Column, Relation, fold, unique_names

_SCALE = sql.literal(2.0**62)


class Cell(NamedTuple):
    """A column of a step's result, and the SQL that gives it."""

    column: Column
    sql: str


def carried(columns: Iterable[Column], alias: str = "") -> list[Cell]:
    """Columns that pass through unchanged."""
    return [Cell(column, f"{alias}{'.' * bool(alias)}{sql.name(column.name)}") for column in columns]


def select(cells: Sequence[Cell], source: str, row: str = ROW) -> Relation:
    """The cells over `source`, which follows FROM, with `row` as their ROW."""
    named = [f"({cell.sql})::{cell.column.sql_type} AS {sql.name(cell.column.name)}" for cell in cells]
    return Relation(
        f"(SELECT {', '.join(named)}, {row} AS {ROW} FROM {source})", tuple(c.column for c in cells)
    )


def numbered(*order: str) -> str:
    """A new ROW. The order must leave no ties."""
    return f"row_number() OVER (ORDER BY {', '.join(order)}) - 1"


def uniquely_named(cells: Sequence[Cell], taken: Iterable[str] = ()) -> list[Cell]:
    names = unique_names([cell.column.name for cell in cells], [*taken, *RESERVED_NAMES])
    return [Cell(Column(name, cell.column.type), cell.sql) for name, cell in zip(names, cells, strict=True)]


def beside(old: Sequence[Cell], new: Sequence[Cell]) -> list[Cell]:
    """Both lists. A model knows the new cells by name, so an old one that clashes becomes `<name>_input`."""
    claimed = {fold(cell.column.name) for cell in new}
    taken = [cell.column.name for cell in (*old, *new)]

    def moved(cell: Cell) -> Cell:
        return uniquely_named([Cell(Column(f"{cell.column.name}_input", cell.column.type), cell.sql)], taken)[
            0
        ]

    return [*(moved(cell) if fold(cell.column.name) in claimed else cell for cell in old), *new]


def with_cell(rows: Relation, cell: Cell) -> Relation:
    """The rows with this cell in place of the column of its name, or else at the end."""
    cells = {fold(each.column.name): each for each in [*carried(rows.columns), cell]}
    return select(list(cells.values()), rows.sql)


def stored(db: Db, query: str) -> str:
    """Run the query once, and give the name of a table that lasts as long as the connection."""
    name = f"working_{uuid.uuid4().hex}"
    db.run(f"CREATE TEMP TABLE {name} AS {query}")
    return name


def total(value: str, where: str = "true") -> str:
    """A sum of DOUBLEs, or NULL for none, that is the same in whatever order the threads deliver the rows.

    Whole parts and fractions are added exactly, as integers. The rare values that are too large or too small
    for that are added in sorted order.
    """
    usual = f"(abs({value}) BETWEEN 1e-6 AND 1e18 OR {value} = 0)"
    whole = f"sum(CASE WHEN {where} AND {usual} THEN trunc({value})::BIGINT END)"
    fraction = f"sum(CASE WHEN {where} AND {usual} THEN (({value} - trunc({value})) * {_SCALE})::BIGINT END)"
    rare = f"list_sum(list_sort(list({value}) FILTER ({where} AND NOT {usual})))"
    return f"coalesce({whole}::DOUBLE + {fraction}::DOUBLE / {_SCALE} + coalesce({rare}, 0), {rare})"


def as_text(column: Column) -> str:
    """The value as people write it, whatever its type: 17850 and not 17850.0, a date without midnight."""
    if column.type == "number":
        return f"coalesce({as_whole(column)}::VARCHAR, {column.sql}::VARCHAR)"
    if column.type == "timestamp":
        return f"regexp_replace({column.sql}::VARCHAR, ' 00:00:00$', '')"
    return f"{column.sql}::VARCHAR"


def as_whole(column: Column) -> str:
    """A numeric column as a BIGINT, or NULL where it has a fraction."""
    name = sql.name(column.name)
    return (
        name
        if column.type == "integer"
        else f"(CASE WHEN {name} = trunc({name}) THEN TRY_CAST({name} AS BIGINT) END)"
    )


def slug(text: str) -> str:
    """Text as part of a name that a formula can use without brackets."""
    return "_".join(re.findall(r"[^\W_]+", text.lower()))[:40] or "value"


def column_of(table: Relation, table_name: str, name: str) -> Column:
    """A column of another table, with a refusal that says which table lacks it."""
    try:
        return table.column(name)
    except UserError as refusal:
        raise UserError(f"In “{table_name}”: {refusal}") from None


def check_new_name(name: str) -> None:
    if not name.strip():
        raise UserError("The new column has no name. Give it one.")
    if fold(name) in RESERVED_NAMES or not name.isprintable():
        raise UserError(f"A column cannot be called “{name}”. Choose another name.")
