"""Each deployed model's health: the verdict that stands, and whether a batch is overdue."""

from dataclasses import dataclass
from datetime import datetime

from dm_lib.core.words import count
from dm_lib.monitor.promise import read
from dm_lib.monitor.verdict import Verdict
from dm_lib.project.goals import watching
from dm_lib.project.project import Project
from dm_lib.project.watch.inbox import taken
from dm_lib.store.batches import Taken
from dm_lib.store.records import Batch


@dataclass(frozen=True)
class Health:
    deployment: str
    model: str
    """Its label."""
    batch: str | None = None
    """The name of the batch that speaks for it, if any has come since it went live."""
    verdict: Verdict | None = None
    """Its sentence may quote values from the data."""
    rows: int = 0
    columns: tuple[str, ...] = ()
    """The inputs that are absent or have changed, the worst first."""
    overdue: int = 0
    """Days past the monitoring plan's schedule."""

    @property
    def needs_action(self) -> bool:
        return bool(self.overdue or (self.verdict and self.verdict.needs_action))

    @property
    def lateness(self) -> str:
        return f"The next batch is {count(self.overdue, 'day')} overdue." if self.overdue else ""


def healths(project: Project, now: datetime | None = None) -> list[Health]:
    """One for each deployment, and for each other goal that has a live model."""
    own = project.deployments.line.name
    found = [health(project if name == own else project.on(name), now) for name in project.deployments.lines]
    return [*found, *watching.healths(project, now)]


def health(project: Project, now: datetime | None = None) -> Health:
    """Of the deployment that the project is turned to."""
    name, model = project.deployments.line.name, project.deployments.scorer.label
    overdue = _overdue(project, now)
    if refused := _refused(project):
        cause = refused.refusal * project.actor.may_edit  # it may quote a row
        verdict = Verdict("fix the feed", f"The file could not be checked. {cause}".strip())
        return Health(name, model, refused.file, verdict, overdue=overdue)
    if not (batch := speaker(project)):
        return Health(name, model, overdue=overdue)
    columns = project.monitoring.drift(batch).troubled
    label = next(
        label for id, label in project.monitoring.labels.items() if project.monitoring.batch(id).body is batch
    )
    return Health(name, model, label, batch.verdict, batch.rows, columns, overdue)


def speaker(project: Project) -> Batch | None:
    """The latest batch, unless a more telling one came before it.

    A batch too small to judge says nothing. And outcomes come late, so a fault that the latest of them have
    shown stands until later ones clear it, however usual the inputs have looked since.
    """
    monitoring = project.monitoring
    if not (latest := monitoring.latest) or latest.verdict.broken:
        return latest
    own = [batch for batch in reversed(monitoring.history) if monitoring.by_live_model(batch)]
    if (measured := next(filter(_decides, own), None)) and measured.verdict.by_outcomes:
        return measured
    return next((batch for batch in [latest, *own] if not monitoring.drift(batch).too_small), latest)


def _decides(batch: Batch) -> bool:
    """Whether its outcomes fault the model or clear it."""
    if batch.verdict.broken or not (batch.delivered and batch.delivered.counts):
        return False
    return batch.verdict.by_outcomes or read(batch.delivered).skill != "unclear"


def _overdue(project: Project, now: datetime | None) -> int:
    """Rows that have come before, as from a feed that is stuck, are no new batch."""
    if not (plan := project.monitoring.plan):
        return 0
    came = {
        entry.body.identity or entry.body.digest: entry.at for entry in reversed(project.monitoring.records)
    }
    last = max([project.deployments.line.versions[0].at, *came.values()])
    return plan.days_overdue(last, now)


def _refused(project: Project) -> Taken | None:
    """The last file that came unattended, if it was refused and no batch has been loaded since."""
    last = next(reversed(taken(project, project.deployments.line.name)), None)
    return (
        last.body
        if last and last.body.refusal and last.id > max(project.monitoring.loads, default=0)
        else None
    )
