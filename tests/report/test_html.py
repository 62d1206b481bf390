import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from dm_lib.core.finding import Finding
from dm_lib.profile.describe import profile
from dm_lib.report import charts
from dm_lib.report.cells import cell_text
from dm_lib.report.html import as_html, profile_html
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
from dm_lib.report.text import as_text
from tests.profile.tables import ODD_TABLES
from tests.support import make_table

MARKUP = '"><script src="//example.invalid">&amp;\x07'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data

    @property
    def self_contained(self):
        return "script" not in self.tags and all(a.startswith(("#", "data:")) for a in self.addresses)


def test_every_block_keeps_markup_as_text():
    m = MARKUP
    chart = Chart(m, charts.bars([(m, 1)], m, m), m)
    finding = Finding(code="x", severity="note", aspect="accuracy", column=m, message=m, why=m, remedy=m)
    grid = Grid([Heading(m, style, m) for style in ("text", "bar", "spark")], [[m, m, m]], m)
    blocks = [
        Answer(m),
        Text(m),
        Figures([Figure(m, m, m)]),
        grid,
        chart,
        Charts([chart]),
        Findings([finding]),
    ]
    page = Page(as_html(m, [Section(m, blocks)]))
    assert page.self_contained
    assert page.text.count(m) == 22
    image = ElementTree.fromstring(base64.b64decode(page.addresses[-1].partition(",")[2]))
    assert any("<script" in text for text in image.itertext())


@pytest.mark.parametrize("name", ODD_TABLES)
def test_a_profile_has_a_card_for_each_column(db, tmp_path, name):
    page = Page(profile_html(MARKUP, profile(db, make_table(tmp_path, ODD_TABLES[name]))))
    assert page.self_contained
    assert page.tags.count("article") == len(ODD_TABLES[name])
    assert all(column in page.text for column in ODD_TABLES[name])


@pytest.mark.parametrize(
    ("value", "style", "text"),
    [
        (np.int64(41188), "integer", "41,188"),
        (1234.567, "number", "1,235"),
        (-0.0001, "decimal", "0.000"),
        (2.945, "ratio", "2.94"),
        (0.716, "bar", "71.6%"),
        ([0, 1, 50, 100], "spark", " ▁▄█"),
        (float("nan"), "number", ""),
        (None, "percent", ""),
        ("All", "integer", "All"),
        (2024, "text", "2024"),
    ],
)
def test_cells(value, style, text):
    assert cell_text(value, style) == text


def test_text_lines_up_and_skips_charts():
    grid = Grid([Heading("Name"), Heading("Rows", "integer")], [["東京", 1200], ["a\nb", None]])
    section = Section("Cities", [Answer("Two."), Chart("Bars", charts.bars([], "", "")), grid])
    assert as_text(section) == "Cities\n======\n\nTwo.\n\nName   Rows\n----  -----\n東京  1,200\na b"
