"""The Explore tab: charts and a pivot, any of which can be pinned to the report."""

from typing import Any

import streamlit as st

from dm_lib.core.db import connect
from dm_lib.core.params import declared
from dm_lib.core.table import Column, Relation
from dm_lib.core.words import count
from dm_lib.profile.groups import Filter
from dm_lib.profile.pins import Pin, TargetRate
from dm_lib.profile.results import PivotTable
from dm_lib.profile.views import VIEWS, Bar, Pie, Pivot
from dm_lib.project import exploration
from dm_lib.project.project import Project
from dm_lib.ui import forms
from dm_lib.ui.messages import refusals, saved
from dm_lib.ui.sections import show, show_rows

_DRILLED_ROWS = 500


def render(project: Project, table: str) -> None:
    rows, design = exploration.explorable(project, table), project.data.design_of(table)
    kinds = {kind.title: kind for kind in (*[TargetRate] * bool(design), *VIEWS)}
    title = st.pills(
        "Chart", list(kinds), default=next(iter(kinds)), required=True, label_visibility="collapsed"
    )
    kind, columns = kinds[title], _telling_first(project, table, rows)
    if design and kind is TargetRate:
        study = project.data.study(design)
        leaks = {leak.column for leak in study.leaks}
        columns = [rows.column(p.column) for p in sorted(study.predictors, key=lambda p: p.column in leaks)]
    elif kind in (Bar, Pie, Pivot):
        columns = _telling_first(project, table, rows, categories=True)
    with refusals():
        if not (view := _view(f"{table} {title}", kind, forms.Choices(columns))):
            st.info("This table lacks the kind of column that this chart needs. Choose another chart.")
            return
        show(exploration.chart(project, table, view), folded=True)
        if isinstance(view, Pivot) and isinstance(pivot := exploration.result(rows, view), PivotTable):
            _drill(pivot)
        if design:
            st.caption("Drawn from training rows only, so that the holdout stays unseen.")
        _pin_form(project, table, view)


def _telling_first(project: Project, table: str, rows: Relation, categories: bool = False) -> list[Column]:
    """The columns, with those last that make a dull first chart."""
    profile = project.tables.profile(table)
    dull = {column.name for column in profile.columns if column.dull} if profile else set()
    return sorted(
        rows.columns, key=lambda column: (column.name in dull, categories and column.type != "text")
    )


def _view(key: str, kind: Any, choices: forms.Choices) -> Any:
    """The view's settings, which start on the first columns that suit. None if there are none."""
    start: dict[str, str] = {}
    for field in declared(kind):
        if field.param.pick and not (field.optional or field.many):
            names = choices.of(field.param.pick)
            if not (unused := [name for name in names if name not in start.values()]):
                return None
            start[field.name] = unused[0]
    values = forms.fields(key, kind(**start), choices, across=5)
    return kind(**values | ({"filters": _filters(key, choices)} if kind is Pivot else {}))


def _filters(key: str, choices: forms.Choices) -> tuple[Filter, ...]:
    filters: tuple[Filter, ...] = st.session_state.get(key, ())
    changed = filters
    with st.expander("Filter the rows", expanded=bool(filters)):
        for each in filters:
            if forms.removable(f"Only rows where {each}", f"{key} {each}"):
                changed = tuple(other for other in filters if other != each)
        if added := forms.form(f"{key} filter", Filter, "Add filter", choices, across=3):
            changed = tuple(dict.fromkeys([*filters, added]))
    if changed != filters:
        st.session_state[key] = changed
        st.rerun()
    return filters


def _drill(pivot: PivotTable) -> None:
    with st.expander("See the rows behind a cell", on_change="rerun", key="drill") as drawer:
        if not drawer.open:
            return
        sides = zip(st.columns(2), ("Row", "Column"), (pivot.rows, pivot.columns), strict=True)
        places = [
            side.selectbox(label, range(len(names) + 1), format_func=[*names, "All"].__getitem__)
            if names
            else None
            for side, label, names in sides
        ]
        behind = pivot.drill(*places)
        with connect() as db:
            total = db.value(f"SELECT count(*) FROM {behind.sql}")
            show_rows(db.arrow(behind.query, limit=_DRILLED_ROWS))
        st.caption(
            count(total, "row") + f", of which the first {_DRILLED_ROWS} are shown" * (total > _DRILLED_ROWS)
        )


def _pin_form(project: Project, table: str, view: Any) -> None:
    with (
        st.form("pin", clear_on_submit=True, border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        note = st.text_input("Note", placeholder="What does this show?")
        if st.form_submit_button("Pin to the report", icon=":material/keep:"):
            others = [pin for pin in project.tables.annotations(table).pins if pin.view != view]
            project.tables.annotate(table, pins=(*others, Pin(view, note)))
            saved("Pinned. It is on the Report tab.")
