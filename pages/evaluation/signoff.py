"""The Sign-off tab: approving or rejecting what is on the page, and comments."""

from functools import partial

import streamlit as st

from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.project.sections import review
from dm_lib.report.section import Section
from dm_lib.ui import opinions
from dm_lib.ui.messages import md
from dm_lib.ui.sections import show

_SHOWN = "case as shown"


def render(project: Project, candidate: Candidate) -> None:
    show(Section("", [review.verdict(project, candidate), *review.signatures(project, candidate)]))
    if stale := project.modeling.stale(candidate):
        st.caption(md(f"Only a current model can be signed off. {stale}"))
    else:
        case = project.signoffs.case(candidate)
        show(review.case_section(project, case), titled=True)
        # A click runs the page again on the project as it is by then, which may not be what was read.
        opinions.sign_form(partial(project.signoffs.sign, st.session_state.get(_SHOWN, case)))
        st.session_state[_SHOWN] = case
    opinions.approval_rule(project)
    opinions.comments(review.comments(project), partial(project.review.comment, candidate))
