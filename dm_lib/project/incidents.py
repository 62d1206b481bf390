"""Incidents: each is one trouble of one deployment, for as long as it lasts.

A deployment has at most two at once, one for its verdict and one for an overdue batch.
"""

from collections.abc import Iterator
from datetime import datetime

from msgspec.structs import replace

from dm_lib.monitor.verdict import broken_columns
from dm_lib.project.health import Health, health, speaker
from dm_lib.project.project import Project
from dm_lib.store.alerts import Incident, IncidentEnd, Trouble
from dm_lib.store.catalog import Entry

Change = Incident | IncidentEnd


def open_incidents(project: Project) -> list[Entry[Incident]]:
    ended = {end.body.incident for end in project.catalog.all(IncidentEnd)}
    return [incident for incident in project.catalog.all(Incident) if incident.id not in ended]


def changes(project: Project, now: datetime | None) -> Iterator[Change]:
    """The records that bring the incidents into line with each deployment's health."""
    for name in project.deployments.lines:
        turned = project if name == project.deployments.line.name else project.on(name)
        own = [each for each in open_incidents(project) if each.body.deployment == name]
        late = next((each for each in own if each.body.trouble == "overdue"), None)
        judged = next((each for each in own if each is not late), None)
        state = health(turned, now)
        yield from _by_schedule(turned, state, late)
        yield from _by_verdict(turned, state, judged)


def _incident(project: Project, trouble: Trouble) -> Incident:
    name, live = project.deployments.line.name, project.deployments.scorer
    return Incident(deployment=name, model=live.name, model_label=live.label, trouble=trouble)


def _by_schedule(project: Project, health: Health, open_: Entry[Incident] | None) -> Iterator[Change]:
    if health.overdue and not open_:
        yield replace(_incident(project, "overdue"), days_overdue=health.overdue)
    elif open_ and not health.overdue:
        yield IncidentEnd(open_.id, "cleared")


def _by_verdict(project: Project, health: Health, open_: Entry[Incident] | None) -> Iterator[Change]:
    found = _trouble(project, health)
    if not open_:
        yield from filter(None, [found])
    elif not found and _replaced(open_.body, project.deployments.scorer.name):
        yield IncidentEnd(open_.id, "model replaced")
    elif not _tells_anything(project, health):
        return
    elif not found:
        yield IncidentEnd(open_.id, "cleared")
    elif not _continues(open_.body, found):
        yield from (IncidentEnd(open_.id, "superseded"), found)


def _trouble(project: Project, health: Health) -> Incident | None:
    if not (verdict := health.verdict) or verdict.level == "fine" or verdict.level == "watch":
        return None
    columns = health.columns
    if verdict.broken and columns and (batch := speaker(project)):
        drift = project.monitoring.drift(batch)
        columns = (*drift.absent, *(column.name for column in broken_columns(drift))) or columns
    return replace(_incident(project, verdict.level), columns=columns, rows=health.rows or None)


def _tells_anything(project: Project, health: Health) -> bool:
    """After a batch that is too small to judge, the verdict that stands may be older than the incident."""
    if not health.verdict:
        return False
    latest = project.monitoring.latest
    return health.verdict.broken or not (latest and project.monitoring.drift(latest).too_small)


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
