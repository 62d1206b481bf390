"""Which rows of a batch have an outcome, by their depth in its ranking.

Outcomes are often known only for those who were contacted, or approved. Such rows are more alike than the
population, so any model ranks them worse, and they must be held against a promise for the same depths.
"""

from dataclasses import dataclass, replace

import numpy as np

from dm_lib.core.words import percent
from dm_lib.evaluate.predictions import Predictions
from dm_lib.evaluate.ranking import Ranking

_BANDS = 10, 200
_BAND_ROWS = 100
_UNEVEN = 1.5  # between the best and the worst covered band
_CHANCE = 0.001


@dataclass(frozen=True)
class Coverage:
    """The ranking in bands: the depth at which each ends, and the share of its rows that have an outcome."""

    ends: np.ndarray
    shares: np.ndarray

    @property
    def span(self) -> tuple[float, float]:
        """The depths between which every band has outcomes; or none, if they are not all in one stretch."""
        covered = np.flatnonzero(self.shares)
        if len(covered) <= covered[-1] - covered[0]:
            return 0, 0
        return float(np.append(0, self.ends)[covered[0]]), float(self.ends[covered[-1]])

    @property
    def words(self) -> str:
        """Which rows have outcomes, as a phrase that can follow “for”."""
        start, end = self.span
        if start == 0 < end < 1:
            return f"the top {percent(end, 0)} of the ranking only"
        if 0 < start < end == 1:
            return f"the bottom {percent(1 - start, 0)} of the ranking only"
        return "some depths of the ranking more than for others"

    def of(self, rows: Predictions) -> np.ndarray:
        """The share that applies to each of these rows, by its depth among them."""
        return np.asarray(self.shares[np.searchsorted(self.ends, _depths(rows))])


def uneven(rows: Predictions, known: np.ndarray, depth: float) -> Coverage | None:
    """None if the rows that are `known` can stand for all. `depth` is the cut-off's, which no band spans."""
    from scipy.special import chdtrc

    if known.all():
        return None
    rows = replace(rows, outcome=np.zeros(len(rows)))
    steps = rows.ranking.rows / rows.ranking.total
    wanted = np.append(np.linspace(0, 1, np.clip(len(rows) // _BAND_ROWS, *_BANDS) + 1), depth)
    # A band ends where a run of equal scores does, so none is empty.
    ends = np.unique(steps[np.searchsorted(steps, wanted[wanted > 0] - 1e-9).clip(1)])
    band = np.searchsorted(ends, _depths(rows))
    sizes, overall = np.bincount(band), known.mean()
    shares = np.bincount(band, known) / sizes
    statistic = sizes @ (shares - overall) ** 2 / (overall * (1 - overall))
    if shares.max() <= _UNEVEN * shares.min() or chdtrc(len(ends) - 1, statistic) >= _CHANCE:
        return None
    return Coverage(ends, shares)


def _depths(rows: Predictions) -> np.ndarray:
    """The depth of the middle of each row's run of equal scores."""
    ranking: Ranking = rows.ranking
    place = np.searchsorted(-ranking.scores, -rows.ranked)
    return np.asarray((ranking.rows[place] + ranking.rows[place + 1]) / 2 / ranking.total)
