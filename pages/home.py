"""Home: where the project stands, and what to do next."""

import streamlit as st

from dm_lib.project.goals import sections as goal_sections
from dm_lib.project.project import Project
from dm_lib.project.sections import monitoring
from dm_lib.project.sections.evaluation import doubts, recommendation
from dm_lib.project.status import Standing, State, next_step, standings
from dm_lib.project.watch.health import health
from dm_lib.project.work import BuildDemo
from dm_lib.report.section import Section
from dm_lib.ui import jobs, navigation, projects
from dm_lib.ui.cycle import cycle_svg
from dm_lib.ui.messages import md, refusals
from dm_lib.ui.models import cautions
from dm_lib.ui.sections import show, show_block

_BADGES: dict[State, str] = {
    "done": ":green-badge[Done]",
    "to do": ":gray-badge[To do]",
    "stale": ":orange-badge[Stale]",
    "alarm": ":red-badge[Act now]",
    "revisit": ":orange-badge[Revisit]",
    "stopped": ":red-badge[Stopped]",
}


def render() -> None:
    project = projects.current()
    st.title(md(project.name) if project else "DM Workbench", anchor=False)
    if not project:
        _welcome()
    elif not jobs.watch(project, BuildDemo):
        _overview(project)


def _welcome() -> None:
    st.markdown("Find out **whom to contact**, **what it will earn**, and **whether that is still true**.")
    if not projects.actor().may_edit:
        st.info("There is nothing to review yet. Projects appear here once an analyst has made one.")
        return
    demo, own = st.columns(2)
    with demo, st.card("See a finished project", icon=":material/storefront:", height="stretch"):
        st.markdown(
            "A made-up mail-order business, with generated data: customers, orders, a past campaign, "
            "a deployed model and six months of mailings. It builds in under half a minute."
        )
        projects.demo_button("primary")
    with own, st.card("Start your own", icon=":material/add:", height="stretch"):
        st.markdown(
            "All you need is a file. Predict one of its columns, or find segments, rules, anomalies, "
            "dependencies or a forecast."
        )
        projects.new_project_form("home")


def _overview(project: Project) -> None:
    if objective := project.business.brief.objectives.objective:
        st.markdown(md(objective))
    if pursuit := project.goals.current:
        st.caption(md(f"The goal: {pursuit.goal.title}. {pursuit.goal.question}"))
        with refusals():
            show(Section("", goal_sections.overview(project, pursuit)))
    else:
        _prediction(project)
    show(Section("", goal_sections.other_alarms(project)))
    for status in project.jobs.running():
        st.caption(f"{status.title} is under way.")

    phases = standings(project)
    upcoming = next_step(phases)
    picture, details = st.columns([5, 7], vertical_alignment="center", gap="large")
    picture.image(cycle_svg(phases, upcoming.phase if upcoming else None), alt="The six phases as a cycle")
    with details:
        with st.container(border=True):
            _advice(project, upcoming)
        for standing in phases:
            name, summary = st.columns([2, 3], vertical_alignment="center", gap="xsmall")
            with name:
                navigation.link(standing.phase)
            summary.markdown(f"{_BADGES[standing.state]} {md(standing.summary)}")


def _prediction(project: Project) -> None:
    if selected := project.modeling.selected:
        if selected.name in (version.body.model for version in project.deployments.line.challengers):
            st.caption(md(f"For {selected.label}, a challenger that is not live yet:"))
        with refusals():
            show_block(recommendation(project, selected).blocks[0])
            if project.actor.may_edit:
                cautions(project, selected)
            else:
                show(Section("", doubts(project, selected)))
    if project.deployments.live and (found := health(project)).verdict:
        show_block(
            monitoring.standing(found) if project.actor.may_edit else monitoring.unquoted_standing(project)
        )


def _advice(project: Project, upcoming: Standing | None) -> None:
    page, text = "deployment", "Score each new batch as it arrives, and watch for drift."
    if upcoming and upcoming.state == "stopped":
        page, text = "evaluation", "None, unless an analyst records a new decision under Process review."
    elif not project.actor.may_edit:
        what = "assessment" if project.goals.current else "recommendation"
        page, text = "evaluation", f"Read the {what}, then comment on it or sign it off."
    elif upcoming:
        page, text = upcoming.phase, upcoming.summary
    st.markdown(f"**Next step.** {md(text)}")
    navigation.button(page)
