"""Quality findings that one click turns into a step of the recipe."""

import streamlit as st

from dm_lib.core.words import count
from dm_lib.project.project import Project
from dm_lib.ui.messages import md, refusals, saved

_MOST_SHOWN = 30


def remedies(project: Project, expanded: bool) -> None:
    if not (found := project.preparation.remedies()):
        return
    with st.expander(
        f"{count(len(found), 'finding')} that a step can mend",
        expanded,
        icon=":material/build:",
        key="remedies",
        on_change="rerun",
    ):
        for finding, step in found[:_MOST_SHOWN]:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(f"{md(finding.message)}  \n:gray[{md(step.describe())}]", width="stretch")
                if st.button("Add to the recipe", key=f"mend {finding.code} {finding.column}"):
                    with refusals():
                        project.preparation.add(step)
                        saved("Added to the recipe")
