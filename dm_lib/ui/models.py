"""What every page that shows a model says about it."""

import streamlit as st

from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.project.sections.assessment import colour
from dm_lib.project.sections.modeling import question
from dm_lib.report.curves import Curve
from dm_lib.report.later import later_warning
from dm_lib.ui.messages import md, saved
from dm_lib.ui.sections import show_block


def cautions(project: Project, candidate: Candidate) -> None:
    """The reasons to doubt a model's figures, which stay beside them until they are settled."""
    if stale := project.modeling.stale(candidate):
        st.warning(md(f"This model is out of date. {stale} Train it again."), icon=":material/history:")
    show_block(later_warning(candidate.result))
    for column in project.modeling.open_questions(candidate):
        ask(project, column)


def ask(project: Project, column: str) -> None:
    """The question about a dominant column."""
    with st.container(border=True):
        st.markdown(f":orange-badge[Question] {md(question(column))}")
        with st.container(horizontal=True):
            for label, known in (("Yes, it is known in time", True), ("No, exclude it", False)):
                if st.button(label, key=f"answer {column} {known}"):
                    project.preparation.answer(column, known)
                    saved()


def validation_curve(project: Project, candidate: Candidate) -> Curve:
    return Curve(candidate.label, colour(project, candidate), project.modeling.predictions(candidate).ranking)
