"""The Target tab: what to predict, the key, and the split."""

import streamlit as st

from dm_lib.project.data import Choice
from dm_lib.project.project import Project
from dm_lib.project.work import ChooseTarget
from dm_lib.report.describe import target_section
from dm_lib.report.modeling import design_text
from dm_lib.store.records import Design
from dm_lib.ui import forms, jobs
from dm_lib.ui.messages import md, refusals
from dm_lib.ui.sections import show
from pages.data.describe import stored_profile


def render(project: Project, table: str) -> None:
    if not stored_profile(project, table):
        return
    entry, design = project.data.design, project.data.design_of(table)
    if entry and not design:
        st.caption(md(f"The current target is in “{entry.body.name}”. Choosing one here replaces it."))
    if not design:
        _choose(project, table, None)
        return
    if stale := project.data.stale:
        st.warning(md(f"{stale} Confirm the target to use it."), icon=":material/history:")
    with st.expander("Change the target, the key or the split", expanded=bool(stale)):
        _choose(project, table, design)
    show(target_section(project.data.study(design), design.task.target, design.task.positive))
    st.caption(md(design_text(design)))


def _choose(project: Project, table: str, design: Design | None) -> None:
    columns = project.tables.table(table).columns
    names = [column.name for column in columns]
    likely = (
        design.task.target if design and design.task.target in names else project.data.likely_target(table)
    )
    first, second, third = st.columns(3)
    target = first.selectbox(
        "Target", names, names.index(likely) if likely else None, help="The yes/no outcome."
    )
    if target is None:
        st.caption(
            "No column has exactly two values. Load a table with a yes/no outcome, or build one in Preparation."
        )
        return
    with refusals():
        task = project.data.task_for(table, target)
        classes = list(task.classes[::-1])
        flipped = bool(design and design.task.target == target and design.task.positive != task.positive)
        positive = second.selectbox(
            "Positive class", classes, int(flipped), help="What counts as a response."
        )

        keys = [None, *(name for name in names if name != target)]
        known = design.key if design else project.data.likely_key(table)
        help = "What identifies a customer. Rows that share it stay on one side of the split."
        key = third.selectbox(
            "Key", keys, keys.index(known) if known in keys else 0, lambda k: k or "(none)", help=help
        )

        start = design.settings if design else project.data.likely_settings(table)
        timely = forms.Choices([column for column in columns if column.numeric or column.temporal])
        settings = forms.fields("split", start, timely, across=3)
        if st.button("Use this target", type="primary"):
            population = Choice.behind(design).population if design else ""
            choice = Choice(table, target, positive, key, forms.build(start, settings), population)
            jobs.start(project, ChooseTarget(choice))
