"""Whether a rate has fallen by enough to matter, and by more than chance allows."""

from dm_lib.monitor.drift import CHANCE
from dm_lib.monitor.statistics import rise_chance

Rate = tuple[int, int]
"""So many of so many."""


def fell(before: Rate, after: Rate, kept: float, tests: int = 1) -> bool:
    """To under `kept` times what it was, by Fisher's exact test, where this is one of so many tests."""
    (hits, tries), (new_hits, new_tries) = before, after
    material = new_hits * tries < kept * hits * new_tries
    return material and rise_chance(new_hits, new_tries, hits, tries) < CHANCE / tests
