"""Writing an Excel workbook in which text is always text."""

import math
from datetime import date
from pathlib import Path

import xlsxwriter

from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.table import Relation

_MOST_ROWS = 1_048_575
_LONGEST_TEXT = 32_767
_EXACT_DIGITS = 15
_DATE_FORMATS = {"date": "yyyy-mm-dd", "timestamp": "yyyy-mm-dd hh:mm:ss"}


def write_workbook(db: Db, relation: Relation, path: Path) -> int:
    """Values that Excel would alter, such as long integers and dates before 1900, are written as text."""
    if (rows := db.value(f"SELECT count(*) FROM {relation.sql}")) > _MOST_ROWS:
        raise UserError(f"Excel holds {_MOST_ROWS:,} rows, and these are {rows:,}. Write CSV or Parquet.")
    with xlsxwriter.Workbook(path, {"constant_memory": True}) as book:
        sheet, bold = book.add_worksheet("Data"), book.add_format({"bold": True})
        formats = {kind: book.add_format({"num_format": text}) for kind, text in _DATE_FORMATS.items()}
        sheet.freeze_panes(1, 0)
        for n, column in enumerate(relation.columns):
            sheet.set_column(
                n, n, max(20 if column.type == "timestamp" else 11, min(len(column.name) + 2, 40))
            )
            sheet.write_string(0, n, column.name, bold)
        batches = db.batches(relation.query, 10_000)
        records = (
            row for batch in batches for row in zip(*(c.to_pylist() for c in batch.columns), strict=True)
        )
        for line, record in enumerate(records, 1):
            for n, (column, value) in enumerate(zip(relation.columns, record, strict=True)):
                match value:
                    case None:
                        pass
                    case bool():
                        sheet.write_boolean(line, n, value)
                    case float() if math.isfinite(value):
                        sheet.write_number(line, n, value)
                    case int() if abs(value) < 10**_EXACT_DIGITS:
                        sheet.write_number(line, n, value)
                    case date() if value.year > 1900:
                        sheet.write_datetime(line, n, value, formats[column.type])
                    case str() if len(value) > _LONGEST_TEXT:
                        raise UserError(
                            f"A value of “{column.name}” is too long for Excel. Write CSV or Parquet."
                        )
                    case _:
                        sheet.write_string(line, n, str(value))
    return int(rows)
