"""Evaluation: whom to contact and what it will earn."""

import streamlit as st

from dm_lib.core.words import count
from dm_lib.project import sections
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.report.curves import Curve, curves_section
from dm_lib.report.lift import criteria_section, lift_section
from dm_lib.ui import navigation
from dm_lib.ui.models import cautions, colour, model_picker
from dm_lib.ui.sections import show


def render(project: Project) -> None:
    if not (selected := project.modeling.selected):
        navigation.first("There is no model to evaluate yet. Train one first.", "modeling")
        return
    ranking, policy = project.evaluation.best_evidence(selected), project.evaluation.policy(selected)
    show(sections.recommendation(project, selected))
    cautions(project, selected)
    _evidence(project, selected)
    if not policy.economics:
        navigation.first("To see profit, state what a contact costs and a response earns.", "business")
    show(criteria_section(project.business.brief.all_criteria, policy, ranking))
    show(curves_section(Curve(selected.label, colour(project, selected), ranking), policy))
    show(lift_section(ranking, policy), titled=True)
    model_picker(project, selected)
    navigation.onward("deployment")


def _evidence(project: Project, selected: Candidate) -> None:
    """Which rows the figures come from, and the way to open the holdout."""
    rows, openings = selected.design.counts.holdout, len(project.evaluation.openings(selected))
    if project.evaluation.is_open(selected):
        st.caption(
            f"{selected.label}, measured on the holdout: {count(rows, 'row')} that it never saw, scaled to the "
            f"population. The holdout has been opened {'once' if openings == 1 else f'{openings} times'}."
        )
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        closed = (
            "The holdout is closed; open it once you have settled on a model."
            if rows
            else "There is no holdout."
        )
        st.caption(f"{selected.label}, measured on validation rows. {closed}", width="stretch")
        if rows and st.button(
            "Open the holdout", icon=":material/lock_open:", help="Each opening is recorded."
        ):
            project.evaluation.open_holdout(selected)
            st.rerun()
