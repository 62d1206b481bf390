"""DM Workbench: `streamlit run app.py`, or `dm app` from anywhere."""

import streamlit as st

from dm_lib.ui import navigation, projects
from dm_lib.ui.messages import guarded
from pages import business, data, deployment, evaluation, home, modeling, preparation

PHASES = {
    "business": business.render,
    "data": data.render,
    "preparation": preparation.render,
    "modeling": modeling.render,
    "evaluation": evaluation.render,
    "deployment": deployment.render,
}


def main() -> None:
    # Without an icon of its own, Streamlit would fetch one for the browser tab from the internet.
    st.set_page_config(page_icon=navigation.ICON, layout="wide")
    page = navigation.pages(home.render, PHASES)
    with guarded():
        projects.picker()
        page.run()


# A function as the entry point makes every deep link pass through `main`.
app = st.App(main)
