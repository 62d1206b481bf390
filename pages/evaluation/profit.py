"""The Profit tab: any depth at once, other approaches, and other assumptions."""

import streamlit as st

from dm_lib.evaluate.policy import Policy
from dm_lib.evaluate.predictions import Predictions
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.project.sections import evaluation
from dm_lib.project.sections.assessment import colour
from dm_lib.report.curves import Curve, approval_chart
from dm_lib.report.profit import depth_section, profit_section
from dm_lib.ui import navigation
from dm_lib.ui.messages import refusals, saved
from dm_lib.ui.sections import show, show_block
from pages.evaluation import parts


def render(project: Project, candidate: Candidate) -> None:
    policy, rows = project.evaluation.policy(candidate), project.evaluation.evidence(candidate)
    ranking = policy.ordered(rows).ranking
    if not policy.economics:
        if project.actor.may_edit:
            navigation.first("To see profit, state what acting costs and earns.", "business")
        else:
            st.info("No economics are stated, so there is no profit to show.")
        if ranking.amounts:
            return
    _depth(project, candidate, policy, rows)
    if policy.approves and not ranking.amounts:
        show_block(approval_chart(Curve(candidate.label, colour(project, candidate), ranking), policy))
    parts.table(project, evaluation.approaches(project, candidate), titled=True)
    if policy.economics:
        parts.table(project, evaluation.sensitivity(project, candidate), titled=True)
        st.subheader("Profit by depth", anchor=False)
        parts.table(project, profit_section(policy, rows, parts.groups(project, candidate, "profit")))


@st.fragment
def _depth(project: Project, candidate: Candidate, policy: Policy, rows: Predictions) -> None:
    """A fragment, so that moving the slider redraws only these figures."""
    own = policy.depth(policy.ordered(rows).ranking)
    start = round(100 * (1 - own if policy.approves else own), 1)
    label = "Approval rate" if policy.approves else f"Share {policy.terms.acted.lower()}"
    key = f"depth {candidate.name} {label} {start}"
    chosen = st.slider(label, 0.0, 100.0, start, 0.1, "%.1f%%", key=key)
    depth = own if chosen == start else round(1 - chosen / 100 if policy.approves else chosen / 100, 3)
    show(depth_section(policy, rows, depth))
    if not project.actor.may_edit:
        return
    with st.container(horizontal=True), refusals():
        advice = "Deployments then act on this share of each list, whatever its scores."
        if st.button("Fix this as the policy", help=advice, disabled=depth > policy.deepest):
            project.evaluation.fix_depth(candidate, depth)
            saved()
        if policy.fixed_depth is not None and st.button("Go back to the best cut-off"):
            project.evaluation.fix_depth(candidate, None)
            saved()
