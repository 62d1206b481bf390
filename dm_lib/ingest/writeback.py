"""Writing a table to a database: all of it, in one transaction, or none of it."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from dm_lib.core.db import connect
from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress, silent
from dm_lib.core.table import Table, fold
from dm_lib.core.words import count, listing
from dm_lib.ingest.database import connected, located

if TYPE_CHECKING:
    import pyarrow as pa
    import sqlalchemy as sa

Existing = Literal["refuse", "append", "replace"]

_BATCH = 20_000
_UNDOES_DEFINITIONS = ("postgresql", "sqlite", "mssql")  # the others commit when a table is made or dropped


class Destination(Struct, frozen=True):
    """`table` is `name` or `schema.name`, and `existing` says what to do if the database has it already."""

    address: str
    table: str
    existing: Existing = "refuse"
    password: str | None = None


def write_database(rows: Table, url: str, to: Destination, progress: Progress = silent) -> None:
    """`url` is what the destination's address stands for, to whoever asks."""
    if not to.table.strip():
        raise UserError("The database’s table has no name. Give it one.")
    with connected(url, to.password, writing=True) as connection:
        target = _prepared(connection, rows, to)
        load = _copy if connection.dialect.driver == "psycopg" else _insert
        load(connection, target, _batches(rows, progress))
        connection.commit()


def _prepared(connection: sa.Connection, rows: Table, to: Destination) -> sa.Table:
    """The table to insert into, which by now exists."""
    import sqlalchemy as sa

    about, wanted = sa.inspect(connection), to.table.strip()
    found = located(connection, wanted)
    if found and to.existing == "refuse":
        raise UserError(
            f"The database already has “{wanted}”. Append to it, replace it, or give another name."
        )
    if found and to.existing == "append":
        theirs = {fold(column["name"]): column["name"] for column in about.get_columns(found[1], found[0])}
        if lacking := [name for name in rows.names if fold(name) not in theirs]:
            raise UserError(
                f"“{wanted}” has no column for {listing(lacking)}. Add those, or give another name."
            )
        return _defined(rows, *found, [theirs[fold(name)] for name in rows.names])
    if connection.dialect.name not in _UNDOES_DEFINITIONS:
        raise UserError("This database cannot undo the making of a table. Make it there, and append to it.")

    prefix, dot, rest = wanted.partition(".")
    schemas = {fold(name): name for name in about.get_schema_names()}
    if dot and not found and fold(prefix) not in schemas:
        raise UserError(f"The database has no schema “{prefix}”. Choose {listing(schemas.values(), 'or')}.")
    schema, name = found or ((schemas[fold(prefix)], rest) if dot else (None, wanted))
    longest = connection.dialect.max_identifier_length
    if long := [each for each in (name, *rows.names) if len(each.encode()) > longest]:
        raise UserError(f"The database would cut {listing(long)} short. Use names of up to {longest} bytes.")
    target = _defined(rows, schema, name, rows.names)
    if found:
        target.drop(connection)
    target.create(connection)
    return target


def _defined(rows: Table, schema: str | None, name: str, names: Sequence[str]) -> sa.Table:
    """Users' names are always quoted, and never name a parameter."""
    import sqlalchemy as sa

    types: dict[str, Any] = {
        "integer": sa.BigInteger,
        "number": sa.Double,
        "text": sa.Text().with_variant(sa.Unicode, "mssql"),
        "boolean": sa.Boolean,
        "date": sa.Date,
        "timestamp": sa.DateTime,
    }
    columns = [
        sa.Column(theirs, types[ours.type], key=f"c{n}", quote=True)
        for n, (ours, theirs) in enumerate(zip(rows.columns, names, strict=True))
    ]
    return sa.Table(name, sa.MetaData(), *columns, schema=schema, quote=True, quote_schema=True)


def _batches(rows: Table, progress: Progress) -> Iterator[pa.RecordBatch]:
    cells, done = ", ".join(f"{column.sql} AS c{n}" for n, column in enumerate(rows.columns)), 0
    with connect() as db:
        for batch in db.batches(f"SELECT {cells} FROM {rows.sql}", _BATCH):
            progress(done / rows.rows, f"Written {count(done, 'row')}")
            yield batch
            done += len(batch)


def _insert(connection: sa.Connection, target: sa.Table, batches: Iterator[pa.RecordBatch]) -> None:
    for batch in batches:
        connection.execute(target.insert(), batch.to_pylist())


def _copy(connection: sa.Connection, target: sa.Table, batches: Iterator[pa.RecordBatch]) -> None:
    """PostgreSQL's bulk load, which is many times as quick as inserting, and rounds no value to fit."""
    from psycopg import Error, sql
    from pyarrow import csv
    from sqlalchemy.exc import DBAPIError

    statement = sql.SQL("COPY {} ({}) FROM STDIN (FORMAT csv)").format(
        sql.Identifier(*filter(None, (target.schema, target.name))),
        sql.SQL(", ").join(sql.Identifier(column.name) for column in target.columns),
    )
    try:
        with connection.connection.cursor().copy(statement) as copy:
            for batch in batches:
                csv.write_csv(batch, text := io.BytesIO(), csv.WriteOptions(include_header=False))
                copy.write(text.getvalue())
    except Error as error:
        raise DBAPIError(None, None, error) from None
