"""Evidently's report on a batch, built when it is first wanted."""

from pathlib import Path

from dm_lib.core.db import connect
from dm_lib.core.progress import Progress, silent
from dm_lib.monitor.evidently_report import report_html
from dm_lib.project.project import Project
from dm_lib.project.work import Work
from dm_lib.store.catalog import Entry
from dm_lib.store.records import Batch, DriftReport


def report(project: Project, batch: Entry[Batch]) -> Path | None:
    """The report, if `build_report` has made it."""
    made = [entry.body for entry in project.catalog.all(DriftReport) if entry.body.batch == batch.id]
    return project.files.path(made[-1].html_file) if made else None


def build_report(project: Project, batch: Entry[Batch], progress: Progress = silent) -> Path:
    if made := report(project, batch):
        return made
    progress(0.2, "Evidently is drawing its report")
    monitoring, files, body = project.monitoring, project.files, batch.body
    samples = files.table(monitoring.held_against(body).sample), files.table(body.sample)
    with connect() as db, files.scratch() as folder:
        html = report_html(db, monitoring.reference(body), monitoring.drift(body), *samples, body.delivered)
        (folder / "report.html").write_text(html, encoding="utf-8")
        file = files.keep("batches", folder / "report.html")
    project.catalog.add(DriftReport(batch.id, file))
    return files.path(file)


class ReportDrift(Work, frozen=True):
    title = "Building Evidently’s report"

    batch: int

    def run(self, project: Project, progress: Progress) -> None:
        build_report(project, project.monitoring.batch(self.batch), progress)
