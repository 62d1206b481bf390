"""Modeling: train models on the same folds, compare them, and look inside them."""

from collections.abc import Callable

import streamlit as st

from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.project.sections.modeling import board, card
from dm_lib.project.work import Train
from dm_lib.report.leaderboard import selection_answer
from dm_lib.ui import jobs, navigation, viewing
from dm_lib.ui.models import cautions
from dm_lib.ui.sections import show, show_block
from pages.modeling import assess, compare, explain, train

_POLL_SECONDS = 1.5


def render(project: Project) -> None:
    if not project.data.design:
        navigation.first("There is nothing to learn from yet. Load a file and choose a target first.", "data")
        return
    selected = project.modeling.selected
    if training := jobs.watch(project, Train):
        _await_results(project, len(project.modeling.candidates))
    if not selected:
        if not training:
            train.render(project)
        return
    show_block(selection_answer(board(project, selected), selected.name))
    if training:
        compare.table(project, selected)
        return
    cautions(project, selected)
    tabs = {
        "Leaderboard": compare.render,
        "Assess": _with_picker(assess.render),
        "Explain": _with_picker(explain.render),
        "Model card": _with_picker(lambda project, model: show(card(project, model))),
        "Train more": train.render,
    }
    # Each new model gives the tabs a new key, and so brings the leaderboard to the front.
    front = "Train more" if project.modeling.stale(selected) else "Leaderboard"
    navigation.tabs(tabs, f"modeling tab {len(project.modeling.candidates)} {front}", project, front=front)
    navigation.onward("evaluation")


def _with_picker(draw: Callable[[Project, Candidate], None]) -> Callable[[Project], None]:
    def tab(project: Project) -> None:
        viewing.picker(project)
        draw(project, viewing.viewed(project) or project.modeling.require_selected())

    return tab


@st.fragment(run_every=_POLL_SECONDS)
def _await_results(project: Project, shown: int) -> None:
    """Redraw the page when another model has finished."""
    if len(Project(project.folder, project.actor).modeling.candidates) > shown:
        st.rerun()
