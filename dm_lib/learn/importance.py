"""How much a model relies on each input, measured the same way for every learner."""

from collections.abc import Callable, Sequence

import numpy as np

_FEWEST_ROWS = 60
_ROWS_TO_SCORE = 6000
_CELLS_AT_ONCE = 4_000_000


def reliance(
    margin: Callable[[np.ndarray], np.ndarray], features: np.ndarray, origins: Sequence[frozenset[str]]
) -> dict[str, float]:
    """Each input's share of how far margins move when its features are shuffled, the largest first.

    `features` is a random sample, and `origins` names the inputs behind each of its columns. Those of one
    input are shuffled together, so a category counts the same whether it became one column or twenty.
    """
    inputs = sorted(frozenset().union(*origins))
    sample = features[: max(_ROWS_TO_SCORE // len(inputs), _FEWEST_ROWS)]
    usual, shuffled, moved = margin(sample), np.roll(sample, 1, axis=0), list[float]()
    own = np.array([[name in behind for behind in origins] for name in inputs])
    for some in np.array_split(own, 1 + len(inputs) * sample.size // _CELLS_AT_ONCE):
        changed = np.where(some[:, None], shuffled, sample).reshape(-1, len(origins))
        shifts = margin(changed).reshape(len(some), *usual.shape) - usual
        moved += [float(np.abs(shift).mean()) for shift in shifts]
    # Rounding alone must not be shared out as if it were reliance.
    total = sum(moved) if max(moved) > 1e-12 * np.abs(usual).max() else np.inf
    return {
        name: amount / total for name, amount in sorted(zip(inputs, moved, strict=True), key=lambda p: -p[1])
    }
