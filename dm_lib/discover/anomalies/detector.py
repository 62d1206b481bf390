"""The stored model that scores how unusual rows are."""

from typing import Literal

import numpy as np
from msgspec import Struct, structs

from dm_lib.discover.anomalies.detectors import isolation_forest, robust_ellipse
from dm_lib.discover.axes import Category
from dm_lib.discover.ellipse import Ellipse, enough
from dm_lib.discover.space import Space
from dm_lib.model.arrays import Array
from dm_lib.model.families.trees import Trees

Method = Literal["both", "isolation forest", "robust distance"]

_ROWS_A_COLUMN = 5  # with fewer, correlations are mostly chance
_TAIL, _TAIL_SIZE = 0.995, 2.8  # how far out the same share of a normal variable lies


class Detector(Struct, frozen=True, kw_only=True):
    """The score is `base`, plus the forest's score and the robust distance, each times its weight."""

    space: Space
    ellipse: Ellipse
    forest: Trees | None
    base: float = 0.0
    forest_weight: float = 0.0
    distance_weight: float = 0.0
    threshold: float = 0.0  # a row is an anomaly if its score is higher

    def points(self, cells: np.ndarray) -> np.ndarray:
        return _points(self.space, cells)

    def measures(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The forest's scores, or zeros if there is no forest, and the robust distances."""
        filled = self.ellipse.filled(points)
        isolation = 2 ** self.forest.margin(filled) if self.forest else np.zeros(len(points))
        return isolation, np.sqrt(self.ellipse.squares(filled))

    def score(self, points: np.ndarray) -> np.ndarray:
        isolation, distance = self.measures(points)
        # Rounded, so that equal rows tie wherever they are in a batch.
        return np.asarray(self.base + self.forest_weight * isolation + self.distance_weight * distance).round(
            9
        )


def fit_detector(space: Space, cells: np.ndarray, method: Method, share: float) -> Detector:
    """A detector that flags `share` of these rows, or fewer if they tie."""
    points = _points(space, cells)
    ellipse = _ellipse(points, len(space.amounts))
    forest = None if method == "robust distance" else isolation_forest(ellipse.filled(points))
    detector = Detector(space=space, ellipse=ellipse, forest=forest)
    base, weights = 0.0, [float(forest is not None), float(forest is None)]
    if method == "both":
        middles, tops = np.quantile(detector.measures(points), [0.5, 0.99], axis=1)
        weights = (0.5 / np.where(tops > middles, tops - middles, 1)).tolist()
        base = -float(middles @ weights)
    detector = structs.replace(detector, base=base, forest_weight=weights[0], distance_weight=weights[1])
    return structs.replace(detector, threshold=float(np.quantile(detector.score(points), 1 - share)))


def _points(space: Space, cells: np.ndarray) -> np.ndarray:
    """Scaled amounts, with their gaps, then the rarity of each category's level."""
    levels = (rarities(category)[places] for category, places in space.places(cells))
    return np.column_stack([space.scaled(cells), *levels])


def rarities(category: Category) -> np.ndarray:
    """For each place, the normal deviate that is as uncommon as a level with at most twice its rows.

    So among levels of similar size none is rare, however many there are.
    """
    from scipy.special import ndtri

    counts = np.array(category.counts)
    sizes = np.r_[counts[:-2], 1, counts[-1]]
    order = np.argsort(sizes)
    alike = np.cumsum(counts[order])[sizes[order].searchsorted(2 * sizes, "right") - 1]
    return np.asarray(-ndtri(alike.clip(0.5) / counts.sum() / 2))


def _ellipse(points: np.ndarray, amounts: int) -> Ellipse:
    """Robust over the amounts that vary freely. A column that mostly holds one value is judged on its own."""
    centre = np.zeros(points.shape[1])
    precision = np.eye(points.shape[1])
    free = []
    for n, values in enumerate(points.T[:amounts]):
        known = values[~np.isnan(values)]
        if len(known) and np.unique_counts(known).counts.max() + len(values) - len(known) <= 0.75 * len(
            values
        ):
            free.append(n)
        elif len(known):
            precision[n, n] = max(1, np.quantile(abs(known), _TAIL, method="lower") / _TAIL_SIZE) ** -2
    if free and len(points) >= _ROWS_A_COLUMN * len(free):
        inner = robust_ellipse(enough(points[:, free]))
        centre[free], precision[np.ix_(free, free)] = inner.centre.values, inner.precision.values
    return Ellipse(Array.of(centre), Array.of(precision))
