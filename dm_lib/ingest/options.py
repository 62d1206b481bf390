"""What a user, or an earlier import, can say about how to read a source."""

from typing import Literal

from msgspec import Struct

from dm_lib.core.table import ColumnType

DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy"]


class ColumnReading(Struct, frozen=True):
    """How one column was read. `decimal` and `date_order` are None where no value depended on them."""

    name: str
    type: ColumnType
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    spelling: str = ""  # for display, such as "percentages"
    description: str = ""  # the label in a SAS, SPSS or Stata file
    missing: int = 0  # cells with no value in the table, misfits included
    misfits: int = 0  # cells that held something which did not fit the type
    examples: tuple[str, ...] = ()  # the commonest misfits
    booleans: tuple[str, ...] = ()  # how a text column spells false and true, if it holds them
    listed: str = ""  # what separated the values, if they were read as one basket a line


class ReadOptions(Struct, frozen=True, kw_only=True):
    """Whatever is left at its default is guessed."""

    sheet: str | None = None  # a workbook's sheet, or a file in a zip archive
    encoding: str | None = None
    separator: str | None = None
    quote: str | None = None  # "" if nothing is quoted
    header_line: int | None = None  # the line or sheet row of the names, from 1; 0 if there are none
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    keep_trailing: bool = False  # keep closing rows that look like a total or a footnote
    skip_malformed: bool = False  # set aside rows with the wrong number of fields, and do not refuse the file
    baskets: bool = False  # each line lists the items of one basket; gives the columns `basket` and `item`
    types: dict[str, ColumnType] = {}  # by column name
    expected: tuple[ColumnReading, ...] = ()  # how a model's training file was read
