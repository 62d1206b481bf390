"""The plain families that every learner's result is converted to. Each gives log-odds for a matrix."""

import numpy as np
from msgspec import Struct

_LARGEST = float(np.finfo(np.float32).max)


def bounded(features: np.ndarray) -> np.ndarray:
    """The features within single precision's range, where neither squares nor sums overflow."""
    return np.asarray(np.clip(features, -_LARGEST, _LARGEST))


class Linear(Struct, frozen=True, tag="linear"):
    """A weighted sum, in which a missing feature counts as its `fill`."""

    intercept: float
    weights: tuple[float, ...]
    fill: tuple[float, ...]

    def margin(self, features: np.ndarray) -> np.ndarray:
        filled = np.where(np.isnan(features), self.fill, bounded(features))
        return np.asarray(filled @ np.array(self.weights) + self.intercept)


class Tree(Struct, frozen=True):
    """Nodes in parallel lists, the root first. A leaf is its own child on both sides.

    A row goes left if its feature is at most the threshold, compared in double precision.
    """

    feature: tuple[int, ...]
    threshold: tuple[float, ...]
    null_left: tuple[bool, ...]
    left: tuple[int, ...]
    right: tuple[int, ...]
    value: tuple[float, ...]


class Trees(Struct, frozen=True, tag="trees"):
    """The sum of the leaves that a row reaches."""

    trees: tuple[Tree, ...]

    def margin(self, features: np.ndarray) -> np.ndarray:
        from dm_lib.model.kernel import sum_of_leaves  # Numba is slow to import

        return sum_of_leaves(self, features)


Predictor = Linear | Trees


class Calibration(Struct, frozen=True):
    """Platt's map from a margin to a probability. The slope is positive, so ranking is kept."""

    slope: float = 1.0
    offset: float = 0.0

    def probability(self, margin: np.ndarray) -> np.ndarray:
        return np.asarray(1 / (1 + np.exp(-np.clip(self.slope * margin + self.offset, -700, 700))))
