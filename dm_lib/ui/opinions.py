"""The forms of a review, whatever the goal: signing off, the rule that needs it, comments, and the history."""

from collections.abc import Callable, Sequence

import streamlit as st

from dm_lib.project.history import events
from dm_lib.project.project import Project
from dm_lib.report.review import history_grid
from dm_lib.report.section import Block
from dm_lib.ui.messages import refusals, saved
from dm_lib.ui.sections import show_block

_PAGE_ROWS = 25


def sign_form(sign: Callable[[bool, str], None], about: str = "") -> None:
    """`sign` gets the approval and its reason. A click counts only if `about` is still what was on the page."""
    with st.form(f"sign {about} {st.session_state.get('signed', 0)}", border=False, enter_to_submit=False):
        reason = st.text_area("Reason", height="content", placeholder="Needed for a rejection.")
        with st.container(horizontal=True):
            approve = st.form_submit_button("Approve", type="primary", icon=":material/check:")
            reject = st.form_submit_button("Reject", icon=":material/close:")
        if approve or reject:
            with refusals():
                sign(approve, reason)
                _clear("signed", "Approved" if approve else "Rejected")


def approval_rule(project: Project) -> None:
    required, label = project.signoffs.required, "Require approval before deployment"
    if project.actor.may_edit and st.toggle(label, required, key=f"{label} {required}") != required:
        project.signoffs.require(not required)
        saved()


def comments(made: Sequence[Block], add: Callable[[str], None]) -> None:
    st.subheader("Comments", anchor=False)
    if made:
        with st.container(border=True, gap="xsmall"):
            for block in made:
                show_block(block)
    with st.form(f"comment {st.session_state.get('commented', 0)}", border=False, enter_to_submit=False):
        text = st.text_area("Your comment", height="content")
        if st.form_submit_button("Add the comment"):
            with refusals():
                add(text)
                _clear("commented", "Comment added")


def history(project: Project) -> None:
    """Who did what, the latest first."""
    past = events(project)[::-1]
    wanted = st.text_input("Search", placeholder="A person, a table or a word", width=360).strip().casefold()
    if not (found := [event for event in past if wanted in f"{event.author} {event.text}".casefold()]):
        st.caption("Nothing in the history has those words.")
        return
    slot, pages = st.container(), -(-len(found) // _PAGE_ROWS)
    page = st.pagination(pages, key=f"history {wanted}") if pages > 1 else 1
    with slot:
        show_block(history_grid(found[(page - 1) * _PAGE_ROWS : page * _PAGE_ROWS]))


def _clear(counter: str, message: str) -> None:
    """A form's key counts this person's own saves, so that it empties after those and nobody else's."""
    st.session_state[counter] = st.session_state.get(counter, 0) + 1
    saved(message)
