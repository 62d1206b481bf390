"""The Score tab: new rows, checked as a batch or only scored to a file."""

from pathlib import Path
from typing import get_args

import streamlit as st

from dm_lib.project.intake import Delivery
from dm_lib.project.monitor_work import CheckBatch
from dm_lib.project.project import Project
from dm_lib.project.scores import Extra
from dm_lib.project.work import ScoreRows
from dm_lib.ui import deliveries, jobs, transfers
from dm_lib.ui.messages import md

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
                transfers.clear("batch")
                transfers.clear("checked")
                jobs.start(project, CheckBatch(delivery))
            with st.popover("Only score, to a file"):
                _to_file(project, delivery)
        target = scorer.design.task.target
        st.caption(
            md(f"A check records the batch and measures its drift, and its outcomes if it has “{target}”.")
        )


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
