"""Data preparation for a goal: what is done to the rows, which of them count, and the table steps."""

from functools import partial

import msgspec
import streamlit as st

from dm_lib.core.words import count
from dm_lib.prepare.population import population_of
from dm_lib.project.goals.pursuit import Pursuit
from dm_lib.project.goals.setups import SetUp
from dm_lib.project.goals.work import SetUpGoal
from dm_lib.project.project import Project
from dm_lib.ui import forms, jobs, navigation
from dm_lib.ui.messages import md, refusals
from dm_lib.ui.sections import show_block
from pages.goals.parts import Tab, draw_tabs, section_tabs
from pages.preparation import tables


def render(project: Project, pursuit: Pursuit) -> None:
    if jobs.watch(project, SetUpGoal):
        return
    if not project.tables.sources:
        navigation.first("There is nothing to prepare yet. Load a file first.", "data")
        return
    build = ("Build a table", partial(tables.render, project))
    if not (setup := pursuit.setups.current):
        navigation.first("The goal is not set up yet. Do that, or first build a table for it, below.", "data")
        draw_tabs([build], "goal preparation tab")
        return
    section = pursuit.setups.preparation(setup)
    show_block(section.blocks[0])
    if stale := pursuit.setups.stale(setup):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(md(stale), icon=":material/history:")
            if st.button("Use it", type="primary"):
                _again(project, setup, setup.where)
    tabs: list[Tab] = [*section_tabs([section]), ("Filter rows", partial(_filter, project, setup)), build]
    draw_tabs(tabs, f"goal preparation tab {setup.id}")
    navigation.onward("modeling")


def _filter(project: Project, setup: SetUp) -> None:
    rows = count(setup.source.table.rows, "row")
    text = f"{setup.body.rows:,} of the {rows} pass the filter." if setup.where else f"All {rows} are used."
    st.markdown(md(f"{text} A filter also applies to new rows."))
    with st.form(f"goal filter {setup.id}", border=False):
        hint = "Such as: age >= 18 and region <> 'North'"
        where = st.text_input("Use only rows where", setup.where, placeholder=hint, help=forms.FORMULA_HELP)
        if st.form_submit_button("Apply the filter", type="primary"):
            with refusals():
                population_of(
                    where, project.tables.table(setup.table), None
                )  # while the typing is still there
                _again(project, setup, where)


def _again(project: Project, setup: SetUp, where: str) -> None:
    jobs.start(project, SetUpGoal(setup.body.goal, setup.table, msgspec.to_builtins(setup.settings), where))
