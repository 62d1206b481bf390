"""Evaluation: what to do, what it will earn, and how sure that is."""

import streamlit as st

from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.project.sections import evaluation
from dm_lib.project.sections.assessment import colour
from dm_lib.project.sections.renewal import against_parent
from dm_lib.project.work import OpenHoldout
from dm_lib.report.section import Section
from dm_lib.ui import jobs, navigation, opinions, reports, viewing
from dm_lib.ui.messages import saved
from dm_lib.ui.models import cautions
from dm_lib.ui.sections import show, show_block
from pages.evaluation import compare, lift, profit, review, robustness, signoff

_TABS = {
    "Lift": lift.render,
    "Profit": profit.render,
    "Compare": compare.render,
    "Robustness": robustness.render,
    "Process review": review.render,
    "Sign-off": signoff.render,
    "History": lambda project, _: opinions.history(project),
    "Report": lambda project, _: reports.downloads(project),
}


def render(project: Project) -> None:
    if not (candidate := viewing.viewed(project)):
        navigation.first("There is no model to evaluate yet. Train one first.", "modeling")
        return
    show(evaluation.recommendation(project, candidate))
    show_block(evaluation.provenance(project, candidate))
    _controls(project, candidate)
    # Each part has a slot of its own, so that the tabs keep their place when one of them comes or goes.
    with st.container():
        if project.actor.may_edit:
            cautions(project, candidate)
        else:
            show(Section("", evaluation.doubts(project, candidate)))
        show(evaluation.criteria(project, candidate))
        if candidate.result.renewed:
            show(against_parent(project, candidate), titled=True)
        show(Section("", evaluation.leading_chart(project, candidate, colour(project, candidate))))
    navigation.tabs(_TABS, "evaluation tab", project, candidate)
    navigation.onward("deployment")


def _controls(project: Project, candidate: Candidate) -> None:
    with st.container():
        opening = jobs.watch(project, OpenHoldout)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        viewing.picker(project)
        if not project.actor.may_edit:
            return
        if candidate.name != project.modeling.require_selected().name and st.button("Select this model"):
            project.modeling.select(candidate.name)
            saved("Selected")
        closed = candidate.design.counts.holdout and not project.evaluation.is_open(candidate)
        advice = "Open it once you have settled on a model. Each opening is recorded."
        if closed and st.button(
            "Open the holdout", icon=":material/lock_open:", help=advice, disabled=opening
        ):
            jobs.start(project, OpenHoldout(candidate.name))
