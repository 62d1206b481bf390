"""The Score tab: new rows, checked as a batch or only scored to a file."""

from pathlib import Path
from typing import get_args

import streamlit as st

from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
from dm_lib.project.scores import Extra
from dm_lib.project.watch.cutting import Cut
from dm_lib.project.watch.work import CheckBatch
from dm_lib.project.work import ScoreRows
from dm_lib.ui import deliveries, forms, jobs, transfers
from dm_lib.ui.messages import md, refusals

_FILE = "scored file"


def render(project: Project) -> None:
    scorer = project.deployments.scorer
    if jobs.watch(project, ScoreRows):
        return
    _finished(st.session_state.get(_FILE))
    delivery, actions = deliveries.chooser(project, scorer, "batch")
    if not delivery:
        return
    with actions:
        with st.container(horizontal=True):
            if st.button("Score and check", type="primary"):
                _check(project, CheckBatch(delivery))
            with st.popover("Cut into batches"):
                st.caption("For a table that spans a long time. Each period gets a verdict of its own.")
                values = forms.fields("cut", Cut(), across=2)
                if st.button("Cut and check", type="primary"):
                    with refusals():
                        _check(
                            project,
                            CheckBatch(delivery, forms.build(Cut(), values | {"by": values["by"] or None})),
                        )
            with st.popover("Only score, to a file"):
                _to_file(project, delivery)
        target = scorer.design.task.target
        st.caption(
            md(f"A check records the batch and measures its drift, and its outcomes if it has “{target}”.")
        )


def _check(project: Project, work: CheckBatch) -> None:
    transfers.clear("batch")
    transfers.clear("checked")
    jobs.start(project, work)


def _to_file(project: Project, delivery: Delivery) -> None:
    help = "Reasons take many times as long as scores."
    extras = st.pills(
        "Also add", get_args(Extra), selection_mode="multi", format_func=str.capitalize, help=help
    )
    suffix = transfers.format_chooser()
    if st.button("Score", type="primary"):
        out = st.session_state[_FILE] = (
            project.files.new_scratch() / f"{Path(delivery.name).stem} scores{suffix}"
        )
        transfers.clear("batch")
        jobs.start(project, ScoreRows(delivery, str(out), tuple(extras)))


def _finished(out: Path | None) -> None:
    if out and (notes := ScoreRows.notes(out)).exists():
        with st.container(border=True):
            transfers.offer(md(f"Download {out.name}"), out.name, out)
            st.caption(md(notes.read_text("utf-8")))
