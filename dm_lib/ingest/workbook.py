"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from dm_lib.core.errors import UserError, unknown
from dm_lib.core.table import fold
from dm_lib.ingest import baskets
from dm_lib.ingest.cells import Cells, Field, stage
from dm_lib.ingest.findings import other_sheets
from dm_lib.ingest.layout import HEAD, Layout
from dm_lib.ingest.ledger import Ledger
from dm_lib.ingest.limits import MAX_SHEET_CELLS, MAX_WHOLE_BYTES, too_large
from dm_lib.ingest.options import ReadOptions
from dm_lib.ingest.records import Record
from dm_lib.ingest.values import Kinds, spell


def workbook_cells(path: Path, folder: Path, options: ReadOptions, most_rows: int | None) -> Cells:
    if zipfile.is_zipfile(path):
        _check_size(path)
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = _sheets(book)
            sheet, rows = _first_table(book, _wanted(sheets, options.sheet), most_rows)
    except CalamineError as error:
        raise UserError(
            "The workbook is damaged or has a password. Open it in Excel and save it again without one."
        ) from error
    partial = most_rows is not None and len(rows) > most_rows
    records = (Record(n, n, spell(row)) for n, row in enumerate(rows, 1))
    others = () if options.sheet else other_sheets(sheet, sheets)
    if baskets.wanted(options, map(spell, rows[:HEAD])):
        cells = baskets.basket_cells(records, structs.replace(options, sheet=sheet), folder, None, Ledger())
        return replace(cells, sheets=tuple(sheets), findings=others, partial=partial)
    layout = Layout(records, options, partial=partial)
    data = list(layout.data())
    source, count = stage((record.cells for record in data), len(layout.names), folder)
    kinds = Kinds(len(layout.names))
    kinds.add([rows[record.line - 1] for record in data])
    set_aside, lines = layout.account()
    cells = Cells(
        sql=source,
        fields=tuple(map(Field, layout.names)),
        rows=count,
        format="Excel",
        options=structs.replace(options, sheet=sheet, header_line=layout.header_line),
        sheets=tuple(sheets),
        set_aside=set_aside,
        lines=lines,
        findings=layout.findings() + others,
        partial=partial,
    )
    return kinds.describe(cells, firm_text=False)


def _sheets(book: CalamineWorkbook) -> list[str]:
    """The sheets that hold cells, hidden ones last."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    return [sheet.name for sheet in sorted(sheets, key=lambda s: s.visible != SheetVisibleEnum.Visible)]


def _wanted(sheets: list[str], name: str | None) -> list[str]:
    if name is None:
        return sheets
    if found := [sheet for sheet in sheets if fold(sheet) == fold(name)]:
        return found
    raise unknown("sheet", name, sheets)


def _first_table(
    book: CalamineWorkbook, sheets: list[str], most_rows: int | None
) -> tuple[str, Sequence[Sequence[object]]]:
    """The first sheet with several rows and columns, which a cover note lacks, or else the tallest."""
    filled = []
    for name in sheets:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.height > 1 and sheet.width > 1:
            filled = [sheet]
            break
        if sheet.height:
            filled.append(sheet)
    if filled:
        sheet = max(filled, key=lambda sheet: sheet.height)
        return sheet.name, sheet.to_python(skip_empty_area=False, nrows=most_rows and most_rows + 1)
    what = f"The sheet “{sheets[0]}”" if len(sheets) == 1 else "Every sheet"
    raise UserError(f"{what} is empty. Choose a sheet or a file that holds the table.")


def _check_size(path: Path) -> None:
    """A sheet is loaded as one rectangle, so a single cell in a far corner could exhaust memory."""
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WHOLE_BYTES:
            raise too_large("Unpacked, the workbook", MAX_WHOLE_BYTES, "Save the sheet as CSV.")
        for name in archive.namelist():
            if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                continue
            with archive.open(name) as member:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096))
            width = sum((c - 64) * 26**place for place, c in enumerate(corner[1][::-1])) if corner else 0
            if corner and width * int(corner[2]) > MAX_SHEET_CELLS:
                raise UserError(
                    f"A sheet reaches to cell {(corner[1] + corner[2]).decode()}, past the limit of "
                    f"{MAX_SHEET_CELLS:,} cells. Delete the rows and columns beyond the table."
                )
