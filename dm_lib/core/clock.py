"""Time budgets, which count from the start of the process, as the person who waits for it does."""

import math

import dm_lib

_BEFORE_IMPORT = 0.05  # what Python takes to start


def deadline(seconds: float | None) -> float:
    """On the monotonic clock."""
    return math.inf if seconds is None else dm_lib.STARTED - _BEFORE_IMPORT + seconds
