"""Sums over groups of rows, and tests of whether the groups differ.

A tally holds a count of rows, their weight, and then the weight of each class, or for amounts their weighted
sum and sum of squares. Tallies add up, so groups merge without another look at the rows.
"""

from dataclasses import dataclass

import numpy as np

from dm_lib.learn.examples import Examples
from dm_lib.model.links import log_odds

ROWS, WEIGHT = 0, 1

_FEWEST_ROWS = 5
# Imagined average rows in each group, so that none claims certainty. Amounts get fewer: their groups differ
# more, and no calibration stretches them back.
_PRIOR_ROWS, _PRIOR_ROWS_FOR_AMOUNTS = 10, 1
_TINY = 1e-300


@dataclass(frozen=True)
class Tallies:
    examples: Examples
    each: np.ndarray
    """A column for each row."""

    @classmethod
    def of(cls, examples: Examples) -> "Tallies":
        """Weights are scaled to Kish's effective count, so that uneven ones do not overstate the evidence."""
        weight = examples.weight * examples.weight.sum() / (examples.weight**2).sum()
        centre, unit = examples.standard
        y = (examples.outcome - centre) / unit
        terms = [y == place for place in range(len(examples.classes))] or [y, y**2]
        return cls(examples, np.array([np.ones(len(y)), weight, *(weight * term for term in terms)]))

    def by(self, bins: np.ndarray, size: int, rows: np.ndarray) -> list[np.ndarray]:
        """For each line of `bins`, which numbers every row's bin, the tally of the `rows` in each bin."""
        own = self.each[:, rows]
        places = (line[rows].astype(np.intp) for line in bins)
        return [np.column_stack([np.bincount(at, terms, size) for terms in own]) for at in places]

    def value(self, rows: np.ndarray) -> tuple[float, ...]:
        """The margin for a leaf or a rule that holds these rows."""
        return tuple(_margins(rate_in(self.examples, rows), self.examples).ravel().tolist())

    def log_p(self, groups: np.ndarray) -> np.ndarray:
        """The logarithm of the p-value of Pearson's chi-square test or the F-test. Groups are the last axis but one."""
        from scipy.special import chdtrc, fdtrc

        weight, sums, count = groups[..., WEIGHT:2], groups[..., 2:], groups.shape[-2]
        total, overall = weight.sum(axis=(-2, -1)), sums.sum(axis=-2, keepdims=True)
        expected = weight * overall / total[..., None, None]
        if self.examples.classes:
            statistic = ((sums - expected) ** 2 / np.maximum(expected, _TINY)).sum(axis=(-2, -1))
            freedom = (count - 1) * np.maximum((overall > 0).sum(axis=(-2, -1)) - 1, 1)
            return _logarithm(chdtrc(freedom, statistic), statistic, freedom)
        between = ((sums - expected)[..., :1] ** 2 / weight).sum(axis=(-2, -1))
        # The floor is far above rounding error, which would otherwise split equal amounts.
        within = np.maximum((sums[..., 1:] - sums[..., :1] ** 2 / weight).sum(axis=(-2, -1)), 1e-9 * total)
        spare = np.maximum(total - count, 1e-9)
        p = fdtrc(count - 1, spare, between / (count - 1) / (within / spare))
        return _logarithm(p, spare * np.log1p(between / within), np.array(count - 1))


def fewest_rows(share: float, examples: Examples) -> int:
    return max(_FEWEST_ROWS, round(share * len(examples)))


def rate_in(examples: Examples, rows: np.ndarray) -> np.ndarray:
    """Like `Examples.mean` for these rows, but moved towards the overall one."""
    mean = examples.narrowed([]).rows(rows).mean if len(rows) else examples.mean
    return _shrunk(mean, np.array([len(rows)]), examples)


def smoothed(means: np.ndarray, rows: np.ndarray, examples: Examples) -> np.ndarray:
    """Margins for groups of so many rows, whose rates or means are moved towards the overall one."""
    return _margins(_shrunk(means, rows, examples), examples)


def _shrunk(means: np.ndarray, rows: np.ndarray, examples: Examples) -> np.ndarray:
    prior = _PRIOR_ROWS if examples.classes else _PRIOR_ROWS_FOR_AMOUNTS
    return np.asarray(((means.T * rows + prior * examples.mean.T) / (rows + prior)).T)


def _margins(scores: np.ndarray, examples: Examples) -> np.ndarray:
    return log_odds(scores) if examples.classes else scores


def _logarithm(p: np.ndarray, chi_square: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """On large tables p underflows, and the tail's leading term still tells strong splits apart."""
    from scipy.special import gammaln

    half = np.maximum(chi_square / 2, 1)
    tail = (freedom / 2 - 1) * np.log(half) - half - gammaln(freedom / 2)
    return np.asarray(np.where(p > _TINY, np.log(np.maximum(p, _TINY)), tail))
