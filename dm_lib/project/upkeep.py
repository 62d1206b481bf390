"""Holding the live model against its monitoring plan."""

import math
from datetime import UTC, datetime

from dm_lib.core.words import count, listing, number, percent
from dm_lib.monitor.drift import CHANCE
from dm_lib.monitor.statistics import normal_chance
from dm_lib.monitor.verdict import Delivered
from dm_lib.project.project import Project
from dm_lib.store.reviews import MonitoringPlan


def breaches(project: Project, now: datetime | None = None) -> list[str]:
    """Each way in which the schedule or the latest batch is outside the plan, if there is one."""
    plan, live = project.review.plan(MonitoringPlan), project.deployments.live
    if not (plan and live):
        return []
    found = []
    last = max(entry.at for entry in (live, *project.monitoring.batches[-1:]))
    if (late := ((now or datetime.now(UTC)) - last).days - plan.days) > 0:
        found.append(f"The next batch is {count(late, 'day')} overdue.")
    if batch := project.monitoring.latest:
        if moved := [
            c.name for c in project.monitoring.drift(batch).columns if c.drifted and c.psi >= plan.psi
        ]:
            found.append(f"Drift has passed a PSI of {number(plan.psi)} in {listing(moved, most=3)}.")
        if batch.delivered and (short := _shortfall(batch.delivered)) > plan.shortfall:
            found.append(f"The latest top-decile lift is {percent(short, 0)} behind the promise.")
    return found


def _shortfall(delivered: Delivered) -> float:
    """The share of the promised lift that is lost; none if so few responders could lose it by chance."""
    if delivered.lift is None or not delivered.promised_lift:
        return 0
    promised, reached = delivered.promised_lift / 10, delivered.lift / 10  # shares of all responders
    error = math.sqrt(max(0, promised * (1 - promised)) / max(1, delivered.responders))
    return 1 - reached / promised if normal_chance(promised - reached, error) < CHANCE else 0
