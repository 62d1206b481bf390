"""Incidents: each is one trouble of one deployment, for as long as it lasts.

A deployment has at most two at once, one for its verdict and one for an overdue batch.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from dm_lib.monitor.drift import Drift
from dm_lib.monitor.verdict import broken_columns
from dm_lib.project.goals import watching
from dm_lib.project.project import Project
from dm_lib.project.watch.health import Health, health, speaker
from dm_lib.store.alerts import Incident, IncidentEnd, Trouble
from dm_lib.store.catalog import Entry

Change = Incident | IncidentEnd


@dataclass(frozen=True)
class _Live:
    """A live model, with the drift of the batch that speaks for it and of the one that came last."""

    health: Health
    goal: str
    model: str
    drift: Drift | None
    latest: Drift | None

    def incident(self, trouble: Trouble) -> Incident:
        name, label = self.health.deployment, self.health.model
        return Incident(deployment=name, goal=self.goal, model=self.model, model_label=label, trouble=trouble)

    @property
    def tells_anything(self) -> bool:
        """After a batch that is too small to judge, the verdict that stands may be older than an incident."""
        verdict = self.health.verdict
        return bool(verdict and (verdict.broken or not (self.latest and self.latest.too_small)))


def open_incidents(project: Project) -> list[Entry[Incident]]:
    ended = {end.body.incident for end in project.catalog.all(IncidentEnd)}
    return [incident for incident in project.catalog.all(Incident) if incident.id not in ended]


def changes(project: Project, now: datetime | None) -> Iterator[Change]:
    """The records that bring the incidents into line with each live model's health."""
    for live in _live_models(project, now):
        line = live.goal, live.health.deployment
        own = [each for each in open_incidents(project) if (each.body.goal, each.body.deployment) == line]
        late = next((each for each in own if each.body.trouble == "overdue"), None)
        yield from _by_schedule(live, late)
        yield from _by_verdict(live, next((each for each in own if each is not late), None))


def _live_models(project: Project, now: datetime | None) -> Iterator[_Live]:
    for name in project.deployments.lines:
        turned = project if name == project.deployments.line.name else project.on(name)
        told, last = (
            turned.monitoring.drift(b) if b else None for b in (speaker(turned), turned.monitoring.latest)
        )
        yield _Live(health(turned, now), "predict", turned.deployments.scorer.name, told, last)
    for pursuit in project.goals.deployed:
        batches, model = pursuit.batches, pursuit.release.require_live().name
        newest = batches.latest.body if batches.latest else None
        told, last = (batches.drift(b) if b else None for b in (batches.speaker, newest))
        yield _Live(watching.health(project, pursuit, now), pursuit.goal.key, model, told, last)


def _by_schedule(live: _Live, open_: Entry[Incident] | None) -> Iterator[Change]:
    if live.health.overdue and not open_:
        yield replace(live.incident("overdue"), days_overdue=live.health.overdue)
    elif open_ and not live.health.overdue:
        yield IncidentEnd(open_.id, "cleared")


def _by_verdict(live: _Live, open_: Entry[Incident] | None) -> Iterator[Change]:
    found = _trouble(live)
    if not open_:
        yield from filter(None, [found])
    elif not found and _replaced(open_.body, live.model):
        yield IncidentEnd(open_.id, "model replaced")
    elif not live.tells_anything:
        return
    elif not found:
        yield IncidentEnd(open_.id, "cleared")
    elif not _continues(open_.body, found):
        yield from (IncidentEnd(open_.id, "superseded"), found)


def _trouble(live: _Live) -> Incident | None:
    verdict, columns, drift = live.health.verdict, live.health.columns, live.drift
    if not verdict or verdict.level == "fine" or verdict.level == "watch":
        return None
    if verdict.broken and columns and drift:
        columns = (*drift.absent, *(column.name for column in broken_columns(drift))) or columns
    return replace(live.incident(verdict.level), columns=columns, rows=live.health.rows or None)


def _replaced(incident: Incident, live: str) -> bool:
    """A new model does nothing for a broken feed."""
    return incident.trouble != "fix the feed" and incident.model != live


def _continues(earlier: Incident, later: Incident) -> bool:
    """Drift moves from column to column and is still one trouble, but each break in a feed needs its own repair."""
    if earlier.trouble != later.trouble or _replaced(earlier, later.model):
        return False
    if later.trouble != "fix the feed":
        return True
    return set(later.columns) <= set(earlier.columns) and bool(later.rows) == bool(earlier.rows)
