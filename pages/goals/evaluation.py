"""Evaluation for a goal: how far the result can be trusted, the criteria, sign-off and the report."""

from functools import partial

import streamlit as st

from dm_lib.project.goals import sections
from dm_lib.project.goals.models import Fitted
from dm_lib.project.goals.pursuit import Pursuit
from dm_lib.project.project import Project
from dm_lib.report.section import Section
from dm_lib.ui import navigation, opinions, reports
from dm_lib.ui.messages import md
from dm_lib.ui.sections import show
from pages.goals.parts import Tab, draw_tabs, section_tabs, view_tabs


def render(project: Project, pursuit: Pursuit) -> None:
    if not (model := pursuit.models.selected):
        navigation.first("There is no model to evaluate yet. Fit one first.", "modeling")
        return
    # The parts share one slot, so that the tabs keep their place when one of them comes or goes.
    with st.container():
        show(Section("", [sections.assessment(pursuit, model), *sections.cautions(pursuit, model)]))
        st.caption(md(f"{model.heading}, fitted to “{model.setup.table}”."))
        show(Section("", sections.criteria(pursuit, model)))
    views = pursuit.goal.views(pursuit.models.mined(model))
    # A reviewer's Modeling page is a chapter, so its views are offered here.
    shown = (v for v in views if (v.page == "evaluation" if project.actor.may_edit else not v.private))
    tabs: list[Tab] = [
        *section_tabs(pursuit.models.sections(model, "evaluation")),
        *view_tabs(model, shown),
        ("Sign-off", partial(_sign_off, project, pursuit, model)),
        ("History", partial(opinions.history, project)),
        ("Report", partial(reports.downloads, project)),
    ]
    draw_tabs(tabs, f"goal evaluation tab {pursuit.goal.key}")
    navigation.onward("deployment")


def _sign_off(project: Project, pursuit: Pursuit, model: Fitted) -> None:
    show(Section("", sections.sign_off(project, pursuit, model)))
    if stale := pursuit.models.stale(model):
        st.caption(md(f"Only a current model can be signed off. {stale}"))
    else:
        st.caption(md(f"You sign off on {model.label}. A change to the data or the set-up voids that."))
        opinions.sign_form(partial(pursuit.release.sign, model), model.name)
    opinions.approval_rule(project)
    opinions.comments(sections.comments(pursuit), partial(pursuit.release.comment, model))
