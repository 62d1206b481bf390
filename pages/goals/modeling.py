"""Modeling for a goal: fit models, look into the selected one, and compare them."""

from functools import partial
from pathlib import Path

import msgspec
import streamlit as st

from dm_lib.core.output import write_rows
from dm_lib.project.goals import sections
from dm_lib.project.goals.blocks import settings_grid
from dm_lib.project.goals.models import LONGEST_NAME, Fitted
from dm_lib.project.goals.pursuit import Pursuit
from dm_lib.project.goals.work import FitGoal
from dm_lib.project.project import Project
from dm_lib.report.section import Section
from dm_lib.ui import forms, jobs, navigation, transfers
from dm_lib.ui.messages import md, refusals, saved
from dm_lib.ui.sections import show, show_block
from pages.goals.parts import Tab, asked, draw_tabs, section_tabs, starting, view_tabs

_FIT = "Fit another"


def render(project: Project, pursuit: Pursuit) -> None:
    if not (setup := pursuit.setups.current):
        navigation.first("There is nothing to learn from yet. Load a file and set the goal up first.", "data")
        return
    if jobs.watch(project, FitGoal):
        return
    if not (model := pursuit.models.selected):
        st.info(md(f"{pursuit.goal.question} Fit a model to “{setup.table}” to find out."))
        _fit(project, pursuit, None)
        return
    cautions, mined = sections.cautions(pursuit, model), pursuit.models.mined(model)
    show(Section("", [sections.result(pursuit, model), *cautions]))
    _downloads(pursuit, model)
    tabs: list[Tab] = [
        *section_tabs(pursuit.models.sections(model, "modeling")),
        *view_tabs(model, (view for view in pursuit.goal.views(mined) if view.page == "modeling")),
        *[("Rename", partial(_rename, pursuit, model, mined.names))] * bool(mined.names),
        ("Models", partial(_models, pursuit, model)),
        (_FIT, partial(_fit, project, pursuit, model)),
    ]
    # Another model gives the tabs a new key, and so brings its result to the front.
    draw_tabs(tabs, f"goal modeling tab {model.name} {bool(cautions)}", _FIT if cautions else None)
    navigation.onward("evaluation")


def _fit(project: Project, pursuit: Pursuit, model: Fitted | None) -> None:
    key, table = f"method {pursuit.goal.key} {model and model.name}", pursuit.setups.require().source.table
    start = starting(key) or (pursuit.models.method(model) if model else pursuit.goal.method())
    values = forms.fields(key, start, forms.Choices(table.columns))
    if st.button("Fit the model", type="primary"):
        with refusals():
            method = msgspec.to_builtins(asked(key, forms.build(start, values)))
            jobs.start(project, FitGoal(pursuit.goal.key, method))


def _downloads(pursuit: Pursuit, model: Fitted) -> None:
    def write(name: str, path: Path) -> None:
        write_rows(pursuit.models.table(model, name), path)

    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(md(f"{model.heading}, fitted to “{model.setup.table}”."), width="stretch")
        for name in model.body.tables:
            transfers.download(md(f"{name} as CSV"), f"{name}.csv", partial(write, name))


def _rename(pursuit: Pursuit, model: Fitted, names: tuple[str, ...]) -> None:
    st.caption("The names appear on every page, in reports and in scored files.")
    with st.form(f"names {model.name} {names}", border=False):
        with st.grid(2, min_column_width=260):
            typed = [
                st.text_input(f"Name {n}", name, max(LONGEST_NAME, len(name)))
                for n, name in enumerate(names, 1)
            ]
        if st.form_submit_button("Save the names", type="primary"):
            with refusals():
                pursuit.models.rename(model, typed)
                saved()


def _models(pursuit: Pursuit, selected: Fitted) -> None:
    show_block(sections.models(pursuit))
    models = pursuit.models.all
    names = list(reversed(models))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox(
            "Model", names, names.index(selected.name), lambda n: models[n].heading, width=420
        )
        if st.button("Select this model", disabled=name == selected.name):
            pursuit.models.select(models[name])
            saved("Selected")
    setup, method = st.columns(2, gap="large")
    with setup:
        show_block(settings_grid(models[name].setup.settings, "Set-up"))
    with method:
        show_block(settings_grid(pursuit.models.method(models[name]), "Method"))
