"""Binary trees: one, a forest or a boosted sum."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from dm_lib.model.arrays import Array


class Tree(NamedTuple):
    """Nodes in parallel arrays, each after its parent. A leaf is its own child on both sides.

    A row goes left if its feature is at most the threshold, compared in double precision. `value` has a
    row for each node, with a column for each class if there are many.
    """

    feature: np.ndarray
    threshold: np.ndarray
    null_left: np.ndarray
    left: np.ndarray
    right: np.ndarray
    value: np.ndarray


class Trees(Struct, frozen=True, tag="trees"):
    """The sum of the leaves that a row reaches. The trees lie end to end, and each counts its own nodes."""

    sizes: Array
    feature: Array
    threshold: Array
    null_left: Array
    left: Array
    right: Array
    value: Array

    @classmethod
    def of(cls, trees: Sequence[Tree]) -> "Trees":
        whole = Tree(*map(np.concatenate, zip(*trees, strict=True)))
        return cls(
            sizes=Array.of([len(tree.value) for tree in trees], "<u4"),
            feature=Array.of(whole.feature, "<u4"),
            threshold=Array.of(whole.threshold),
            null_left=Array.of(whole.null_left, "|b1"),
            left=Array.of(whole.left, "<u4"),
            right=Array.of(whole.right, "<u4"),
            value=Array.of(whole.value),
        )

    @property
    def trees(self) -> list[Tree]:
        ends = np.cumsum(self.sizes.values)[:-1].tolist()
        columns = (np.split(getattr(self, field).values, ends) for field in Tree._fields)
        return [Tree(*parts) for parts in zip(*columns, strict=True)]

    def margin(self, features: np.ndarray) -> np.ndarray:
        from dm_lib.model.families.descend import sum_of_leaves  # Numba is slow to import

        return sum_of_leaves(self, features)


def warm_up() -> None:
    """Load the compiled loop that scores trees, so that the first model does not wait for it."""
    Trees.of([Tree(*np.zeros((len(Tree._fields), 1)))]).margin(np.zeros((1, 1)))
