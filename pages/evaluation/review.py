"""The Process review tab: what was neglected, and what to do next."""

import streamlit as st

from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.project.sections.review import review_section
from dm_lib.report.review import STEPS
from dm_lib.ui.messages import refusals, saved
from dm_lib.ui.sections import show


def render(project: Project, candidate: Candidate) -> None:
    show(review_section(project, candidate))
    if not project.actor.may_edit:
        return
    decision = project.review.decision
    with st.form(f"decision {decision.id if decision else ''}", enter_to_submit=False):
        step = st.radio(
            "Decision",
            list(STEPS),
            list(STEPS).index(decision.body.step) if decision else 0,
            format_func=lambda step: STEPS[step].capitalize(),
            horizontal=True,
        )
        reason = st.text_area("Reason", height="content", placeholder="Needed for going back or stopping.")
        if st.form_submit_button("Record the decision", type="primary"):
            with refusals():
                project.review.decide(candidate, step, reason)
                saved()
