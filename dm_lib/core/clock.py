"""Time budgets, which count from the start of the process, as the person who waits for it does."""

import dm_lib

_BEFORE_IMPORT = 0.05  # what Python takes to start


def deadline(seconds: float | None) -> float | None:
    """On the monotonic clock."""
    return None if seconds is None else dm_lib.STARTED - _BEFORE_IMPORT + seconds
