"""The Robustness tab: the same figures within segments or periods, and selection rates."""

import streamlit as st

from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.project.sections.assessment import colour
from dm_lib.project.sections.robustness import by_group, segment_columns
from pages.evaluation import parts


def render(project: Project, candidate: Candidate) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        column = st.selectbox(
            "Segment or period",
            [*segment_columns(project, candidate), None],
            format_func=lambda name: name or "(order in the table)",
            help="Dates give periods, and numbers give ranges. Keys and free text are not offered.",
            key="robustness column",
            width=360,
        )
        on_holdout = parts.on_holdout(project, candidate, "robustness")
    skill, selection = by_group(project, candidate, column, on_holdout, colour(project, candidate))
    parts.table(project, skill)
    parts.table(project, selection, titled=True)
