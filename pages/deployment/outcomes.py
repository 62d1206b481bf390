"""The form for outcomes that come after their batch."""

import streamlit as st

from dm_lib.project.project import Project
from dm_lib.project.watch.late_outcomes import Timing
from dm_lib.project.watch.work import LoadBatchOutcomes
from dm_lib.ui import forms, jobs
from dm_lib.ui.messages import md, refusals
from pages.deployment.keyed import keyed_rows, reading_form


def render(project: Project) -> None:
    if jobs.watch(project, LoadBatchOutcomes):
        return
    loads = [entry for entry in project.monitoring.records if entry.body.cause == "outcomes"]
    before = loads[-1].body.followed if loads else None
    if before and before.remarks and loads[-1] == project.monitoring.records[-1]:
        st.caption(md(" ".join(before.remarks)))
    # A load that succeeds gives the form a new key, and so empties it.
    key, design = f"batch outcomes {len(loads)}", project.deployments.scorer.design
    waiting = not any(batch.followed for batch in project.monitoring.history)
    with st.expander("Load outcomes", waiting, key=key):
        st.caption(
            md(
                f"They are joined on {f'“{design.key}”' if design.key else 'a key'} and laid over earlier ones. "
                f"Loading a batch again with “{design.task.target}” filled in works too."
            )
        )
        if not (chosen := keyed_rows(project, key, "A file with each person’s key and outcome")):
            return
        rows, columns = chosen
        economics = project.deployments.require_live().body.policy.economics
        read = reading_form(
            key, columns, design.key, design.task.target, economics, before.absent if before else None
        )
        names = {
            str(n): f"{n}. {label}"
            for n, (id, label) in enumerate(project.monitoring.labels.items(), 1)
            if project.monitoring.batch(id).body.scored
        }
        batch = st.selectbox(
            "Batch",
            reversed(names),
            None,
            names.__getitem__,
            placeholder="Whichever their keys and dates point to",
            width=420,
        )
        values = forms.fields(f"{key} timing", Timing(), across=3)
        if st.button("Load and measure", type="primary", disabled=not read) and read:
            with refusals():
                timing = forms.build(Timing(), values | {"batch": batch})
                jobs.start(project, LoadBatchOutcomes(rows, read(), timing))
