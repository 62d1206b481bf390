"""Writing what a model makes of rows, piece by piece, so that memory stays bounded."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from numpy.typing import ArrayLike

from dm_lib.core.table import Column, Table


def write_pieces(path: Path, columns: Sequence[Column], pieces: Iterable[Sequence[ArrayLike]]) -> Table:
    """Each piece has the values of every column, for some rows."""
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    types = {"integer": pa.int64(), "number": pa.float64(), "text": pa.string(), "boolean": pa.bool_()}
    schema, rows = pa.schema([(column.name, types[column.type]) for column in columns]), 0
    with ParquetWriter(path, schema) as writer:
        for piece in pieces:
            table = pa.table(list(piece), schema=schema)
            writer.write_table(table)
            rows += len(table)
    return Table.at(path, columns, rows)
