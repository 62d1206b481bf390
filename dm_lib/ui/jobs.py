"""Showing long work: its progress while it runs, and its reason if it fails."""

import streamlit as st

from dm_lib.project.jobs import Job
from dm_lib.project.project import Project
from dm_lib.project.work import Work
from dm_lib.ui.messages import md, refusals

_POLL_SECONDS = 0.4


def start(project: Project, work: Work) -> None:
    with refusals():
        work.start(project)
        st.rerun()


def ensure(project: Project, work: Work) -> None:
    """Start work that a page cannot do without, unless it is running or has just failed."""
    if not watch(project, type(work)) and project.actor.may_edit:
        status = work.job(project).status
        if not status or status.state == "done":
            start(project, work)


def watch(project: Project, *kinds: type[Work]) -> bool:
    """Show the latest job of each kind, and say whether any is running. The page is redrawn when it ends."""
    running = False
    for job in (kind.job(project) for kind in kinds):
        status = job.status
        # A job that ended after the project was read for this run has results that the run cannot see.
        if status and (status.active or status.ended > project.opened):
            _progress(job)
            running = True
        elif status and status.state != "done" and project.actor.may_edit:
            with st.container(horizontal=True, vertical_alignment="center"):
                show = st.error if status.state == "failed" else st.info
                show(md(status.message), title=f"{status.title} did not finish")
                st.button("Dismiss", key=f"dismiss {job.kind}", on_click=job.dismiss)
    return running


@st.fragment(run_every=_POLL_SECONDS)
def _progress(job: Job) -> None:
    status = job.status
    if not (status and status.active):
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        doing = "Cancelling" if job.cancelled else status.message
        st.progress(min(1.0, max(0.0, status.share)), f"**{status.title}** · {md(doing)}")
        if job.actor.may_edit:
            st.button("Cancel", key=f"cancel {job.kind}", on_click=job.cancel)
