"""The tab with Evidently's report on a batch."""

from pathlib import Path

import streamlit as st

from dm_lib.project.drift_reports import ReportDrift, report
from dm_lib.project.project import Project
from dm_lib.ui import jobs, transfers
from pages.deployment.batches import pick_batch


def render(project: Project) -> None:
    bar = st.container(horizontal=True, vertical_alignment="bottom")
    with bar:
        entry = pick_batch(project)
    if not (made := report(project, entry)):
        jobs.ensure(project, ReportDrift(entry.id))
        return
    with bar:
        transfers.offer("Download the report", f"{Path(entry.body.name).stem} drift.html", made)
    # Evidently lays its page out for a whole window.
    st.iframe(
        made.read_text("utf-8") + "<style>html { zoom: 0.72 }</style>",
        height=1000,
        alt="Evidently’s drift report",
    )
