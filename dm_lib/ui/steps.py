"""An ordered list of steps, each of which can be edited, moved, turned off and removed."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st
from msgspec.structs import replace

from dm_lib.ui import forms
from dm_lib.ui.messages import md, refusals

# Recipe steps and table steps share no base class, only `title`, `purpose`, `reason`, `enabled` and `describe`.
Steps = tuple[Any, ...]


def step_list(
    steps: Steps, details: Callable[[int], None], edit: Callable[[int], None], save: Callable[[Steps], None]
) -> None:
    for n in range(len(steps)):
        with st.container(border=True, gap="xxsmall"):
            _heading(steps, n, edit, save)
            details(n)


def add_menus(groups: Mapping[str, Sequence[type[Any]]]) -> type[Any] | None:
    """A menu for each group of steps. Gives the kind that was just chosen."""
    chosen = None
    for label, kinds in groups.items():
        titled = {kind.title: kind for kind in kinds}
        if title := st.menu_button(label, list(titled), icon=":material/add:"):
            chosen = titled[title]
    return chosen


@st.dialog("Step", width="medium")
def editor(start: Any, choices: forms.Choices, save: Callable[[Any], None]) -> None:
    """The form for a step, or for a new one of a kind. `save` may refuse, and the form then stays open."""
    st.markdown(f"**{start.title}.** {md(start.purpose)}")
    values = forms.fields(f"step {start.title}", start, choices, across=2)
    if st.button("Save step", type="primary"):
        with refusals():
            save(forms.build(start, values))


def _heading(steps: Steps, n: int, edit: Callable[[int], None], save: Callable[[Steps], None]) -> None:
    step, before, after = steps[n], steps[:n], steps[n + 1 :]

    def action(label: str, icon: str, disabled: bool = False) -> bool:
        return st.button(
            "", f"{label} {n} {step}", label, icon=f":material/{icon}:", disabled=disabled, size="small"
        )

    words, buttons = st.columns([3, 1], vertical_alignment="center", gap="xsmall")
    heading = f"**{n + 1}\\. {md(step.describe())}**{'' if step.enabled else ' :gray-badge[Off]'}"
    words.markdown(f"{heading}  \n:gray[{md(step.reason)}]" if step.reason else heading)
    with buttons, st.container(horizontal=True, horizontal_alignment="right", gap="xxsmall"):
        if action("Edit", "edit"):
            edit(n)
        if action("Move up", "north", disabled=not before):
            save((*before[:-1], step, before[-1], *after))
        if action("Move down", "south", disabled=not after):
            save((*before, after[0], step, *after[1:]))
        if action(*(("Turn off", "pause") if step.enabled else ("Turn on", "resume"))):
            save((*before, replace(step, enabled=not step.enabled), *after))
        if action("Remove", "delete"):
            save((*before, *after))
