"""The ways to divide points into groups. Each gives a plain rule that places any point in a group."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from msgspec import Struct

from dm_lib.model.arrays import Array

Method = Literal["k-means", "Gaussian mixture", "hierarchical"]

TREE_ROWS = 3000
TWIGS = 200
BLUR = 0.05  # added to each variance of a mixture, or else a group would collapse on to one level
_MOST_CORRELATED = 20  # coordinates, beyond which a mixture's groups have no correlations


class Nearest(Struct, frozen=True, tag="nearest"):
    """A point joins the group of its nearest centre."""

    centres: Array
    groups: Array

    def assign(self, points: np.ndarray) -> np.ndarray:
        centres = self.centres.values
        nearness = points @ centres.T
        nearness -= (centres**2).sum(axis=1) / 2
        return np.asarray(self.groups.values[nearness.argmax(axis=1)], int)


class Mixture(Struct, frozen=True, tag="mixture"):
    """A point joins its likeliest Gaussian. `roots` are the precisions' Cholesky factors, or their diagonals."""

    weights: Array
    means: Array
    roots: Array

    def assign(self, points: np.ndarray) -> np.ndarray:
        logs = []
        for weight, mean, root in zip(self.weights.values, self.means.values, self.roots.values, strict=True):
            whitened = (points - mean) @ root if root.ndim == 2 else (points - mean) * root
            height = np.log(weight) + np.log(root.diagonal() if root.ndim == 2 else root).sum()
            logs.append(height - np.einsum("rc,rc->r", whitened, whitened) / 2)
        return np.asarray(np.argmax(logs, axis=0))


Rule = Nearest | Mixture
Divide = Callable[[int], Rule]
"""From a number of groups to a rule. Some of the groups may be empty."""


def divider(method: Method, points: np.ndarray, starts: int) -> Divide:
    if method == "hierarchical":
        return _ward(points[:TREE_ROWS])
    fit = _k_means if method == "k-means" else _mixture
    return lambda groups: fit(points, min(groups, len(points)), starts)


def group_means(points: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The mean of each group that has any points, in order."""
    return np.array([points[groups == group].mean(axis=0) for group in np.unique(groups)])


def _k_means(points: np.ndarray, groups: int, starts: int) -> Nearest:
    from sklearn.cluster import KMeans

    model = KMeans(groups, n_init=starts, random_state=0).fit(points)
    return Nearest(Array.of(model.cluster_centers_), Array.of(range(groups), "<u4"))


def _mixture(points: np.ndarray, groups: int, starts: int) -> Mixture:
    from sklearn.mixture import GaussianMixture

    shape = "full" if points.shape[1] <= min(_MOST_CORRELATED, len(points) / 10) else "diag"
    model = GaussianMixture(groups, covariance_type=shape, reg_covar=BLUR, n_init=starts, random_state=0)
    model.fit(points)
    return Mixture(*map(Array.of, (model.weights_, model.means_, model.precisions_cholesky_)))


def _ward(points: np.ndarray) -> Divide:
    """Ward's tree places only its own rows. Others join the branch that holds the nearest of its many twigs."""
    from scipy.cluster.hierarchy import fcluster, ward

    tree = ward(points)
    twigs = fcluster(tree, TWIGS, "maxclust")
    centres, members = Array.of(group_means(points, twigs)), np.unique(twigs, return_index=True)[1]
    return lambda groups: Nearest(centres, Array.of(fcluster(tree, groups, "maxclust")[members] - 1, "<u4"))
