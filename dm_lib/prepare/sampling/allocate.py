"""Sharing a sample among groups of rows."""

import numpy as np


def allocate(size: int, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Whole numbers that add up to `size`, in proportion to `weights` as far as each group's `rows` allow.

    Every group has rows, and gets at least one if there are enough to go round.
    """
    least = int(size >= len(rows))
    # Groups without weight share, by their size, whatever the others cannot hold.
    weights = np.maximum(weights / (weights.max() or 1), 1e-12 * rows / rows.sum())
    low, high = 0.0, float((rows / weights).max())
    for _ in range(150):
        scale = (low + high) / 2
        low, high = (scale, high) if np.clip(scale * weights, least, rows).sum() < size else (low, scale)
    quotas = np.clip(high * weights, least, rows).round(7)
    taken: np.ndarray = quotas.astype(int)
    taken[np.argsort((taken - quotas).round(7), kind="stable")[: size - taken.sum()]] += 1
    return taken


def first_of_each(groups: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """The positions of the first `taken[g]` rows of each group g."""
    order = np.argsort(groups, kind="stable")
    ordered = groups[order]
    places = np.arange(len(groups)) - ordered.searchsorted(np.arange(len(taken)))[ordered]
    return np.asarray(order[places < taken[ordered]])
