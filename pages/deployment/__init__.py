"""Deployment: the live model's health, new rows, their scores and their drift."""

from collections.abc import Callable

import streamlit as st

from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.project.sections.monitoring import overview, standing
from dm_lib.project.sections.registry import live_text
from dm_lib.project.watch.batches import origin
from dm_lib.project.watch.health import health, healths
from dm_lib.project.watch.work import CheckBatch
from dm_lib.project.work import Deploy
from dm_lib.ui import jobs, navigation, transfers
from dm_lib.ui.messages import md, refusals
from dm_lib.ui.models import cautions
from dm_lib.ui.sections import show_block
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

_TABS: dict[str, Callable[[Project], None]] = {
    "Score": score.render,
    "Campaigns": campaigns.render,
    "Versions": registry.render,
    "Export": export.render,
    "Endpoint": endpoint.render,
    "Alerts": alerts.render,
    "Plans": plans.render,
}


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
    show_block(standing(health(project)))
    st.caption(md(live_text(project)))
    if jobs.watch(project, CheckBatch):
        return
    renewal.render(project)
    if stale := project.deployments.stale:
        with st.container(border=True):
            st.markdown(f":orange-badge[Stale] {md(stale)}")
            selected = project.modeling.require_selected()
            if selected.name not in (version.body.model for version in project.deployments.line.challengers):
                _offer(project, selected)
    tabs = batches.tabs(project) | {"Evidently": evidently.render} if project.monitoring.batches else {}
    # Each new batch gives the tabs a new key, and so brings its result to the front.
    last = project.monitoring.last_loaded
    key = f"deployment tab {last and origin(last)} {transfers.rounds('checked')}"
    navigation.tabs(tabs | _TABS, key, project, front="Batch" if project.monitoring.latest else "Score")


def _turned_to_a_name(project: Project) -> Project:
    """With several deployments, the health of each comes first."""
    names = list(project.deployments.lines)
    if len(names) < 2:
        return project
    show_block(overview(healths(project)))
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
