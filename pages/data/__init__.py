"""Data understanding: load tables, describe and verify them, choose the target or set a goal up, and explore."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import streamlit as st

from dm_lib.project.goals.work import SetUpGoal
from dm_lib.project.project import Project
from dm_lib.project.work import ChooseTarget, ImportDatabase, ImportFile
from dm_lib.store.campaigns import CAMPAIGN
from dm_lib.ui import jobs, navigation, writing
from dm_lib.ui.messages import md
from pages.data import describe, explore, load, quality, query, report, target
from pages.goals import setup


@dataclass(frozen=True)
class _Aim:
    """The tab on which a goal meets the data, and the record that it has made there, if any."""

    tab: str
    draw: Callable[[Project, str], None]
    wanted: str
    deed: str
    id: int = 0
    table: str | None = None
    stale: str | None = None


def render(project: Project) -> None:
    if jobs.watch(project, ImportFile, ImportDatabase, ChooseTarget, SetUpGoal):
        return
    sources, aim = project.tables.sources, _aim(project)
    if not sources:
        st.info(md(f"Load a file to begin{aim.wanted}"))
        load.render(project, None)
        return

    newest = max(sources.values(), key=lambda entry: (entry.body.report.format != CAMPAIGN, entry.id))
    name = aim.table if aim.table and aim.id > newest.id else newest.body.name
    # New data or a new target gives these widgets new keys, which brings the result to the front.
    state = f"{newest.id} {aim.tab} {aim.id}"
    if len(sources) > 1:
        name = st.selectbox(
            "Table", list(sources), list(sources).index(name), key=f"table {state}", width=360
        )
    if not aim.table:
        st.markdown(f"**Next step.** Look the data over, then {aim.deed} on the **{aim.tab}** tab.")
    tabs = {
        "Describe": describe.render,
        "Quality": quality.render,
        aim.tab: aim.draw,
        "Explore": explore.render,
        "SQL": query.render,
        "Report": report.render,
        "Load": load.render,
        "Write": writing.form,
    }
    front = aim.tab if aim.id > newest.id or aim.table == name else "Describe"
    navigation.tabs(tabs, f"data tab {state}", project, name, front=front)
    if aim.table and not aim.stale:
        navigation.onward("preparation")


def _aim(project: Project) -> _Aim:
    if pursuit := project.goals.current:
        wanted = f". It should answer the question: {pursuit.goal.question}"
        aim = partial(_Aim, "Set-up", partial(setup.render, pursuit), wanted, "say which columns to use")
        made = pursuit.setups.current
        return aim(made.id, made.table, pursuit.setups.stale(made)) if made else aim()
    wanted = ": one row for each customer, with a column that holds what to predict."
    aim, design = (
        partial(_Aim, "Target", target.render, wanted, "choose what to predict"),
        project.data.design,
    )
    return aim(design.id, design.body.name, project.data.stale) if design else aim()
