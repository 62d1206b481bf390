"""Scoring trees quickly: one compiled loop over flat node arrays."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import numba
import numpy as np

from dm_lib.model.families.trees import Trees

_BLOCK = 64  # rows that descend a tree together, so that their memory reads overlap
_ROWS_FOR_THREADS = 5000


def sum_of_leaves(ensemble: Trees, features: np.ndarray) -> np.ndarray:
    """For each row, the sum over the trees of the leaf it reaches."""
    *nodes, value = _flatten(ensemble)
    by_feature = np.require(features.T, np.float64, ["C_CONTIGUOUS", "WRITEABLE"])
    sums = np.zeros((value.shape[0], len(features)))

    def descend(start: int, end: int) -> None:
        _descend(by_feature, start, end, sums, *nodes, value)

    if len(features) < _ROWS_FOR_THREADS:
        descend(0, len(features))
    else:
        edges = np.linspace(0, len(features), (os.cpu_count() or 1) + 1).astype(np.int64)
        with ThreadPoolExecutor() as pool:
            list(pool.map(descend, edges, edges[1:]))
    return sums[0] if len(ensemble.value.shape) == 1 else sums.T


@lru_cache(maxsize=64)
def _flatten(ensemble: Trees) -> tuple[np.ndarray, ...]:
    sizes = ensemble.sizes.values
    roots = (np.cumsum(sizes) - sizes).astype(np.uint32)
    children = np.column_stack([ensemble.left.values, ensemble.right.values])
    children = (children + np.repeat(roots, sizes)[:, None]).ravel()
    if children.max() >= len(ensemble.feature.values):
        raise ValueError("a tree points outside itself")
    return (
        roots,
        np.maximum.reduceat(_depths(children), roots),
        ensemble.feature.values,
        ensemble.threshold.values,
        ~ensemble.null_left.values,
        children,
        np.atleast_2d(ensemble.value.values.T).copy(),
    )


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _depths(children: np.ndarray) -> np.ndarray:
    depths = np.zeros(len(children) // 2, np.uint32)
    for place in range(len(children)):
        if children[place] != place // 2:
            depths[children[place]] = depths[place // 2] + 1
    return depths


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _descend(
    by_feature: np.ndarray,
    start: int,
    end: int,
    sums: np.ndarray,
    roots: np.ndarray,
    depths: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    null_right: np.ndarray,
    children: np.ndarray,
    value: np.ndarray,
) -> None:
    at = np.empty(_BLOCK, np.uint32)
    block = np.empty((len(by_feature), _BLOCK))
    for first in range(start, end, _BLOCK):
        rows = min(_BLOCK, end - first)
        for column in range(len(by_feature)):
            for row in range(rows):
                block[column, row] = by_feature[column, first + row]
        for tree in range(len(roots)):
            at[:] = roots[tree]
            for _ in range(depths[tree]):
                for row in range(rows):
                    node = at[row]
                    x = block[feature[node], row]
                    right = (x > threshold[node]) | ((x != x) & null_right[node])
                    at[row] = children[np.uint32(2 * node + right)]
            for output in range(len(value)):
                for row in range(rows):
                    sums[output, first + row] += value[output, at[row]]
