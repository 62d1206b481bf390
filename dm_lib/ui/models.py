"""What every page that shows a model says about it."""

import streamlit as st

from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.project.sections.assessment import colour as colour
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


def model_picker(project: Project, selected: Candidate) -> None:
    """Changing it changes the project's selected model."""
    labels = {candidate.name: candidate.label for candidate in reversed(project.modeling.candidates)}
    names = list(labels)
    key = f"model {selected.name} {len(names)}"
    name = st.selectbox(
        "Selected model", names, names.index(selected.name), labels.__getitem__, key, width=360
    )
    if name != selected.name:
        project.modeling.select(name)
        del st.session_state[key]
        st.rerun()


def validation_curve(project: Project, candidate: Candidate) -> Curve:
    return Curve(candidate.label, colour(project, candidate), project.modeling.predictions(candidate).ranking)
