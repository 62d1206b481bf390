"""The Versions tab: the champion and its challengers, promotion and rollback."""

import streamlit as st

from dm_lib.project.history import registry_events
from dm_lib.project.lines import Line, Version
from dm_lib.project.project import Project
from dm_lib.project.sections.registry import versions
from dm_lib.project.work import Deploy
from dm_lib.report.registry import schema_section
from dm_lib.report.review import history_grid
from dm_lib.ui import jobs
from dm_lib.ui.messages import md, refusals, saved
from dm_lib.ui.sections import show, show_block

_ROLES = ("A challenger", "The champion", "The champion of a new deployment")


def render(project: Project) -> None:
    line = project.deployments.line
    show(versions(project, line))
    version = _move(project, line) if len(line.versions) > 1 else line.versions[0]
    with st.expander(f"The columns that version {line.number(version)} needs"):
        show(schema_section(project.modeling.model(project.modeling.candidate(version.body.model)).inputs))
    with st.expander("Add a version"):
        _add(project, line)
    with st.expander("History"):
        show_block(history_grid(registry_events(project, line)))


def _move(project: Project, line: Line) -> Version:
    """Gives the version that is picked."""
    labels = {line.number(v): f"Version {line.number(v)}: {line.role(v)}" for v in reversed(line.versions)}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        number = st.selectbox(
            "Version", list(labels), format_func=labels.__getitem__, key=f"version {labels}", width=240
        )
        version, reason = (
            line.version(number),
            st.text_input("Reason, for the history", key=f"reason {labels}"),
        )
        promote = version != line.champion and st.button("Promote", type="primary")
        retire = version in line.challengers and st.button("Retire")
        earlier = line.previous
        back = earlier and st.button(f"Roll back to version {line.number(earlier)}", icon=":material/undo:")
    with refusals():
        if promote:
            project.deployments.promote(number, reason)
            saved(f"Version {number} is live")
        if retire:
            project.deployments.retire(number, reason)
            saved(f"Version {number} is retired")
        if back:
            saved(f"Version {line.number(project.deployments.roll_back(reason))} is live again")
    return version


def _add(project: Project, line: Line) -> None:
    labels = {each.name: each.label for each in reversed(project.modeling.candidates)}
    selected = list(labels).index(project.modeling.require_selected().name)
    model = st.selectbox("Model", list(labels), selected, labels.__getitem__, width=420)
    role = st.radio("Add it as", _ROLES, horizontal=True)
    name = st.text_input("Name of the new deployment", width=420).strip() if role == _ROLES[2] else line.name
    taken = role == _ROLES[2] and name.lower() in map(str.lower, project.deployments.lines)
    if taken:
        st.caption(md(f"There is already a deployment “{name}”. Give another name."))
    if st.button("Add the version", type="primary", disabled=taken or not name):
        jobs.start(project.on(name), Deploy(model, challenger=role == _ROLES[0]))
