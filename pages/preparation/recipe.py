"""The Recipe and Preview tabs: the steps in order, and what each does to the training rows."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import get_args

import streamlit as st
from msgspec.structs import replace

from dm_lib.core.errors import UserError
from dm_lib.core.formula.parser import spelled
from dm_lib.core.table import Column
from dm_lib.core.words import count
from dm_lib.prepare.editing import place_for
from dm_lib.prepare.population import population_of
from dm_lib.prepare.preview import Preview, StepPreview
from dm_lib.prepare.recipe import StepError
from dm_lib.prepare.registry import STEPS, AnyStep
from dm_lib.prepare.step import Group
from dm_lib.project.data import Choice
from dm_lib.project.project import Project
from dm_lib.project.work import ChooseTarget
from dm_lib.report import preparation as report
from dm_lib.store.records import Design
from dm_lib.ui import forms, jobs
from dm_lib.ui.messages import md, refusals, saved
from dm_lib.ui.models import ask
from dm_lib.ui.remedies import remedies
from dm_lib.ui.sections import show, show_block, show_rows
from dm_lib.ui.steps import add_menus, editor, step_list


def headline(project: Project, design: Design) -> None:
    preparation, preview = project.preparation, None
    with refusals():
        preview = preparation.preview(preparation.steps)
    summary = md(report.recipe_answer(preview, preparation.predictors(design).names)) if preview else ""
    with st.container(horizontal=True, vertical_alignment="center"):
        if preparation.suggesting:
            st.info(summary, title="A suggested recipe, for you to accept or edit")
            if st.button("Accept recipe", type="primary", disabled=not preview):
                save(project, preparation.steps, edited=False)
        elif preparation.stale:
            st.warning(f"{md(preparation.stale)} {summary}")
            if st.button("Keep my recipe", disabled=not preview):
                save(project, preparation.steps)
            if st.button("Use a new suggestion", type="primary"):
                save(project, preparation.suggestion(), edited=False)
        elif preview:
            st.success(summary)
    for column in project.data.study(design).in_question:
        answer = preparation.answers.get(column)
        if preview and column in preview.before.column_names and not (answer and answer.body.known):
            ask(project, column)


def render(project: Project) -> None:
    design, steps = project.data.require_design().body, project.preparation.steps
    _population(project, design)
    fitted = _fitted_steps(project, steps)
    step_list(
        steps,
        details=lambda n: (
            _details(project, steps, n, fitted[n]) if n < len(fitted) and steps[n].enabled else None
        ),
        edit=lambda n: _edit(project, steps, n, steps[n]),
        save=partial(save, project),
    )
    with suppress(UserError):
        show_block(report.finishing_note(project.preparation.preview(steps)))
    last = st.toggle(
        "Add new steps at the end", help="Otherwise each goes where it meets its columns as it needs them."
    )
    with st.container(horizontal=True):
        if kind := add_menus({group: [k for k in STEPS if k.group == group] for group in get_args(Group)}):
            _edit(project, steps, len(steps) if last else place_for(steps, kind), kind)
        if (earlier := project.preparation.previous) and st.button("Undo", icon=":material/undo:"):
            save(project, earlier.steps, earlier.edited)
        if steps != (suggested := project.preparation.suggestion()) and st.button("Reset to the suggestion"):
            save(project, suggested, edited=False)
    remedies(project, expanded=False)
    if fitted:
        st.caption(_basis(design, fitted[0]))


def render_preview(project: Project) -> None:
    with suppress(UserError):  # the headline has shown it
        preview: Preview = project.preparation.preview(project.preparation.steps)
        st.markdown("**What the model gets**")
        show_rows(preview.after)
        st.markdown("**The same rows before**")
        show_rows(preview.before)
        st.caption(_basis(project.data.require_design().body, preview.steps[0]))


def save(project: Project, steps: Sequence[AnyStep], edited: bool = True) -> None:
    with refusals():
        project.preparation.save(steps, edited)
        saved("Recipe saved")


def _basis(design: Design, first: StepPreview) -> str:
    sample = "a sample of " if first.rows_before < design.counts.training else ""
    return (
        f"These figures come from {sample}{count(first.rows_before, 'training row')}. "
        "Training fits the recipe afresh in every fold, and never on the holdout."
    )


def _fitted_steps(project: Project, steps: Sequence[AnyStep]) -> Sequence[StepPreview]:
    """The previews of the steps, or of those before the first that fails."""
    try:
        return project.preparation.preview(steps).steps[: len(steps)]
    except StepError as refusal:
        return _fitted_steps(project, steps[: refusal.position]) if refusal.position < len(steps) else ()
    except UserError:
        return _fitted_steps(project, steps[:-1]) if steps else ()


def _population(project: Project, design: Design) -> None:
    choice, outside = Choice.behind(design), design.counts.ineligible
    who = (
        f"only rows where {choice.population}, which leaves out {outside:,}"
        if choice.population
        else "every row"
    )
    with (
        st.expander(md(f"Population: {who}"), icon=":material/filter_alt:"),
        st.form("population", border=False),
    ):
        rows = project.data.rows(design)
        example = next(
            (f"{spelled(c.name)} >= 18" for c in project.preparation.predictors(design).columns if c.numeric),
            "",
        )
        formula = st.text_input(
            "Who is eligible", choice.population, placeholder=example, help=forms.FORMULA_HELP
        )
        st.caption(
            "Other rows are left out of training, evaluation and monitoring, and get no score. Empty means all."
        )
        if st.form_submit_button("Apply the filter"):
            with refusals():
                population_of(formula, rows, design.task.target)
                jobs.start(project, ChooseTarget(replace(choice, population=formula)))


def _details(project: Project, steps: Sequence[AnyStep], n: int, step: StepPreview) -> None:
    if step.unknown or step.unsuited:
        st.markdown(f":orange-badge[Passed over] {md(report.skipped_text(step))}")
    label = md(report.effect_text(step))
    with st.expander(label, type="compact", on_change="rerun", key=f"details {n} {steps[n]}") as drawer:
        if not drawer.open:
            return
        show(report.learned_section(step))
        touched = step.reads
        read = list(dict.fromkeys([*step.changed, *(c.name for c in step.before if c.name in touched)]))
        everything = [column.name for column in step.after] if step.fit.keep else []
        if not (read or everything):
            return
        left, right = st.columns(2, gap="large")
        before = left.selectbox("Before", read or everything, key=f"before {n} {steps[n]}")
        derived = [name for name, sources in step.sources.items() if before in sources] or [before] * bool(
            everything
        )
        after = right.selectbox("After", derived, key=f"after {n} {before} {steps[n]}") if derived else None
        show_block(
            report.distribution_charts(*project.preparation.distributions(steps[: n + 1], before, after))
        )


def _edit(project: Project, steps: tuple[AnyStep, ...], n: int, start: AnyStep | type[AnyStep]) -> None:
    """Edit the step at this position, or put a new one of a kind there."""
    rest = steps[n:] if isinstance(start, type) else steps[n + 1 :]

    def check_and_save(step: AnyStep) -> None:
        tried = project.preparation.preview([*steps[:n], step]).steps[n]
        if (tried.unknown or tried.unsuited) and not (tried.fit.learned or tried.fit.keep):
            raise UserError(f"{report.skipped_text(tried)} Choose other columns.")
        save(project, (*steps[:n], step, *rest))

    editor(start, forms.Choices(_columns_after(project, steps[:n])), check_and_save)


def _columns_after(project: Project, steps: Sequence[AnyStep]) -> Sequence[Column]:
    fitted = _fitted_steps(project, steps)
    design = project.data.require_design().body
    return (
        fitted[-1].after
        if fitted
        else [column.plain for column in project.preparation.predictors(design).columns]
    )
