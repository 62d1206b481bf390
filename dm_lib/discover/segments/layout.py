"""Rows as points, between which straight-line distance means dissimilarity."""

import numpy as np
from msgspec import Struct

from dm_lib.discover.axes import Category
from dm_lib.discover.ellipse import Ellipse, enough
from dm_lib.discover.space import Space

MOST_LEVELS = 12
LEAST_SHARE = 0.02


class Layout(Struct, frozen=True):
    """Each amount is one coordinate, and each common level of a category is another, which is 0 or 1.

    So two levels are as far apart as two rows usually are in one amount. `flags` has the places of the levels.
    """

    space: Space
    ellipse: Ellipse
    flags: tuple[tuple[int, ...], ...]

    @classmethod
    def of(cls, space: Space, cells: np.ndarray) -> "Layout":
        ellipse = Ellipse.around(space.held(enough(cells)))
        return cls(space, ellipse, tuple(map(common_levels, space.categories)))

    @property
    def owners(self) -> np.ndarray:
        """For each coordinate, the place of its axis."""
        return np.repeat(range(len(self.space.axes)), [1] * len(self.space.amounts) + [*map(len, self.flags)])

    def points(self, cells: np.ndarray) -> np.ndarray:
        amounts = self.ellipse.filled(self.space.held(cells))
        levels = zip(self.space.places(cells), self.flags, strict=True)
        return np.hstack([amounts, *(places[:, None] == flags for (_, places), flags in levels)])


def common_levels(category: Category) -> tuple[int, ...]:
    """The places of the levels that are common enough to shape a segment. A gap can be one."""
    common = np.flatnonzero(category.shares >= LEAST_SHARE).tolist()
    other = len(category.keys)
    return tuple(place for place in common if place < min(other, MOST_LEVELS) or place > other)
