"""Where segments and their rows lie along the first two principal components."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from dm_lib.discover.segments.layout import Layout
from dm_lib.discover.segments.portrait import LEAST_PORTRAYED
from dm_lib.prepare.steps.space import signs

MAP_ROWS = 1500


class Region(Struct, frozen=True):
    """The mean of a segment's rows on the map, and their covariance."""

    segment: int
    centre: tuple[float, float]
    covariance: tuple[tuple[float, float], tuple[float, float]]

    def outline(self, share: float, corners: int = 60) -> np.ndarray:
        """A closed ellipse that holds this share of normally spread rows."""
        variances, directions = np.linalg.eigh(self.covariance)
        angles = np.linspace(0, 2 * np.pi, corners + 1)
        radii = np.sqrt(-2 * np.log(1 - share) * variances.clip(0))
        return np.asarray(
            np.column_stack([np.cos(angles), np.sin(angles)]) * radii @ directions.T + self.centre
        )


class Map(Struct, frozen=True):
    regions: tuple[Region, ...]
    leaders: tuple[tuple[str, ...], ...]  # the columns that weigh most along each component
    shown: float  # the share of the variation


@dataclass(frozen=True)
class Dots:
    """Some single rows, which reviewers may not see."""

    across: np.ndarray
    up: np.ndarray
    segments: np.ndarray


def mapped(layout: Layout, points: np.ndarray, groups: np.ndarray) -> tuple[Map, Dots]:
    middle = points[:MAP_ROWS].mean(axis=0)
    _, sizes, axes = np.linalg.svd(points[:MAP_ROWS] - middle, full_matrices=False)
    axes = axes[:2] * signs(axes[:2])
    weights = [np.bincount(layout.owners, axis**2) for axis in axes]
    leaders = [[layout.space.names[n] for n in np.argsort(-w)[:2] if w[n] > w.max() / 3] for w in weights]
    places = np.pad((points - middle) @ axes.T, [(0, 0), (0, 2 - len(axes))])
    portrayed = np.flatnonzero(np.bincount(groups) >= LEAST_PORTRAYED).tolist()
    found = Map(
        tuple(_region(segment, places[groups == segment]) for segment in portrayed),
        tuple(map(tuple, leaders)),
        float((sizes[:2] ** 2).sum() / (sizes**2).sum().clip(1e-12)),
    )
    across, up = places[:MAP_ROWS].T.round(3)
    return found, Dots(across, up, groups[:MAP_ROWS])


def _region(segment: int, places: np.ndarray) -> Region:
    (x, y), ((xx, xy), (_, yy)) = places.mean(axis=0).tolist(), np.cov(places.T).tolist()
    return Region(segment, (x, y), ((xx, xy), (xy, yy)))
