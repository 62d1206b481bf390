"""The Describe tab: every column at a glance, one in detail, and the rows themselves."""

from typing import get_args

import streamlit as st

from dm_lib.profile.notes import ColumnNote, noted
from dm_lib.profile.summary import ColumnProfile, Kind, Profile
from dm_lib.project.phases.data import roles
from dm_lib.project.project import Project
from dm_lib.project.work import Describe
from dm_lib.report.describe import column_section, describe_section
from dm_lib.ui import jobs
from dm_lib.ui.messages import saved
from dm_lib.ui.sections import paged_rows, show


def stored_profile(project: Project, table: str) -> Profile | None:
    """A table that was imported by command has no profile until a page first needs one."""
    if profile := project.tables.profile(table):
        return profile
    jobs.ensure(project, Describe(table))
    return None


def render(project: Project, table: str) -> None:
    if not (profile := stored_profile(project, table)):
        return
    notes = project.tables.annotations(table).by_column
    show(describe_section(profile, notes.values(), roles(project, table)))

    st.subheader("One column", anchor=False)
    first = next((n for n, column in enumerate(profile.columns) if not column.dull), 0)
    name = st.selectbox("Column", [column.name for column in profile.columns], first, width=360)
    show(column_section(profile.column(name), notes.get(name)), folded=True)
    with st.expander("Correct its kind, or describe it"):
        if note := _note_form(table, profile.column(name), notes.get(name)):
            project.tables.annotate(table, notes=tuple((notes | {name: note}).values()))
            saved()
    st.subheader("Rows", anchor=False)
    paged_rows(f"rows {table}", project.tables.table(table))


def _note_form(table: str, guessed: ColumnProfile, note: ColumnNote | None) -> ColumnNote | None:
    column, kinds = noted(guessed, note), get_args(Kind)
    levels = list(dict.fromkeys([*column.order, *(str(level.value) for level in column.frequent)]))
    with st.form(f"note {table} {column.name} {note}", border=False):
        kind = st.selectbox("Kind", kinds, kinds.index(column.kind), help="It guides the suggested recipe.")
        order = st.multiselect("If it is ordinal, its levels from lowest to highest", levels, column.order)
        description = st.text_input("Description", note.description if note else "")
        if not st.form_submit_button("Save", type="primary"):
            return None
    return ColumnNote(column.name, kind, tuple(order) if kind == "ordinal" else (), description)
