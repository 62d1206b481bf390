"""The Plans tab: deployment, monitoring and maintenance, and the closing review."""

import streamlit as st

from dm_lib.project.project import Project
from dm_lib.project.sections.review import PLANS, outside_plan
from dm_lib.report.section import Section
from dm_lib.ui import forms
from dm_lib.ui.messages import refusals, saved
from dm_lib.ui.sections import show


def render(project: Project) -> None:
    show(Section("", outside_plan(project)))
    for kind, (title, name) in PLANS.items():
        # The form is drawn as the browser last had it, or a save by somebody else would wipe what was typed.
        key, stored = f"{name} as shown", project.review.plan(kind)
        seen = st.session_state.setdefault(key, stored or kind())
        with st.container(border=True):
            st.subheader(title, anchor=False)
            if edited := forms.form(name, seen, f"Save {name}"):
                with refusals():
                    project.review.save(edited, seen)
                    del st.session_state[key]
                    saved()
        if stored and stored != seen and not edited:
            del st.session_state[key]
            st.rerun()
