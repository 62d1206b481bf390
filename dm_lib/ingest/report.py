"""The collection report: what was loaded, what was set aside, and the problems met."""

from typing import Literal

from msgspec import Struct

from dm_lib.core.finding import Finding
from dm_lib.ingest.options import ColumnReading, ReadOptions

__all__ = ["BUILT", "CollectionReport", "ColumnReading", "LineCount", "Reason", "SetAside"]

Reason = Literal[
    "separator line", "title", "units", "empty", "repeated header", "malformed", "total", "footnote"
]

BUILT = "table steps"  # the format of a table that was made from others; its source lists them


class SetAside(Struct, frozen=True):
    """Neighbouring lines or sheet rows, counted from 1, that are not data."""

    first_line: int
    last_line: int
    reason: Reason
    text: str = ""


class LineCount(Struct, frozen=True, kw_only=True):
    """Where every line went: `total` is the sum of the others."""

    total: int
    header: int
    data: int  # more than the rows, if cells hold line breaks
    set_aside: int


class CollectionReport(Struct, frozen=True, kw_only=True):
    source: str  # a file's name, or a database's address and the table or query
    format: str  # for display, such as "CSV" or "Excel"
    options: ReadOptions  # with the guesses filled in, and without `expected`
    columns: tuple[ColumnReading, ...]
    rows: int
    sheets: tuple[str, ...] = ()  # what `options.sheet` can be
    set_aside: tuple[SetAside, ...] = ()
    empty_columns: tuple[int, ...] = ()  # positions, from 1, of columns with neither name nor values
    lines: LineCount | None = None  # None for sources that have no lines
    findings: tuple[Finding, ...] = ()
    partial: bool = False  # only the start of the source was read
