"""The Lift tab: the lift table and its charts."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from dm_lib.evaluate.policy import policy_for
from dm_lib.evaluate.predictions import of_class
from dm_lib.evaluate.terms import Terms, about
from dm_lib.model.task import ManyClasses
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.project.sections.assessment import colour
from dm_lib.project.sections.evaluation import lift
from dm_lib.report import curves
from dm_lib.report.section import Chart
from pages.evaluation import parts


def render(project: Project, candidate: Candidate) -> None:
    task, policy = candidate.design.task, project.evaluation.policy(candidate)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        groups = parts.groups(project, candidate, "lift")
        name = task.positive
        if isinstance(task, ManyClasses):
            name = st.selectbox("Class", task.classes, task.classes.index(task.positive), width=240)
        rows = of_class(
            project.evaluation.rows(candidate, parts.on_holdout(project, candidate, "lift")), name
        )
    if name != task.positive:  # the economics are about one class, so another is cut at its crossover
        validation = of_class(project.evaluation.rows(candidate, on_holdout=False), name)
        policy = policy_for(validation, None, policy.population)
    parts.table(project, lift(policy, rows, groups))
    curve = curves.Curve(candidate.label, colour(project, candidate), policy.ordered(rows).ranking)
    parts.one_chart(_charts(curve, about(policy.terms, rows.task), task.target, groups), "lift chart")


def _charts(curve: curves.Curve, terms: Terms, target: str, groups: int) -> dict[str, Callable[[], Chart]]:
    charts: dict[str, Callable[[], Chart]] = {}
    if curve.ranking.has_lift:
        charts["Incremental lift"] = partial(curves.groups_chart, curve, groups)
        charts["Cumulative lift"] = partial(curves.lift_chart, [curve])
        charts["Gains"] = partial(curves.gains_chart, [curve], terms)
    if curve.ranking.amounts:
        charts["Actual against predicted"] = partial(curves.accuracy_chart, curve, target, groups)
    elif charts:
        charts[terms.rate] = partial(curves.response_chart, [curve], terms)
        charts["KS"] = partial(curves.ks_chart, curve, terms)
    return charts
