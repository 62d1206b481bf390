"""A document as PDF. Typst reads its content as JSON, so no text of a user's is ever taken for markup."""

import json
from collections.abc import Iterator, Sequence
from importlib.resources import files
from numbers import Real
from pathlib import Path

import typst

from dm_lib.core.words import count
from dm_lib.report import palette
from dm_lib.report.cells import explained, heights, plain_lines, printable
from dm_lib.report.document import Document
from dm_lib.report.fitting import LONG_WORD, card_rows, fit, is_figure, shortened, text_width, texts
from dm_lib.report.pictures import FONTS, picture
from dm_lib.report.section import (
    Answer,
    Block,
    Chart,
    Charts,
    Figure,
    Figures,
    Findings,
    Grid,
    Section,
    Style,
    Text,
)

Node = dict[str, object]
"""One block, as `pdf.typ` reads it."""

_POINTS = 493  # A4, less the margins
_PIXELS = 720
_CARD_EDGES = 20
_TABLE_SIZES = (8.5, 7.5, 6.8)
# What one page can hold. If there is still too much, the template shrinks it.
_BRIEF_ROWS = 12
_BRIEF_TEXT = 700


def write_pdf(document: Document, path: Path) -> None:
    content = {
        "title": printable(document.title),
        "subtitle": printable(document.subtitle),
        "purpose": shortened(printable(document.purpose), _BRIEF_TEXT),
        "one-page": document.one_page,
        "fonts": FONTS,
        "long-word": LONG_WORD,
        "tones": {
            "neutral": palette.MAIN,
            "good": palette.GOOD,
            "warning": palette.CONTRAST,
            "bad": palette.BAD,
        },
        "chapters": [
            {
                "title": printable(chapter.title),
                "sections": [_section(s, document.one_page) for s in chapter.sections],
            }
            for chapter in document.chapters
        ],
    }
    template = files("dm_lib.report").joinpath("pdf.typ").read_bytes()
    path.write_bytes(typst.compile(template, format="pdf", sys_inputs={"content": json.dumps(content)}))


def _section(section: Section, brief: bool) -> Node:
    blocks = [cut for block in section.blocks for cut in _cut(block)] if brief else section.blocks
    return {"title": printable(section.title), "blocks": [node for block in blocks for node in _nodes(block)]}


def _cut(block: Block) -> Iterator[Block]:
    match block:
        case Text(text, quiet):
            yield Text(shortened(" ".join(text.split()), _BRIEF_TEXT), quiet)
        case Grid(headings, rows, title) if len(rows) > _BRIEF_ROWS:
            yield Grid(headings, rows[:_BRIEF_ROWS], title)
            yield Text(f"The full report has {count(len(rows) - _BRIEF_ROWS, 'more row')}.", quiet=True)
        case _:
            yield block


def _nodes(block: Block) -> Iterator[Node]:
    match block:
        case Answer(text, tone):
            yield {"kind": "answer", "text": plain_lines(text), "tone": tone}
        case Text(text, quiet):
            yield {"kind": "note" if quiet else "text", "text": plain_lines(text)}
        case Figures(items) if items:
            yield from map(_figures, card_rows(items, 6))
        case Grid() if block.headings:
            yield from _tables(block)
        case Chart():
            yield {"kind": "charts", "items": [_chart(block, _PIXELS)]}
        case Charts(items):
            for pair in (items[n : n + 2] for n in range(0, len(items), 2)):
                yield {"kind": "charts", "items": [_chart(chart, _PIXELS // len(pair)) for chart in pair]}
        case Findings(items) if items:
            found = [[f.severity, printable(f.message), printable(why)] for f, why in explained(items)]
            yield {"kind": "findings", "items": found}


def _figures(figures: Sequence[Figure]) -> Node:
    """The values in one size, at which the longest word fits its card."""
    room = _POINTS / len(figures) - _CARD_EDGES
    longest = max([1.0, *(text_width(word, bold=True) for f in figures for word in f.value.split())])
    items = [[printable(figure.title), printable(figure.value)] for figure in figures]
    return {"kind": "figures", "size": min(13, room / longest), "items": items}


def _chart(chart: Chart, width: int) -> Node:
    drawn = picture(chart, width)
    words = {"title": printable(chart.title), "caption": printable(chart.caption)}
    return {**words, "svg": drawn.svg, "ratio": drawn.height / drawn.width}


def _tables(grid: Grid) -> Iterator[Node]:
    """In the largest type that keeps the columns together. Paper has no tooltips, so the help follows."""
    for size in _TABLE_SIZES:
        if len(parts := fit(grid, _POINTS / size)) == 1:
            break
    for n, part in enumerate(parts):
        shown = _continued(part.grid) if n else part.grid
        yield {"kind": "table", "size": size, "widths": part.widths, **_table(shown)}
    if helps := [f"{heading.title}: {heading.help}" for heading in grid.headings if heading.help]:
        yield {"kind": "note", "text": printable(" ".join(dict.fromkeys(helps)))}


def _continued(grid: Grid) -> Grid:
    rows = [row for row in grid.rows if any(cell not in (None, "") for cell in row[1:])]
    return Grid(grid.headings, rows, f"{grid.title}: more columns" if grid.title else "More columns")


def _table(grid: Grid) -> Node:
    styles = [heading.style for heading in grid.headings]
    return {
        "title": printable(grid.title),
        "right": [is_figure(grid, n) for n in range(len(styles))],
        "headings": [printable(heading.title) for heading in grid.headings],
        "rows": [
            list(map(_cell, row, spelled, styles))
            for row, spelled in zip(grid.rows, texts(grid), strict=True)
        ],
    }


def _cell(value: object, text: str, style: Style) -> object:
    if style == "spark" and isinstance(value, list | tuple):
        return heights(value)
    if style == "bar" and text and isinstance(value, Real):
        return {"share": min(max(float(value), 0), 1), "text": text}
    return text
