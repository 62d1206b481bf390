"""The tab with Evidently's report on a batch, its tests for single columns, and its workspace."""

from pathlib import Path

import streamlit as st

from dm_lib.monitor.evidence.methods import METHODS, RULE, suitable
from dm_lib.monitor.evidence.workspace import stock_command
from dm_lib.project.project import Project
from dm_lib.project.watch import column_tests
from dm_lib.project.watch.column_tests import ChooseTest
from dm_lib.project.watch.drift_reports import ReportDrift, UpdateWorkspace, report, workspace_folder
from dm_lib.ui import jobs, transfers
from dm_lib.ui.messages import md, refusals
from pages.deployment.batches import pick_batch

# Evidently lays its page out for a whole window.
_NARROWER = """<style>
html { zoom: 0.72 }
td, th { min-width: 0 !important; width: auto !important; padding-inline: 8px !important }
td:nth-child(2) { min-width: 11em !important; overflow-wrap: anywhere }
</style>"""


def render(project: Project) -> None:
    if jobs.watch(project, ChooseTest):
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        entry = pick_batch(project)
        if page := report(project, entry):
            name = f"{Path(entry.body.name).stem} drift.html"
            transfers.download("Download the report", name, lambda path: path.write_text(page, "utf-8"))
    with st.expander("Test a column with one of Evidently’s methods"):
        _column_test(project)
    with st.expander("Open every batch in Evidently’s own app"):
        _workspace(project)
    if tests := column_tests.chosen(project):
        st.caption(md(" ".join(column_tests.described(tests))))
    if page:
        st.iframe(page + _NARROWER, height=1000, alt="Evidently’s report")
    else:
        jobs.ensure(project, ReportDrift(entry.id))


@st.fragment
def _column_test(project: Project) -> None:
    if not (columns := {column.name: column for column in column_tests.testable(project)}):
        st.caption("The model has no input that is tested for drift.")
        return
    with st.container(horizontal=True):
        column = columns[st.selectbox("Column", list(columns), key="tested column", persist_state="page")]
        now = column_tests.chosen(project).get(column.name)
        titles = {RULE: "Our rule"} | {m.name: m.title[0].upper() + m.title[1:] for m in suitable(column)}
        start = list(titles).index(now.method) if now else 0
        name = st.selectbox("Test", list(titles), start, titles.__getitem__, f"test of {column.name} {now}")
        threshold = None
        if method := METHODS.get(name):
            usual = now.threshold if now and now.method == name else method.threshold
            key = f"threshold of {column.name} {name} {now}"
            threshold = st.number_input("Threshold", value=usual, step=0.01, format="%g", key=key)
    with refusals():
        if method and threshold is not None:
            method.check(threshold)
            st.markdown(md(method.direction(threshold)))
            st.warning(md(" ".join(method.cautions(column))), icon=":material/warning:")
        else:
            st.markdown("Drift is a PSI of 0.1 or more that is beyond chance for a batch of its size.")
        st.caption(
            "The test decides this column’s drift in the report and in the verdict, for the latest batch and all "
            "later ones. The checks for missing values, new codes and changed units stay on."
        )
        unchanged = (name, threshold) == ((now.method, now.threshold) if now else (RULE, None))
        if st.button("Use this test", type="primary", disabled=unchanged):
            jobs.start(project, ChooseTest(column.name, name, threshold))


def _workspace(project: Project) -> None:
    st.markdown(
        "The workspace has a project for each deployment, a snapshot for each batch and a dashboard over time. "
        "It holds no rows."
    )
    if jobs.watch(project, UpdateWorkspace):
        return
    if exists := workspace_folder(project).exists():
        st.caption("Run this in a terminal, then open the address that it prints.")
        st.code(stock_command(workspace_folder(project)), None, wrap_lines=True)
    if st.button("Update the workspace" if exists else "Create the workspace"):
        jobs.start(project, UpdateWorkspace())
