"""DuckDB connections that always drain their results and never download anything."""

from __future__ import annotations

import math
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import duckdb

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    import pyarrow as pa

# Newer releases of DuckDB must not write a catalog that older ones cannot open.
STORAGE_VERSION = "v1.4.0"


class Db:
    """One connection. Values reach it as text from `core.sql`, since binding them imports pandas."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection

    def run(self, sql: str) -> None:
        self.rows(sql)

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return self._connection.execute(sql).fetchall()

    def row(self, sql: str) -> tuple[Any, ...]:
        return self.rows(sql)[0]

    def value(self, sql: str) -> Any:
        return self.row(sql)[0]

    def frame(self, sql: str) -> pd.DataFrame:
        """A small result, for display."""
        frame: pd.DataFrame = self._connection.sql(sql).df()
        return frame

    def arrow(self, sql: str, limit: int | None = None) -> pa.Table:
        result = self._connection.sql(sql)
        return (result if limit is None else result.limit(limit)).to_arrow_table()

    def arrays(self, sql: str) -> list[np.ndarray]:
        """One array for each column, which must differ in name. Only a DOUBLE may be NULL: it becomes NaN."""
        columns = self._connection.sql(sql).fetchnumpy().values()
        return [cast("np.ndarray", c.filled(math.nan) if hasattr(c, "mask") else c) for c in columns]

    def batches(self, sql: str, rows: int = 100_000) -> Iterator[pa.RecordBatch]:
        """A large result in order, piece by piece. The connection is busy until the last piece."""
        reader: pa.RecordBatchReader = self._connection.sql(sql).to_arrow_reader(rows)
        yield from reader

    def text_rows(self, sql: str) -> Iterator[Sequence[str | None]]:
        """The column names, then each row as text, without holding them all."""
        result = self._connection.sql(sql)
        yield result.columns
        cells = ", ".join(f"#{n}::VARCHAR" for n in range(1, len(result.columns) + 1))
        for batch in result.project(cells).to_arrow_reader(10_000):
            yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)

    @contextmanager
    def another(self) -> Iterator[Db]:
        """A connection to the same instance, for another thread. It has temporary tables of its own."""
        with self._connection.cursor() as cursor:
            yield _private(cursor)

    def register(self, name: str, data: object) -> None:
        """Let queries read an Arrow table, an Arrow stream or a data frame under this name."""
        self._connection.register(name, data)


@contextmanager
def connect(file: Path | None = None, *, read_only: bool = False) -> Iterator[Db]:
    """A new in-memory instance, or the database in `file`."""
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "storage_compatibility_version": STORAGE_VERSION,
    }
    if file is None:
        # DuckDB makes this folder only if it spills. Its default is in the working directory.
        config["temp_directory"] = str(Path(tempfile.gettempdir(), f"dm-spill-{uuid.uuid4().hex}"))
    with duckdb.connect(str(file or ":memory:"), read_only=read_only, config=config) as connection:
        yield _private(connection)


def _private(connection: duckdb.DuckDBPyConnection) -> Db:
    db = Db(connection)
    db.run("SET python_enable_replacements = false; SET enable_progress_bar = false")
    return db
