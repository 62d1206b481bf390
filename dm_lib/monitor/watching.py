"""The rows that drift is measured on."""

from pathlib import Path

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.expr import tidy_sql
from dm_lib.core.table import ROW, Column, Relation, Table
from dm_lib.monitor.evidently_report import SAMPLE_ROWS
from dm_lib.monitor.reference import SCORE_COLUMN
from dm_lib.prepare.recipe import conform


def watched(
    rows: Relation, inputs: tuple[Column, ...], ignore_case: bool, carry: tuple[str, ...] = ()
) -> Relation:
    """Those inputs that the rows have. A spelling that the model ignores is no drift either."""
    present = conform(rows, [column for column in inputs if rows.find(column.name)], carry)
    texts = [column.name for column in present.columns if ignore_case and column.type == "text"]
    tidied = ", ".join(f"{tidy_sql(name)} AS {sql.name(name)}" for name in texts)
    changes = f"REPLACE ({tidied})" if tidied else ""
    return Relation(f"(SELECT * {changes} FROM {present.sql})", present.columns)


def draw_sample(db: Db, rows: Relation, folder: Path) -> Table:
    """The rows that Evidently draws its plots from. `rows` carries ROW and the score."""
    path = folder / "sample.parquet"
    query = f"SELECT * EXCLUDE ({ROW}) FROM {rows.sql} ORDER BY hash({ROW}) LIMIT {SAMPLE_ROWS}"
    return Table.write(db, query, path, (*rows.columns, Column(SCORE_COLUMN, "number")))
