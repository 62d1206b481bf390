"""The tabs about checked batches: one batch, all of them over time, their outcomes, and the challengers."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from dm_lib.monitor.drift import worst_first
from dm_lib.project.project import Project
from dm_lib.project.sections.monitoring import challengers, point, points
from dm_lib.project.watch.health import speaker
from dm_lib.project.watch.work import ScoreInShadow
from dm_lib.report.joint import joint_section
from dm_lib.report.monitoring import batch_section, column_drift_section, history_section
from dm_lib.report.performance import performance_section
from dm_lib.report.section import Section
from dm_lib.store.catalog import Entry
from dm_lib.store.records import Batch
from dm_lib.ui import jobs, transfers
from dm_lib.ui.messages import md, refusals, saved
from dm_lib.ui.sections import show
from pages.deployment import outcomes


def pick_batch(project: Project) -> Entry[Batch]:
    """The batch that was loaded last, until another is picked. The choice holds across the tabs."""
    monitoring, last = project.monitoring, project.monitoring.last_loaded
    names = {
        id: f"{n}. {label}: {monitoring.batch(id).body.verdict.level}"
        for n, (id, label) in enumerate(monitoring.labels.items(), 1)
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

    drift = project.monitoring.drift(batch)
    if batch.deployment != project.deployments.require_live().id:
        model = md(project.monitoring.scorer(batch).label)
        st.caption(f"Scored under an earlier deployment, of {model}.")
    if project.monitoring.repeated(entry):
        st.caption("The rows that were loaded last are the same as this batch’s, so they count once.")
    # The page opens with the verdict that stands, which needs no repeating.
    show(Section("", batch_section(point(project, batch)).blocks[batch == speaker(project) :]))
    for remark in batch.remarks:
        st.caption(md(remark))
    show(joint_section(drift, project.monitoring.reference(batch).name), titled=True, folded=True)
    st.subheader("One column", anchor=False)
    columns = [*worst_first(drift.columns), *filter(None, [drift.score])]
    if columns:
        column = st.selectbox(
            "Column", columns, format_func=lambda c: c.label, key=f"drift {entry.id}", width=360
        )
        show(column_drift_section(project.monitoring.reference(batch), column), folded=True)
    with st.popover("Discard this batch", type="tertiary", icon=":material/delete:"):
        st.markdown(
            "For one that was loaded by mistake. It leaves every figure and alarm, and stays in the history."
        )
        if st.button("Discard it"):
            with refusals():
                project.monitoring.discard(entry)
                saved("The batch is discarded")


def _history(project: Project) -> None:
    show(history_section(points(project)))


def _outcomes(project: Project) -> None:
    section = performance_section(points(project))
    show(Section("", section.blocks[:1]))
    outcomes.render(project)
    show(Section("", section.blocks[1:]))


def _challengers(project: Project) -> None:
    if project.monitoring.unshadowed:
        jobs.ensure(project, ScoreInShadow())
    for section in challengers(project):
        show(section)
    st.caption("A challenger is signed off on the Evaluation page, and promoted on the Versions tab.")


def tabs(project: Project) -> dict[str, Callable[[Project], None]]:
    found = {"Batch": _batch, "Over time": _history, "Outcomes": _outcomes}
    return found | ({"Challengers": _challengers} if project.deployments.line.challengers else {})
