"""The form for a campaign's outcomes."""

import streamlit as st

from dm_lib.campaign.outcomes import Absent, Reading
from dm_lib.core.table import Relation
from dm_lib.project.campaign_work import LoadOutcomes
from dm_lib.project.campaigns import Campaigns
from dm_lib.project.project import Project
from dm_lib.store.campaigns import Campaign
from dm_lib.store.catalog import Entry
from dm_lib.ui import forms, jobs
from dm_lib.ui.messages import refusals
from pages.deployment.campaigns.keyed import keyed_rows

_ABSENT: dict[Absent, str] = {
    "no": "No. These rows would show anybody’s outcome, contacted or not.",
    "no if contacted": "No, if they were contacted. Nothing is known of the others.",
    "unknown": "Unknown. They are left out of the results.",
}


def render(project: Project, campaign: Entry[Campaign], key: str) -> None:
    campaigns = Campaigns(project)
    if earlier := campaigns.outcomes(campaign):
        st.caption("New rows are added to the earlier ones, and replace those of the same person and day.")
    if not (chosen := keyed_rows(project, key, "A file with each person’s key and outcome")):
        jobs.watch(project, LoadOutcomes)
        return
    rows, columns = chosen
    economics = campaigns.policy(campaign).economics
    dates = [column.name for column in columns.columns if column.temporal]
    start = Reading(
        "unknown",
        key=_named(columns, campaign.body.key),
        outcome=_named(columns, campaigns.task(campaign).target),
        amount=_named(columns, economics.realised_column if economics else None),
        day=dates[0] if len(dates) == 1 else None,
    )
    values = forms.fields(f"{key} {columns.names}", start, forms.Choices(columns.columns), across=5)
    before = list(_ABSENT).index(earlier.reading.absent) if earlier else None
    absent = st.radio(
        "What is the outcome of somebody who is absent?", list(_ABSENT), before, _ABSENT.__getitem__
    )
    waiting = jobs.watch(project, LoadOutcomes) or not absent
    if st.button("Load and measure", type="primary", disabled=waiting):
        with refusals():
            reading = forms.build(start, values | {"absent": absent})
            jobs.start(project, LoadOutcomes(campaign.body.name, rows, reading))


def _named(rows: Relation, name: str | None) -> str | None:
    return column.name if name and (column := rows.find(name)) else None
