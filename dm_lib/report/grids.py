"""A table of results as a file of rows."""

from pathlib import Path

import pyarrow as pa

from dm_lib.core.db import connect
from dm_lib.core.output import write_rows
from dm_lib.core.table import Column, Relation, unique_names
from dm_lib.report.section import Grid


def write_grid(grid: Grid, path: Path) -> None:
    """Unrounded, in the suffix's format. Shares run from 0 to 1."""
    names = unique_names(heading.title for heading in grid.headings)
    cells = [list(column) for column in zip(*grid.rows, strict=True)]
    table = pa.table([pa.array(column) for column in cells], names)
    columns = (Column(f.name, "text" if pa.types.is_string(f.type) else "number") for f in table.schema)
    with connect() as db:
        db.register("grid", table)
        write_rows(Relation("grid", tuple(columns)), path, db)
