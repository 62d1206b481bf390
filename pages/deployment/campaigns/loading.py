"""The form for a campaign's outcomes."""

import streamlit as st

from dm_lib.project.campaign_work import LoadOutcomes
from dm_lib.project.campaigns import Campaigns
from dm_lib.project.project import Project
from dm_lib.store.campaigns import Campaign
from dm_lib.store.catalog import Entry
from dm_lib.ui import jobs
from dm_lib.ui.messages import refusals
from pages.deployment.keyed import keyed_rows, reading_form


def render(project: Project, campaign: Entry[Campaign], key: str) -> None:
    campaigns = Campaigns(project)
    if earlier := campaigns.outcomes(campaign):
        st.caption("New rows are added to the earlier ones, and replace those of the same person and day.")
    if not (chosen := keyed_rows(project, key, "A file with each person’s key and outcome")):
        jobs.watch(project, LoadOutcomes)
        return
    rows, columns = chosen
    about = campaign.body.key, campaigns.task(campaign).target, campaigns.policy(campaign).economics
    read = reading_form(key, columns, *about, earlier.reading.absent if earlier else None)
    waiting = jobs.watch(project, LoadOutcomes) or not read
    if st.button("Load and measure", type="primary", disabled=waiting) and read:
        with refusals():
            jobs.start(project, LoadOutcomes(campaign.body.name, rows, read()))
