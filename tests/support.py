import os
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dm_lib.core.table import Column, Table

TYPES = {
    pa.int64(): "integer",
    pa.float64(): "number",
    pa.string(): "text",
    pa.bool_(): "boolean",
    pa.date32(): "date",
    pa.timestamp("us"): "timestamp",
}


def need(present, reason):
    """Skip for a user who lacks something; fail in CI, which must have it."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def make_table(folder, columns):
    """A Table from a dictionary of lists or arrays."""
    data = pa.table(columns)
    path = folder / f"{uuid.uuid4().hex}.parquet"
    pq.write_table(data, path)
    return Table.at(path, [Column(field.name, TYPES[field.type]) for field in data.schema], len(data))
