"""Deployment for a goal: the live model, its health, new rows and their batches."""

from functools import partial
from pathlib import Path

import streamlit as st

from dm_lib.core.words import count
from dm_lib.monitor.drift import worst_first
from dm_lib.project.goals import sections
from dm_lib.project.goals.models import Fitted
from dm_lib.project.goals.pursuit import Pursuit
from dm_lib.project.goals.work import ScoreGoal
from dm_lib.project.project import Project
from dm_lib.project.work import ScoreRows
from dm_lib.report.monitoring import column_drift_section
from dm_lib.report.review import when
from dm_lib.report.section import Section
from dm_lib.ui import deliveries, jobs, navigation, transfers
from dm_lib.ui.messages import md, refusals, saved
from dm_lib.ui.sections import show, show_block
from pages.deployment import alerts, plans
from pages.goals.parts import Tab, draw_tabs


def render(project: Project, pursuit: Pursuit) -> None:
    if not (selected := pursuit.models.selected):
        navigation.first("There is no model to deploy yet. Fit one first.", "modeling")
        return
    if not (live := pursuit.release.live):
        st.info("Nothing is deployed yet. Deploy the model to score new rows and check them.")
        _offer(pursuit, selected)
        return
    if jobs.watch(project, ScoreGoal):
        return
    with st.container():
        show_block(sections.health(project, pursuit))
        st.caption(md(sections.live(pursuit).text))
        if live != selected:
            with st.container(border=True):
                st.markdown(f":orange-badge[Stale] {md(f'{selected.heading} is selected, and is not live.')}")
                _offer(pursuit, selected)
        _finished(st.session_state.get(f"scored {live.name}"))
    latest = pursuit.batches.latest
    checked: list[Tab] = [
        ("Batch", partial(_batch, pursuit, live)),
        ("Over time", partial(_over_time, pursuit)),
    ]
    tabs: list[Tab] = [
        ("Score", partial(_score, project, pursuit, live)),
        ("Alerts", partial(alerts.render, project)),
        ("Plans", partial(_plans, project)),
    ]
    # Each batch gives the tabs a new key, and so brings its result to the front.
    draw_tabs(
        checked * bool(latest) + tabs,
        f"goal deployment tab {latest and latest.id} {transfers.rounds('checked')}",
    )


def _offer(pursuit: Pursuit, model: Fitted) -> None:
    show(Section("", sections.cautions(pursuit, model)))
    with refusals():
        pursuit.release.clearance(model)
        if st.button(md(f"Deploy {model.label}"), type="primary", icon=":material/rocket_launch:"):
            pursuit.release.deploy(model)
            saved("Deployed")


def _finished(out: Path | None) -> None:
    if out and (notes := ScoreRows.notes(out)).exists():
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            transfers.offer(md(f"Download {out.name}"), out.name, out)
            st.caption(md(notes.read_text("utf-8")), width="stretch")


def _score(project: Project, pursuit: Pursuit, live: Fitted) -> None:
    st.markdown(md(pursuit.goal.scoring))
    schema = pursuit.scoring.schema(live)
    delivery, actions = deliveries.rows_chooser(project, schema, "batch", latest=True)
    if not delivery:
        return
    with actions:
        suffix = transfers.format_chooser()
        with st.container(horizontal=True):
            check, only = st.button("Score and check", type="primary"), st.button("Only score")
        st.caption("A check records the rows as a batch, and says whether the model still holds for them.")
    if check or only:
        name = f"{Path(delivery.path or delivery.table or live.setup.table).stem} {pursuit.goal.key}{suffix}"
        out = st.session_state[f"scored {live.name}"] = project.files.new_scratch() / name
        transfers.clear("batch")
        if check:
            transfers.clear("checked")
        jobs.start(project, ScoreGoal(pursuit.goal.key, delivery, str(out), check))


def _plans(project: Project) -> None:
    st.caption("Of the monitoring plan’s thresholds, only the days between batches apply to this goal.")
    plans.render(project)


def _batch(pursuit: Pursuit, live: Fitted) -> None:
    batches, latest = pursuit.batches.all, pursuit.batches.latest
    entry = latest or batches[-1]
    if len(batches) > 1:
        names = [f"{n}. {each.body.name}: {each.body.verdict.level}" for n, each in enumerate(batches, 1)]
        name = st.selectbox("Batch", names[::-1], batches[::-1].index(entry), width=420)
        entry = batches[names.index(name)]
    st.caption(
        md(f"“{entry.body.name}” has {count(entry.body.rows, 'row')}, and was checked on {when(entry.at)}.")
    )
    blocks = sections.batch(pursuit, entry.body).blocks
    show(Section("", blocks[entry.body == pursuit.batches.speaker :]))  # that verdict tops the page
    drift, reference = pursuit.batches.drift(entry.body), pursuit.models.reference(live)
    if drift and drift.columns and reference:
        st.subheader("One column", anchor=False)
        columns = {column.name: column for column in worst_first(drift.columns)}
        name = st.selectbox("Column", list(columns), key=f"goal drift {entry.id}", width=360)
        show(column_drift_section(reference, columns[name]), folded=True)


def _over_time(pursuit: Pursuit) -> None:
    show(sections.over_time(pursuit))
