"""Reading a file into a typed table."""

from dataclasses import dataclass
from pathlib import Path

from dm_lib.core import sql
from dm_lib.core.db import connect
from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress, silent
from dm_lib.core.table import SQL_TYPES, Column, ColumnType, Relation, Table, fold, parquet, write_parquet
from dm_lib.ingest.options import ColumnReading, ReadOptions
from dm_lib.ingest.report import CollectionReport

SUFFIXES = ("csv", "tsv", "txt", "gz", "parquet")


@dataclass(frozen=True)
class Imported:
    table: Table
    report: CollectionReport
    misfits: Table | None
    original: Relation


def read_file(
    path: Path, folder: Path, options: ReadOptions = ReadOptions(), progress: Progress = silent
) -> Imported:
    if not path.is_file():
        raise UserError(f"There is no file “{path}”. Check the path.")
    kinds: dict[str, ColumnType] = {name: kind for kind, name in SQL_TYPES.items()}
    wanted = {fold(c.name): c.type for c in options.expected} | {fold(n): t for n, t in options.types.items()}
    typed = path.suffix == ".parquet"
    candidates = "auto_type_candidates = ['BIGINT', 'DOUBLE', 'DATE', 'TIMESTAMP']"
    source = parquet(path) if typed else f"read_csv({sql.source_path(path)}, nullstr = ['', ' '], {candidates})"
    with connect() as db:
        found = [(row[0], kinds.get(row[1], "text")) for row in db.rows(f"DESCRIBE FROM {source}")]
        columns = tuple(Column(name, wanted.get(fold(name), kind)) for name, kind in found)
        casts = (f"TRY_CAST({sql.name(c.name)} AS {SQL_TYPES[c.type]}) AS {sql.name(c.name)}" for c in columns)
        out = folder / "table.parquet"
        table = Table.at(out, columns, write_parquet(db, f"SELECT {', '.join(casts)} FROM {source}", out))
    report = CollectionReport(
        source=path.name,
        format="Parquet" if typed else "CSV",
        options=options,
        columns=tuple(ColumnReading(c.name, c.type) for c in columns),
        rows=table.rows,
    )
    return Imported(table, report, None, table)


def preview_file(path: Path, folder: Path, options: ReadOptions = ReadOptions()) -> Imported:
    return read_file(path, folder, options)
