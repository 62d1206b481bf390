"""The tabs about checked batches: one batch, Evidently's report on it, and all of them over time."""

from functools import partial
from pathlib import Path

import streamlit as st

from dm_lib.monitor.drift import worst_first
from dm_lib.project.project import Project
from dm_lib.report.monitoring import BatchPoint, batch_section, column_drift_section, history_section
from dm_lib.store.catalog import Entry
from dm_lib.store.records import Batch
from dm_lib.ui import transfers
from dm_lib.ui.messages import md
from dm_lib.ui.sections import show


def pick_batch(project: Project) -> Entry[Batch]:
    """The batch that was loaded last, until another is picked. The choice holds across the tabs."""
    batches, last = project.monitoring.batches, project.monitoring.last_loaded
    names = {
        entry.id: f"{n}. {entry.body.name}: {entry.body.verdict.level}" for n, entry in enumerate(batches, 1)
    }
    ids = list(reversed(names))
    start = ids.index(last.id) if last else 0
    key = f"batch {ids[start]} {transfers.rounds('checked')}"
    return project.monitoring.batch(
        st.selectbox("Batch", ids, start, names.__getitem__, key, persist_state="page")
    )


def _batch(project: Project) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        entry = pick_batch(project)
        batch, stem = entry.body, Path(entry.body.name).stem
        if batch.scored:
            write = partial(project.monitoring.export, batch)
            transfers.download("Download scores", f"{stem} scores.csv", write, "primary")
            if batch.contacts:
                act = project.monitoring.deployment(batch).policy.terms.act.lower()
                label = f"Download the {batch.contacts:,} to {act}"
                transfers.download(label, f"{stem} contacts.csv", partial(write, contacts_only=True))

    drift, deployment = project.monitoring.drift(batch), project.monitoring.deployment(batch)
    if batch.deployment != project.deployments.require_live().id:
        model = project.modeling.candidate(deployment.model).label
        st.caption(f"Scored under an earlier deployment, of {model}. Load it again to apply the live one.")
    if entry == project.monitoring.last_loaded and entry != project.monitoring.batches[-1]:
        st.caption("The rows that were loaded last are the same as this batch’s, so they count once.")
    show(batch_section(batch.verdict, drift, batch.delivered))
    for remark in batch.remarks:
        st.caption(md(remark))
    st.subheader("One column", anchor=False)
    columns = [*worst_first(drift.columns), *filter(None, [drift.score])]
    if columns:
        column = st.selectbox(
            "Column", columns, format_func=lambda c: c.label, key=f"drift {entry.id}", width=360
        )
        show(column_drift_section(project.monitoring.reference(batch), column), folded=True)


def _history(project: Project) -> None:
    batches = project.monitoring.history
    show(
        history_section(
            [BatchPoint(b.name, b.verdict, project.monitoring.drift(b), b.delivered) for b in batches]
        )
    )


TABS = {"Batch": _batch, "Over time": _history}
