"""The rows that drift is measured on."""

from collections.abc import Sequence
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
    return tidied(present, [c.name for c in present.columns if ignore_case and c.type == "text"])


def tidied(rows: Relation, names: Sequence[str]) -> Relation:
    """The rows with these text columns in lower case, and without outer spaces."""
    cells = ", ".join(f"{tidy_sql(name)} AS {sql.name(name)}" for name in names)
    return Relation(f"(SELECT * REPLACE ({cells}) FROM {rows.sql})", rows.columns) if names else rows


def sample_query(rows: Relation) -> str:
    """A SELECT of the rows that joint drift is checked on and plots are drawn from. `rows` carries ROW."""
    return f"SELECT * EXCLUDE ({ROW}) FROM {rows.sql} ORDER BY hash({ROW}) LIMIT {SAMPLE_ROWS}"


def draw_sample(db: Db, rows: Relation, folder: Path) -> Table:
    """Those rows as a file. `rows` carries the score too."""
    columns = (*rows.columns, Column(SCORE_COLUMN, "number"))
    return Table.write(db, sample_query(rows), folder / "sample.parquet", columns)
