"""The target in a sample of rows, and how well a set of bins tells it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dm_lib.core.table import Column
from dm_lib.profile.sample import Variable, ranks

SHUFFLED_ROWS = 30_000  # small samples are shuffled more often, up to `MOST_SHUFFLES` times
MOST_SHUFFLES = 10
TWO = ("no", "yes")


@dataclass(frozen=True)
class Outcome:
    values: np.ndarray
    names: Sequence[str]  # of the classes, in which `values` are places; none for an amount
    weights: np.ndarray  # how many rows of the table each row stands for
    half: np.ndarray  # True or False at random, and equal for rows that share a key

    @property
    def binary(self) -> bool:
        return len(self.names) == 2

    @property
    def many(self) -> bool:
        return len(self.names) > 2

    @cached_property
    def classes(self) -> np.ndarray:
        """The classes, or an amount's tenths."""
        if self.names:
            return self.values.astype(int)
        return Variable(Column("", "number"), self.values).binned(10).codes

    def whether(self, holds: np.ndarray) -> "Outcome":
        """The same rows, with two classes."""
        return replace(self, values=holds.astype(float), names=TWO)

    def against_the_rest(self) -> Iterator[tuple[str, "Outcome"]]:
        """Each class that the rows have, as one of two."""
        for place in np.unique(self.classes):
            yield self.names[place], self.whether(self.classes == place)

    @cached_property
    def ranks(self) -> np.ndarray:
        return ranks(self.values)

    @cached_property
    def entropy(self) -> float:
        return _entropy(np.bincount(self.classes, self.weights))

    @cached_property
    def _shuffles(self) -> list[np.ndarray]:
        rng, rows = np.random.default_rng(0), len(self.values)
        return [rng.permutation(rows) for _ in range(min(MOST_SHUFFLES, math.ceil(SHUFFLED_ROWS / rows)))]

    def information(self, codes: np.ndarray) -> float:
        """Information gain in bits, less what the same bins gain by chance once shuffled."""
        chance = np.mean([self._gain(codes[order]) for order in self._shuffles])
        return max(0.0, self._gain(codes) - float(chance))

    def _gain(self, codes: np.ndarray) -> float:
        cells = np.bincount(codes * (self.classes.max() + 1) + self.classes, self.weights)
        return self.entropy + _entropy(np.bincount(codes, self.weights)) - _entropy(cells)

    def crossed(self, codes: np.ndarray, values: np.ndarray) -> np.ndarray:
        """For each row, the mean of `values` in its bin in the other half of the rows."""
        cells, size = 2 * codes + self.half, 2 * (codes.max() + 1)
        totals, rows = np.bincount(cells, values * self.weights, size), np.bincount(cells, self.weights, size)
        means = np.divide(totals, rows, out=np.full(size, totals.sum() / rows.sum()), where=rows > 0)
        return np.asarray(means[cells ^ 1])

    def strength(self, codes: np.ndarray) -> float:
        """On unseen rows: the AUC, or its mean over many classes; or the variance in rank that is explained."""
        if self.many:
            return float(np.mean([each.strength(codes) for _, each in self.against_the_rest()]))
        if not self.binary:
            return float(1 - np.mean((self.crossed(codes, self.ranks) - self.ranks) ** 2) / self.ranks.var())
        placed, positive = ranks(self.crossed(codes, self.values)), self.values == 1
        return float(0.5 + placed[positive].mean() - placed[~positive].mean())


def _entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log2(shares)).sum())
