"""Families that need their features on one scale: networks, kernels and neighbours."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from msgspec import Struct

from dm_lib.model.arrays import Array

_CELLS_AT_ONCE = 2_000_000
_NEAR = 0.01  # added to every distance, so that an exact match weighs much but not infinitely
_FAINT = 1e-6  # the weight of the overall mean, which decides only where all neighbours are equally far


class Scale(Struct, frozen=True):
    """Each feature held within its limits, less its centre, times its factor. A gap is at the centre."""

    low: Array
    high: Array
    centre: Array
    factor: Array

    def of(self, features: np.ndarray) -> np.ndarray:
        held = np.clip(features, self.low.values, self.high.values)
        return np.asarray(np.nan_to_num((held - self.centre.values) * self.factor.values, copy=False))


class Layer(Struct, frozen=True):
    """`weights` has a row for each input. With one output, it and `bias` lose their last dimension."""

    weights: Array
    bias: Array

    def of(self, inputs: np.ndarray) -> np.ndarray:
        return np.asarray(inputs @ self.weights.values + self.bias.values)


class Network(Struct, frozen=True, tag="network"):
    """Layers with negative values set to zero between them."""

    scale: Scale
    layers: tuple[Layer, ...]

    def margin(self, features: np.ndarray) -> np.ndarray:
        signal = self.scale.of(features)
        for layer in self.layers[:-1]:
            signal = np.maximum(layer.of(signal), 0)
        return self.layers[-1].of(signal)


class Kernel(Struct, frozen=True, tag="kernel"):
    """A weighted sum of Gaussian bumps, `exp(−gamma × squared distance)`, one at each centre."""

    scale: Scale
    centres: Array
    gamma: float
    output: Layer

    def margin(self, features: np.ndarray) -> np.ndarray:
        centres = self.centres.values
        return _in_pieces(
            lambda rows: self.output.of(bumps(rows, centres, self.gamma)),
            self.scale.of(features),
            len(centres),
        )


class Neighbours(Struct, frozen=True, tag="neighbours"):
    """The weighted mean of the values at the `k` nearest points, which are the distinct training rows.

    A point's weight falls with its distance, to zero at that of the first point left out. So it does not
    matter which of several equally far points is taken.
    """

    scale: Scale
    points: Array
    mass: Array
    values: Array
    k: int

    def margin(self, features: np.ndarray) -> np.ndarray:
        return self.mean(*self.nearest(features))

    def nearest(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the distances and places of its `k` nearest points and the next, nearest first."""
        count = min(self.k + 1, self.points.shape[0])
        if not len(features):
            return np.empty((0, count)), np.empty((0, count), int)
        distances, places = _index(self.points).kneighbors(self.scale.of(features), count)
        return distances, places

    def mean(self, distances: np.ndarray, places: np.ndarray) -> np.ndarray:
        mass, values = self.mass.values, self.values.values
        closeness = 1 / (distances[:, : self.k + 1] + _NEAR)
        if closeness.shape[1] > self.k:
            closeness = closeness[:, :-1] - closeness[:, -1:]
        places = places[:, : self.k]
        weights = closeness * mass[places]
        total = np.einsum("rk,rk...->r...", weights, values[places]) + _FAINT * (mass @ values) / mass.sum()
        return np.asarray((total.T / (weights.sum(axis=1) + _FAINT)).T)


def bumps(rows: np.ndarray, centres: np.ndarray, gamma: float) -> np.ndarray:
    squared = (rows**2).sum(axis=1)[:, None] - 2 * rows @ centres.T + (centres**2).sum(axis=1)
    return np.asarray(np.exp(-gamma * squared))


def _in_pieces(work: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, width: int) -> np.ndarray:
    return np.concatenate([*map(work, np.array_split(rows, 1 + len(rows) * width // _CELLS_AT_ONCE))])


@lru_cache(maxsize=4)
def _index(points: Array) -> Any:
    from sklearn.neighbors import NearestNeighbors

    return NearestNeighbors().fit(points.values)
