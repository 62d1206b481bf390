"""Tables of counts, and the information in them. `codes` has a row for each variable; -1 is unknown."""

import math
from collections.abc import Sequence

import numpy as np


def count(codes: np.ndarray, sizes: Sequence[int], variables: Sequence[int]) -> np.ndarray:
    """The rows with each combination of the variables' states, among those where all are known."""
    shape = [sizes[variable] + 1 for variable in variables]
    cells = np.zeros(codes.shape[1], np.intp)
    for variable, size in zip(variables, shape, strict=True):
        cells *= size
        cells += codes[variable] + 1
    return np.bincount(cells, minlength=math.prod(shape)).reshape(shape)[(slice(1, None),) * len(shape)]


def entropy(counts: np.ndarray) -> float:
    """In nats."""
    shares = counts[counts > 0] / max(1, counts.sum())
    return float(-(shares * np.log(shares)).sum())


def information(counts: np.ndarray) -> float:
    """The mutual information of the last axis with all the others together, in nats."""
    table = counts.reshape(-1, counts.shape[-1])
    return max(0.0, entropy(table.sum(axis=0)) + entropy(table.sum(axis=1)) - entropy(table))
