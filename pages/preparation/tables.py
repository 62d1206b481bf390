"""The Build a table tab: joins, aggregates and as-of features, which replay when new data is scored."""

from collections.abc import Sequence
from functools import partial

import streamlit as st
from msgspec.structs import replace

from dm_lib.core.errors import UserError
from dm_lib.core.table import Column, fold, unique_names
from dm_lib.core.words import count, listing
from dm_lib.prepare.dataset import Dataset
from dm_lib.prepare.tables.history import History
from dm_lib.prepare.tables.registry import TABLE_STEPS, AnyTableStep
from dm_lib.prepare.tables.snapshot import Snapshot
from dm_lib.profile.kinds import names_a_person
from dm_lib.project.data import Choice
from dm_lib.project.project import Project
from dm_lib.project.work import BuildTable, ChooseTarget
from dm_lib.report.preparation import table_effect_text
from dm_lib.store.records import Build
from dm_lib.ui import forms, jobs, navigation
from dm_lib.ui.messages import md, refusals
from dm_lib.ui.sections import paged_rows
from dm_lib.ui.steps import add_menus, editor, step_list

_NEW = "A new table"


def render(project: Project) -> None:
    if jobs.watch(project, BuildTable):
        return
    sources, built = project.tables.sources, project.building.built
    names = sorted(built, key=lambda name: -sources[name].id)
    name = None
    if names:
        name = st.selectbox(
            "Table", [*names, None], format_func=lambda n: n or _NEW, key=f"built {names}", width=360
        )
    if name:
        _steps(project, name, built[name])
    else:
        _new(project)


def _new(project: Project) -> None:
    st.markdown(
        "Join, append or aggregate tables, or turn transactions into one row for each customer as of a date. "
        "The imported tables stay as they are, and the steps replay when you score new data."
    )
    names = list(project.tables.sources)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        base = st.selectbox("Start from", names, width=300)
        name = st.text_input("Name of the new table", unique_names(["model_input"], names)[0], width=300)
        if st.button("Create table", type="primary"):
            with refusals():
                if fold(name) in map(fold, names):
                    raise UserError(f"There is already a table “{name}”. Give the new one another name.")
                jobs.start(project, BuildTable(name, Dataset(base), None))


def _steps(project: Project, name: str, build: Build) -> None:
    dataset, table = build.dataset, project.tables.table(name)
    rebuild = partial(_rebuild, project, name, dataset)
    if outdated := project.building.outdated(project.tables.source(name).body):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.warning(md(f"There is a newer version of {listing(outdated)}."))
            if st.button("Build again", type="primary"):
                rebuild(dataset.steps)
    st.markdown(
        md(
            f"Starting from “{dataset.base}”:"
            if dataset.steps
            else f"So far it is a copy of “{dataset.base}”. Add a step."
        )
    )

    def details(n: int) -> None:
        st.caption(md(table_effect_text(build.effects[n])))

    step_list(dataset.steps, details, lambda n: _edit(project, name, build, n, dataset.steps[n]), rebuild)
    with st.container(horizontal=True, vertical_alignment="center"):
        if kind := add_menus({"Add a table step": TABLE_STEPS}):
            _edit(project, name, build, len(dataset.steps), kind)
        if (earlier := project.building.previous(name)) and st.button("Undo", icon=":material/undo:"):
            jobs.start(project, BuildTable(name, earlier, project.tables.source(name).id))
        _use(project, name)
    st.markdown(f"**{count(table.rows, 'row')} and {count(len(table.columns), 'column')}**")
    paged_rows(f"built {name}", table)


def _rebuild(project: Project, name: str, dataset: Dataset, steps: tuple[AnyTableStep, ...]) -> None:
    jobs.start(project, BuildTable(name, replace(dataset, steps=steps), project.tables.source(name).id))


def _edit(
    project: Project, name: str, build: Build, n: int, start: AnyTableStep | type[AnyTableStep]
) -> None:
    """Edit the step at this position, or put a new one of a kind there."""
    steps, tables = build.dataset.steps, project.tables.all()
    columns = build.effects[n - 1].columns if n else tables[build.dataset.base].columns
    others = {other: table.columns for other, table in tables.items() if other != name}
    rest = steps[n:] if isinstance(start, type) else steps[n + 1 :]

    def check_and_save(step: AnyTableStep) -> None:
        # Tried here first, so that a mistake leaves the form open with all that was typed.
        with st.spinner("Trying the step"):
            project.building.check(Dataset(build.dataset.base, (*steps[:n], step)))
        _rebuild(project, name, build.dataset, (*steps[:n], step, *rest))

    editor(
        start, forms.Choices(columns, others, _hints(build.dataset, n, list(others), columns)), check_and_save
    )


def _hints(dataset: Dataset, n: int, tables: list[str], columns: Sequence[Column]) -> dict[str, str]:
    """A new step starts with the table, key and date that the steps before it used."""
    hints = {"table": next((name for name in tables if name != dataset.base), dataset.base)}
    if person := next((column.name for column in columns if names_a_person(column.name)), None):
        hints |= {"key": person, "on": person}
    for step in dataset.steps[:n]:
        if isinstance(step, Snapshot | History):
            table = step.table if isinstance(step, History) else dataset.base
            hints |= {"table": table, "key": step.key, "date": step.date}
    return hints


def _use(project: Project, name: str) -> None:
    """The way on to modeling with this table."""
    design, source = project.data.design, project.tables.source(name)
    if pursuit := project.goals.current:
        if not ((setup := pursuit.setups.current) and setup.table == name):
            navigation.link("data", "When it is ready, set the goal up on it")
        return
    if design and design.body.source == source.id:
        return
    choice = Choice.behind(design.body) if design else None
    if choice and project.tables.table(name).find(choice.target):
        if st.button("Model this table", type="primary", help="It keeps the target, the key and the split."):
            jobs.start(project, ChooseTarget(replace(choice, table=name)))
    else:
        navigation.link("data", "When it is ready, choose its target")
