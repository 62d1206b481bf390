"""How scaled amounts vary together, which says how far a row lies from the rest and what its gaps hide."""

import numpy as np
from msgspec import Struct

from dm_lib.model.arrays import Array

_THINNEST = 0.01  # the least variance in any direction, since a column may be the sum of others
_CELLS_AT_ONCE = 2_000_000
_FILLINGS = 4
_FITTED_CELLS, _LEAST_FITTED = 300_000, 3000


class Ellipse(Struct, frozen=True):
    """A centre, and the inverse of a covariance matrix."""

    centre: Array
    precision: Array

    @classmethod
    def of(cls, centre: np.ndarray, covariance: np.ndarray) -> "Ellipse":
        variances, directions = np.linalg.eigh(covariance)
        return cls(Array.of(centre), Array.of(directions / variances.clip(_THINNEST) @ directions.T))

    @classmethod
    def around(cls, points: np.ndarray, stretch: float = 1.0) -> "Ellipse":
        """The points' mean and their covariance times `stretch`. Gaps are filled by turns with fitting."""
        gaps = np.isnan(points)
        filled, doubt = np.where(gaps, 0, points), np.ones(points.shape[1])
        for left in reversed(range(_FILLINGS if gaps.any() else 1)):
            centred = filled - filled.mean(axis=0)
            # Filled values lie exactly on the trend. Without their doubt, the ellipse would be too thin.
            covariance = centred.T @ centred / len(points) + np.diag(gaps.mean(axis=0) * doubt)
            ellipse = cls.of(filled.mean(axis=0), covariance * stretch)
            if left:
                filled, doubt = ellipse.filled(points), 1 / ellipse.precision.values.diagonal() / stretch
        return ellipse

    def filled(self, points: np.ndarray) -> np.ndarray:
        """The points, with each gap at the value that the rest of its row leads one to expect."""
        gaps, centre, precision = np.isnan(points), self.centre.values, self.precision.values
        filled, lacking = np.where(gaps, centre, points), gaps.sum(axis=1)
        for size in np.unique(lacking[lacking > 0]).tolist():
            alike = np.flatnonzero(lacking == size)
            for rows in np.array_split(alike, len(alike) * size**2 // _CELLS_AT_ONCE + 1):
                places = gaps[rows].nonzero()[1].reshape(-1, size)
                pull = np.take_along_axis((filled[rows] - centre) @ precision, places, axis=1)
                among = precision[places[:, :, None], places[:, None, :]]
                filled[rows[:, None], places] -= np.linalg.solve(among, pull[..., None])[..., 0]
        return filled

    def squares(self, points: np.ndarray) -> np.ndarray:
        """The squared Mahalanobis distance of each of these points, which have no gaps."""
        centred = points - self.centre.values
        return np.asarray(np.einsum("rc,rc->r", centred @ self.precision.values, centred).clip(0))


def enough(points: np.ndarray) -> np.ndarray:
    """As many of the first points as an ellipse needs."""
    return points[: max(_LEAST_FITTED, _FITTED_CELLS // max(1, points.shape[1]))]
