"""What Evidently is told about a batch."""

from collections.abc import Iterator
from datetime import datetime, time

import numpy as np

from dm_lib.core.db import Db
from dm_lib.core.words import number, percent
from dm_lib.evaluate.policy import Policy
from dm_lib.monitor.delivered import Delivered
from dm_lib.monitor.evidence.subject import Results, Subject
from dm_lib.project.project import Project
from dm_lib.project.watch.batches import origin
from dm_lib.store.catalog import Entry
from dm_lib.store.records import Batch


def subject(db: Db, project: Project, entry: Entry[Batch]) -> Subject:
    monitoring, batch = project.monitoring, entry.body
    came, version = monitoring.batch(origin(entry)).at.astimezone(), monitoring.version(batch)
    return Subject(
        reference=monitoring.reference(batch),
        drift=monitoring.drift(batch),
        samples=(
            project.files.table(monitoring.held_against(batch).sample),
            project.files.table(batch.sample),
        ),
        verdict=batch.verdict,
        delivered=batch.delivered,
        results=_results(db, project, batch),
        unreadable=batch.unreadable,
        name=batch.name,
        at=datetime.combine(batch.days[1], time()) if batch.days else came,
        metadata={
            "batch": batch.name,
            "model": version.body.model,
            "version": str(project.deployments.lines[version.body.name].number(version)),
        },
    )


def _results(db: Db, project: Project, batch: Batch) -> Results | None:
    """The very rows that the verdict's figures are of."""
    if not (
        batch.followed and batch.delivered and (evidence := project.monitoring.judge.evidence(db, batch))
    ):
        return None
    worked, notes = evidence.worked, [*_caveats(batch.delivered)]
    policy, known = worked.policy, worked.measured
    if len(known.task.classes) != 2:
        return Results(known, notes=tuple(notes))
    cutoff, why = _cutoff(policy, worked.rows.scores, len(worked.acted))
    note = f"A row counts as “{known.task.positive}” from a score of {number(cutoff)}, {why}."
    return Results(known, cutoff, (*notes, note))


def _caveats(delivered: Delivered) -> Iterator[str]:
    if delivered.share < 1:
        yield f"They are {percent(delivered.share)} of the scored rows."
    if delivered.scope:
        yield f"Outcomes are known for {delivered.scope}, so the figures do not stand for the whole batch."
    if delivered.campaign:
        yield f"Those whom the campaign “{delivered.campaign}” contacted are left out."
    if delivered.open_until:
        yield f"The response window is open until {delivered.open_until}, so more outcomes may come."


def _cutoff(policy: Policy, scores: np.ndarray, acted: int) -> tuple[float, str]:
    """The score that stands for the policy, and why."""
    if policy.cutoff is None:
        return 0.5, "since the policy has no cut-off"
    if not policy.value_column and (not acted or (scores >= policy.cutoff).sum() == acted):
        return min(1.0, max(0.0, policy.cutoff)), "the policy’s cut-off"
    lowest = float(np.partition(scores, -acted)[-acted]) if acted else 1.0
    return lowest, f"which is as deep in the scores as the policy’s list of {acted:,} goes"
