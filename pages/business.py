"""Business understanding: objectives, situation, goal and plan. None of it is needed to load data."""

from datetime import date

import streamlit as st
from msgspec.structs import replace

from dm_lib.evaluate.criteria import Criterion
from dm_lib.evaluate.economics import Economics
from dm_lib.evaluate.terms import TERMS
from dm_lib.model.task import Kind
from dm_lib.plan.brief import CHECKLIST, Brief, Risk, Term
from dm_lib.plan.schedule import PlanStep, schedule
from dm_lib.plan.templates import TEMPLATES, template
from dm_lib.project.project import Project
from dm_lib.project.sections.business import break_even, cost_benefit, terms
from dm_lib.report.business import plan_section
from dm_lib.ui import forms, navigation
from dm_lib.ui.messages import md, refusals, saved
from dm_lib.ui.sections import show, show_block
from pages.goals import choosing

_SHOWN = "brief as shown"
_TECHNICAL: dict[Kind, Criterion] = {
    "two classes": Criterion("AUC", value=0.75),
    "many classes": Criterion("misclassified (%)", comparison="at most", value=20),
    "regression": Criterion("R²", value=0.7),
}


def render(project: Project) -> None:
    # The forms are drawn as the browser last had them, or a save by somebody else would wipe what was typed.
    brief: Brief = st.session_state.setdefault(_SHOWN, project.business.brief)
    choosing.picker(project)
    tabs = {"Objectives": _objectives, "Situation": _situation, "Data-mining goal": _goal, "Plan": _plan}
    if project.goals.current:
        tabs = {"Objectives": _plain_objectives, "Situation": _situation, "Plan": _plan}
    else:
        _stakes(project)
    # Every tab is drawn each time, so that what is typed in one survives a visit to another.
    for tab, draw in zip(st.tabs(list(tabs), key=f"business tab {len(tabs)}"), tabs.values(), strict=True):
        with tab:
            draw(project, brief)
    if brief != project.business.brief:
        del st.session_state[_SHOWN]
        st.rerun()
    navigation.onward("data")


def _stakes(project: Project) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        with refusals():
            show_block(break_even(project))
        if name := st.menu_button(
            "Use a template", TEMPLATES, help="It fills in only what you have left empty."
        ):
            project.business.use_template(name)
            del st.session_state[_SHOWN]
            saved()


def _save(project: Project, **parts: object) -> None:
    """Store these parts of the brief, if their form has just given them."""
    if None not in parts.values():
        with refusals():
            project.business.update(st.session_state[_SHOWN], **parts)
            del st.session_state[_SHOWN]
            saved()


def _objectives(project: Project, brief: Brief) -> None:
    design = project.data.design
    choices = forms.Choices(design.body.table.columns if design else ())
    economics = (
        brief.economics or (template(brief.template).economics if brief.template else None) or Economics()
    )
    help = "It decides which costs and earnings are asked for below, and the words that results use."
    kind = st.segmented_control(
        "Kind of decision",
        list(TERMS),
        default=economics.kind,
        required=True,
        format_func=str.capitalize,
        help=help,
    )
    economics = replace(economics, kind=kind) if kind != economics.kind else economics
    # One form, so that saving one part never discards what was typed into the other.
    with st.form("objectives", border=False, enter_to_submit=False):
        objectives = forms.fields("objectives", brief.objectives)
        st.subheader("Economics", anchor=False)
        if design and not design.body.task.classes:
            st.caption(
                md(
                    f"Each row’s “{design.body.task.target}” is its value, in place of the one asked for here. "
                    "If only part of it is margin, say so under Advanced."
                )
            )
        typed = forms.fields("economics", economics, choices)
        if st.form_submit_button("Save objective and economics", type="primary"):
            with refusals():
                _save(
                    project,
                    objectives=forms.build(brief.objectives, objectives),
                    economics=forms.build(economics, typed),
                )
        # Many predictions of an amount or a class pick nobody to contact.
        if not brief.economics and st.form_submit_button("Save the objective alone"):
            with refusals():
                _save(project, objectives=forms.build(brief.objectives, objectives))
    st.subheader("Success criteria", anchor=False)
    _criteria(project, brief, "criteria", Criterion(depth=0.1))


def _plain_objectives(project: Project, brief: Brief) -> None:
    """For a goal that picks nobody to contact, and so has no economics."""
    _save(project, objectives=forms.form("objectives", brief.objectives, "Save the objective"))
    st.subheader("Success criteria", anchor=False)
    choosing.criteria(project.goals.of(project.goals.key))


def _criteria(project: Project, brief: Brief, part: str, start: Criterion) -> None:
    criteria: tuple[Criterion, ...] = getattr(brief, part)
    st.caption("The Evaluation page tests each of these.")
    for n, criterion in enumerate(criteria):
        if forms.removable(criterion.describe(brief.currency, terms(project)), f"{part} {criterion}"):
            _save(project, **{part: criteria[:n] + criteria[n + 1 :]})
    if added := forms.form(part, start, "Add criterion"):
        _save(project, **{part: tuple(dict.fromkeys([*criteria, added]))})


def _situation(project: Project, brief: Brief) -> None:
    if not project.goals.current:
        with refusals():
            show(cost_benefit(project), titled=True)
    st.subheader("Resources, constraints and assumptions", anchor=False)
    _save(project, situation=forms.form("situation", brief.situation))
    st.subheader("Risks", anchor=False)
    _save(project, risks=forms.table("risks", Risk, brief.risks, "Save risks"))
    st.subheader("Glossary", anchor=False)
    _save(project, glossary=forms.table("glossary", Term, brief.glossary, "Save glossary"))


def _goal(project: Project, brief: Brief) -> None:
    design = project.data.design
    task = design.body.task if design else None
    if task:
        st.caption(md(f"The task is to predict {task.describe()} ({task.kind}). Change it on the Data page."))
    else:
        st.caption(
            "The task is to predict a yes/no outcome, a class or an amount. Choose its target on the Data page."
        )
    _save(project, goal=forms.form("goal", brief.goal))
    st.subheader("Technical success criteria", anchor=False)
    _criteria(project, brief, "technical_criteria", _TECHNICAL[task.kind if task else "two classes"])
    st.subheader(f"Is the problem defined? {len(brief.checked)} of {len(CHECKLIST)}", anchor=False)
    ticked = tuple(
        code
        for code, text in CHECKLIST.items()
        if st.checkbox(text, code in brief.checked, f"{code} {brief.checked}")
    )
    if set(ticked) != set(brief.checked):
        _save(project, checked=ticked)


def _plan(project: Project, brief: Brief) -> None:
    start = brief.start or date.today()
    show(plan_section(schedule(brief.steps), start))
    if (chosen := st.date_input("Start", start, width=200)) != start:
        _save(project, start=chosen)
    _save(project, steps=forms.table("plan", PlanStep, brief.steps, "Save plan"), start=start)
