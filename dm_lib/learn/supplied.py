"""A supplied test table as the holdout. Its rows are put after the training table's, in one table."""

from collections.abc import Sequence
from pathlib import Path

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.table import ROW, Column, Relation, Table
from dm_lib.core.words import count, listing
from dm_lib.model.task import class_label

_WIDER = {("integer", "number"), ("date", "timestamp")}


def stacked(db: Db, table: Table, test: Table, name: str, path: Path) -> Table:
    """Columns are matched by name, and any that only the test table has are left out."""
    if absent := [column for column in table.names if not test.find(column)]:
        raise UserError(
            f"The test table “{name}” lacks {listing(absent)}. It needs every column of the training table."
        )
    columns, own, theirs = [], [], []
    for column in table.columns:
        given = test.column(column.name)
        wanted = widest(column, [given])
        columns.append(wanted)
        own.append(f"{sql.name(column.name)}::{wanted.sql_type} AS {sql.name(column.name)}")
        theirs.append(converted(db, test, name, given, wanted))
    query = f"SELECT {', '.join(own)} FROM {table.sql} UNION ALL SELECT {', '.join(theirs)} FROM {test.sql}"
    return Table.write(db, query, path, columns)


def widest(column: Column, others: Sequence[Column]) -> Column:
    """The column, with fractions or times of day if any of the others has them."""
    return Column(column.name, next((c.type for c in others if (column.type, c.type) in _WIDER), column.type))


def converted(db: Db, test: Relation, name: str, given: Column, wanted: Column) -> str:
    """SQL for a column of the table of this name, as the type that it has for training."""
    if given.type == wanted.type:
        return sql.name(given.name)
    if wanted.type == "text":
        return class_label(given)
    cell = f"TRY_CAST({given.sql} AS {wanted.sql_type})"
    # Text that import could not read as a date or a whole number must not be guessed at here.
    convertible = (given.type, wanted.type) in _WIDER or "boolean" in (given.type, wanted.type)
    misfit = f"{given.sql} IS NOT NULL" + f" AND {cell} IS NULL" * convertible
    rows, example = db.row(f"SELECT count(*), min({given.sql}::VARCHAR) FROM {test.sql} WHERE {misfit}")
    if rows:
        raise UserError(
            f"“{wanted.name}” has the type {wanted.type} for training, but {given.type} in “{name}”, with "
            f"{count(rows, 'value')} such as “{example}”. Import it with the same type."
        )
    return cell


def overlap(db: Db, table: Table, start: int, key: str | None) -> tuple[int, int]:
    """Of the rows from `start`: those whose key is among the earlier rows, and those that copy one of them."""

    def shared(identity: str) -> int:
        earlier = f"SELECT {identity} FROM {table.sql} WHERE {ROW} < {start}"
        return int(
            db.value(f"SELECT count(*) FROM {table.sql} WHERE {ROW} >= {start} AND {identity} IN ({earlier})")
        )

    cells = [sql.name(name) for name in table.names if name != key]
    return shared(sql.name(key)) if key else 0, shared(f"hash({', '.join(cells)})")
