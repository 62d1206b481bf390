"""DM Workbench: `streamlit run app.py`, or `dm app` from anywhere."""

import sys
from collections.abc import Callable

import streamlit as st
from starlette.middleware import Middleware

from dm_lib.core.errors import UserError
from dm_lib.project.goals.pursuit import Pursuit
from dm_lib.project.project import Project
from dm_lib.project.status import Phase
from dm_lib.ui import navigation, projects, sharing
from dm_lib.ui.gate.doors import door_for
from dm_lib.ui.gate.middleware import Gate
from dm_lib.ui.messages import guarded
from pages import business, data, deployment, evaluation, home, modeling, preparation
from pages.goals import deployment as goal_deployment
from pages.goals import evaluation as goal_evaluation
from pages.goals import modeling as goal_modeling
from pages.goals import preparation as goal_preparation

Page = Callable[[Project], None]


def _by_goal(predicting: Page, other: Callable[[Project, Pursuit], None]) -> Page:
    return lambda project: other(project, goal) if (goal := project.goals.current) else predicting(project)


PHASES: dict[Phase, Page] = {
    "business": business.render,
    "data": data.render,
    "preparation": _by_goal(preparation.render, goal_preparation.render),
    "modeling": _by_goal(modeling.render, goal_modeling.render),
    "evaluation": _by_goal(evaluation.render, goal_evaluation.render),
    "deployment": _by_goal(deployment.render, goal_deployment.render),
}

try:
    DOOR = door_for(st.get_option("server.address"))
except UserError as refusal:
    sys.exit(f"Error: {refusal}")


def main() -> None:
    # Without an icon of its own, Streamlit would fetch one for the browser tab from the internet.
    st.set_page_config(page_icon=navigation.ICON, layout="wide")
    page = navigation.pages(home.render, PHASES)
    with guarded():
        actor = sharing.visitor(DOOR)
        with guarded():
            projects.picker(actor)
            page.run()
        with st.sidebar:
            if project := projects.current():
                sharing.link(project, page, DOOR)
            if DOOR:
                sharing.account(actor)


# A function as the entry point makes every deep link pass through `main`.
app = st.App(main, secrets=DOOR.secrets if DOOR else None, middleware=[Middleware(Gate, DOOR)])
