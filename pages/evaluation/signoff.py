"""The Sign-off tab: approving or rejecting what is on the page, and comments."""

import streamlit as st

from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.project.sections import review
from dm_lib.report.section import Section
from dm_lib.store.reviews import Case
from dm_lib.ui.messages import md, refusals, saved
from dm_lib.ui.sections import show, show_block

_SHOWN = "case as shown"


def render(project: Project, candidate: Candidate) -> None:
    show(Section("", [review.verdict(project, candidate), *review.signatures(project, candidate)]))
    if stale := project.modeling.stale(candidate):
        st.caption(md(f"Only a current model can be signed off. {stale}"))
    else:
        case = project.signoffs.case(candidate)
        show(review.case_section(project, case), titled=True)
        # A click runs the page again on the project as it is by then, which may not be what was read.
        _sign(project, st.session_state.get(_SHOWN, case))
        st.session_state[_SHOWN] = case
    if project.actor.may_edit:
        _rule(project)
    _comments(project, candidate)


def _sign(project: Project, seen: Case) -> None:
    with st.form(f"sign {st.session_state.get('signed', 0)}", border=False, enter_to_submit=False):
        reason = st.text_area("Reason", height="content", placeholder="Needed for a rejection.")
        with st.container(horizontal=True):
            approve = st.form_submit_button("Approve", type="primary", icon=":material/check:")
            reject = st.form_submit_button("Reject", icon=":material/close:")
        if approve or reject:
            with refusals():
                project.signoffs.sign(seen, approve, reason)
                _clear("signed", "Approved" if approve else "Rejected")


def _rule(project: Project) -> None:
    required = project.signoffs.required
    label = "Require approval before deployment"
    if st.toggle(label, required, key=f"{label} {required}") != required:
        project.signoffs.require(not required)
        saved()


def _comments(project: Project, candidate: Candidate) -> None:
    st.subheader("Comments", anchor=False)
    if blocks := review.comments(project):
        with st.container(border=True, gap="xsmall"):
            for block in blocks:
                show_block(block)
    with st.form(f"comment {st.session_state.get('commented', 0)}", border=False, enter_to_submit=False):
        text = st.text_area("Your comment", height="content")
        if st.form_submit_button("Add the comment"):
            with refusals():
                project.review.comment(candidate, text)
                _clear("commented", "Comment added")


def _clear(counter: str, message: str) -> None:
    """A form's key counts this person's own saves, so that it empties after those and nobody else's."""
    st.session_state[counter] = st.session_state.get(counter, 0) + 1
    saved(message)
