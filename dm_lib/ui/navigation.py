"""The pages' titles and addresses, and the links between them."""

from collections.abc import Callable, Mapping
from functools import partial

import streamlit as st

from dm_lib.project.chapters import TITLES, chapter
from dm_lib.project.project import Project
from dm_lib.project.status import Phase
from dm_lib.ui import projects
from dm_lib.ui.messages import md
from dm_lib.ui.sections import show

ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><circle cx="8" cy="8" r="6" fill="none" '
    'stroke="#2b83c6" stroke-width="3.5" stroke-dasharray="5.08 1.2"/></svg>'
)
PAGES = {
    "home": ("Home", ":material/cycle:"),
    "business": ("Business understanding", ":material/flag:"),
    "data": ("Data understanding", ":material/table:"),
    "preparation": ("Data preparation", ":material/tune:"),
    "modeling": ("Modeling", ":material/account_tree:"),
    "evaluation": ("Evaluation", ":material/trending_up:"),
    "deployment": ("Deployment", ":material/rocket_launch:"),
}


def pages(home: Callable[[], None], phases: Mapping[Phase, Callable[[Project], None]]) -> st.Page:
    """Draw the menu, and return the page that the address asks for."""
    made = {"home": st.Page(home, title="Home", icon=PAGES["home"][1], url_path="home", default=True)}
    for name, render in phases.items():
        title, icon = PAGES[name]
        made[name] = st.Page(partial(_phase, name, render), title=title, icon=icon, url_path=name)
    st.session_state["pages"], st.session_state["open tab"] = made, None
    return st.navigation(list(made.values()))


def link(page: str, label: str | None = None) -> None:
    title, icon = PAGES[page]
    st.page_link(st.session_state["pages"][page], label=md(label or title), icon=icon)


def button(page: str) -> None:
    if st.button(f"Go to {PAGES[page][0]}", type="primary"):
        st.switch_page(st.session_state["pages"][page])


def tabs(
    draws: Mapping[str, Callable[..., None]], key: str, *given: object, front: str | None = None
) -> None:
    """Tabs of which only the open one is drawn, by calling its function with what is `given`."""
    if st.query_params.get("tab") in draws:
        st.session_state[key] = st.query_params.pop("tab")
    made = st.tabs(list(draws), default=front, on_change="rerun", key=key)
    for tab, (name, draw) in zip(made, draws.items(), strict=True):
        if tab.open:
            st.session_state["open tab"] = open_tab() or name
            with tab:
                draw(*given)


def open_tab() -> str | None:
    """The outermost tab that this run of the page has drawn."""
    name: str | None = st.session_state.get("open tab")
    return name


def onward(page: str) -> None:
    """The link at the foot of a finished page."""
    st.divider()
    link(page, f"Next: {PAGES[page][0]}")


def first(advice: str, page: str) -> None:
    """What an empty page says: what to do first, and where."""
    st.info(md(advice), icon=":material/info:")
    link(page, f"Go to {PAGES[page][0]}")


def _phase(phase: Phase, render: Callable[[Project], None]) -> None:
    st.title(TITLES[phase], anchor=False)
    if not (project := projects.current()):
        first("There is no project yet.", "home")
    elif project.actor.may_edit or phase == "evaluation":
        render(project)
    else:
        sections = chapter(project, phase)
        tabs({section.title: partial(show, section) for section in sections}, f"chapter {phase}")
