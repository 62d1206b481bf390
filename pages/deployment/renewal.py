"""Acting on the verdict: retrain, recalibrate or reset the reference, and see a challenger through review."""

from typing import Literal

import streamlit as st

from dm_lib.core.words import listing
from dm_lib.project.lines import Version
from dm_lib.project.project import Project
from dm_lib.project.sections.renewal import challenge_text, reference_text
from dm_lib.project.watch.health import speaker
from dm_lib.project.watch.renewal import waiting
from dm_lib.project.watch.renewal_plans import fresh_batches, is_selective
from dm_lib.project.watch.renewal_work import Recalibrate, ResetReference, Retrain
from dm_lib.project.watch.resetting import eligible_batches, latest_sound, reference_batches
from dm_lib.ui import deliveries, jobs, transfers
from dm_lib.ui.messages import md, refusals, saved

_CHOOSER = "retrain"
_SOURCES = ("Recent batches alone", "A newer table or file")


def render(project: Project) -> None:
    if jobs.watch(project, Retrain, Recalibrate, ResetReference):
        return
    if challenger := waiting(project):
        _challenger(project, challenger)
    batch, fresh = speaker(project), fresh_batches(project)
    whole = bool(fresh) and not is_selective(fresh[-1].body)
    called = batch.verdict.level if batch and not challenger else None
    called = "retrain" if called == "recalibrate" and not whole else called
    newer = project.data.newer(project.deployments.scorer.design)

    def kind(level: str) -> Literal["primary", "tertiary"]:
        return "primary" if called == level else "tertiary"

    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        if fresh or newer:
            rows = (
                "its old table and the batches that have outcomes" if fresh else f"the newer {listing(newer)}"
            )
            help = md(f"Refit the same recipe and settings on {rows}. The result is a challenger.")
            if st.button("Retrain", type=kind("retrain"), icon=":material/model_training:", help=help):
                jobs.start(project, Retrain())
        help = "Keep the ranking, and fit the scores to the latest outcomes. The result is a challenger."
        if whole and st.button("Recalibrate", type=kind("recalibrate"), icon=":material/tune:", help=help):
            jobs.start(project, Recalibrate())
        other = st.popover(
            "Retrain on other rows",
            type="tertiary" if fresh or newer else kind("retrain"),
            on_change="rerun",
            key=f"other rows {transfers.rounds(_CHOOSER)}",
        )
        with other:
            if other.open:
                _other_rows(project, len(fresh) * whole)
        if eligible_batches(project):
            with st.popover("Reset the reference", type="tertiary"):
                _reset(project)
    if called == "retrain" and not (fresh or newer):
        st.caption("Retraining needs outcomes. Load those of recent batches, or give a table that has them.")


def _challenger(project: Project, version: Version) -> None:
    number, model = project.deployments.line.number(version), project.modeling.candidate(version.body.model)
    state = project.signoffs.approval(model).state
    with st.container(border=True):
        st.markdown(f":blue-badge[Challenger, version {number}] {md(challenge_text(project, version))}")
        with st.container(horizontal=True):
            if st.button("Review it", type="primary" if state in ("unsigned", "void") else "secondary"):
                st.switch_page(st.session_state["pages"]["evaluation"], query_params={"model": model.name})
            promote = st.button(
                f"Promote version {number}",
                type="primary" if state == "approved" else "secondary",
                disabled=state == "rejected" or (project.signoffs.required and state != "approved"),
            )
            retire = st.button("Retire it", type="primary" if state == "rejected" else "secondary")
        with refusals():
            if promote:
                project.deployments.promote(number)
                saved(f"Version {number} is live")
            if retire:
                project.deployments.retire(number)
                saved(f"Version {number} is retired")


def _other_rows(project: Project, batches: int) -> None:
    champion, work = project.deployments.scorer, None
    with st.container(width=560):
        if batches and st.radio("Learn from", _SOURCES, horizontal=True) == _SOURCES[0]:
            help = "Without the old training table. Best after a change that makes old rows misleading."
            work = Retrain(
                recent=st.number_input("How many", 1, batches, min(2, batches), help=help, width=200)
            )
            actions = st.container()
        else:
            st.caption(md(f"It replaces the old table, and must have “{champion.design.task.target}”."))
            delivery, actions = deliveries.chooser(project, champion, _CHOOSER)
            work = Retrain(delivery) if delivery else None
        if work and actions.button("Retrain on these", type="primary"):
            transfers.clear(_CHOOSER)
            jobs.start(project, work)


def _reset(project: Project) -> None:
    names = {entry.id: entry.body.name for entry in reversed(eligible_batches(project))}
    usual = [entry.id for entry in filter(None, [latest_sound(project)])]
    current = reference_text(project)
    with st.form(f"reset {current} {usual}", border=False, width=480):
        st.caption(md(f"{current}\nReset it after a change that you accept. Promises stay as they are."))
        chosen = st.multiselect("Batches", list(names), usual, names.__getitem__, select_all=False)
        reason = st.text_input("Why, for the history")
        with st.container(horizontal=True):
            reset = st.form_submit_button("Reset to these", type="primary")
            back = bool(reference_batches(project)) and st.form_submit_button("Go back to training")
        if (reset or back) and not (reason.strip() and (chosen or back)):
            st.error("Give a reason." if chosen or back else "Choose at least one batch.")
        elif reset or back:
            jobs.start(project, ResetReference(tuple(chosen) * reset, reason))
