"""The Campaigns tab: drawing a list, loading its outcomes, and what campaigns came to."""

from functools import partial

import streamlit as st

from dm_lib.core.words import listing, percent
from dm_lib.project.campaigns import NOT_FOR_CREDIT_RISK, Campaigns
from dm_lib.project.project import Project
from dm_lib.project.sections.campaigns import one, trend
from dm_lib.store.campaigns import Campaign
from dm_lib.store.catalog import Entry
from dm_lib.ui import transfers, writing
from dm_lib.ui.messages import md, refusals, saved
from dm_lib.ui.sections import show
from pages.deployment.campaigns import loading, making

_ONE, _ALL, _NEW = "One campaign", "All campaigns", "New campaign"
_MOST_FOR_EXCEL = 1_000_000


def render(project: Project) -> None:
    campaigns, editing = Campaigns(project), project.actor.may_edit
    own, lending = campaigns.own, project.deployments.require_live().body.policy.approves
    views = [*[_ONE] * bool(own), *[_ALL] * (len(own) > 1), *[_NEW] * (editing and not lending)]
    if not views:
        st.info(
            md(NOT_FOR_CREDIT_RISK) if lending else "There are no campaigns yet. An analyst can make one."
        )
        return
    # A new campaign gives the widgets new keys, and so comes to the front.
    state = " ".join(str(entry.id) for entry in own)
    bar, view = st.container(horizontal=True, vertical_alignment="bottom"), views[0]
    if len(views) > 1:
        key = f"campaign view {state}"
        view = bar.segmented_control("Show", views, default=view, required=True, key=key)
    if view == _NEW:
        making.render(project)
    elif view == _ALL:
        show(trend(project))
    else:
        newest = {entry.body.name: entry for entry in sorted(own, key=lambda entry: -entry.id)}
        entry = newest[bar.selectbox("Campaign", list(newest), key=f"campaign {state}", width=280)]
        if editing:
            with bar:
                write = partial(campaigns.export, entry)
                name = campaigns.tables(entry)[1]
                transfers.download("List as CSV", f"{name}.csv", write, "primary")
                if entry.body.contacts.rows <= _MOST_FOR_EXCEL:
                    transfers.download("List as Excel", f"{name}.xlsx", write)
        show(one(project, entry))
        if editing:
            _next_steps(project, campaigns, entry)


def _next_steps(project: Project, campaigns: Campaigns, entry: Entry[Campaign]) -> None:
    if (offer := campaigns.offer(entry)) and offer.measured != offer.today:
        with st.container(horizontal=True, vertical_alignment="center", border=True):
            text = (
                f"The economics assume a {offer.label} of {percent(offer.today)}, and this campaign measured "
            )
            text += f"{percent(offer.measured)} ({percent(offer.low, 0)} to {percent(offer.high, 0)})."
            st.markdown(md(text), width="stretch")
            if st.button("Use the measured rate", help="The live cut-off stays until you deploy again."):
                with refusals():
                    campaigns.adopt(entry)
                    saved()
    loaded = campaigns.outcomes(entry)
    state = f"{entry.id} {loaded and loaded.events.file}"
    if (panel := st.expander("Load outcomes", key=f"load {state}", on_change="rerun")).open:
        with panel:
            loading.render(project, entry, f"outcomes {state}")
    tables = campaigns.tables(entry)
    if (panel := st.expander("Write to a database", key="write back", on_change="rerun")).open:
        with panel:
            writing.form(project, tables[1])
    st.caption(
        md(f"The project’s tables {listing(tables)} hold this campaign, for queries and the next model.")
    )
    if not loaded:
        with st.popover("Withdraw"):
            st.markdown("For a list that was never used. It leaves the results, and its name is free again.")
            if st.button("Withdraw this campaign"):
                with refusals():
                    campaigns.withdraw(entry)
                    saved("Withdrawn")
