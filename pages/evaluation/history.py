"""The History tab: who did what, the latest first."""

import streamlit as st

from dm_lib.project.history import events
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.report.review import history_grid
from dm_lib.ui.sections import show_block

_PAGE_ROWS = 25


def render(project: Project, candidate: Candidate) -> None:
    past = events(project)[::-1]
    wanted = st.text_input("Search", placeholder="A person, a table or a word", width=360).strip().casefold()
    if not (found := [event for event in past if wanted in f"{event.author} {event.text}".casefold()]):
        st.caption("Nothing in the history has those words.")
        return
    slot, pages = st.container(), -(-len(found) // _PAGE_ROWS)
    page = st.pagination(pages, key=f"history {wanted}") if pages > 1 else 1
    with slot:
        show_block(history_grid(found[(page - 1) * _PAGE_ROWS : page * _PAGE_ROWS]))
