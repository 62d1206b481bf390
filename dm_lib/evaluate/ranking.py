"""Scored rows, best first, reduced to the cumulative counts that every lift and profit figure comes from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

USEFUL_AUC = 0.53
"""Below this, scores hardly beat chance."""


@dataclass(frozen=True, eq=False)
class Ranking:
    """Running totals down the distinct scores, each starting with a zero.

    Between two entries the totals are read off a straight line. That shares the responders of tied rows,
    and of a row on a boundary, in proportion; so the order of rows never matters.
    """

    scores: np.ndarray
    rows: np.ndarray
    hits: np.ndarray
    value: np.ndarray
    """The responders' summed value, where value is a column; otherwise the same as `hits`."""
    amounts: bool = False
    """Whether `hits` gathers an amount, and not the rows of a class."""
    out_of_fold: bool = False
    """Whether the scores come from the folds' models, and not from the final one."""
    weighted: bool = False

    @property
    def total(self) -> float:
        return float(self.rows[-1])

    @property
    def responders(self) -> float:
        return float(self.hits[-1])

    @property
    def rate(self) -> float:
        return self.responders / self.total

    @cached_property
    def has_lift(self) -> bool:
        """Whether shares of the total mean anything. Amounts of both signs may cancel out."""
        if self.amounts:
            return self.responders > float(np.abs(np.diff(self.hits)).sum()) / 2
        return 0 < self.responders < self.total

    @cached_property
    def auc(self) -> float:
        """The chance that a responder outscores a non-responder, with a tie counting half."""
        # Mann and Whitney: from the sum of the responders' mean places, counted from the top.
        found, hits = np.diff(self.hits), self.responders
        places = float(found @ self.rows[1:] + found @ self.rows[:-1]) / 2
        return 1 - (places - hits**2 / 2) / (hits * (self.total - hits))

    @cached_property
    def summed_scores(self) -> np.ndarray:
        """A running total, like `hits`."""
        return _running(self.scores * np.diff(self.rows))

    @property
    def largest_tie(self) -> float:
        """The largest share of the rows that have one score."""
        return float(np.diff(self.rows).max() / self.total)

    @property
    def gaps(self) -> np.ndarray:
        """At each entry, the share of responders reached less the share of the others."""
        return np.asarray((self.hits / self.rate - self.rows) / (self.total - self.responders))

    @cached_property
    def ks(self) -> float:
        """The Kolmogorov–Smirnov statistic: the widest of the `gaps`."""
        return float(np.abs(self.gaps).max())

    @property
    def shuffled(self) -> "Ranking":
        """The same rows with no model."""
        ends = [0, -1]
        return replace(
            self, scores=self.scores[-1:], rows=self.rows[ends], hits=self.hits[ends], value=self.value[ends]
        )

    def reached(self, running: np.ndarray, depths: np.ndarray) -> np.ndarray:
        """One of the running totals, within each best share of the rows."""
        return np.asarray(np.interp(depths * self.total, self.rows, running))

    def hits_at(self, depth: float) -> float:
        """Responders among the best `depth` share of the rows."""
        return float(np.interp(depth * self.total, self.rows, self.hits))

    def gain_at(self, depth: float) -> float:
        return self.hits_at(depth) / self.responders

    def lift_at(self, depth: float) -> float:
        return self.gain_at(depth) / depth

    def rate_below(self, depth: float) -> float:
        """The rate among the rows that the best `depth` share leaves."""
        return max(0.0, self.responders - self.hits_at(depth)) / ((1 - depth) * self.total)

    def score_at(self, depth: float) -> float:
        """The lowest score among the best `depth` share of the rows."""
        reached = int(np.searchsorted(self.rows[1:], depth * self.total * (1 - 1e-12)))
        return float(self.scores[min(reached, len(self.scores) - 1)])

    def depth_at(self, score: float) -> float:
        """The share of rows that score at least this much."""
        return float(self.rows[np.count_nonzero(self.scores >= score)] / self.total)


def ranking_of(
    scores: np.ndarray,
    hits: np.ndarray,
    weight: np.ndarray,
    value: np.ndarray | None = None,
    amounts: bool = False,
) -> Ranking:
    """From arrays with no gaps."""
    weighted = bool((weight != 1).any())
    if value is None and not amounts and not weighted:
        return _counted(scores, hits > 0)
    order = np.argsort(scores)[::-1]
    distinct, edges = _ties(scores[order])

    def running(each: np.ndarray) -> np.ndarray:
        return np.take(_running(each[order]), edges)

    gathered = running(weight * hits)
    worth = gathered if value is None else running(weight * hits * value)
    return Ranking(distinct, running(weight), gathered, worth, amounts, weighted=weighted)


def _counted(scores: np.ndarray, hit: np.ndarray) -> Ranking:
    """Plain counts need only the sorted scores, which come several times quicker than their order."""
    distinct, edges = _ties(np.sort(scores)[::-1])
    places = np.searchsorted(distinct[::-1], np.sort(scores[hit]))
    gathered = _running(np.bincount(places, np.ones(len(places)), len(distinct))[::-1])
    return Ranking(distinct, edges.astype(float), gathered, gathered)


def _ties(falling: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct scores, and how many rows come before each and after the last."""
    edges = np.flatnonzero(np.concatenate([[True], falling[1:] != falling[:-1], [True]]))
    return falling[edges[:-1]], edges


def _running(each: np.ndarray) -> np.ndarray:
    totals = np.zeros(len(each) + 1)
    np.cumsum(each, out=totals[1:])
    return totals
