"""What the pages of a goal share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from dm_lib.core.params import Settings
from dm_lib.core.table import unique_names
from dm_lib.project.goals.goal import View
from dm_lib.project.goals.models import Fitted
from dm_lib.report.section import Section
from dm_lib.ui import forms, navigation
from dm_lib.ui.messages import refusals
from dm_lib.ui.sections import show

Tab = tuple[str, Callable[[], None]]


def asked(key: str, settings: Settings) -> Settings:
    """Remember what a form gave its job. The form is not drawn while that runs, and a refusal would empty it."""
    st.session_state[f"asked {key}"] = settings
    return settings


def starting(key: str) -> Settings | None:
    found: Settings | None = st.session_state.get(f"asked {key}")
    return found


def section_tabs(sections: Sequence[Section]) -> list[Tab]:
    """The first section goes without its answer, which stands at the top of the page."""
    first, *rest = sections
    return [(each.title, partial(show, each)) for each in (replace(first, blocks=first.blocks[1:]), *rest)]


def view_tabs(model: Fitted, views: Iterable[View[Any]]) -> list[Tab]:
    return [(view.title, partial(_view, model, view)) for view in views]


def draw_tabs(tabs: Sequence[Tab], key: str, front: str | None = None) -> None:
    titles = unique_names((title for title, _ in tabs), taken=())
    navigation.tabs(dict(zip(titles, (draw for _, draw in tabs), strict=True)), key, front=front)


def _view(model: Fitted, view: View[Any]) -> None:
    choices = forms.Choices(model.setup.source.table.columns, options=view.options)
    values = forms.fields(f"view {model.name} {view.title}", view.start, choices)
    with refusals():
        show(Section(view.title, view.show(forms.build(view.start, values))))
