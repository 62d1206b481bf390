"""The goals other than prediction. Each is loaded when it is first wanted."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from dm_lib.core.errors import unknown

if TYPE_CHECKING:
    from dm_lib.project.goals.goal import AnyGoal

PREDICT = "predict"
KEYS = ("segments", "rules", "anomalies", "dependencies", "forecasts")
POOLING = ("rules", "forecasts")
"""The goals that pool new rows into baskets or periods, and so owe no row an answer of its own."""


def goal_of(key: str) -> AnyGoal:
    if key not in KEYS:
        raise unknown("goal", key, KEYS)
    found: AnyGoal = import_module(f"{__package__}.{key}").GOAL
    return found
