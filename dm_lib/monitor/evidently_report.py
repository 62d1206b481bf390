"""Evidently's snapshots and reports. Importing this module does not import Evidently."""

from typing import Any

from dm_lib.core.db import Db
from dm_lib.core.table import Relation
from dm_lib.model.task import Task
from dm_lib.monitor.drift import Drift
from dm_lib.monitor.evidence import engine
from dm_lib.monitor.evidence.page import bare_page, whole_page
from dm_lib.monitor.evidence.subject import SAMPLE_ROWS, Subject
from dm_lib.monitor.reference import SCORE_COLUMN, Reference

__all__ = ["SAMPLE_ROWS", "SCORE_COLUMN", "dashboard", "report_html", "snapshot"]


def report_html(
    db: Db,
    reference: Reference,
    drift: Drift,
    reference_sample: Relation,
    batch_sample: Relation,
    unreadable: dict[str, int] | None = None,
) -> str:
    """A page that works offline. The samples hold the inputs and `SCORE_COLUMN`; either may lack some."""
    samples = reference_sample, batch_sample
    subject = Subject(reference=reference, drift=drift, samples=samples, unreadable=unreadable)
    return whole_page(bare_page(snapshot(db, subject), subject.name))


def snapshot(db: Db, subject: Subject) -> Any:
    """Evidently's `Snapshot`, with a metric for each figure and a test for each check."""
    engine.load()
    from dm_lib.monitor.evidence import snapshot

    return snapshot.snapshot(db, subject)


def dashboard(task: Task) -> str:
    """The panels for a deployment's snapshots, as JSON."""
    engine.load()
    from dm_lib.monitor.evidence.dashboard import dashboard_json

    return dashboard_json(task)
