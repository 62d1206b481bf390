"""How well each number of segments fits, and which to choose."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from msgspec import Struct

from dm_lib.core.progress import Progress
from dm_lib.discover.segments.layout import Layout
from dm_lib.discover.segments.methods import Method, divider, group_means

TRIAL_ROWS = 3000
SILHOUETTE_ROWS = 1500
USUAL_MOST = 8
STABLE, SHAKY = 0.75, 0.5
CLEAR = 0.5  # a silhouette
LEAD = 0.03  # over the silhouette of shapeless data
NEARLY = 0.7  # of the best lead
LEAST_SHARE = 0.01
_SPLITS = 3

Structure = Literal["clear", "overlapping", "none"]


class Trial(Struct, frozen=True, kw_only=True):
    """One number of segments, tried on a sample."""

    segments: int
    within: float  # the share of the variation that is left inside the segments
    silhouette: float
    shapeless: float  # the silhouette of similar points that have no groups
    stability: float  # the adjusted Rand index between the rules learned from two halves of the rows
    smallest: float

    @property
    def lead(self) -> float:
        return self.silhouette - self.shapeless

    @property
    def structure(self) -> Structure:
        if self.lead < LEAD or self.stability < SHAKY:
            return "none"
        return "clear" if self.silhouette >= CLEAR and self.stability >= STABLE else "overlapping"

    @property
    def sound(self) -> bool:
        return self.structure != "none" and self.stability >= STABLE and self.smallest >= LEAST_SHARE


def try_sizes(
    method: Method, layout: Layout, points: np.ndarray, sizes: Sequence[int], progress: Progress
) -> list[Trial]:
    """A trial for each of the sizes that the points have enough different values for."""
    from sklearn.metrics import adjusted_rand_score

    points, rng = points[:TRIAL_ROWS], np.random.default_rng(0)
    whole, judge = divider(method, points, 3), Silhouettes(points)
    halves = [
        [divider(method, half, 2) for half in np.array_split(rng.permutation(points), 2)]
        for _ in range(_SPLITS)
    ]
    # The silhouettes of a few rows vary much by chance, so small tables must beat the best of several.
    draws = int(np.clip(SILHOUETTE_ROWS // len(points), 1, 8))
    blanks = [_shapeless(layout, points[:SILHOUETTE_ROWS], rng) for _ in range(draws)]
    baselines = [(blank, divider("k-means", blank, 1), Silhouettes(blank)) for blank in blanks]
    trials = []
    for done, size in enumerate(sizes):
        progress(done / len(sizes), f"Trying {size} segments")
        groups = whole(size).assign(points)
        if len(counts := np.unique_counts(groups).counts) < size:
            continue
        agreement = [adjusted_rand_score(*(half(size).assign(points) for half in pair)) for pair in halves]
        trials.append(
            Trial(
                segments=size,
                within=float(within_squares(points, groups).sum() / (points.var(axis=0).sum() * len(points))),
                silhouette=float(judge.of(groups).mean()),
                shapeless=max(float(own.of(cut(size).assign(blank)).mean()) for blank, cut, own in baselines),
                stability=float(np.mean(agreement)),
                smallest=float(counts.min() / len(points)),
            )
        )
    return trials


def choose(trials: Sequence[Trial]) -> Trial:
    """The stable division that most outdoes shapeless data, if it is clear. Otherwise the elbow has a say."""
    bend, field = elbow(trials), [trial for trial in trials if trial.smallest >= LEAST_SHARE] or trials
    if real := [trial for trial in trials if trial.sound]:
        best = max(real, key=lambda trial: trial.lead)
        field = [best] if best.structure == "clear" else [t for t in real if t.lead >= NEARLY * best.lead]
    else:
        field = [t for t in field if t.stability >= STABLE and abs(t.segments - bend) <= 1] or field
    return min(field, key=lambda trial: (abs(trial.segments - bend), -trial.lead))


def elbow(trials: Sequence[Trial]) -> int:
    """Where the curve of variation within segments lies furthest below the line between its ends."""
    slope = (1 - trials[-1].within) / (trials[-1].segments - 1)
    return max(trials, key=lambda trial: 1 - slope * (trial.segments - 1) - trial.within).segments


def within_squares(points: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each point and coordinate, the squared distance from the mean of the point's group."""
    return np.asarray((points - group_means(points, groups)[np.unique_inverse(groups).inverse_indices]) ** 2)


class Silhouettes:
    """The silhouettes of the first of some points, under any division of them."""

    def __init__(self, points: np.ndarray) -> None:
        from sklearn.metrics import euclidean_distances

        self._distances = euclidean_distances(points[:SILHOUETTE_ROWS])

    def of(self, groups: np.ndarray) -> np.ndarray:
        from sklearn.metrics import silhouette_samples

        groups = groups[: len(self._distances)]
        if not 1 < len(np.unique(groups)) < len(groups):
            return np.zeros(len(groups))
        return np.asarray(silhouette_samples(self._distances, groups, metric="precomputed"))


def _shapeless(layout: Layout, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The amounts spread evenly through a box with their covariance, and each category shuffled on its own."""
    amounts, owners = points[:, : len(layout.space.amounts)], layout.owners
    spreads = np.linalg.svd(amounts - amounts.mean(axis=0), compute_uv=False) * np.sqrt(12 / len(points))
    levels = (rng.permutation(points[:, owners == n]) for n in np.unique(owners[amounts.shape[1] :]))
    return np.hstack([rng.uniform(size=(len(points), len(spreads))) * spreads, *levels])
