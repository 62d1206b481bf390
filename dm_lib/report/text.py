"""Sections as plain text, for a terminal. Charts are left out."""

import textwrap
import unicodedata

from dm_lib.core.finding import Finding
from dm_lib.report.cells import cell_text, explained, is_numeric, printable
from dm_lib.report.section import Answer, Block, Figures, Findings, Grid, Section, Text

WIDTH = 100


def as_text(section: Section) -> str:
    title = printable(section.title)
    parts = [f"{title}\n{'=' * _width(title)}", *map(_block, section.blocks)]
    return "\n\n".join(part for part in parts if part)


def _block(block: Block) -> str:
    match block:
        case Answer() | Text():
            return "\n".join(map(_wrap, block.text.splitlines()))
        case Figures():
            return _table([[item.title, item.value] for item in block.items], right=[False, True])
        case Grid():
            return _grid(block)
        case Findings():
            return "\n".join(_finding(*pair) for pair in explained(block.items))
        case _:
            return ""


def _grid(grid: Grid) -> str:
    styles = [heading.style for heading in grid.headings]
    rows = [[heading.title for heading in grid.headings]]
    rows += [[cell_text(*cell) for cell in zip(row, styles, strict=True)] for row in grid.rows]
    table = _table(rows, right=[is_numeric(style) for style in styles], ruled=True)
    return f"{printable(grid.title)}\n{table}" if grid.title else table


def _table(rows: list[list[str]], right: list[bool], *, ruled: bool = False) -> str:
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    if ruled:
        rows.insert(1, ["-" * width for width in widths])
    return "\n".join("  ".join(map(_pad, row, widths, right)).rstrip() for row in rows)


def _finding(finding: Finding, explanation: str) -> str:
    indent = " " * 9
    message = _wrap(finding.message, f"{finding.severity.capitalize():9}", indent)
    return f"{message}\n{_wrap(explanation, indent, indent)}".rstrip()


def _wrap(text: str, first: str = "", rest: str = "") -> str:
    return textwrap.fill(
        printable(text),
        WIDTH,
        initial_indent=first,
        subsequent_indent=rest,
        break_on_hyphens=False,
        break_long_words=False,
    )


def _pad(text: str, width: int, right: bool) -> str:
    gap = " " * (width - _width(text))
    return gap + text if right else text + gap


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))
