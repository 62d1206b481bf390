"""What the tabs share."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import streamlit as st

from dm_lib.evaluate.lift import MOST_GROUPS
from dm_lib.evaluate.segments import SMALLEST
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.report.grids import write_grid
from dm_lib.report.section import Chart, Grid, Section
from dm_lib.ui import transfers
from dm_lib.ui.sections import show, show_block


def groups(project: Project, candidate: Candidate, key: str) -> int:
    """A reviewer cannot cut the rows so finely that a group would be one person."""
    most = MOST_GROUPS
    if not project.actor.may_edit:
        most = min(most, max(10, len(project.evaluation.evidence(candidate)) // SMALLEST))
    return st.number_input("Groups", 1, most, 10, key=f"{key} groups {most}", width=140)


def on_holdout(project: Project, candidate: Candidate, key: str) -> bool:
    """Once the holdout is open, the reader may still look at the more numerous validation rows."""
    if not project.evaluation.is_open(candidate):
        return False
    sides = ("Holdout", "Validation")
    return st.segmented_control("Rows", sides, default=sides[0], required=True, key=f"{key} rows") == sides[0]


def one_chart(charts: Mapping[str, Callable[[], Chart]], key: str) -> None:
    """Only the chosen chart is built."""
    if names := list(charts):
        name = st.pills(
            "Chart",
            names,
            default=names[0],
            required=True,
            key=f"{key} {names}",
            label_visibility="collapsed",
        )
        show_block(charts[name]())


def table(project: Project, section: Section, titled: bool = False) -> None:
    """A section, with a download of its table."""
    blocks = [_rounded(block) if isinstance(block, Grid) else block for block in section.blocks]
    show(Section(section.title, blocks), titled)
    if grid := next((block for block in section.blocks if isinstance(block, Grid)), None):
        name = f"{project.name} {section.title.lower()}.csv"
        transfers.download("Download as CSV", name, partial(write_grid, grid))


def _rounded(grid: Grid) -> Grid:
    """Streamlit cuts off the fraction that ties and weights give a count."""
    whole = [heading.style == "integer" for heading in grid.headings]
    rows = [
        [
            round(cell) if wanted and isinstance(cell, float) else cell
            for cell, wanted in zip(row, whole, strict=True)
        ]
        for row in grid.rows
    ]
    return replace(grid, rows=rows)
