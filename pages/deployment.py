"""Deployment: the live model, new batches, their scores and their drift."""

from functools import partial
from pathlib import Path

import streamlit as st

from dm_lib.ingest.read import preview_file
from dm_lib.monitor.drift import worst_first
from dm_lib.project.intake import Delivery
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.project.work import CheckBatch, Deploy, ReportDrift
from dm_lib.report.monitoring import BatchPoint, batch_section, column_drift_section, history_section
from dm_lib.store.catalog import Entry
from dm_lib.store.records import Batch, Deployment
from dm_lib.ui import jobs, navigation, transfers
from dm_lib.ui.messages import md, refusals
from dm_lib.ui.models import cautions
from dm_lib.ui.reading import previewed
from dm_lib.ui.sections import show


def render(project: Project) -> None:
    if not (selected := project.modeling.selected):
        navigation.first("There is no model to deploy yet. Train one first.", "modeling")
        return
    if jobs.watch(project, Deploy):
        return
    if not (live := project.deployments.live):
        st.info(
            "Nothing is deployed yet. Deploying fixes the model and its cut-off, so that batches can be scored."
        )
        _offer(project, selected)
        return
    if stale := project.deployments.stale:
        with st.container(border=True):
            st.markdown(f":orange-badge[Stale] {md(stale)}")
            _offer(project, selected)

    st.caption(md(_live_text(project, live)))
    if jobs.watch(project, CheckBatch):
        return
    if not project.monitoring.latest:
        st.subheader("Score a new batch", anchor=False)
        _new_batch(project, live)
        return
    tabs = {
        "Batch": _batch,
        "Evidently report": _evidently,
        "Over time": _history,
        "Score a new batch": _new_batch,
    }
    # Each new batch gives the tabs a new key, and so brings its result to the front.
    key = f"deployment tab {live.id} {transfers.rounds('batch')}"
    for tab, draw in zip(st.tabs(list(tabs), on_change="rerun", key=key), tabs.values(), strict=True):
        if tab.open:
            with tab:
                draw(project, live)


def _offer(project: Project, selected: Candidate) -> None:
    cautions(project, selected)
    if st.button(f"Deploy {selected.label}", type="primary", icon=":material/rocket_launch:"):
        jobs.start(project, Deploy(selected.name))


def _live_text(project: Project, live: Entry[Deployment]) -> str:
    cutoff, since = live.body.policy.cutoff, live.at.astimezone()
    rule = "contacts nobody" if cutoff is None else f"contacts those who score {cutoff:.3f} or more"
    return f"{project.deployments.scorer.label} has been live since {since.day} {since:%B %Y}, and {rule}."


def _new_batch(project: Project, live: Entry[Deployment]) -> None:
    target = project.deployments.scorer.design.task.target
    st.markdown(
        md(f"The file needs the model’s columns. If it also has “{target}”, the outcomes are checked too.")
    )
    with refusals():
        if not (path := transfers.file_chooser(project, "batch", "New batch")):
            return
        clicked = st.button("Score and check", type="primary")
        options, _ = previewed(transfers.identity(path), partial(preview_file, path))
        if clicked:
            transfers.clear("batch")
            jobs.start(project, CheckBatch(Delivery(str(path), options)))


def _pick_batch(project: Project, live: Entry[Deployment]) -> Entry[Batch]:
    """The latest batch, until another is picked. The choice holds across the tabs."""
    batches = project.monitoring.batches(live)
    names = {
        entry.id: f"{n}. {entry.body.name}: {entry.body.verdict.level}" for n, entry in enumerate(batches, 1)
    }
    key = f"batch after {batches[-1].id}"
    return project.monitoring.batch(
        st.selectbox("Batch", list(reversed(names)), 0, names.__getitem__, key, persist_state="page")
    )


def _batch(project: Project, live: Entry[Deployment]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        entry = _pick_batch(project, live)
        batch, stem = entry.body, Path(entry.body.name).stem
        if batch.scored:
            write = partial(project.monitoring.export, batch)
            transfers.download("Download scores", f"{stem} scores.csv", write, "primary")
            label = f"Download the {batch.contacts:,} to contact"
            transfers.download(label, f"{stem} contacts.csv", partial(write, contacts_only=True))

    drift = project.monitoring.drift(batch)
    show(batch_section(batch.verdict, drift, batch.delivered))
    for remark in batch.remarks:
        st.caption(md(remark))
    st.subheader("One column", anchor=False)
    columns = [*worst_first(drift.columns), *filter(None, [drift.score])]
    if columns:
        column = st.selectbox(
            "Column", columns, format_func=lambda c: c.label, key=f"drift {entry.id}", width=360
        )
        show(column_drift_section(project.deployments.reference(live.body), column), folded=True)


def _evidently(project: Project, live: Entry[Deployment]) -> None:
    bar = st.container(horizontal=True, vertical_alignment="bottom")
    with bar:
        entry = _pick_batch(project, live)
    if not (report := project.monitoring.report(entry)):
        jobs.ensure(project, ReportDrift(entry.id))
        return
    with bar:
        name = f"{Path(entry.body.name).stem} drift.html"
        transfers.download("Download the report", name, lambda path: path.write_bytes(report.read_bytes()))
    # Evidently lays its page out for a whole window.
    st.iframe(
        report.read_text("utf-8") + "<style>html { zoom: 0.72 }</style>",
        height=1000,
        alt="Evidently’s drift report",
    )


def _history(project: Project, live: Entry[Deployment]) -> None:
    deployments = [entry for entry in reversed(project.deployments.all) if project.monitoring.batches(entry)]
    if len(deployments) > 1:
        labels = {
            entry.id: f"{project.modeling.candidate(entry.body.model).label}, {entry.at.astimezone():%d %b %Y %H:%M:%S}"
            for entry in deployments
        }
        live = st.selectbox("Deployment", deployments, format_func=lambda entry: labels[entry.id], width=460)
    batches = [entry.body for entry in project.monitoring.batches(live)]
    show(
        history_section(
            [BatchPoint(b.name, b.verdict, project.monitoring.drift(b), b.delivered) for b in batches]
        )
    )
