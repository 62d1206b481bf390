"""Data preparation: the recipe as a list of steps, with a preview of what it makes."""

from collections.abc import Sequence
from typing import cast

import streamlit as st
from msgspec.structs import replace

from dm_lib.core.words import count, percent
from dm_lib.prepare.dataset import Dataset, Join
from dm_lib.prepare.preview import Preview
from dm_lib.prepare.registry import STEPS, AnyStep
from dm_lib.prepare.step import Fit
from dm_lib.prepare.steps.exclude import Exclude
from dm_lib.project.project import Project
from dm_lib.project.work import ChooseTarget
from dm_lib.report.preparation import finishing_note, learned_grid, recipe_answer
from dm_lib.store.records import Design
from dm_lib.ui import forms, jobs, navigation
from dm_lib.ui.messages import md, refusals, saved
from dm_lib.ui.models import ask
from dm_lib.ui.sections import show_block, show_rows


def render(project: Project) -> None:
    if jobs.watch(project, ChooseTarget):
        return
    if not (design := project.data.design):
        navigation.first("A recipe is fitted to a target. Load a file and choose one first.", "data")
        return
    recipe, stale = project.preparation.recipe, project.preparation.stale
    own = recipe is not None and (recipe.body.edited or not stale)
    steps = recipe.body.steps if recipe and own else project.preparation.suggestion()
    preview = None
    with refusals():
        preview = project.preparation.preview(steps)
    _headline(project, design.body, steps, preview, own)

    names = ("Recipe", "Preview", "Joined tables")
    recipe_tab, preview_tab, joins_tab = st.tabs(names, on_change="rerun", key="preparation tab")
    if recipe_tab.open:
        with recipe_tab:
            _steps(project, design.body, steps, preview)
    if preview_tab.open and preview:
        with preview_tab:
            _preview(design.body, preview)
    if joins_tab.open:
        with joins_tab:
            _joins(project, design.body)
    if recipe and not stale:
        navigation.onward("modeling")


def _headline(
    project: Project, design: Design, steps: Sequence[AnyStep], preview: Preview | None, own: bool
) -> None:
    answer = md(recipe_answer(preview, project.preparation.predictors(design).names)) if preview else ""
    with st.container(horizontal=True, vertical_alignment="center"):
        if not own:
            st.info(answer, title="A suggested recipe, for you to accept or edit")
            if st.button("Accept recipe", type="primary", disabled=not preview):
                _save(project, steps, edited=False)
        elif stale := project.preparation.stale:
            st.warning(f"{md(stale)} {answer}")
            if st.button("Keep my recipe", disabled=not preview):
                _save(project, steps)
            if st.button("Use a new suggestion", type="primary"):
                _save(project, project.preparation.suggestion(), edited=False)
        elif preview:
            st.success(answer)
    for column in project.data.study(design).dominant if preview else ():
        if preview and column in preview.before.column_names and column not in project.preparation.answers:
            ask(project, column)


def _steps(project: Project, design: Design, steps: tuple[AnyStep, ...], preview: Preview | None) -> None:
    choices = forms.Choices(project.preparation.predictors(design).columns)
    for n in range(len(steps)):
        with st.container(border=True, gap="xsmall"):
            _step(project, steps, n, preview.fits[n] if preview else None, choices)
    if preview:
        show_block(finishing_note(preview))
    with st.container(horizontal=True):
        kinds = {kind.title: kind for kind in STEPS}
        if title := st.menu_button("Add a step", list(kinds), icon=":material/add:"):
            _edit(project, steps, None, kinds[title], choices)
        if steps != (suggested := project.preparation.suggestion()) and st.button(
            "Go back to the suggestion"
        ):
            _save(project, suggested, edited=False)
        if (earlier := project.preparation.previous) and st.button("Undo", icon=":material/undo:"):
            _save(project, earlier.steps, earlier.edited)


def _step(
    project: Project, steps: tuple[AnyStep, ...], n: int, fit: Fit | None, choices: forms.Choices
) -> None:
    step, before, after = steps[n], steps[:n], steps[n + 1 :]

    def action(label: str, icon: str, disabled: bool = False) -> bool:
        return st.button("", f"{label} {n} {step}", label, icon=f":material/{icon}:", disabled=disabled)

    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        heading = f"**{n + 1}\\. {md(step.describe())}**{'' if step.enabled else ' :gray-badge[Off]'}"
        st.markdown(f"{heading}  \n:gray[{md(step.reason)}]" if step.reason else heading, width="stretch")
        if action("Edit", "edit"):
            _edit(project, steps, n, step, choices)
        if action("Move up", "north", disabled=not before):
            _save(project, (*before[:-1], step, before[-1], *after))
        if action("Move down", "south", disabled=not after):
            _save(project, (*before, after[0], step, *after[1:]))
        if action(*(("Turn off", "pause") if step.enabled else ("Turn on", "resume"))):
            _save(project, (*before, replace(step, enabled=not step.enabled), *after))
        if action("Remove", "delete"):
            _save(project, (*before, *after))
    if fit and fit.learned and not isinstance(step, Exclude):
        with st.expander("What it learned", type="compact"):
            show_block(learned_grid(fit))


@st.dialog("Recipe step", width="medium")
def _edit(
    project: Project,
    steps: tuple[AnyStep, ...],
    n: int | None,
    start: AnyStep | type[AnyStep],
    choices: forms.Choices,
) -> None:
    st.markdown(f"**{start.title}.** {md(start.purpose)}")
    if made := forms.form(f"step {n} {start.title}", start, "Save step", choices, across=2):
        step = cast(AnyStep, made)
        # A new step goes where it can do its work: ahead of the steps of later kinds.
        rank = STEPS.index(type(step))
        at = next((i for i, other in enumerate(steps) if STEPS.index(type(other)) >= rank), len(steps))
        changed = (*steps[:at], step, *steps[at:]) if n is None else (*steps[:n], step, *steps[n + 1 :])
        with refusals():
            project.preparation.preview(changed)
            _save(project, changed)


def _save(project: Project, steps: Sequence[AnyStep], edited: bool = True) -> None:
    with refusals():
        project.preparation.save(steps, edited)
        saved("Recipe saved")


def _preview(design: Design, preview: Preview) -> None:
    sample = "a sample of " if preview.fitted_on < design.counts.training else ""
    st.caption(
        f"Fitted here on {sample}{count(preview.fitted_on, 'training row')}. "
        "Training fits it afresh in every fold, and never on the holdout."
    )
    st.markdown("**What the model gets**")
    show_rows(preview.after)
    st.markdown("**The same rows before**")
    show_rows(preview.before)


def _joins(project: Project, design: Design) -> None:
    dataset = design.dataset
    st.markdown(
        md(f"Each row is a row of “{dataset.base}”. Joins are replayed when a new batch lacks their columns.")
    )

    def rebuild(joins: tuple[Join, ...]) -> None:
        task = design.task
        jobs.start(
            project,
            ChooseTarget(
                Dataset(dataset.base, joins), task.target, task.positive, design.key, design.settings
            ),
        )

    for n, (join, matched) in enumerate(zip(dataset.steps, design.matched, strict=True)):
        if forms.removable(f"{join.describe()}. {percent(matched)} of rows found a match.", f"join {n}"):
            rebuild(dataset.steps[:n] + dataset.steps[n + 1 :])
    others = [name for name in project.tables.sources if name not in dataset.sources]
    if not others:
        navigation.first("To join another table, load it first.", "data")
    elif added := forms.form("join", Join, "Join", forms.Choices(design.table.columns, others)):
        rebuild((*dataset.steps, added))
