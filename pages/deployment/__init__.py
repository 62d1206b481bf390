"""Deployment: the live model, new rows, their scores and their drift."""

from collections.abc import Callable

import streamlit as st

from dm_lib.project.modeling import Candidate
from dm_lib.project.monitor_work import CheckBatch
from dm_lib.project.project import Project
from dm_lib.project.sections.registry import live_text
from dm_lib.project.work import Deploy
from dm_lib.ui import jobs, navigation, transfers
from dm_lib.ui.messages import md, refusals
from dm_lib.ui.models import cautions
from pages.deployment import (
    alerts,
    batches,
    campaigns,
    endpoint,
    evidently,
    export,
    plans,
    registry,
    renewal,
    score,
)


def render(project: Project) -> None:
    if jobs.watch(project, Deploy):
        return
    project = _turned_to_a_name(project)
    if not project.deployments.live:
        exports = {"Export": export.render} if project.modeling.selected else {}
        navigation.tabs(
            {"Deploy": _first_deployment, **exports, "Plans": plans.render}, "undeployed tab", project
        )
        return
    if stale := project.deployments.stale:
        with st.container(border=True):
            st.markdown(f":orange-badge[Stale] {md(stale)}")
            _offer(project, project.modeling.require_selected())
    st.caption(md(live_text(project)))
    if jobs.watch(project, CheckBatch):
        return
    renewal.render(project)
    tabs: dict[str, Callable[[Project], None]] = (
        batches.TABS | {"Evidently report": evidently.render} if project.monitoring.batches else {}
    )
    tabs |= {"Score": score.render, "Campaigns": campaigns.render, "Versions": registry.render}
    tabs |= {
        "Export": export.render,
        "Endpoint": endpoint.render,
        "Alerts": alerts.render,
        "Plans": plans.render,
    }
    # Each new batch gives the tabs a new key, and so brings its result to the front.
    last = project.monitoring.last_loaded
    key = f"deployment tab {last and last.id} {transfers.rounds('checked')}"
    navigation.tabs(tabs, key, project, front="Batch" if project.monitoring.latest else "Score")


def _turned_to_a_name(project: Project) -> Project:
    names = list(project.deployments.lines)
    if len(names) < 2:
        return project
    return project.on(st.selectbox("Deployment", names, key="deployment", width=360, persist_state="session"))


def _first_deployment(project: Project) -> None:
    if not (selected := project.modeling.selected):
        navigation.first("There is no model to deploy yet. Train one first.", "modeling")
        return
    st.info(
        "Nothing is deployed yet. Deploying fixes the model and any cut-off, so that batches can be scored."
    )
    _offer(project, selected)


def _offer(project: Project, selected: Candidate) -> None:
    cautions(project, selected)
    allowed = False
    with refusals():
        project.signoffs.clearance(selected)
        allowed = not project.modeling.late_inputs(selected)
    with st.container(horizontal=True):
        if st.button(
            f"Deploy {selected.label}", type="primary", icon=":material/rocket_launch:", disabled=not allowed
        ):
            jobs.start(project, Deploy(selected.name))
        if project.deployments.live and st.button("Add it as a challenger"):
            jobs.start(project, Deploy(selected.name, challenger=True))
