"""Holding the live model against its monitoring plan."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime

from dm_lib.core.words import count, listing, number, percent
from dm_lib.monitor.delivered import Delivered
from dm_lib.monitor.drift import CHANCE
from dm_lib.monitor.statistics import normal_chance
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
        for measure, short in _shortfalls(batch.delivered) if batch.delivered else ():
            if short > plan.shortfall:
                found.append(f"The latest {measure} is {percent(short, 0)} behind the promise.")
    return found


def _shortfalls(delivered: Delivered) -> Iterator[tuple[str, float]]:
    """Each measure that is behind by more than chance allows, with the gap as a share of the promise."""
    gaps = {}
    if delivered.lift is not None:
        share = delivered.promised_lift / 10  # of all responders, in the top tenth
        error = 10 * math.sqrt(max(0, share * (1 - share)) / max(1, delivered.responders))
        gaps["top-decile lift"] = (delivered.promised_lift - delivered.lift, error, delivered.promised_lift)
    if delivered.amounts:
        mae = delivered.amounts.mae
        gaps["MAE"] = (mae.value - mae.promised, mae.error, mae.promised)
    for measure, (gap, error, promised) in gaps.items():
        if promised and normal_chance(gap, error) < CHANCE:
            yield measure, gap / promised
