"""Drawing sections and their blocks on a page."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import streamlit as st

from dm_lib.core.db import connect
from dm_lib.core.finding import Finding, Severity
from dm_lib.core.table import Table
from dm_lib.report.cells import cell_text
from dm_lib.report.palette import MAIN
from dm_lib.report.section import (
    Answer,
    Block,
    Chart,
    Charts,
    Figures,
    Findings,
    Grid,
    Heading,
    Section,
    Text,
)
from dm_lib.ui.messages import md

_PAGE_ROWS = 100
_ROW_PIXELS = 33
_MOST_ROWS_IN_VIEW = 25
_LONG_TEXT = 30
_FINDINGS_IN_VIEW = 40
_BADGES: dict[Severity, str] = {
    "problem": ":red-badge[Problem]",
    "warning": ":orange-badge[Warning]",
    "note": ":gray-badge[Note]",
}
_FORMATS = {"integer": "%,d", "decimal": "%,.3f", "ratio": "%,.2f", "percent": "%.1f%%"}


def show(section: Section, titled: bool = False, folded: bool = False) -> None:
    """With `folded`, a table that follows a chart waits under an expander."""
    if titled and section.blocks:
        st.subheader(md(section.title), anchor=False)
    charted = False
    for block in section.blocks:
        charted = charted or isinstance(block, Chart)
        if folded and charted and isinstance(block, Grid):
            with st.expander("The figures", type="compact"):
                show_block(block)
        else:
            show_block(block)


def show_block(block: Block | None) -> None:
    match block:
        case Answer(text, tone):
            {"good": st.success, "neutral": st.info, "warning": st.warning, "bad": st.error}[tone](md(text))
        case Text(text, quiet):
            (st.caption if quiet else st.markdown)(md(text))
        case Figures(items):
            with st.grid(len(items) if len(items) <= 6 else 5, min_column_width=130):
                for item in items:
                    label, value, beside, help = map(md, (item.label, item.value, item.beside, item.help))
                    st.metric(
                        label, value, beside or None, "off", help=help or None, border=True, delta_arrow="off"
                    )
        case Grid():
            _grid(block)
        case Chart():
            _chart(block)
        case Charts(items):
            for column, chart in zip(
                st.columns(len(items), gap="large" if len(items) < 3 else "small"), items, strict=True
            ):
                with column:
                    _chart(chart)
        case Findings(items):
            _findings(items)


def show_rows(rows: pa.Table) -> None:
    """Some of the user's own rows."""
    st.dataframe(rows, hide_index=True, placeholder="")


def paged_rows(key: str, table: Table) -> None:
    """A table of any size, fetched a page at a time."""
    pages, page = -(-table.rows // _PAGE_ROWS), 1
    slot = st.container()
    if pages > 1:
        page = st.pagination(pages, key=f"{key} {table.path.name}")
    with slot, connect() as db:
        show_rows(db.arrow(f"FROM {table.sql} LIMIT {_PAGE_ROWS} OFFSET {(page - 1) * _PAGE_ROWS}"))


def _chart(chart: Chart) -> None:
    st.markdown(f"**{md(chart.title)}**")
    # Checking a chart against Vega-Lite's schema takes longer than all else on a page; tests do it instead.
    spec = chart.chart.to_dict(validate=False) | {"autosize": {"type": "fit-x", "contains": "padding"}}
    st.vega_lite_chart(spec=spec, width="stretch", alt=chart.title)
    if chart.caption:
        st.caption(md(chart.caption))


def _grid(grid: Grid) -> None:
    if grid.title:
        st.markdown(f"**{md(grid.title)}**")
    if _wordy(grid):
        texts = {
            md(heading.title) + " " * n: [md(cell_text(row[n], heading.style)) for row in grid.rows]
            for n, heading in enumerate(grid.headings)
        }
        st.table(texts, border="horizontal", hide_index=True)
        return
    cells, configs = {}, {}
    for n, heading in enumerate(grid.headings):
        cells[f"c{n}"], configs[f"c{n}"] = _column(heading, [row[n] for row in grid.rows])
    height = _ROW_PIXELS * (_MOST_ROWS_IN_VIEW + 1) if len(grid.rows) > _MOST_ROWS_IN_VIEW else None
    st.dataframe(
        pa.table(cells), height=height or "content", column_config=configs, hide_index=True, placeholder=""
    )


def _wordy(grid: Grid) -> bool:
    """Whether a short table holds sentences, which Streamlit's sortable grid would cut off."""
    if len(grid.rows) > _MOST_ROWS_IN_VIEW or any(heading.style == "spark" for heading in grid.headings):
        return False
    return any(isinstance(cell, str) and len(cell) > _LONG_TEXT for row in grid.rows for cell in row)


def _column(heading: Heading, values: list[Any]) -> tuple[pa.Array, Any]:
    """A column's cells and how to show them. Numbers stay numbers where they can, so that they sort."""
    config, label, help = st.column_config, heading.title, md(heading.help) or None
    if heading.style == "spark":
        counts = pa.array([list(value or ()) for value in values], pa.list_(pa.float64()))
        return counts, config.BarChartColumn(label, help=help, y_min=0, color=MAIN, width=120)
    if heading.style in ("text", "number") or any(isinstance(value, str) for value in values):
        texts = pa.array([cell_text(value, heading.style) for value in values], pa.string())
        # Left to itself, the grid sizes a column by its first rows, and cuts the digits off later ones.
        longest = max(len(text) for text in [label, *texts.to_pylist()])
        return texts, config.TextColumn(
            label,
            width=min(320, 24 + 7 * longest),
            help=help,
            alignment="left" if heading.style == "text" else "right",
        )
    scale = 100 if heading.style in ("percent", "bar") else 1
    numbers = pa.array([None if value is None else value * scale for value in values], pa.float64())
    if heading.style == "bar":
        return numbers, config.ProgressColumn(label, help=help, format="%.1f%%", min_value=0, max_value=100)
    return numbers, config.NumberColumn(label, help=help, format=_FORMATS[heading.style])


def _findings(findings: Sequence[Finding]) -> None:
    """Findings of one kind share a card, so that their reason and remedy are said once."""
    cards: dict[str, list[str]] = defaultdict(list)
    for finding in findings[:_FINDINGS_IN_VIEW]:
        cards[f"{finding.why} {finding.remedy}"].append(f"{_BADGES[finding.severity]} {md(finding.message)}")
    for advice, messages in cards.items():
        with st.container(border=True, gap="xxsmall"):
            st.markdown("  \n".join(messages))
            st.caption(md(advice))
    if rest := findings[_FINDINGS_IN_VIEW:]:
        rows = [(finding.severity.capitalize(), finding.message, finding.remedy) for finding in rest]
        _grid(Grid([Heading("Severity"), Heading("Finding"), Heading("Remedy")], rows, "More findings"))
