"""The downloads of a project's reports. None is built until its button is clicked."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from dm_lib.project import chapters
from dm_lib.project.project import Project
from dm_lib.report.document import Document
from dm_lib.report.formats import FORMATS, write_report
from dm_lib.ui import transfers
from dm_lib.ui.messages import md

Build = Callable[[Project], Document]

_READABLE = (".pdf", ".pptx", ".html")


def downloads(project: Project) -> None:
    predicting = not project.goals.current
    summary, full, *more = st.columns(2 + predicting, border=True)
    with summary:
        what = "decision" if predicting else "result"
        _heading(
            "One-page summary", f"The {what}, its figures and the success criteria, for whoever decides."
        )
        _buttons(project, "summary", chapters.summary, _READABLE)
    with full:
        _heading("Full report", "A section for each CRISP-DM task. What is not done yet is shown as missing.")
        _buttons(project, "report", chapters.full_report, _READABLE)
    for column in more:
        with column:
            _tables(project)
    st.caption(
        "Each file describes the selected model, takes a few seconds to make, and holds no customer rows or keys."
    )
    for obstacle in filter(None, (each.obstacle for each in FORMATS.values())):
        st.caption(md(obstacle))


def _tables(project: Project) -> None:
    _heading(
        "Lift and profit tables",
        "The selected model’s figures, as numbers, for anyone who wants to calculate with them.",
    )
    if project.modeling.selected:
        _buttons(project, "tables", chapters.tables, (".xlsx",))
    else:
        st.markdown("Train a model first.")


def _heading(title: str, purpose: str) -> None:
    st.subheader(title, anchor=False)
    st.caption(purpose)


def _buttons(project: Project, name: str, build: Build, suffixes: tuple[str, ...]) -> None:
    for suffix in suffixes:
        if not FORMATS[suffix].obstacle:
            label = f"{name.capitalize()} as {FORMATS[suffix].name}"
            transfers.download(label, f"{project.name} {name}{suffix}", partial(_write, project, build))


def _write(project: Project, build: Build, path: Path) -> None:
    write_report(build(project), path)
