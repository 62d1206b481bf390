"""Modeling: train the techniques on the same folds, and compare them."""

from typing import Any

import streamlit as st

from dm_lib.learn.registry import TECHNIQUES
from dm_lib.project import sections
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.project.work import Train
from dm_lib.report.curves import gains_chart
from dm_lib.report.modeling import design_text, importance_section, selection_answer
from dm_lib.store.records import Design
from dm_lib.ui import forms, jobs, navigation
from dm_lib.ui.messages import md, refusals
from dm_lib.ui.models import cautions, model_picker, validation_curve
from dm_lib.ui.sections import show, show_block

_MOST_CURVES = 4


def render(project: Project) -> None:
    design, selected = project.data.design, project.modeling.selected
    if not design:
        navigation.first("There is nothing to learn from yet. Load a file and choose a target first.", "data")
        return
    training = jobs.watch(project, Train)
    if selected:
        show_block(selection_answer(selected.label, selected.result))
        cautions(project, selected)
    if stale := project.data.stale:
        navigation.first(f"{stale} Confirm the target, so that training uses it.", "data")
    elif not project.preparation.recipe or project.preparation.stale:
        navigation.first(
            "Training needs a recipe for the current data. Accept the suggested one.", "preparation"
        )
    elif not training:
        due = not selected or project.modeling.stale(selected) is not None
        with st.expander("Train again" if selected else "Choose the techniques", expanded=due):
            _training_form(project, design.body)
    if selected:
        _comparison(project, selected)
        navigation.onward("evaluation")


def _training_form(project: Project, design: Design) -> None:
    with st.form("train", border=False, enter_to_submit=False):
        st.markdown(md(f"{design_text(design)} The recipe is fitted afresh in each fold."))
        chosen: list[tuple[Any, dict[str, Any]]] = []
        offered = [
            TECHNIQUES[name] for name in ("logistic" if design.task.classes else "linear", "tree", "boosting")
        ]
        for column, learner in zip(st.columns(len(offered), border=True), offered, strict=True):
            with column:
                wanted = st.checkbox(f"**{learner.title}**", True)
                st.caption(learner.purpose)
                values = forms.fields(learner.title, learner, across=1)
            if wanted:
                chosen.append((learner, values))
        if st.form_submit_button("Train models", type="primary"):
            with refusals():
                jobs.start(project, Train(tuple(forms.build(learner, values) for learner, values in chosen)))


def _comparison(project: Project, selected: Candidate) -> None:
    show(sections.leaderboard(project, selected), titled=True)
    model_picker(project, selected)
    best = project.modeling.rivals(selected)[:_MOST_CURVES]
    gains, importance = st.columns([3, 2], gap="large")
    with gains, refusals():
        shown = best if selected in best else [*best[:-1], selected]
        show_block(gains_chart([validation_curve(project, candidate) for candidate in shown]))
    with importance:
        show(importance_section(project.modeling.model(selected).importance))
