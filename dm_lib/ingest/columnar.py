"""Parquet files, whose types only need narrowing to the six that tables have."""

import re
from pathlib import Path

from dm_lib.core.db import connect
from dm_lib.core.table import ROW, parquet
from dm_lib.ingest.cells import Cells, Field
from dm_lib.ingest.limits import check_width
from dm_lib.ingest.options import ReadOptions


def parquet_cells(path: Path, options: ReadOptions, most_rows: int | None) -> Cells:
    with connect() as db:
        described = db.rows(f"DESCRIBE FROM {parquet(path)}")
        rows = db.value(f"SELECT count(*) FROM {parquet(path)}")
    check_width(len(described))
    narrowed = [plain_field(f"p{index}", name, stored) for index, (name, stored, *_) in enumerate(described)]
    values = ", ".join(f"{value} AS c{index}" for index, (_, value) in enumerate(narrowed))
    aliases = ", ".join(f"p{index}" for index in range(len(narrowed)))
    limit = f"LIMIT {most_rows}" if most_rows else ""
    return Cells(
        sql=f"(SELECT {values} FROM {parquet(path)} AS stored({aliases}) {limit})",
        fields=tuple(field for field, _ in narrowed),
        rows=min(rows, most_rows or rows),
        format="Parquet",
        numbered=f"(SELECT {values}, {ROW} FROM {parquet(path)} AS stored({aliases}))",
        options=options,
        partial=rows > (most_rows or rows),
    )


def plain_field(cell: str, name: str, stored: str) -> tuple[Field, str]:
    """The field for a column of this DuckDB type, and its values."""
    if re.search(r"\]$|^(STRUCT|MAP|UNION)", stored):
        return Field(name, "text"), f"to_json({cell})::VARCHAR"
    if re.fullmatch(r"U?(TINYINT|SMALLINT|INTEGER)|BIGINT|DECIMAL\((\d|1[0-8]),0\)", stored):
        return Field(name, "integer", typed=True), f"{cell}::BIGINT"
    if re.fullmatch(r"UBIGINT|U?HUGEINT|DECIMAL\(\d+,0\)", stored):
        # These may hold identifiers too long for an integer, so their digits decide.
        return Field(name, typed=True), f"{cell}::VARCHAR"
    if re.fullmatch(r"DOUBLE|FLOAT|DECIMAL.*", stored):
        # Through text, a single-precision 0.1 stays 0.1.
        number = f"{cell}::VARCHAR::DOUBLE" if stored == "FLOAT" else f"{cell}::DOUBLE"
        return Field(name, "number", typed=True), f"nullif({number}, 'NaN'::DOUBLE)"
    if stored.startswith("TIMESTAMP"):
        return Field(
            name, "timestamp"
        ), f"CASE WHEN isfinite({cell}) THEN make_timestamp(epoch_us({cell})) END"
    if stored == "DATE":
        return Field(name, "date"), f"CASE WHEN isfinite({cell}) THEN {cell} END"
    if stored == "BOOLEAN":
        return Field(name, "boolean"), cell
    return Field(name, "text"), f"{cell}::VARCHAR"
