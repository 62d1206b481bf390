"""Starting a run: the automatic search, chosen techniques, or a combination of trained models."""

from collections.abc import Callable
from typing import Any, cast

import streamlit as st

from dm_lib.core.errors import UserError
from dm_lib.learn.automatic import usual_seconds
from dm_lib.learn.combinations import Chain, Logged, Stacking, Voting
from dm_lib.learn.registry import TECHNIQUES, AnyLearner
from dm_lib.learn.techniques import Single
from dm_lib.project.project import Project
from dm_lib.project.work import Train
from dm_lib.report.design import design_text
from dm_lib.store.records import Design
from dm_lib.ui import forms, jobs, navigation
from dm_lib.ui.messages import md, refusals
from pages.modeling import expert

_COMBINATIONS = {kind.title: kind for kind in (Stacking, Voting, Chain)}


def render(project: Project) -> None:
    if stale := project.data.stale:
        navigation.first(f"{stale} Confirm the target, so that training uses it.", "data")
        return
    if not project.preparation.recipe or project.preparation.stale:
        navigation.first(
            "Training needs a recipe for the current data. Accept the suggested one.", "preparation"
        )
        return
    design = project.data.require_design().body
    ways: dict[str, Callable[[Project, Design], None]] = {
        "Automatic": _automatic,
        "Choose techniques": _techniques,
    }
    if design.task.classes:
        ways["Expert rules"] = _expert
    if len(_trained(project)) > 1:
        ways["Combine models"] = _combine
    way = st.segmented_control(
        "How", list(ways), default="Automatic", required=True, label_visibility="collapsed"
    )
    ways[way](project, design)
    st.caption(md(f"{design_text(design)} The recipe is fitted afresh in each fold."))


def _automatic(project: Project, design: Design) -> None:
    st.markdown(
        "It tries boosting, forests, additive curves and more, blends the best, and calibrates the scores. "
        "Models appear as they finish, and cancelling keeps them."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        help = "It ends sooner if it runs out of things to try."
        seconds = st.number_input(
            "Time budget (seconds)",
            5,
            86_400,
            usual_seconds(design.counts.training),
            15,
            help=help,
            width=200,
        )
        if st.button("Find the best model", type="primary"):
            jobs.start(project, Train(seconds=seconds))


def _techniques(project: Project, design: Design) -> None:
    offered = {
        kind.title: kind
        for name, kind in TECHNIQUES.items()
        if design.task.kind in kind.tasks and name != "expert"
    }
    usual = [kind.title for kind in offered.values() if kind.name() in ("logistic", "linear")]
    titles = st.pills(
        "Techniques, the most readable first", list(offered), selection_mode="multi", default=usual
    )
    typed = [(offered[title], _technique(project, offered[title])) for title in titles]
    tune = st.checkbox(
        "Tune the settings", help="Tries other values, one setting at a time. It takes several times as long."
    )
    logged = not design.task.classes and st.checkbox("Also try the log scale", help=Logged.suits)
    if st.button("Train models", type="primary", disabled=not titles):
        with refusals():
            learners: list[AnyLearner] = [cast("Single", forms.build(kind, values)) for kind, values in typed]
            learners += [Logged((learner,)) for learner in learners] * logged
            jobs.start(project, Train(tuple(learners), tune))


def _technique(project: Project, kind: type[Single]) -> dict[str, Any]:
    with st.container(border=True):
        st.markdown(f"**{kind.title}.** {md(kind.purpose)}")
        advice = {"Suits": kind.suits, "Assumes": kind.assumes, "But": kind.shortcomings}
        st.caption("  \n".join(f"**{lead}:** {md(text)}" for lead, text in advice.items()))
        values = forms.fields(kind.name(), kind)
        with refusals():
            project.modeling.check(forms.build(kind, values))
    return values


def _expert(project: Project, design: Design) -> None:
    if rules := expert.editor(project, design):
        jobs.start(project, Train((rules,)))


def _trained(project: Project) -> dict[str, AnyLearner]:
    """The settings of the models for today's target and split, by label."""
    design = project.data.require_design().id
    return {
        each.label: each.result.learner
        for each in project.modeling.candidates
        if each.run.body.design == design
    }


def _combine(project: Project, design: Design) -> None:
    trained, kind = _trained(project), _COMBINATIONS[st.radio("Method", list(_COMBINATIONS), horizontal=True)]
    st.caption(
        md(f"{kind.purpose} The chosen models are trained again with their settings, on today’s recipe.")
    )
    if kind is Chain:
        first, second = st.columns(2)
        labels = [
            first.selectbox("The score of", list(trained)),
            second.selectbox("Is an input to", list(trained), 1),
        ]
    else:
        labels = st.multiselect("Models", list(trained), list(trained)[:2])
    if st.button("Train the combination", type="primary"):
        with refusals():
            if len(set(labels)) < 2:
                raise UserError("A combination needs two different models or more. Choose another.")
            jobs.start(project, Train((kind(tuple(trained[label] for label in labels)),)))
