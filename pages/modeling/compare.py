"""The Leaderboard tab: how the models compare, by what, and against which rule."""

import streamlit as st

from dm_lib.learn.learners.references import CurrentRule
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.project.sections.modeling import board, leaderboard
from dm_lib.project.work import Train
from dm_lib.report.curves import gains_chart
from dm_lib.ui import forms, jobs
from dm_lib.ui.messages import refusals, saved
from dm_lib.ui.models import validation_curve
from dm_lib.ui.sections import show, show_block


def render(project: Project) -> None:
    selected = project.modeling.require_selected()
    table(project, selected)
    _selector(project, selected)
    with st.expander("Rank by another figure, or compare with today’s rule"):
        _yardstick(project)
        _current_rule(project)
    if selected.design.task.classes:
        readable = (
            e.result.name for e in board(project, selected).models if e.result.learner.group == "Readable"
        )
        names = dict.fromkeys([selected.name, next(readable, selected.name)])
        shown = [
            *map(project.modeling.candidate, names),
            *filter(None, [project.modeling.current_rule(selected)]),
        ]
        show_block(gains_chart([validation_curve(project, candidate) for candidate in shown]))


def table(project: Project, selected: Candidate) -> None:
    show(leaderboard(project, selected))


def _selector(project: Project, selected: Candidate) -> None:
    ranked = [each.result.name for each in board(project, selected).models]
    labels = {each.name: each.label for each in reversed(project.modeling.candidates)}
    names, key = list(dict.fromkeys([*ranked, *labels])), f"selected {selected.name} {len(labels)}"
    help = "The one that Evaluation judges and Deployment makes live."
    name = st.selectbox(
        "Selected model", names, names.index(selected.name), labels.__getitem__, key, help, width=420
    )
    if name != selected.name:
        project.modeling.select(name)
        del st.session_state[key]
        st.rerun()


def _yardstick(project: Project) -> None:
    brief = project.business.brief
    typed = forms.fields("yardstick", brief.yardstick)
    with refusals():
        if (yardstick := forms.build(brief.yardstick, typed)) != brief.yardstick:
            project.business.update(yardstick=yardstick)
            saved()
    task = project.modeling.require_selected().design.task
    if brief.yardstick.measure != "the usual" and not brief.yardstick.named(task, brief.economics, 1):
        st.caption(
            f"The usual figure stands in: {brief.yardstick.measure} needs economics or another kind of target."
        )


def _current_rule(project: Project) -> None:
    stated = project.business.brief.current_rule
    if not (rule := forms.form("current rule", CurrentRule(stated), "Compare with this rule", across=1)):
        return
    with refusals():
        if formula := rule.formula.strip():
            project.modeling.check_rule(formula)
        project.business.update(current_rule=formula)
        if formula:
            jobs.start(project, Train((CurrentRule(formula),)))
        saved()
