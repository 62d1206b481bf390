"""Evidently's snapshot and report of each batch, and its workspace, built when they are first wanted.

All of it follows from the records, so the folder is a cache that the catalog does not mention. It holds no rows.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from dm_lib import __version__
from dm_lib.core.db import connect
from dm_lib.core.files import replacing
from dm_lib.core.progress import Progress, silent
from dm_lib.monitor.evidence.page import bare_page, whole_page
from dm_lib.monitor.evidence.workspace import Workspace
from dm_lib.monitor.evidently_report import dashboard, snapshot
from dm_lib.project.project import Project
from dm_lib.project.watch.batch_subjects import subject
from dm_lib.project.watch.batches import origin
from dm_lib.project.work import Work
from dm_lib.store.catalog import Entry
from dm_lib.store.records import Batch

_SPARE_SECONDS = 2  # for other batches' reports, once somebody has waited for Evidently to start


def report(project: Project, batch: Entry[Batch]) -> str | None:
    """The report as a web page, if it has been built."""
    with suppress(FileNotFoundError):
        return whole_page(_file(project, batch, "html").read_text("utf-8"))
    return None


def build_report(project: Project, batch: Entry[Batch], progress: Progress = silent) -> Path:
    """A scratch file that holds the report."""
    with _locked(project, progress):
        _build(project, [batch], progress)
        path = project.files.new_scratch() / "report.html"
        path.write_text(report(project, batch) or "", "utf-8")
    return path


def workspace_folder(project: Project) -> Path:
    return project.folder / "evidently" / "workspace"


def update_workspace(project: Project, progress: Progress = silent) -> dict[str, int]:
    """Give it a project for each deployment and a snapshot for each batch, and count the latter by name."""
    project.deployments.require_live()
    with _locked(project, progress), project.files.scratch() as drafts:
        # Opened again, or a slow process could put an older revision over a newer one.
        turned = {name: project.on(name) for name in project.deployments.lines}
        batches = {name: each.monitoring.batches for name, each in turned.items()}
        workspace = Workspace(workspace_folder(project), drafts)
        for name, each in turned.items():
            _build(each, batches[name], progress)
            task = each.deployments.scorer.design.task
            workspace.add_project(name, f"Predicts {task.describe()}", partial(dashboard, task))
            workspace.add_snapshots(name, {str(origin(e)): _file(each, e, "json") for e in batches[name]})
    return {name: len(entries) for name, entries in batches.items()}


def keep_workspace_current(project: Project, progress: Progress = silent) -> None:
    """Call this after batches change. It costs nothing until somebody has asked for a workspace."""
    if workspace_folder(project).exists():
        update_workspace(project, progress)


class ReportDrift(Work, frozen=True):
    title = "Building Evidently’s report"

    batch: int

    def run(self, project: Project, progress: Progress) -> None:
        with _locked(project, progress):
            _build(project, [project.monitoring.batch(self.batch)], progress)
            enough = time.monotonic() + _SPARE_SECONDS
            for entry in reversed(project.monitoring.batches):
                if time.monotonic() < enough:
                    _build(project, [entry], silent)


class UpdateWorkspace(Work, frozen=True):
    title = "Updating Evidently’s workspace"

    def run(self, project: Project, progress: Progress) -> None:
        update_workspace(project, progress)


def _file(project: Project, batch: Entry[Batch], suffix: str) -> Path:
    """A restored catalog could use an id again, but not together with the same file of drift."""
    name = f"{origin(batch)}-{batch.id}-{Path(batch.body.drift_file).stem}-{__version__}.{suffix}"
    return project.folder / "evidently" / "reports" / name


def _build(project: Project, batches: Sequence[Entry[Batch]], progress: Progress) -> None:
    pending = [e for e in batches if not all(_file(project, e, kind).exists() for kind in ("json", "html"))]
    for n, entry in enumerate(pending):
        progress((n + 0.3) / len(pending), f"Evidently is reporting on “{entry.body.name}”")
        with connect() as db:
            made = snapshot(db, subject(db, project, entry))
        for earlier in _file(project, entry, "json").parent.glob(f"{origin(entry)}-*"):
            if int(earlier.name.split("-")[1]) <= entry.id:
                earlier.unlink()
        for kind, text in (("json", made.dumps()), ("html", bare_page(made, entry.body.name))):
            with replacing(_file(project, entry, kind)) as draft:
                draft.write_text(text, "utf-8")


@contextmanager
def _locked(project: Project, progress: Progress) -> Iterator[None]:
    """One writer at a time. It is not the catalog's lock, which must never be held for long."""
    project.actor.require_analyst("change the project")
    (project.folder / "evidently" / "reports").mkdir(parents=True, exist_ok=True)
    lock = FileLock(project.folder / "evidently" / "lock")
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.5)
        except Timeout:
            progress(0, "Waiting for another process, which is building reports")
    try:
        yield
    finally:
        lock.release()
