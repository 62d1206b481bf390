"""How much a model relies on each input, measured the same way for every learner."""

from collections.abc import Callable, Sequence

import numpy as np

_FEWEST_ROWS = 50
_CELLS_TO_SCORE = 100_000_000


def reliance(
    margin: Callable[[np.ndarray], np.ndarray], features: np.ndarray, origins: Sequence[frozenset[str]]
) -> dict[str, float]:
    """Each input's share of how far margins move when its features are shuffled, the largest first.

    `features` is a random sample, and `origins` names the inputs behind each of its columns. Those of one
    input are shuffled together, so a category counts the same whether it became one column or twenty.
    """
    inputs = sorted(frozenset().union(*origins))
    size = max(_CELLS_TO_SCORE // (len(inputs) * len(origins)), _FEWEST_ROWS)
    sample = features[:size].copy()
    usual, moved = margin(sample), {}
    for name in inputs:
        own = [n for n, behind in enumerate(origins) if name in behind]
        kept = sample[:, own]
        sample[:, own] = np.roll(kept, 1, axis=0)
        moved[name] = float(np.abs(margin(sample) - usual).mean())
        sample[:, own] = kept
    total = sum(moved.values()) or 1.0
    return {name: moved[name] / total for name in sorted(moved, key=lambda name: -moved[name])}
