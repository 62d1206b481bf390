"""Scoring trees quickly: one compiled loop over flat node arrays."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import accumulate

import numba
import numpy as np

from dm_lib.model.predictor import Tree, Trees

_BLOCK = 64  # rows that descend a tree together, so that their memory reads overlap


def sum_of_leaves(ensemble: Trees, features: np.ndarray) -> np.ndarray:
    """For each row, the sum over the trees of the leaf it reaches."""
    nodes = _flatten(ensemble)
    by_feature = np.require(features.T, np.float64, ["C_CONTIGUOUS", "WRITEABLE"])
    sums = np.zeros(len(features))
    edges = np.linspace(0, len(sums), (os.cpu_count() or 1) + 1).astype(np.int64)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda start, end: _descend(by_feature, start, end, sums, *nodes), edges, edges[1:]))
    return sums


@lru_cache(maxsize=4)
def _flatten(ensemble: Trees) -> tuple[np.ndarray, ...]:
    trees = ensemble.trees
    roots = list(accumulate((len(tree.value) for tree in trees[:-1]), initial=0))
    children = [
        np.column_stack([t.left, t.right]).ravel() + root for t, root in zip(trees, roots, strict=True)
    ]
    return (
        np.array(roots, np.uint32),
        np.array([_depth(tree) for tree in trees], np.uint32),
        np.concatenate([tree.feature for tree in trees]).astype(np.uint32),
        np.concatenate([tree.threshold for tree in trees]),
        ~np.concatenate([tree.null_left for tree in trees]),
        np.concatenate(children).astype(np.uint32),
        np.concatenate([tree.value for tree in trees]),
    )


def _depth(tree: Tree, node: int = 0) -> int:
    if tree.left[node] == node:
        return 0
    return 1 + max(_depth(tree, tree.left[node]), _depth(tree, tree.right[node]))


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
            for row in range(rows):
                sums[first + row] += value[at[row]]
