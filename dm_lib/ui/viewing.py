"""Which model this browser tab is looking at. The address holds it, and looking changes nothing."""

import streamlit as st

from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.ui.messages import md


def viewed(project: Project) -> Candidate | None:
    """The model in the address, or else the selected one."""
    name = st.query_params.get("model")
    return next(
        (each for each in project.modeling.candidates if each.name == name), project.modeling.selected
    )


def picker(project: Project, label: str = "Model") -> None:
    """A list of the models, for looking at another one."""
    if not (shown := viewed(project)):
        return
    selected = project.modeling.require_selected().name
    labels = {
        each.name: each.label + " · selected" * (each.name == selected)
        for each in reversed(project.modeling.candidates)
    }
    names = list(labels)
    key = f"viewed {label} {shown.name} {selected} {len(names)}"
    name = st.selectbox(label, names, names.index(shown.name), labels.__getitem__, key, width=360)
    if name != shown.name:
        del st.session_state[key]
        st.query_params["model"] = name
        st.rerun()


def follow(project: Project) -> None:
    """Carry the address's model from page to page, until an analyst's training or selection moves on."""
    selected = project.modeling.selected
    now = selected.name if selected else None
    remembered, then = st.session_state.get("viewing", (None, now))
    name = st.query_params.get("model") or remembered
    if then != now and project.actor.may_edit:
        name = None
    elif name and name not in (each.name for each in project.modeling.candidates):
        instead = f" This is {selected.label}." if selected else ""
        st.warning(md(f"There is no model “{name}”.{instead}"))
        name = None
    st.session_state["viewing"] = (name, now)
    if not name:
        st.query_params.pop("model", None)
    elif st.query_params.get("model") != name:
        st.query_params["model"] = name
