"""Data understanding: load tables, describe and verify them, choose the target, and explore."""

import streamlit as st

from dm_lib.project.project import Project
from dm_lib.project.work import ChooseTarget, ImportDatabase, ImportFile
from dm_lib.store.campaigns import CAMPAIGN
from dm_lib.ui import jobs, navigation, writing
from pages.data import describe, explore, load, quality, query, report, target


def render(project: Project) -> None:
    if jobs.watch(project, ImportFile, ImportDatabase, ChooseTarget):
        return
    sources = project.tables.sources
    if not sources:
        st.info("Load a file to begin: one row for each customer, with a column that holds what to predict.")
        load.render(project, None)
        return

    newest = max(sources.values(), key=lambda entry: (entry.body.report.format != CAMPAIGN, entry.id))
    design = project.data.design
    start = design.body.name if design and design.id > newest.id else newest.body.name
    # New data or a new target gives these widgets new keys, which brings the result to the front.
    state = f"{newest.id} {design.id if design else ''}"
    name = start
    if len(sources) > 1:
        name = st.selectbox(
            "Table", list(sources), list(sources).index(start), key=f"table {state}", width=360
        )
    if not design:
        st.markdown("**Next step.** Look the data over, then choose what to predict on the **Target** tab.")
    tabs = {
        "Describe": describe.render,
        "Quality": quality.render,
        "Target": target.render,
        "Explore": explore.render,
        "SQL": query.render,
        "Report": report.render,
        "Load": load.render,
        "Write": writing.form,
    }
    front = "Target" if design and (design.id > newest.id or design.body.name == name) else "Describe"
    navigation.tabs(tabs, f"data tab {state}", project, name, front=front)
    if design and not project.data.stale:
        navigation.onward("preparation")
