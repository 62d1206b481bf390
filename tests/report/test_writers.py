import re
from dataclasses import replace

import numpy as np
import openpyxl
import pytest
import typst
from hypothesis import given
from hypothesis import strategies as st
from pptx import Presentation
from pptx.util import Pt
from pypdf import PdfReader

from dm_lib.core.errors import UserError
from dm_lib.core.finding import Finding
from dm_lib.report import charts, formats, pictures
from dm_lib.report.document import Chapter, Document
from dm_lib.report.fitting import fit, shortened
from dm_lib.report.section import (
    Answer,
    Chart,
    Charts,
    Figure,
    Figures,
    Findings,
    Grid,
    Heading,
    Section,
    Text,
)
from tests.report.reading import slide_texts, text_of, written

AWKWARD = [
    '#panic("x") $a^2$ *b* _c_ @d ] \\',
    "<b>&amp;</b> ]]> <!-- {{x}}",
    "=1+1 // 'q' -- ... ~",
    "<r><t>x</t></r>",
]
PROSE = "A sentence that goes on for a good while, as people’s notes will. "


def document(*blocks, title="Title"):
    return Document(title, "Subtitle", [Chapter("Chapter", [Section("Section", blocks)])])


def everywhere(text):
    """A document that has the text in each place, after that place's name."""
    found = Finding(
        code="x", severity="note", aspect="accuracy", column=None, message=f"F {text}", why="", remedy=""
    )
    blocks = [
        Answer(f"A {text}"),
        Text(f"T {text}"),
        Figures([Figure(f"L {text}", f"V {text}")]),
        Grid([Heading(f"H {text}"), Heading("n", "integer")], [[text, 1], [f"C {text}", 2]], f"G {text}"),
        Findings([found]),
        Chart(f"P {text}", charts.bars([(text, 1)], text, text), f"N {text}"),
    ]
    return Document(
        f"D {text}", f"U {text}", [Chapter(f"K {text}", [Section(f"S {text}", blocks)])], f"O {text}"
    )


def crowded():
    """More of everything than a page holds."""
    wide = Grid(
        [Heading(f"column {n}", "integer") for n in range(40)], [range(n, n + 40) for n in range(60)], "Wide"
    )
    wordy = Grid(
        [Heading("x" * 200), Heading("Note")], [["y" * 300, PROSE * 30], ["顧客" * 80, None]], PROSE * 5
    )
    tall = Chart("Tall", charts.bars([(f"bar {n}", n) for n in range(100)], "Bar", "Size"), PROSE * 9)
    small = Chart("Small", charts.bars([("a", 1)], "Bar", "Size"))
    figures = Figures([Figure(PROSE, "9" * (3 * n)) for n in range(11)])
    blocks = [Answer(PROSE * 20), Text(f"{PROSE}\n" * 60), figures, wide, wordy, tall, Charts([small] * 3)]
    crowd = document(*blocks, Answer("The last warning.", "bad"), title="W" * 60)
    return replace(crowd, purpose=PROSE * 30)


@pytest.mark.parametrize("text", AWKWARD)
@pytest.mark.parametrize("suffix", formats.FORMATS)
def test_markup_and_formulas_stay_text(tmp_path, suffix, text):
    shown = text_of(written(everywhere(text), tmp_path / f"out{suffix}"))
    places = "DUATHCG" if suffix == ".xlsx" else "DUOKSATLVHCGFPN"
    assert [place for place in places if f"{place} {text}" not in shown] == []


@pytest.mark.parametrize("suffix", formats.FORMATS)
def test_control_characters_and_empty_blocks_are_survived(tmp_path, suffix):
    assert "z" in text_of(written(everywhere("a\x00\x07\x0b\u202e\uffff\nz"), tmp_path / f"odd{suffix}"))
    sparks = Grid([Heading("Shape", "spark")], [[[]], [[0, 1]], [None]])
    empty = document(Figures([]), Findings([]), Charts([]), Text(""), Grid([Heading("a")], []), sparks)
    assert "Title" in text_of(written(empty, tmp_path / f"empty{suffix}"))


def test_the_contents_lead_to_each_chapter_and_section(tmp_path):
    sections = [Section("One", [Text("1")]), Section("Two", [Text("2")])]
    both = Document("Title", "", [Chapter("First", sections), Chapter("Second", sections)])
    titles = ["First", "One", "Two", "Second", "One", "Two"]
    html = written(both, tmp_path / "out.html").read_text("utf-8")
    targets = dict(re.findall(r'id="(\w+)">(?:<h2>)?(\w+)', html))
    assert [targets[link] for link in re.findall(r'href="#(\w+)"', html)] == titles
    outline = PdfReader(written(both, tmp_path / "out.pdf")).outline
    assert [mark.title for item in outline for mark in (item if isinstance(item, list) else [item])] == titles


def test_a_pdf_keeps_every_column_and_row_of_a_large_table(tmp_path):
    cells = [[f"r{row}c{column}." for column in range(30)] for row in range(70)]
    grid = Grid([Heading(f"h{n}") for n in range(30)], cells)
    shown = text_of(written(document(grid), tmp_path / "out.pdf"))
    assert [cell for row in cells for cell in row if cell not in shown] == []


def test_a_summary_is_one_page_however_much_it_holds(tmp_path):
    summary = replace(crowded(), one_page=True)
    pdf, deck = written(summary, tmp_path / "out.pdf"), written(summary, tmp_path / "out.pptx")
    assert len(PdfReader(pdf).pages) == len(Presentation(deck).slides) == 1
    assert "48 more rows" in text_of(pdf)
    assert "The last warning." in text_of(pdf) and "The last warning." in text_of(deck)


def test_a_pdf_needs_no_installed_font(tmp_path, monkeypatch):
    with_fonts = typst.compile
    monkeypatch.setattr(typst, "compile", lambda *a, **k: with_fonts(*a, **k, ignore_system_fonts=True))
    text = "Größe Ωμέγα Привет ✓ Met ✗ −€5"
    assert text in text_of(written(document(Text(text), Text("顧客")), tmp_path / "out.pdf"))


def test_slides_are_few_and_nothing_overlaps_or_leaves_them(tmp_path):
    deck = Presentation(path := written(crowded(), tmp_path / "out.pptx"))
    assert len(deck.slides) <= 6
    for slide in deck.slides:
        boxes = [(s.left, s.top, s.left + s.width, s.top + s.height) for s in slide.shapes]
        for n, (left, top, right, bottom) in enumerate(boxes):
            assert 0 <= left <= right <= deck.slide_width and 0 <= top <= bottom <= deck.slide_height
            across = [b for b in boxes[:n] if min(right, b[2]) - max(left, b[0]) > Pt(1)]
            assert all(min(bottom, b[3]) - max(top, b[1]) <= Pt(1) for b in across)
    assert "The last warning." in text_of(path)


def test_a_slide_has_a_real_table_and_says_what_it_cut(tmp_path):
    grid = Grid([Heading("Decile", "integer"), Heading("Gain", "bar")], [[n, n / 100] for n in range(1, 31)])
    _, slide = Presentation(written(document(grid), tmp_path / "out.pptx")).slides
    [table] = (shape.table for shape in slide.shapes if shape.has_table)
    assert slide.shapes.title.text == "Section"
    assert [[cell.text for cell in row.cells] for row in table.rows][::12] == [
        ["Decile", "Gain"],
        ["12", "12%"],
    ]
    assert "The written report has 18 more rows." in slide_texts(slide)


def test_excel_has_unrounded_numbers_and_no_formula(tmp_path):
    headings = [
        Heading("=A1"),
        Heading("Rows", "integer"),
        Heading("Rate", "percent"),
        Heading("Lift", "ratio"),
    ]
    rows = [["=1+1", np.int64(1200), 0.123456, 2.94545], ["007", None, float("nan"), "n/a"]]
    names = ["a/b: [c]?" + "x" * 40, "A/B: [c]?" + "x" * 40, "History", "''"]
    book = openpyxl.load_workbook(
        written(document(*(Grid(headings, rows, n) for n in names)), tmp_path / "t.xlsx")
    )
    assert book.sheetnames == ["a b c " + "x" * 25, "A B c " + "x" * 23 + " 2", "History 2", "Table"]
    assert [(cell.value, cell.number_format) for cell in book.active[5]] == [
        ("=1+1", "@"),
        (1200, "#,##0"),
        (0.123456, "0.0%"),
        (2.94545, "#,##0.00"),
    ]
    assert [cell.value for cell in book.active[6]] == ["007", None, None, "n/a"]
    assert not [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f"]


def test_a_chart_is_drawn_once(tmp_path):
    def fresh():
        return document(Chart("Once", charts.bars([("once", 1)], "Bar", "Size")))

    written(fresh(), tmp_path / "first.pdf")
    drawn = pictures._svg.cache_info().misses
    written(fresh(), tmp_path / "second.pdf")
    assert pictures._svg.cache_info().misses == drawn


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("out.docx", "End its name in"),
        ("none/out.html", "folder that exists"),
        ("out.PDF", "pip install typst"),
    ],
)
def test_refusals_name_the_remedy(tmp_path, monkeypatch, name, cause):
    monkeypatch.setattr(formats, "find_spec", lambda _: None)
    with pytest.raises(UserError, match=cause):
        written(document(), tmp_path / name)
    assert list(tmp_path.iterdir()) == []


@given(st.lists(st.text(max_size=120), min_size=1, max_size=30), st.integers(20, 80))
def test_fitted_columns_fill_the_room_and_none_is_lost(cells, room):
    parts = fit(Grid([Heading(str(n)) for n in range(len(cells))], [cells]), room)
    assert all(sum(part.widths) == pytest.approx(room) and min(part.widths) > 0 for part in parts)
    assert [cell for part in parts for cell in part.grid.rows[0][1:]] == cells[1:]


def test_text_is_not_cut_inside_a_number():
    assert shortened("They carry 53% of it", 13) == "They carry…"
