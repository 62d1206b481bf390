"""Sections as one HTML file that has no script and makes no request."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from itertools import starmap
from pathlib import Path

from dm_lib.core.finding import Finding
from dm_lib.profile.bins import date_text
from dm_lib.profile.summary import ColumnProfile, Profile
from dm_lib.report import describe, palette
from dm_lib.report.cells import cell_text, explained, heights, is_numeric
from dm_lib.report.document import Document
from dm_lib.report.pictures import chart_svg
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

Parts = Sequence[tuple[str, str]]
"""Each section's title and HTML."""

CARD_LEVELS = 6

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def as_html(title: str, sections: Iterable[Section]) -> str:
    return _page(title, [(section.title, _blocks(section)) for section in sections])


def write_html(document: Document, path: Path) -> None:
    path.write_text(_document(document), encoding="utf-8")


def _document(document: Document) -> str:
    purpose = f'<p class="text">{escape(document.purpose)}</p>'
    if document.one_page:
        body = _sections("s", [(section.title, _blocks(section)) for section in document.sections])
        return _frame(document.title, document.subtitle, purpose, body)
    contents, chapters = [], []
    for n, chapter in enumerate(document.chapters):
        parts = [(section.title, _blocks(section)) for section in chapter.sections]
        contents.append(
            f'<div><a href="#c{n}"><b>{escape(chapter.title)}</b></a>{_links(f"c{n}s", parts)}</div>'
        )
        chapters.append(f'<h1 id="c{n}">{escape(chapter.title)}</h1>\n{_sections(f"c{n}s", parts)}')
    nav = f'<nav class="contents" aria-label="Contents">{"".join(contents)}</nav>'
    return _frame(document.title, document.subtitle, purpose + nav, "\n".join(chapters))


def profile_html(title: str, profile: Profile, extra_findings: Iterable[Finding] = ()) -> str:
    """A profile, with a card for each column. It draws its own charts, since Altair is slow to import."""
    sections = [
        describe.describe_section(profile),
        describe.quality_section([*profile.findings, *extra_findings]),
    ]
    cards = f'<div class="cards">{"".join(map(_card, profile.columns))}</div>'
    return _page(title, [*((section.title, _blocks(section)) for section in sections), ("Columns", cards)])


def _page(title: str, parts: Parts) -> str:
    return _frame(title, "DM Workbench", f"<nav>{_links('s', parts)}</nav>", _sections("s", parts))


def _links(prefix: str, parts: Parts) -> str:
    return "".join(f'<a href="#{prefix}{i}">{escape(name)}</a>' for i, (name, _) in enumerate(parts))


def _sections(prefix: str, parts: Parts) -> str:
    return "\n".join(
        f'<section id="{prefix}{i}"><h2>{escape(name)}</h2>\n{html}</section>'
        for i, (name, html) in enumerate(parts)
    )


def _frame(title: str, subtitle: str, opening: str, body: str) -> str:
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)}</title>
<link rel="icon" href="data:,">
<style>
:root {{ --main: {palette.MAIN}; --good: {palette.GOOD}; --warning: {palette.CONTRAST}; --bad: {palette.BAD} }}
{files("dm_lib.report").joinpath("html.css").read_text("utf-8")}</style>
</head>
<body>
<header><p class="quiet">{escape(subtitle)}</p><h1>{escape(title)}</h1>{opening}</header>
<main>
{body}
</main>
</body>
</html>
"""


def _blocks(section: Section) -> str:
    return "\n".join(map(_block, section.blocks))


def _block(block: Block) -> str:
    match block:
        case Answer():
            return f'<p class="answer {block.tone}">{escape(block.text)}</p>'
        case Text():
            return f'<p class="text{" quiet" * block.quiet}">{escape(block.text)}</p>'
        case Figures():
            return _figures(block.items, "figures")
        case Grid():
            return _grid(block)
        case Chart():
            return _chart(block, width=720)
        case Charts():
            return f'<div class="charts">{"".join(_chart(chart, width=420) for chart in block.items)}</div>'
        case Findings():
            return f'<ul class="findings">{"".join(starmap(_finding, explained(block.items)))}</ul>'


def _hint(text: str) -> str:
    return f' title="{escape(text)}"' if text else ""


def _figures(figures: Iterable[Figure], style: str) -> str:
    items = (
        f"<div{_hint(f.help)}><dt>{escape(f.title)}</dt><dd>{escape(f.value)}</dd></div>" for f in figures
    )
    return f'<dl class="{style}">{"".join(items)}</dl>'


def _grid(grid: Grid) -> str:
    styles = [heading.style for heading in grid.headings]
    head = "".join(f"<th{_side(h.style)}{_hint(h.help)}>{escape(h.title)}</th>" for h in grid.headings)
    body = "\n".join(f"<tr>{''.join(map(_cell, row, styles))}</tr>" for row in grid.rows)
    title = f"<h3>{escape(grid.title)}</h3>" if grid.title else ""
    return (
        f'{title}<div class="grid"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'
    )


def _side(style: Style) -> str:
    return ' class="n"' if is_numeric(style) else ""


def _cell(value: object, style: Style) -> str:
    if style == "spark" and isinstance(value, list | tuple):
        return f"<td>{_columns(value, 'spark')}</td>"
    text = escape(cell_text(value, style))
    if style == "bar" and text and isinstance(value, int | float):
        text = f'<span class="share">{_bar(value)}{text}</span>'
    return f"<td{_side(style)}>{text}</td>"


def _bar(share: float) -> str:
    return f'<span class="bar"><i style="width:{min(max(share, 0), 1):.1%}"></i></span>'


def _columns(counts: Sequence[float], style: str) -> str:
    """A small column chart, in which any count above zero can be seen."""
    path = "".join(f"M{i} 100h.85v-{max(3, 100 * h):.0f}h-.85z" for i, h in enumerate(heights(counts)) if h)
    box = f'viewBox="0 0 {max(len(counts), 1)} 100" preserveAspectRatio="none"'
    return f'<svg class="{style}" {box} aria-hidden="true"><path d="{path}"/></svg>'


def _chart(chart: Chart, width: int) -> str:
    source = f"data:image/svg+xml;base64,{base64.b64encode(chart_svg(chart, width).encode()).decode()}"
    caption = f'<figcaption class="quiet">{escape(chart.caption)}</figcaption>' if chart.caption else ""
    title = escape(chart.title)
    return f'<figure><h3>{title}</h3><img alt="{title}" src="{source}">{caption}</figure>'


def _finding(finding: Finding, explanation: str) -> str:
    return (
        f'<li class="{finding.severity}"><b>{finding.severity}</b><div><p>{escape(finding.message)}</p>'
        f'<p class="quiet">{escape(explanation)}</p></div></li>'
    )


def _card(column: ColumnProfile) -> str:
    head = f'<h3>{escape(column.name)} <span class="quiet">{column.kind}</span></h3>'
    return f"<article>{head}{_card_chart(column)}{_figures(describe.statistics(column), 'facts')}</article>\n"


def _card_chart(column: ColumnProfile) -> str:
    if histogram := describe.drawn_histogram(column):
        ends = map(describe.shown if column.numeric else date_text, (histogram.edges[0], histogram.edges[-1]))
        axis = "".join(f"<span>{end}</span>" for end in ends)
        note = f'<p class="quiet">{escape(text)}</p>' if (text := describe.left_out(column)) else ""
        return f'{_columns(histogram.counts, "histogram")}<div class="axis quiet">{axis}</div>{note}'
    levels = describe.frequencies(column, CARD_LEVELS)
    rows = (
        f"<span{_hint(label)}>{escape(label)}</span>{_bar(n / column.rows)}<span>{n:,}</span>"
        for label, n in levels
    )
    return f'<div class="levels">{"".join(rows)}</div>'
