"""The form for a new campaign."""

from datetime import date

import streamlit as st

from dm_lib.campaign.plan import Plan
from dm_lib.project.campaign_list import Suppression
from dm_lib.project.campaign_work import MakeCampaign
from dm_lib.project.campaigns import Campaigns
from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
from dm_lib.store.campaigns import Campaign
from dm_lib.ui import deliveries, forms, jobs
from dm_lib.ui.messages import refusals
from pages.deployment.keyed import keyed_rows


def render(project: Project) -> None:
    scorer, key = project.deployments.scorer, f"campaign {len(project.catalog.all(Campaign))}"
    act = project.deployments.require_live().body.policy.terms.act.lower()
    st.caption(f"A campaign picks whom to {act}, and holds some back at random to measure what that adds.")
    delivery, actions = deliveries.chooser(project, scorer, key)
    with actions:
        if delivery:
            _form(project, delivery, key)
        else:
            jobs.watch(project, MakeCampaign)


def _form(project: Project, delivery: Delivery, key: str) -> None:
    """It stays while the job runs, so that a refusal loses nothing that was entered."""
    name = st.text_input("Name", f"{date.today():%B %Y}", key=f"{key} name", width=360).strip()
    values = forms.fields(key, Plan, across=5)
    if not (known := values["key"] or project.deployments.scorer.design.key):
        st.warning("Outcomes are matched by key, and the model has none. Name a key column under Advanced.")
    suppress = _suppressions(project, key, known or "")
    waiting = jobs.watch(project, MakeCampaign) or suppress is None
    if st.button("Make the campaign", type="primary", disabled=waiting):
        with refusals():
            Campaigns(project).check_name(name)
            jobs.start(project, MakeCampaign(name, delivery, forms.build(Plan, values), suppress or ()))


def _suppressions(project: Project, key: str, usual: str) -> tuple[Suppression, ...] | None:
    """None while a list is wanted and not yet chosen."""
    lists: list[Suppression] = []
    while st.toggle(
        f"Leave out the people on {'another' if lists else 'a suppression'} list",
        key=f"{key} more {len(lists)}",
    ):
        with st.container(border=True):
            if not (chosen := _suppression(project, f"{key} list {len(lists)}", usual)):
                return None
        lists.append(chosen)
    return tuple(lists)


def _suppression(project: Project, key: str, usual: str) -> Suppression | None:
    if not (chosen := keyed_rows(project, key, "A file of keys")):
        return None
    rows, columns = chosen
    if len(names := columns.names) == 1:
        return Suppression(rows)
    index = names.index(found.name) if (found := columns.find(usual)) else None
    column = st.selectbox("Its key column", names, index, key=f"{key} {names}", width=360)
    return Suppression(rows, column) if column else None
