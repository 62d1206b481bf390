"""Writing rows to a file that people take elsewhere."""

from contextlib import nullcontext
from pathlib import Path

from dm_lib.core import sql
from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError
from dm_lib.core.files import replacing
from dm_lib.core.table import PARQUET, Column, Relation
from dm_lib.core.words import listing

_FORMATS = {
    ".csv": "FORMAT csv",
    ".csv.gz": "FORMAT csv, COMPRESSION gzip",
    ".tsv": "FORMAT csv, DELIMITER '\t'",
    ".parquet": PARQUET,
    ".json": "FORMAT json, ARRAY true",
    ".jsonl": "FORMAT json",
    ".xlsx": "",
}
_PROJECT_ENTRIES = (
    *("project.duckdb", "project.duckdb.wal", "project.lock"),
    *("tables", "designs", "models", "batches", "requests"),
)
# What a spreadsheet would run. A sign before digits and punctuation alone is a number or a telephone.
_FORMULA = r"^\s*([=@].|[+-].*[A-Za-z].*[(!|]|[+-]\s*[A-Za-z])"


def check_destination(path: Path, *sources: Path) -> None:
    """Refuse, before any work is done, a path that `write_rows` could not or must not write."""
    _format(path)
    check_place(path, *sources)


def check_place(path: Path, *sources: Path) -> None:
    """Refuse a path that cannot be written, or that holds one of the sources or a project's own data."""
    if path.exists() and any(source.exists() and path.samefile(source) for source in sources):
        raise UserError(f"“{path}” is the file being read. Write to another name.")
    if path.is_dir() or not path.parent.is_dir():
        raise UserError(f"“{path}” cannot be written. Name a file in a folder that exists.")
    real = path.resolve()
    for entry in (real, *real.parents):
        if entry.name.lower() in _PROJECT_ENTRIES and (entry.parent / _PROJECT_ENTRIES[0]).exists():
            raise UserError(f"“{path}” is among a project’s own files. Write to another folder.")


def holds_text(path: Path) -> bool:
    """Whether the path's format has no types, so that cells can stay as they were spelled."""
    return _format(path).startswith("FORMAT csv")


def write_rows(relation: Relation, path: Path, db: Db | None = None) -> int:
    """Write the rows in order, in the suffix's format, and count them. Give `db` if only it can read them."""
    with replacing(path) as draft, nullcontext(db) if db else connect() as reader:
        if not (options := _format(path)):
            from dm_lib.core.workbook import write_workbook  # slow to import

            return write_workbook(reader, relation, draft)
        cells = ", ".join(_as_text(c) if holds_text(path) else _as_value(c, path) for c in relation.columns)
        return int(
            reader.value(
                f"COPY (SELECT {cells} FROM {relation.sql}) TO {sql.literal(str(draft))} ({options})"
            )
        )


def _format(path: Path) -> str:
    for suffix, options in _FORMATS.items():
        if path.name.lower().endswith(suffix):
            return options
    known = listing(_FORMATS, "or", most=len(_FORMATS))
    raise UserError(f"The format of “{path.name}” is unknown. End its name in {known}.")


def _as_value(column: Column, path: Path) -> str:
    """JSON has no way to write an infinity."""
    name = sql.name(column.name)
    return f"{column.sql} AS {name}" if "json" in _format(path) else name


def _as_text(column: Column) -> str:
    """The column, with an apostrophe before any cell or heading that would be taken for a formula."""
    cell = sql.name(column.name)
    heading = sql.name("'" + column.name) if column.name.startswith(("=", "+", "-", "@")) else cell
    if column.type == "text":
        # The comparisons spare nearly every cell the pattern.
        suspect = f"({cell} < '.' OR ({cell} >= '=' AND {cell} < 'A'))"
        formula = f"{suspect} AND regexp_matches({cell}, {sql.literal('(?s)' + _FORMULA)})"
        cell = f"CASE WHEN {formula} THEN '''' || {cell} ELSE {cell} END"
    return f"{cell} AS {heading}"
