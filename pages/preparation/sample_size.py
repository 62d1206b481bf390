"""The Sample size tab: how many rows a question needs."""

from typing import cast

import streamlit as st

from dm_lib.prepare.sampling.power import QUESTIONS, AnyQuestion
from dm_lib.project.project import Project
from dm_lib.ui import forms
from dm_lib.ui.messages import md, refusals


def render(project: Project) -> None:
    kinds = {kind.title: kind for kind in QUESTIONS}
    title = st.segmented_control(
        "How many rows are needed to", list(kinds), default=QUESTIONS[0].title, required=True
    )
    values = forms.fields(title, kinds[title])
    with refusals():
        st.info(md(cast(AnyQuestion, forms.build(kinds[title], values)).size().sentence))
