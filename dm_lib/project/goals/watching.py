"""What `dm monitor` and the alerts need of a goal other than prediction."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from dm_lib.core.progress import Progress, part, silent
from dm_lib.monitor.verdict import Verdict
from dm_lib.project.goals.pursuit import Pursuit
from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
from dm_lib.store.reviews import MonitoringPlan

if TYPE_CHECKING:
    from dm_lib.project.watch.health import Health


@dataclass(frozen=True)
class Watched:
    name: str
    rows: int
    verdict: Verdict
    remarks: tuple[str, ...]
    document: dict[str, object]
    """All of it, for `--json`."""


def check(
    pursuit: Pursuit,
    delivery: Delivery,
    name: str | None = None,
    out: Path | None = None,
    progress: Progress = silent,
) -> Watched:
    """Check and record a batch, and score it to `out`. If nothing is deployed yet, the selected model is.

    `project.goals.serving()` gives the pursuit that a command means, or None for prediction.
    """
    remarks = []
    if not pursuit.release.live:
        pursuit.release.deploy(selected := pursuit.models.require())
        remarks.append(f"Nothing was deployed, so {selected.name} now is.")
    batch = pursuit.batches.check(delivery, name, part(progress, 0, 0.6 if out else 1))
    if out and batch.figures_file:
        pursuit.scoring.score_file(pursuit.release.require_live(), delivery, out, part(progress, 0.6, 1))
    elif out:
        out.unlink(missing_ok=True)  # or a script could take an earlier batch's file for this one's
    drift = pursuit.batches.drift(batch)
    document = {
        "verdict": batch.verdict.level,
        "reason": batch.verdict.sentence,
        "batch": batch.name,
        "rows": batch.rows,
        "goal": pursuit.goal.key,
        "model": batch.model,
        "columns": [column.document for column in (drift.columns if drift else ())],
        "figures": msgspec.to_builtins(pursuit.batches.figures(batch)),
    }
    return Watched(batch.name, batch.rows, batch.verdict, (*remarks, *batch.remarks), document)


def healths(project: Project, now: datetime | None = None) -> list[Health]:
    """One for each goal that has a live model, whichever goal is the current one."""
    return [health(project, pursuit, now) for pursuit in project.goals.deployed]


def health(project: Project, pursuit: Pursuit, now: datetime | None = None) -> Health:
    """Of a goal's live model. Its deployment goes by the goal's key."""
    from dm_lib.project.watch.health import Health  # which gathers these with its own

    key, model = pursuit.goal.key, pursuit.release.require_live().heading
    last = max(entry.at for entry in (pursuit.release.deployment, *pursuit.batches.all) if entry)
    plan = project.review.plan(MonitoringPlan)
    overdue = plan.days_overdue(last, now) if plan else 0
    if not (batch := pursuit.batches.speaker):
        return Health(key, model, overdue=overdue)
    drift = pursuit.batches.drift(batch)
    return Health(key, model, batch.name, batch.verdict, batch.rows, drift.troubled if drift else (), overdue)
