"""The Assess tab: one model's errors on validation rows, and its learning curve."""

import streamlit as st

from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.project.sections.assessment import bias_and_variance, errors
from dm_lib.project.sections.structure import description_length
from dm_lib.project.work import DrawLearningCurve
from dm_lib.ui import jobs
from dm_lib.ui.sections import show


def render(project: Project, candidate: Candidate) -> None:
    cutoff = 0.5
    if candidate.design.task.kind == "two classes":
        cutoff = st.slider("Cut-off for the confusion matrix", 0.01, 0.99, cutoff, 0.01, width=420)
    show(errors(project, candidate, cutoff))
    if length := description_length(project, candidate):
        show(length, titled=True)
    if section := bias_and_variance(project, candidate):
        show(section, titled=True)
        return
    st.subheader("Bias and variance", anchor=False)
    if not jobs.watch(project, DrawLearningCurve):
        st.caption("A learning curve refits the model on fewer rows, and shows whether more would help.")
        if st.button("Draw the learning curve"):
            jobs.start(project, DrawLearningCurve(candidate.name))
