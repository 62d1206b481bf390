"""On the Business page: the goal picker, and a goal's own success criteria."""

import streamlit as st

from dm_lib.project.goals.pursuit import Pursuit
from dm_lib.project.goals.registry import KEYS, PREDICT, goal_of
from dm_lib.project.project import Project
from dm_lib.ui import forms
from dm_lib.ui.messages import md, saved


def picker(project: Project) -> None:
    goals = {PREDICT: ("Predict", "Who will respond, leave or default, or how much will they spend?")}
    goals |= {key: (goal_of(key).title, goal_of(key).question) for key in KEYS}
    current = project.goals.key
    with st.container(border=True, gap="xsmall"):
        chosen = st.segmented_control(
            "**What should this project do?**",
            list(goals),
            default=current,
            required=True,
            format_func=lambda key: goals[key][0],
            key=f"goal picker {current}",
            help="Every page follows the goal. Each goal keeps its own work, so you can turn back.",
        )
        st.caption(md(goals[current][1]))
    if chosen != current:
        project.goals.choose(chosen)
        del st.session_state[f"goal picker {current}"]
        st.rerun()


def criteria(pursuit: Pursuit) -> None:
    measures, release = {measure.name: measure for measure in pursuit.goal.measures}, pursuit.release
    st.caption("The Evaluation page tests each of these.")
    for bar in release.bars:
        if forms.removable(measures[bar.measure].demand(bar.value), f"{bar}"):
            release.set_bar(bar.measure, None)
            saved()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        measure = measures[st.selectbox("Measure", list(measures), width=300)]
        scale, side = 100 if measure.share else 1, "least" if measure.higher_is_better else "most"
        label = f"At {side}" + " (%)" * measure.share
        key = f"bar {pursuit.goal.key} {measure.name}"
        value = st.number_input(label, value=float(measure.usual * scale), format="%.10g", key=key, width=180)
        if st.button("Add criterion", type="primary"):
            release.set_bar(measure.name, round(value / scale, 12))
            saved()
    st.caption(md(measure.help))
