"""What every format is turned into before types are decided: a grid of cells that DuckDB can read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from dm_lib.core import sql
from dm_lib.core.finding import Finding
from dm_lib.core.table import ColumnType
from dm_lib.ingest.limits import MAX_ROW_CHARACTERS, row_too_long
from dm_lib.ingest.options import DecimalMark, ReadOptions
from dm_lib.ingest.report import LineCount, SetAside


@dataclass(frozen=True)
class Field:
    """A column as the source gives it."""

    name: str
    type: ColumnType | None = None  # the type that its cells already have; None for text to interpret
    typed: bool = False  # the text stands for numbers, dates or booleans that the source had typed
    description: str = ""
    listed: str = ""  # what separated its values, if several came from one line


@dataclass(frozen=True, kw_only=True)
class Cells:
    """`sql` can follow FROM and has the columns c0, c1, …, one for each field."""

    sql: str
    fields: tuple[Field, ...]
    rows: int
    format: str
    options: ReadOptions
    usual_decimal: DecimalMark = "."
    sheets: tuple[str, ...] = ()
    set_aside: tuple[SetAside, ...] = ()
    lines: LineCount | None = None
    findings: tuple[Finding, ...] = ()
    partial: bool = False
    numbered: str | None = None  # `sql` with ROW as well, where the source can be read in place at no cost


class MiscountError(Exception):
    """DuckDB found another number of rows than the reader counted."""


def csv_sql(
    path: Path, width: int, separator: str = ",", quote: str = '"', skip: int = 0, *, crlf: bool = False
) -> str:
    """A CSV file as text columns. Every setting is explicit, since DuckDB's guesses lose data."""
    line_end = r"\r\n" if crlf else r"\n"
    columns = ", ".join(f"'c{index}': 'VARCHAR'" for index in range(width))
    return (
        f"read_csv({sql.source_path(path)}, auto_detect = false, header = false, skip = {skip},"
        f" columns = {{{columns}}}, delim = {sql.literal(separator)}, quote = {sql.literal(quote)},"
        f" escape = {sql.literal(quote)}, comment = '', strict_mode = true, compression = 'none',"
        f" max_line_size = {4 * MAX_ROW_CHARACTERS}, buffer_size = {4 * MAX_ROW_CHARACTERS},"
        f" new_line = '{line_end}', hive_partitioning = false)"
    )


def stage(rows: Iterable[Sequence[str]], width: int, folder: Path) -> tuple[str, int]:
    """Write rows of `width` cells to a file, and return SQL that reads them and their number."""
    path, count = folder / "cells.csv", 0
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        for count, row in enumerate(rows, 1):
            # Three times as fast as csv.writer.
            cells = [cell.replace('"', '""') for cell in row] if '"' in "".join(row) else row
            line = '"' + '","'.join(cells) + '"\n'
            if len(line) > MAX_ROW_CHARACTERS:
                raise row_too_long(f"Row {count:,}")
            file.write(line)
    return csv_sql(path, width), count
