"""The Data page's Set-up tab: which columns play which role."""

import msgspec
import streamlit as st

from dm_lib.core.errors import UserError
from dm_lib.core.params import Settings
from dm_lib.project.goals.pursuit import Pursuit
from dm_lib.project.goals.work import SetUpGoal
from dm_lib.project.project import Project
from dm_lib.ui import forms, jobs
from dm_lib.ui.messages import md, refusals
from dm_lib.ui.sections import show_block
from pages.data.describe import stored_profile
from pages.goals.parts import asked, starting


def render(pursuit: Pursuit, project: Project, table: str) -> None:
    if not stored_profile(project, table):
        return
    setup = pursuit.setups.current
    own = setup if setup and setup.table == table else None
    if own and (stale := pursuit.setups.stale(own)):
        st.warning(md(f"{stale} Confirm the set-up to use it."), icon=":material/history:")
    elif own:
        show_block(pursuit.setups.preparation(own).blocks[0])
    elif setup:
        st.caption(md(f"The current set-up is on “{setup.table}”. Choosing one here replaces it."))
    key = f"set-up {pursuit.goal.key} {project.tables.source(table).id} {setup and setup.id}"
    start = starting(key) or (own.settings if own else _suggested(pursuit, table))
    values = forms.fields(key, start, forms.Choices(project.tables.table(table).columns))
    if st.button("Use this set-up", type="primary"):
        with refusals():
            settings = msgspec.to_builtins(asked(key, forms.build(start, values)))
            jobs.start(project, SetUpGoal(pursuit.goal.key, table, settings, own.where if own else ""))


def _suggested(pursuit: Pursuit, table: str) -> Settings | type[Settings]:
    """An empty form, if nothing can be suggested."""
    try:
        suggestion = pursuit.setups.suggest(table)
    except UserError as refusal:
        st.warning(md(str(refusal)))
        empty: type[Settings] = pursuit.goal.setup
        return empty
    st.caption(md(f"{pursuit.goal.question} These columns are suggested from the table’s profile."))
    return suggestion
