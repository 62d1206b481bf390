"""Sampling whole groups of rows, and then rows within them."""

from typing import Annotated, Literal

import numpy as np

from dm_lib.core.params import Param
from dm_lib.core.words import count, percent
from dm_lib.prepare.sampling.allocate import allocate, first_of_each
from dm_lib.prepare.sampling.base import MOST_ROWS, ROWS, Sampling, share_of
from dm_lib.prepare.sampling.pool import keeping, kept, shuffle
from dm_lib.prepare.step import Fit, Training


class ClusterSample(Sampling, frozen=True, tag="cluster sample"):
    title = "Cluster or block sample"
    purpose = "Train on whole groups drawn at random: levels of a column, or blocks of consecutive rows."

    column: Annotated[
        str | None,
        Param("Clusters", "Each value is a cluster. Leave empty for blocks of rows.", pick="column"),
    ] = None
    block: Annotated[
        int, Param("Rows in a block", "Consecutive rows of the file. Used without a column.", 1, MOST_ROWS)
    ] = 100
    size: Annotated[Literal["a share", "a number of clusters"], Param("Size is")] = "a share"
    share: Annotated[
        float, Param("Share of the clusters", "", 0.0001, 1, when=("size", "a share"), share=True)
    ] = 0.5
    clusters: Annotated[
        int, Param("Number of clusters", "", 1, MOST_ROWS, when=("size", "a number of clusters"))
    ] = 10

    def describe(self) -> str:
        amount = f"{percent(self.share, 2)} of the" if self.size == "a share" else f"{self.clusters:,} of the"
        groups = f"levels of “{self.column}”" if self.column else f"blocks of {count(self.block, 'row')}"
        return f"Sample {amount} {groups}"

    def fit(self, training: Training) -> Fit:
        pool = shuffle(training, self.seed, [training.column(self.column)] if self.column else [])
        values = pool.variables[0].values if self.column else pool.rows // self.block
        _, codes, rows = np.unique(values, return_inverse=True, return_counts=True)
        wanted = share_of(len(rows), self.share) if self.size == "a share" else self.clusters
        drawn = np.random.default_rng(self.seed).permutation(len(rows))[:wanted]
        taken = np.zeros_like(rows)
        taken[drawn] = self._taken(rows[drawn])
        groups = count(len(rows), "cluster" if self.column else "block")
        return Fit(
            learned={ROWS: f"{kept(taken.sum(), pool.total)}, from {np.count_nonzero(taken):,} of {groups}"},
            keep=keeping(training, pool, first_of_each(codes, taken)),
        )

    def _taken(self, rows: np.ndarray) -> np.ndarray:
        """How many rows to take from drawn clusters of these sizes."""
        return rows


class TwoStageSample(ClusterSample, frozen=True, tag="two-stage sample"):
    title = "Two-stage sample"
    purpose = "Draw groups at random, then train on a random share of the rows within each."

    within: Annotated[float, Param("Share of each drawn cluster’s rows", "", 0.0001, 1, share=True)] = 0.5

    def describe(self) -> str:
        return f"{super().describe()}, then {percent(self.within, 2)} of the rows in each"

    def _taken(self, rows: np.ndarray) -> np.ndarray:
        return allocate(share_of(rows.sum(), self.within), rows, rows)
