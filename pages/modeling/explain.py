"""Explain: what a model relies on, its own terms, a what-if form, and the reasons behind top rows."""

from collections.abc import Callable
from datetime import date
from functools import partial
from typing import Any

import streamlit as st

from dm_lib.explain.background import Spread, spelled
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.project.sections import explain
from dm_lib.project.sections.structure import structure
from dm_lib.report.section import Section
from dm_lib.ui import transfers
from dm_lib.ui.messages import md
from dm_lib.ui.sections import show, show_block

_FIELDS_IN_VIEW = 10
_MOST_OPTIONS = 500


def render(project: Project, candidate: Candidate) -> None:
    task, about = candidate.design.task, None
    if len(task.classes) > 2:
        about = st.selectbox(
            "Class to explain", task.classes, task.classes.index(str(task.positive)), width=360
        )
    views: dict[str, Callable[[], None]] = {"What matters": partial(_influence, project, candidate, about)}
    if project.modeling.model(candidate).exhibits:
        views["Its terms"] = partial(_terms, project, candidate)
    if project.actor.may_edit and (parts := structure(project, candidate)):
        views["Its rules"] = partial(_rules, parts)
    views["What if"] = partial(_what_if, project, candidate, about)
    if project.actor.may_edit:
        views["Top rows"] = lambda: show(explain.top_rows(project, candidate, about))
    key = f"explain {' '.join(views)}"
    view = st.segmented_control(
        "View", list(views), default=next(iter(views)), required=True, key=key, label_visibility="collapsed"
    )
    views[view]()


def _influence(project: Project, candidate: Candidate, about: str | None) -> None:
    answer, *detail = explain.importance(project, candidate).blocks
    show_block(answer)
    left, right = st.columns([2, 3], gap="large")
    with left:
        show(Section("", detail))
    with right:
        names = list(explain.inputs(project, candidate, explain.withheld(project, candidate)))
        if name := st.selectbox("Column to follow", names, key=f"follow {candidate.name}"):
            show_block(explain.dependence(project, candidate, name, about))


def _terms(project: Project, candidate: Candidate) -> None:
    show(explain.terms(project, candidate, explain.withheld(project, candidate), every_level=True))
    write = partial(explain.write_terms, project, candidate)
    transfers.download("Download for Excel", f"{candidate.name}.xlsx", write)


def _rules(parts: list[Section]) -> None:
    for part in parts:
        show(part, titled=len(parts) > 1)


def _what_if(project: Project, candidate: Candidate, about: str | None) -> None:
    private = explain.withheld(project, candidate)
    spreads, key = list(explain.inputs(project, candidate, private).values()), f"what if {candidate.name}"
    fresh = f"{project.folder} {key} {transfers.rounds(key)}"
    left, right = st.columns(2, gap="large")
    with left:
        st.caption(
            "It starts from a typical row, with the most important columns first. Empty means missing."
        )
        values = _fields(fresh, spreads[:_FIELDS_IN_VIEW])
        if rest := spreads[_FIELDS_IN_VIEW:]:
            with st.expander("Other columns"):
                values |= _fields(fresh, rest)
        st.button("Back to the typical row", on_click=transfers.clear, args=[key], icon=":material/undo:")
    with right:
        show(explain.what_if(project, candidate, values, about, private))


def _fields(key: str, spreads: list[Spread]) -> dict[str, Any]:
    with st.grid(2, min_column_width=150):
        return {spread.column.name: _field(f"{key} {spread.column.name}", spread) for spread in spreads}


def _field(key: str, spread: Spread) -> Any:
    """Streamlit lets a widget be emptied only if its default is empty, so the typical value goes in the state."""
    column, label = spread.column, md(spread.column.name)
    st.session_state.setdefault(key, spread.typical)
    if not spread.ordered:
        options = spread.values[:_MOST_OPTIONS]
        free = column.type == "text"
        return st.selectbox(
            label, options, None, spelled, key, placeholder="missing", accept_new_options=free
        )
    seen = (
        md(f"From {spelled(spread.values[0])} to {spelled(spread.values[-1])} in the sample.")
        if spread.values
        else None
    )
    if column.type == "date":
        return st.date_input(label, None, date.min, date.max, key, seen)
    if column.type == "timestamp":
        return st.datetime_input(label, None, date.min, date.max, key=key, help=seen)
    if column.type == "integer":
        return st.number_input(label, value=None, step=1, key=key, help=seen, placeholder="missing")
    return st.number_input(
        label, value=None, step=1.0, format="%g", key=key, help=seen, placeholder="missing"
    )
