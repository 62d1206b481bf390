"""The Report tab: the pinned charts, and the data report that holds them."""

from pathlib import Path

import streamlit as st

from dm_lib.project import exploration
from dm_lib.project.project import Project
from dm_lib.report.html import as_html
from dm_lib.ui import transfers
from dm_lib.ui.messages import saved
from dm_lib.ui.sections import show


def render(project: Project, table: str) -> None:
    def write(path: Path) -> None:
        title = f"{project.name}: {table}" + " (generated data)" * project.is_demo
        path.write_text(as_html(title, exploration.data_report(project, table)), encoding="utf-8")

    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(
            "One HTML file: what was loaded, each column, the findings and your pinned charts.",
            width="stretch",
        )
        transfers.download("Download the data report", f"{table} report.html", write, "primary")
    pins = project.tables.annotations(table).pins
    if not pins:
        st.caption("No chart is pinned yet. Pin one on the Explore tab.")
    for n, pin in enumerate(pins):
        with st.container(border=True):
            show(exploration.pinned(project, table, pin), folded=True)
            if st.button("Unpin", key=f"unpin {pin.view}", type="tertiary", icon=":material/close:"):
                project.tables.annotate(table, pins=pins[:n] + pins[n + 1 :])
                saved()
