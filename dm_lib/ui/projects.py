"""Which project this browser tab is looking at. The address holds it, so a reload keeps it."""

import itertools
import os
from pathlib import Path
from typing import Literal

import streamlit as st

from dm_lib.access.actor import Actor
from dm_lib.core.errors import UserError
from dm_lib.project.project import Project, is_project, named, projects
from dm_lib.project.work import BuildDemo
from dm_lib.ui import viewing
from dm_lib.ui.messages import md, refusals


def current() -> Project | None:
    project: Project | None = st.session_state.get("project")
    return project


def actor() -> Actor:
    known: Actor = st.session_state["actor"]
    return known


def picker(visitor: Actor) -> None:
    """Draw the sidebar, and open the chosen project afresh for this run of the page."""
    known = _known()
    wishes = (st.query_params.get("project"), st.session_state.get("project name"), *known)
    name = next((wish for wish in wishes if wish in known), None)
    if wishes[0] and wishes[0] != name:
        st.warning(md(f"There is no project “{wishes[0]}”." + f" This is “{name}”." * bool(name)))
    if name != st.session_state.get("project name"):
        _forget_forms()
    st.session_state["project"], st.session_state["project name"] = None, name
    st.session_state["actor"] = visitor
    if name is None:
        return
    if st.query_params.get("project") != name:
        st.query_params["project"] = name
    with st.sidebar:
        names = sorted(known, key=str.lower)
        if (chosen := st.selectbox("Project", names, names.index(name), key=f"picker {name}")) != name:
            _switch(chosen)
        if visitor.may_edit:
            with st.popover("New project", icon=":material/add:", width="stretch", key=f"new {name}"):
                new_project_form("sidebar")
                demo_button("secondary")
    project = st.session_state["project"] = Project(known[name], visitor)
    viewing.follow(project)
    if project.is_demo:
        st.sidebar.caption("This is the demo: a made-up business with generated data.")


def new_project_form(place: str) -> None:
    with st.form(f"new project {place}", border=False):
        name = st.text_input("Project name", _unused("My project"))
        if st.form_submit_button("Create project", type="primary"):
            with refusals():
                if is_project(named(name)):
                    raise UserError(f"There is already a project “{name}”. Pick it, or give another name.")
                _switch(_create(name).name, go_home=True)


def demo_button(style: Literal["primary", "secondary"]) -> None:
    if st.button("Build the demo", type=style, key=f"demo {style}"):
        project = _create(_unused("Mail-order demo"))
        BuildDemo().start(project)
        _switch(project.name, go_home=True)


def _create(name: str) -> Project:
    return Project.open(str(named(name)), create=True, actor=actor())


def _known() -> dict[str, Path]:
    """The projects that an address may name, the default first."""
    launched = [
        Path(folder) for folder in [os.environ.get("DM_PROJECT")] if folder and is_project(Path(folder))
    ]
    known: dict[str, Path] = {}
    for folder in [*launched, *projects()]:
        if known.setdefault(folder.name, folder) != folder:
            known[f"{folder.name} (in {folder.parent.name})"] = folder
    return known


def _unused(name: str) -> str:
    names = itertools.chain([name], (f"{name} {n}" for n in itertools.count(2)))
    return next(name for name in names if not named(name).exists())


def _switch(name: str, go_home: bool = False) -> None:
    if go_home:
        st.switch_page(st.session_state["pages"]["home"], query_params={"project": name})
    st.query_params.from_dict({"project": name})
    st.rerun()


def _forget_forms() -> None:
    """What was typed for one project must not be saved into another."""
    for key in list(st.session_state):
        if key != "pages":
            del st.session_state[key]
