"""The target in a sample of rows, and how well a set of bins tells it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dm_lib.core.table import Column
from dm_lib.profile.sample import Variable, ranks

SHUFFLED_ROWS = 30_000  # small samples are shuffled more often, up to `MOST_SHUFFLES` times
MOST_SHUFFLES = 10


@dataclass(frozen=True)
class Outcome:
    values: np.ndarray
    binary: bool
    weights: np.ndarray  # how many rows of the table each row stands for
    half: np.ndarray  # True or False at random, and equal for rows that share a key

    @cached_property
    def classes(self) -> np.ndarray:
        """The two classes, or a numeric target's tenths."""
        return Variable(Column("", "number"), self.values).binned(10).codes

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
        """On unseen rows: AUC for two classes, or else the share of variance in rank that the bins explain."""
        if not self.binary:
            return float(1 - np.mean((self.crossed(codes, self.ranks) - self.ranks) ** 2) / self.ranks.var())
        placed, positive = ranks(self.crossed(codes, self.values)), self.values == 1
        return float(0.5 + placed[positive].mean() - placed[~positive].mean())


def _entropy(counts: np.ndarray) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares * np.log2(shares)).sum())
