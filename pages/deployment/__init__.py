"""Deployment: the live model, new batches, their scores and their drift."""

from functools import partial
from pathlib import Path

import streamlit as st

from dm_lib.core.words import listing, number, percent
from dm_lib.ingest.read import preview_file
from dm_lib.monitor.drift import worst_first
from dm_lib.prepare.replay import regroups
from dm_lib.project.intake import Delivery
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.project.work import CheckBatch, Deploy, ReportDrift
from dm_lib.report.monitoring import BatchPoint, batch_section, column_drift_section, history_section
from dm_lib.store.catalog import Entry
from dm_lib.store.records import Batch, Deployment
from dm_lib.ui import forms, jobs, navigation, transfers
from dm_lib.ui.messages import md, refusals
from dm_lib.ui.models import cautions
from dm_lib.ui.reading import previewed
from dm_lib.ui.sections import show
from pages.deployment import plans


def render(project: Project) -> None:
    if jobs.watch(project, Deploy):
        return
    if not (live := project.deployments.live):
        navigation.tabs({"Deploy": _first_deployment, "Plans": plans.render}, "undeployed tab", project)
        return
    if stale := project.deployments.stale:
        with st.container(border=True):
            st.markdown(f":orange-badge[Stale] {md(stale)}")
            _offer(project, project.modeling.require_selected())

    st.caption(md(_live_text(project, live)))
    if jobs.watch(project, CheckBatch):
        return
    results = {"Batch": _batch, "Evidently report": _evidently, "Over time": _history}
    tabs = (results if project.monitoring.batches else {}) | {
        "Score a new batch": _new_batch,
        "Plans": lambda project, live: plans.render(project),
    }
    # Each new batch gives the tabs a new key, and so brings its result to the front.
    front = "Batch" if project.monitoring.latest else "Score a new batch"
    key = f"deployment tab {live.id} {transfers.rounds('batch')} {len(tabs)}"
    navigation.tabs(tabs, key, project, live, front=front)


def _first_deployment(project: Project) -> None:
    if not (selected := project.modeling.selected):
        navigation.first("There is no model to deploy yet. Train one first.", "modeling")
        return
    st.info(
        "Nothing is deployed yet. Deploying fixes the model and any cut-off, so that batches can be scored."
    )
    _offer(project, selected)


def _offer(project: Project, selected: Candidate) -> None:
    cautions(project, selected)
    allowed = False
    with refusals():
        project.signoffs.clearance(selected)
        allowed = not project.modeling.late_inputs(selected)
    if st.button(
        f"Deploy {selected.label}", type="primary", icon=":material/rocket_launch:", disabled=not allowed
    ):
        jobs.start(project, Deploy(selected.name))


def _live_text(project: Project, live: Entry[Deployment]) -> str:
    scorer, policy, since = project.deployments.scorer, live.body.policy, live.at.astimezone()
    task = scorer.design.task
    text = f"{scorer.label} has been live since {since.day} {since:%B %Y}, and predicts {task.describe()}."
    if policy.cutoff is None:
        return (
            f"{text} Its rule: {policy.terms.nobody.lower()}." if task.classes or policy.economics else text
        )
    if policy.fixed_depth is not None:
        whom = f"the top {percent(min(policy.fixed_depth, policy.deepest))} of each list"
    elif policy.value_column:
        whom = f"those whose expected value is {number(policy.cutoff)} or more"
    elif task.classes:
        whom = f"those who score {policy.cutoff:.3f} or more" + f" for “{task.positive}”" * (
            len(task.classes) > 2
        )
    else:
        whom = f"those predicted at {number(policy.cutoff)} or more"
    return f"{text} Its rule: {policy.terms.act.lower()} {whom}."


def _new_batch(project: Project, live: Entry[Deployment]) -> None:
    schema = project.scoring.schema(project.deployments.scorer)
    root, as_of = schema.lineage.root.name, None
    needs = f"the model’s columns, or those of “{root}”" if schema.plan else "the model’s columns"
    if schema.lineage.dated:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            help = "Only what happened before this day is used. Empty: the batch’s own dates, or its end."
            as_of = st.date_input(
                "Cut-off date", None, *forms.DATE_RANGE, help=help, format="YYYY-MM-DD", width=200
            )
            if regroups(schema.plan) and st.button("Score the project’s latest tables", type="primary"):
                transfers.clear("batch")
                jobs.start(project, CheckBatch(Delivery(None, as_of=as_of)))
    if others := [name for name in schema.sources if name != root]:
        st.caption(
            md(
                f"The table steps read the latest version of {listing(others)}; import fresh ones on the Data page."
            )
        )
    with refusals():
        label = f"A file with {needs}. If it has “{schema.target}” too, the outcomes are checked."
        if not (path := transfers.file_chooser(project, "batch", md(label))):
            return
        clicked = st.button("Score and check", type="primary")
        options, _ = previewed(transfers.identity(path), partial(preview_file, path))
        if clicked:
            transfers.clear("batch")
            jobs.start(project, CheckBatch(Delivery(str(path), options, as_of=as_of)))


def _pick_batch(project: Project) -> Entry[Batch]:
    """The batch that was loaded last, until another is picked. The choice holds across the tabs."""
    batches, last = project.monitoring.batches, project.monitoring.last_loaded
    names = {
        entry.id: f"{n}. {entry.body.name}: {entry.body.verdict.level}" for n, entry in enumerate(batches, 1)
    }
    ids = list(reversed(names))
    start = ids.index(last.id) if last else 0
    key = f"batch {ids[start]} {transfers.rounds('batch')}"
    return project.monitoring.batch(
        st.selectbox("Batch", ids, start, names.__getitem__, key, persist_state="page")
    )


def _batch(project: Project, live: Entry[Deployment]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        entry = _pick_batch(project)
        batch, stem = entry.body, Path(entry.body.name).stem
        if batch.scored:
            write = partial(project.monitoring.export, batch)
            transfers.download("Download scores", f"{stem} scores.csv", write, "primary")
            if batch.contacts:
                act = project.monitoring.deployment(batch).policy.terms.act.lower()
                label = f"Download the {batch.contacts:,} to {act}"
                transfers.download(label, f"{stem} contacts.csv", partial(write, contacts_only=True))

    drift, deployment = project.monitoring.drift(batch), project.monitoring.deployment(batch)
    if batch.deployment != live.id:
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
        show(column_drift_section(project.deployments.reference(deployment), column), folded=True)


def _evidently(project: Project, live: Entry[Deployment]) -> None:
    bar = st.container(horizontal=True, vertical_alignment="bottom")
    with bar:
        entry = _pick_batch(project)
    if not (report := project.monitoring.report(entry)):
        jobs.ensure(project, ReportDrift(entry.id))
        return
    with bar:
        name = f"{Path(entry.body.name).stem} drift.html"
        transfers.offer("Download the report", name, report)
    # Evidently lays its page out for a whole window.
    st.iframe(
        report.read_text("utf-8") + "<style>html { zoom: 0.72 }</style>",
        height=1000,
        alt="Evidently’s drift report",
    )


def _history(project: Project, live: Entry[Deployment]) -> None:
    batches = project.monitoring.history
    show(
        history_section(
            [BatchPoint(b.name, b.verdict, project.monitoring.drift(b), b.delivered) for b in batches]
        )
    )
