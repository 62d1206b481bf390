"""Running SQL that a user wrote, so that it reads the given tables and can do nothing else.

Two walls stand, since each alone has gaps: the syntax tree may hold only reading, and the instance
can reach only the tables' own files.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from dm_lib.core import sql
from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError, unknown
from dm_lib.core.files import replacing
from dm_lib.core.table import SQL_TYPES, Column, Table, fold, parquet, unique_names, write_parquet

MAX_SECONDS = 120
MAX_ROWS = 1_000_000
MAX_CHARACTERS = 100_000

_QUERY_NODES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_TABLE_FUNCTIONS = {"range", "generate_series", "unnest"}
_ONLY_SELECT = "Only a single SELECT can run here, since tables are read-only. Rewrite the query as one."


@contextmanager
def sandbox(query: str, tables: Mapping[str, Table], seconds: float = MAX_SECONDS) -> Iterator[Db]:
    """A connection on which the checked query may run. DuckDB's complaints become refusals."""
    if len(query) > MAX_CHARACTERS:
        raise UserError(f"The query is longer than {MAX_CHARACTERS:,} characters. Shorten it.")
    with connect() as db:
        _check(db, query, tables)
        for name, table in tables.items():
            db.run(f"CREATE VIEW {sql.name(name)} AS FROM {table.sql}")
        files = [f"{sql.source_path(t.path)}, {sql.literal(str(t.path))}" for t in tables.values()]
        db.run(
            f"SET allowed_paths = [{', '.join(files)}]; SET enable_external_access = false;"
            f"SET max_execution_time = {round(seconds * 1000)}; SET lock_configuration = true"
        )
        try:
            yield db
        except duckdb.InterruptException:
            raise UserError(f"The query ran past its {seconds:g} seconds. Filter or simplify it.") from None
        except duckdb.Error as error:
            raise UserError(f"The query failed. {error}") from None


def text_rows(query: str, tables: Mapping[str, Table]) -> Iterator[Sequence[str | None]]:
    """The result's column names, then each of its rows with the values as DuckDB prints them."""
    with sandbox(query, tables) as db:
        yield from db.text_rows(query)


def save_result(query: str, tables: Mapping[str, Table], path: Path) -> None:
    """Write the result as Parquet, from outside the sandbox. Types that tables never have become text."""
    with sandbox(query, tables) as inside, connect() as outside, replacing(path) as draft:
        rows = inside.arrow(query, limit=MAX_ROWS + 1)
        if len(rows) > MAX_ROWS:
            raise UserError(f"The result has over {MAX_ROWS:,} rows. Filter it, or use “dm query”.")
        names = unique_names(rows.column_names)
        outside.register("result", rows.rename_columns(names))
        kinds = [kind for _, kind, *_ in outside.rows("DESCRIBE result")]
        cells = [
            f"#{n}::{_plain(kind)} AS {sql.name(name)}"
            for n, (kind, name) in enumerate(zip(kinds, names, strict=True), 1)
        ]
        write_parquet(outside, f"SELECT {', '.join(cells)} FROM result", draft)


def saved_result(path: Path) -> Table:
    types = {kind: name for name, kind in SQL_TYPES.items()}
    with connect() as db:
        columns = [Column(name, types[kind]) for name, kind, *_ in db.rows(f"DESCRIBE FROM {parquet(path)}")]
        return Table.at(path, columns, db.value(f"SELECT count(*) FROM {parquet(path)}"))


def _plain(kind: str) -> str:
    if kind in SQL_TYPES.values():
        return kind
    if kind.endswith(("INT", "INTEGER")) and kind != "UBIGINT":
        return "BIGINT"
    return "DOUBLE" if kind == "FLOAT" or re.fullmatch(r"DECIMAL\(.*\)", kind) else "VARCHAR"


def _check(db: Db, query: str, tables: Mapping[str, Table]) -> None:
    try:
        tree = json.loads(db.value(f"SELECT json_serialize_sql({sql.literal(query)})"))
        nodes = list(_nodes(tree))
    except (RecursionError, duckdb.Error):
        raise UserError("The query nests too deeply. Split it into named steps with WITH.") from None
    if tree["error"] and tree["error_type"] == "parser":
        raise UserError(f"The query is not valid SQL: {tree['error_message']}. Correct it and run it again.")
    if tree["error"] or len(tree["statements"]) != 1:
        raise UserError(_ONLY_SELECT)

    named = [step["key"] for node in nodes if "cte_map" in node for step in node["cte_map"]["map"]]
    known = {fold(name) for name in [*tables, *named]}
    for node in nodes:
        kind = node.get("type")
        if "cte_map" in node and kind not in _QUERY_NODES:
            raise UserError(_ONLY_SELECT)
        if kind == "BASE_TABLE":
            name = ".".join(filter(None, (node[f"{part}_name"] for part in ("catalog", "schema", "table"))))
            if fold(name) not in known:
                raise unknown("table", name, tables)
        if kind == "TABLE_FUNCTION" and (name := node["function"]["function_name"]) not in _TABLE_FUNCTIONS:
            raise UserError(f"The function “{name}” cannot run here. Import the data, then query its table.")


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from _nodes(branch)
