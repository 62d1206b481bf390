"""Sums with a term for each feature."""

import numpy as np
from msgspec import Struct

from dm_lib.model.arrays import bounded


class Linear(Struct, frozen=True, tag="linear"):
    """A weighted sum, in which a missing feature counts as its `fill`."""

    intercept: float
    weights: tuple[float, ...]
    fill: tuple[float, ...]

    def margin(self, features: np.ndarray) -> np.ndarray:
        filled = np.where(np.isnan(features), self.fill, bounded(features))
        return np.asarray(filled @ np.array(self.weights) + self.intercept)


class Curve(Struct, frozen=True, tag="curve"):
    """Straight lines between the values at the knots, and level beyond the outer ones."""

    feature: int
    knots: tuple[float, ...]
    values: tuple[float, ...]
    missing: float

    def of(self, x: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(x), self.missing, np.interp(x, self.knots, self.values))


class Steps(Struct, frozen=True, tag="steps"):
    """A value for each band. An edge belongs to the band below it, as a tree's threshold does."""

    feature: int
    edges: tuple[float, ...]
    values: tuple[float, ...]
    missing: float

    def of(self, x: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(x), self.missing, np.array(self.values)[np.searchsorted(self.edges, x)])


class Additive(Struct, frozen=True, tag="additive"):
    """A sum of functions of one feature each."""

    intercept: float
    terms: tuple[Curve | Steps, ...]

    def margin(self, features: np.ndarray) -> np.ndarray:
        total = np.full(len(features), self.intercept)
        for term in self.terms:
            total += term.of(features[:, term.feature])
        return total
