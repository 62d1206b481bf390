"""The Alerts tab: who is told of incidents, and whether the messages arrive."""

import shlex
from collections.abc import Callable

import streamlit as st

from dm_lib.core.resources import home
from dm_lib.monitor.destinations import Destination, Email, Webhook, presets
from dm_lib.project.project import Project
from dm_lib.project.sections.alerts import log, overview, standings
from dm_lib.project.watch import channels
from dm_lib.project.watch.alerts import notify, outcome, send_test
from dm_lib.report.alerts import KINDS, Standing
from dm_lib.store.reviews import MonitoringPlan
from dm_lib.ui import forms
from dm_lib.ui.messages import md, refusals, saved
from dm_lib.ui.sections import show

_PRESET = "Set up on this server"


def render(project: Project) -> None:
    show(overview(project))
    listed = standings(project)
    if listed:
        st.subheader("Channels", anchor=False)
    for channel in listed:
        _channel(project, channel)
    # The key changes with each new channel, which empties the form and folds it away.
    key = f"channel after {[each.id for each in channels.channels(project)]}"
    with st.expander("Add a channel", expanded=not listed, key=key), refusals():
        _add(project, key)
    if listed:
        _schedule(project)
    show(log(project), titled=True)


def _channel(project: Project, channel: Standing) -> None:
    name = channel.name
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        with st.container(gap="xxsmall"):
            failing = " :red-badge[Failing]" * bool(channel.failure)
            st.markdown(f"**{md(name)}** :gray-badge[{KINDS[channel.kind]}]{failing}")
            st.caption(md(channel.sentence))
        retry = channel.waiting and st.button("Retry", key=f"retry {name}", type="primary")
        test = st.button("Send a test", key=f"test {name}")
        with st.popover("Remove", type="tertiary", key=f"removing {name}"):
            st.markdown("Its address is forgotten, and no waiting message is sent.")
            remove = st.button("Remove the channel", key=f"remove {name}")
    with refusals():
        if retry or test:
            with st.spinner("Sending"):
                said = notify(project) if retry else [outcome(project, send_test(project, name))]
            _tell(said)
        if remove:
            channels.remove(project, name)
            saved(f"Removed “{name}”")


def _add(project: Project, key: str) -> None:
    taken = {each.body.name for each in channels.channels(project)}
    offered = [name for name in presets() if name not in taken]
    kinds = [*[_PRESET] * bool(offered), *(() if project.actor.reach else KINDS.values())]
    if not kinds:
        st.info(
            "This server has no further destination for alerts. Whoever runs it can add one to alerts.toml."
        )
        return
    kind = st.radio("Send to", kinds, horizontal=True, key=f"{key} kind") if len(kinds) > 1 else kinds[0]
    with st.form(f"{key} {kind}", border=False, enter_to_submit=False):
        if kind == _PRESET:
            name = st.selectbox("Destination", offered, width=420)
        else:
            name = st.text_input("Name", placeholder="Such as Team chat", width=420)
        made = _fields(kind, key)
        if not st.form_submit_button("Add the channel", type="primary"):
            return
    channels.add(project, name, made())
    with st.spinner("Sending"):
        _tell([f"Added “{name.strip()}”.", *notify(project)])


def _fields(kind: str, key: str) -> Callable[[], Destination | None]:
    """Draw the fields, and give the way to what they describe, which may be refused."""
    if kind == KINDS["email"]:
        values = forms.fields(key, Email, across=2)
        return lambda: forms.build(Email, values)
    if kind == KINDS["webhook"]:
        help = "An incoming webhook of your chat, or any address that takes JSON. It is not shown again."
        address = st.text_input("Address", type="password", autocomplete="off", help=help)
        return lambda: Webhook(address.strip())
    return lambda: None


def _schedule(project: Project) -> None:
    where = project.name if project.folder.parent == home() else str(project.folder)
    with st.expander("Check on a schedule"):
        st.markdown(
            "Alerts go out whenever a batch is checked. To hear of a batch that never comes, and to have "
            "failed messages tried again, run this every hour from cron or Task Scheduler."
        )
        st.code(shlex.join(["dm", "monitor", "--project", where]), "bash", wrap_lines=True)
        if not project.review.plan(MonitoringPlan):
            st.caption("No batch counts as overdue until the monitoring plan is saved on the Plans tab.")


def _tell(sentences: list[str]) -> None:
    for sentence in sentences:
        st.toast(md(sentence))
    st.rerun()
