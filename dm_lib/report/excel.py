"""A document's tables as an Excel workbook, with a sheet for each."""

import math
import re
from collections.abc import Iterator
from itertools import chain, count
from numbers import Real
from pathlib import Path
from typing import Any

import xlsxwriter

from dm_lib.report import palette
from dm_lib.report.cells import cell_text, is_numeric, printable
from dm_lib.report.document import Document
from dm_lib.report.fitting import texts, without_sparks
from dm_lib.report.section import Answer, Grid, Section, Style, Text

_HEADER_ROW = 3
_LONGEST_NAME = 31
_WIDEST = 60
_NUMBERS: dict[Style, str] = {
    "integer": "#,##0",
    "decimal": "#,##0.000",
    "ratio": "#,##0.00",
    "percent": "0.0%",
    "bar": "0.0%",
}


def write_excel(document: Document, path: Path) -> None:
    with xlsxwriter.Workbook(path) as book:
        book.set_properties({"title": printable(document.title)})
        taken = {"history"}  # Excel keeps this name for itself
        for section, grid in _grids(document):
            title = grid.title or section.title
            sheet = book.add_worksheet(_sheet_name(title, taken))
            quiet = book.add_format({"font_color": "#5f6b7a"})
            sheet.write_string(0, 0, title, book.add_format({"bold": True, "font_size": 14}))
            sheet.write_string(1, 0, f"{document.title}. {document.subtitle}", quiet)
            _table(book, sheet, grid)
            notes = [block.text for block in section.blocks if isinstance(block, Answer | Text)]
            notes += [f"{heading.title}: {heading.help}" for heading in grid.headings if heading.help]
            for line, note in enumerate(notes, _HEADER_ROW + len(grid.rows) + 2):
                sheet.write_string(line, 0, note, quiet)


def _grids(document: Document) -> Iterator[tuple[Section, Grid]]:
    for section in document.sections:
        yield from ((section, without_sparks(block)) for block in section.blocks if isinstance(block, Grid))


def _sheet_name(title: str, taken: set[str]) -> str:
    """A name that Excel accepts and that is not yet `taken`, to which it is added."""
    stem = " ".join(re.sub(r"[\[\]:*?/\\']", " ", printable(title)).split()) or "Table"
    endings = chain([""], (f" {n}" for n in count(2)))
    names = (stem[: _LONGEST_NAME - len(ending)].rstrip() + ending for ending in endings)
    name = next(name for name in names if name.lower() not in taken)
    taken.add(name.lower())
    return name


def _table(book: Any, sheet: Any, grid: Grid) -> None:
    sheet.freeze_panes(_HEADER_ROW + 1, 0)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    spelled = texts(grid)
    for n, heading in enumerate(grid.headings):
        side = {"align": "right" if is_numeric(heading.style) else "left", "valign": "top", "indent": 1}
        head = book.add_format({**side, "bold": True, "font_color": "white", "bg_color": palette.MAIN})
        figure = book.add_format({**side, "num_format": _NUMBERS.get(heading.style, "General")})
        # As text by format too, or Excel would run a formula as soon as somebody edited its cell.
        words = book.add_format({**side, "num_format": "@", "text_wrap": True})
        longest = max(len(text) for text in [heading.title, *(row[n] for row in spelled)])
        sheet.set_column(n, n, min(max(longest + 3, 10), _WIDEST))
        sheet.write_string(_HEADER_ROW, n, heading.title, head)
        for line, value in enumerate((row[n] for row in grid.rows), _HEADER_ROW + 1):
            if isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value):
                sheet.write_number(line, n, float(value), figure)
            elif text := cell_text(value, heading.style):
                sheet.write_string(line, n, text, words)
