"""The two measures of how unusual a point is."""

import numpy as np

from dm_lib.discover.ellipse import Ellipse
from dm_lib.learn.conversions import in_single_precision, plain_tree
from dm_lib.model.families.trees import Trees

TREES = 200
SUPPORT = 0.9  # the share of rows that the robust ellipse is drawn round; the rest may be anything
_KEPT = 0.975
_MOST_STEPS = 20
_SETTLED = 0.001  # the share of rows that may still be changing sides


def isolation_forest(points: np.ndarray) -> Trees:
    """Trees whose sum is the binary logarithm of the anomaly score of Liu, Ting and Zhou (2008)."""
    from sklearn.ensemble import IsolationForest

    forest = IsolationForest(n_estimators=TREES, random_state=0).fit(in_single_precision(points))
    usual = TREES * _path(np.array(forest.max_samples_))
    grown = (each.tree_ for each in forest.estimators_)
    return Trees.of(
        [plain_tree(t, -(t.compute_node_depths() - 1 + _path(t.n_node_samples)) / usual) for t in grown]
    )


def _path(rows: np.ndarray) -> np.ndarray:
    """How many more random splits it takes, on average, to isolate one of so many rows."""
    many = rows.clip(2)
    harmonic = np.log(many - 1) + np.euler_gamma
    return np.asarray(np.where(rows > 2, 2 * harmonic - 2 * (many - 1) / many, rows - 1))


def robust_ellipse(points: np.ndarray) -> Ellipse:
    """The reweighted minimum covariance determinant (Rousseeuw and Van Driessen 1999), from one start.

    scikit-learn's own takes neither gaps nor columns that depend on each other, and is far slower.
    """
    from scipy.special import chdtr, chdtri

    width = points.shape[1]

    def around(rows: np.ndarray, share: float) -> Ellipse:
        """Stretched to what it would be for normal data, had the outer rows not been cut off."""
        return Ellipse.around(points[rows], share / chdtr(width + 2, chdtri(width, 1 - share)))

    squares = np.nansum((points - np.nanmedian(points, axis=0)) ** 2, axis=1)
    inner: np.ndarray = np.empty(0)
    for _ in range(_MOST_STEPS):
        nearest = np.sort(np.argsort(squares, kind="stable")[: int(SUPPORT * len(points))])
        if len(np.setdiff1d(nearest, inner)) <= _SETTLED * len(points):
            break
        inner, ellipse = nearest, around(nearest, len(nearest) / len(points))
        squares = ellipse.squares(ellipse.filled(points))
    return around(squares < chdtri(width, 1 - _KEPT), _KEPT)
