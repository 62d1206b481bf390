"""Connecting to a database through SQLAlchemy, and reading a table or a query. Reading commits nothing."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, quote_plus

from dm_lib.core.errors import UserError, unknown
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.table import fold
from dm_lib.core.words import count
from dm_lib.ingest.cells import Field
from dm_lib.ingest.convert import Imported, convert
from dm_lib.ingest.options import ReadOptions
from dm_lib.ingest.values import value_cells

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection, CursorResult

_BATCH = 5_000
# ODBC connection strings and libpq's `conninfo` carry a password inside their value.
_SECRET_KEY = re.compile("pass|pwd|secret|token|key|credential|odbc_connect|conninfo|dsn", re.IGNORECASE)
_READ_ONLY = {
    "postgresql": "SET TRANSACTION READ ONLY",
    "mysql": "SET SESSION TRANSACTION READ ONLY",
    "mariadb": "SET SESSION TRANSACTION READ ONLY",
    "oracle": "SET TRANSACTION READ ONLY",
    "sqlite": "PRAGMA query_only = ON",
}
_BEGIN = {"sqlite": "BEGIN IMMEDIATE"}  # its driver would begin only at the first insert
_SYSTEM_SCHEMAS = ("information_schema", "performance_schema", "mysql", "sys")
_GUESS = ReadOptions()


def read_database(
    url: str,
    folder: Path,
    *,
    table: str | None = None,
    query: str | None = None,
    password: str | None = None,
    options: ReadOptions = _GUESS,
    progress: Progress = silent,
    limit: int | None = None,
) -> Imported:
    """Import a table or view (`name` or `schema.name`) or a query's result, or its first `limit` rows."""
    if bool(table) == bool(query):
        raise UserError("Give either a table or a query.")
    if query and not re.match(r"(?is)(?:\s|\(|--[^\n]*\n|/\*.*?\*/)*+(?:select|with|values|table)\b", query):
        raise UserError("Import only reads. Give a query that starts with SELECT or WITH.")
    with connected(url, password) as connection:
        result = _execute(connection, query or _select_all(connection, table or ""))
        fields = [Field(name) for name in result.keys()]  # noqa: SIM118
        # SQLite has no type for dates and does not enforce the others, so its text is interpreted.
        firm_text = connection.dialect.name != "sqlite"
        batches = _batches(result, limit, progress)
        cells = value_cells(fields, batches, folder, "Database", options, firm_text=firm_text)
        cells = replace(cells, partial=cells.rows == limit and result.fetchone() is not None)
    source = f"{public_address(url)}, {f'table {table}' if table else f'query {query}'}"
    return convert(cells, source, folder, part(progress, 0.6, 1))


def list_tables(url: str, password: str | None = None) -> list[str]:
    """Tables and views. Those outside the default schema are named `schema.name`."""
    with connected(url, password) as connection:
        return list(_tables(connection))


def public_address(url: str) -> str:
    """The address without its password or any other secret, fit to store and to show."""
    address = _parse(url)
    secrets = [key for key in address.query if _SECRET_KEY.search(key)]
    return address._replace(password=None).difference_update_query(secrets).render_as_string()


def _parse(url: str) -> URL:
    try:
        from sqlalchemy import make_url
        from sqlalchemy.exc import ArgumentError
    except ImportError as error:
        raise UserError("A database needs one more package: pip install sqlalchemy") from error
    try:
        address = make_url(re.sub("^postgres://", "postgresql://", url.strip()))
    except (ArgumentError, ValueError):
        address = None
    # With a bare @ in the password, the rest of it would be taken for the host, and shown.
    if address is None or (address.password and "@" in re.sub(r"^[^:]*://[^:]*:[^@]*@", "", url)):
        raise UserError(
            "That is not a database address. Write it like postgresql://user@host/database or "
            "sqlite:///file.db, and give the password separately."
        )
    return address


@contextmanager
def connected(url: str, password: str | None, writing: bool = False) -> Iterator[Connection]:
    """A connection that only reads, or one in a transaction that is undone unless it is committed.

    Its errors become refusals, with no secret in them or chained to them.
    """
    address = _parse(url)
    from sqlalchemy import NullPool, create_engine
    from sqlalchemy.exc import SQLAlchemyError

    given = [
        value
        for key, values in address.normalized_query.items()
        if _SECRET_KEY.search(key)
        for value in values
    ]
    secrets = [secret for secret in (password, address.password, *given) if secret]
    if address.get_backend_name() == "sqlite":
        address = _sqlite(address, writing)
    elif password:
        address = address.set(password=password).difference_update_query(["password"])
    try:
        with create_engine(address, poolclass=NullPool).connect() as connection:
            if statement := (_BEGIN if writing else _READ_ONLY).get(connection.dialect.name):
                connection.exec_driver_sql(statement)
            yield connection
    except ImportError as error:
        package = {"psycopg": '"psycopg[binary]"', "MySQLdb": "mysqlclient"}.get(error.name or "", error.name)
        raise UserError(f"This database needs a driver: pip install {package}") from None
    except SQLAlchemyError as error:
        reason = _without(secrets, " ".join(str(getattr(error, "orig", None) or error).split())).rstrip(".")
        if writing:
            raise UserError(
                f"Writing to “{public_address(url)}” failed: {reason}. Nothing was changed."
            ) from None
        raise UserError(
            f"Reading from “{public_address(url)}” failed: {reason}. "
            "Check the address, the password and the query."
        ) from None


def _without(secrets: Sequence[str], text: str) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        for spelling in (secret, quote(secret, safe=""), quote_plus(secret)):
            text = text.replace(spelling, "***")
    return text


def _sqlite(address: URL, writing: bool) -> URL:
    """SQLite would create a file that is not there, which only writing should."""
    path = Path((address.database or "").removeprefix("file:")).expanduser()
    if not (path.is_file() or (writing and path.suffix and path.parent.is_dir())):
        raise UserError(f"There is no SQLite file “{address.database or ''}”. Check the path.")
    return address.set(
        database=path.absolute().as_uri(), query={"mode": "rwc" if writing else "ro", "uri": "true"}
    )


def _tables(connection: Connection) -> dict[str, tuple[str | None, str]]:
    from sqlalchemy import inspect

    about = inspect(connection)
    others = [
        s
        for s in about.get_schema_names()
        if s not in (about.default_schema_name or "main", *_SYSTEM_SCHEMAS)
    ]
    return {
        f"{schema}.{name}" if schema else name: (schema, name)
        for schema in (None, *others)
        for name in sorted(about.get_table_names(schema) + about.get_view_names(schema))
    }


def located(connection: Connection, table: str) -> tuple[str | None, str] | None:
    """The schema and the exact name of a table or view, whatever its letter case."""
    tables = _tables(connection)
    known = {
        fold(f"{connection.dialect.default_schema_name or 'main'}.{name}"): at for name, at in tables.items()
    }
    known |= {fold(name): at for name, at in tables.items()}
    return tables.get(table) or known.get(fold(table))


def _select_all(connection: Connection, table: str) -> str:
    if not (found := located(connection, table)):
        raise unknown("table", table, _tables(connection))
    quoted = ".".join(connection.dialect.identifier_preparer.quote(piece) for piece in found if piece)
    # The preparer doubles % for drivers that take parameters, and none are passed.
    return f"SELECT * FROM {quoted if '%%' in ''.join(filter(None, found)) else quoted.replace('%%', '%')}"


def _execute(connection: Connection, query: str) -> CursorResult[Any]:
    statement = query.strip().rstrip(";")
    # A second statement could end the read-only transaction.
    if ";" in re.sub(r"""(?s)'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/""", "", statement):
        raise UserError("The query holds more than one statement. Give one SELECT.")
    return connection.execution_options(stream_results=True, no_parameters=True).exec_driver_sql(statement)


def _batches(result: CursorResult[Any], limit: int | None, progress: Progress) -> Iterator[Sequence[Any]]:
    done = 0
    while done != limit and (batch := result.fetchmany(min(_BATCH, limit - done) if limit else _BATCH)):
        yield batch
        done += len(batch)
        # The number of rows is unknown, so the bar slows as it goes.
        progress(0.6 * done / (done + 500_000), f"Read {count(done, 'row')}")
