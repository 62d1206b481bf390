"""Planned slides as PowerPoint, with real titles, text boxes and tables. Charts are pictures."""

import io
from copy import deepcopy
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pptx.dml.color import RGBColor
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.shapes import MSO_CONNECTOR, PP_PLACEHOLDER
from pptx.enum.text import MSO_ANCHOR, MSO_AUTO_SIZE, PP_ALIGN
from pptx.util import Pt

from dm_lib.core.words import series
from dm_lib.report.cells import printable
from dm_lib.report.document import Document
from dm_lib.report.fitting import PADDING, shortened, text_width
from dm_lib.report.section import Tone
from dm_lib.report.slides.pieces import (
    CARD_GAP,
    CELL_INSET,
    INSET,
    STACK_GAP,
    Cards,
    Image,
    Piece,
    Table,
    Words,
)
from dm_lib.report.slides.plan import GAP, HALF, WIDTH, Slide, plan, row_height
from dm_lib.report.slides.theme import COVER, FOOT, MARGIN, TITLE_ONLY, TITLE_SIZE, TOP, new_deck

_LIGHT_TABLE = "{69012ECD-51FC-41F1-AA8D-1B2483CD663E}"  # PowerPoint's own “Light Style 2”
_TINTS = {"neutral": "E6F0F8", "warning": "FCF3DF", "good": "E2F4EF", "bad": "FBE9DF", None: "F3F5F8"}


def write_slides(document: Document, path: Path) -> None:
    deck = new_deck()
    about = deck.core_properties
    about.title, about.comments = shortened(printable(document.title), 250), ""
    about.author = about.last_modified_by = "DM Workbench"
    about.created = about.modified = datetime.now(UTC)
    if not document.one_page:
        _cover(deck, document)
    for slide in plan(document):
        _slide(deck, slide)
    deck.save(str(path))


def _cover(deck: Any, document: Document) -> None:
    page = deck.slides.add_slide(deck.slide_layouts[COVER])
    title, subtitle = (shape.text_frame for shape in page.placeholders)
    title.vertical_anchor = MSO_ANCHOR.BOTTOM
    _write(title, Words(shortened(printable(document.title), 60), 40, WIDTH, bold=True))
    _write(subtitle, Words(shortened(printable(document.subtitle), 120), 20, WIDTH, quiet=True))
    _write(subtitle, Words(shortened(printable(document.purpose), 400), 16, WIDTH))
    rule = page.shapes.add_connector(MSO_CONNECTOR.STRAIGHT, *map(Pt, (2 * MARGIN, 294, WIDTH, 294)))
    rule.line.width = Pt(3)


def _slide(deck: Any, slide: Slide) -> None:
    layout = deck.slide_layouts[TITLE_ONLY]
    page = deck.slides.add_slide(layout)
    shared = len(slide.titles) > 1
    page.shapes.title.text = _one_line(slide.chapter if shared else slide.titles[0], TITLE_SIZE)
    if not shared:
        _box(page, [Words(_one_line(slide.chapter, 12), 12, WIDTH, quiet=True)], MARGIN, 26)
    top: float = TOP
    for row in slide.rows:
        for n, stack in enumerate(row):
            y = top
            for piece in stack:
                _piece(page, piece, MARGIN + n * (WIDTH - HALF), y)
                y += piece.height + STACK_GAP
        top += row_height(row) + GAP
    if slide.left_out:
        more = _one_line(f"Also in the written report: {series(dict.fromkeys(slide.left_out), most=4)}.", 10)
        _box(page, [Words(more, 10, WIDTH - 60, quiet=True)], MARGIN, FOOT + 4)
    number = next(s for s in layout.placeholders if s.placeholder_format.type == PP_PLACEHOLDER.SLIDE_NUMBER)
    copy = deepcopy(number.element)
    copy.xpath("p:nvSpPr/p:cNvPr")[0].set("id", str(max(shape.shape_id for shape in page.shapes) + 1))
    page.shapes.title.element.addnext(copy)


def _one_line(text: str, size: float) -> str:
    text = shortened(printable(text), 200)
    while text_width(text, bold=True) * size > WIDTH - 60:
        text = shortened(text, len(text) - 1)
    return text


def _piece(page: Any, piece: Piece, x: float, y: float) -> None:
    match piece:
        case Words(tone=None):
            _box(page, [piece], x, y)
        case Words():
            _panel(_box(page, [piece], x, y), piece.tone)
        case Cards(items):
            for n, (value, label) in enumerate(items):
                width = value.width + 2 * INSET
                card = _box(page, [value, label], x + n * (width + CARD_GAP), y)
                card.width, card.height = Pt(width), Pt(piece.height)
                _panel(card, None)
        case Table():
            _table(page, piece, x, y)
        case Image(picture, description, height):
            shape = page.shapes.add_picture(io.BytesIO(picture.png()), Pt(x), Pt(y), height=Pt(height))
            shape.element.xpath("p:nvPicPr/p:cNvPr")[0].set("descr", description)


def _box(page: Any, texts: list[Words], x: float, y: float) -> Any:
    box = page.shapes.add_textbox(Pt(x), Pt(y), Pt(texts[0].width), Pt(sum(text.height for text in texts)))
    frame = box.text_frame
    frame.word_wrap, frame.auto_size = True, MSO_AUTO_SIZE.NONE
    _inset(frame, 0, 0)
    for text in texts:
        _write(frame, text)
    return box


def _panel(box: Any, tone: Tone | None) -> None:
    _inset(box.text_frame, INSET, INSET)
    box.fill.solid()
    box.fill.fore_color.rgb = RGBColor.from_string(_TINTS[tone])  # type: ignore[no-untyped-call]


def _inset(frame: Any, across: float, down: float) -> None:
    frame.margin_left = frame.margin_right = Pt(across)
    frame.margin_top = frame.margin_bottom = Pt(down)


def _write(frame: Any, words: Words, right: bool = False) -> None:
    """Add a paragraph for each line."""
    for line in words.text.split("\n"):
        paragraph = frame.add_paragraph() if frame.text else frame.paragraphs[0]
        paragraph.alignment = PP_ALIGN.RIGHT if right else PP_ALIGN.LEFT
        run = paragraph.add_run()
        run.text = line or " "  # an empty paragraph would fall back to a larger size
        run.font.size = Pt(words.size)
        if words.bold:
            run.font.bold = True
        if words.quiet:
            run.font.color.theme_color = MSO_THEME_COLOR.TEXT_2


def _table(page: Any, piece: Table, x: float, y: float) -> None:
    place = map(Pt, (x, y, sum(piece.widths), piece.height))
    table = page.shapes.add_table(len(piece.rows), len(piece.widths), *place).table
    table._tbl.xpath("a:tblPr/a:tableStyleId")[0].text = _LIGHT_TABLE
    for column, width in zip(table.columns, piece.widths, strict=True):
        column.width = Pt(width)
    for n, (row, texts, height) in enumerate(zip(table.rows, piece.rows, piece.heights, strict=True)):
        row.height = Pt(height)
        for cell, text, right in zip(row.cells, texts, piece.right, strict=True):
            _inset(cell, 0.45 * PADDING * piece.size, CELL_INSET)
            _write(cell.text_frame, Words(text, piece.size, 0, bold=not n), right)
