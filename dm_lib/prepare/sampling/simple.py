"""Samples in which every row has the same chance."""

from typing import Annotated

import numpy as np

from dm_lib.core.params import Param
from dm_lib.core.words import count, number
from dm_lib.prepare.sampling.base import ROWS, SizedSampling
from dm_lib.prepare.sampling.pool import keeping, kept, shuffle
from dm_lib.prepare.step import Fit, Training


class RandomSample(SizedSampling, frozen=True, tag="random sample"):
    title = "Random sample"
    purpose = "Train on rows drawn at random, with or without replacement."

    replacement: Annotated[
        bool, Param("With replacement", "A row can be drawn more than once, as in a bootstrap.")
    ] = False

    def describe(self) -> str:
        return f"Sample {self.amount} at random{', with replacement' if self.replacement else ''}"

    def fit(self, training: Training) -> Fit:
        pool = shuffle(training, self.seed)
        size = self.wanted(pool.total)
        if self.replacement:
            chosen = np.random.default_rng([self.seed, 1]).integers(pool.total, size=size)
            different = np.count_nonzero(np.bincount(pool.rows[chosen]))
            said = f"{count(size, 'draw')} took {different:,} of {count(pool.total, 'training row')}"
        else:
            chosen = np.arange(min(size, pool.total))
            said = kept(len(chosen), pool.total)
        return Fit(learned={ROWS: said}, keep=keeping(training, pool, chosen))


class SystematicSample(SizedSampling, frozen=True, tag="systematic sample"):
    title = "Systematic sample"
    purpose = "Train on rows taken at even intervals through the file, from a random start."

    def describe(self) -> str:
        return f"Sample {self.amount} at even intervals"

    def fit(self, training: Training) -> Fit:
        pool = shuffle(training, self.seed)
        size = min(self.wanted(pool.total), pool.total)
        # An interval need not be whole, so the size is exact and the end of the file has its chance.
        start = np.random.default_rng(self.seed).integers(pool.total)
        chosen = np.argsort(pool.rows)[(start + np.arange(size) * pool.total) // size]
        said = f"{kept(size, pool.total)}, one in every {number(pool.total / size)}"
        return Fit(learned={ROWS: said}, keep=keeping(training, pool, chosen))
