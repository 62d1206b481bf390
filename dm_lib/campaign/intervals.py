"""95% intervals for a group's mean, and for the gap between two groups.

They are formulas and not a bootstrap, since a small control group often has a handful of responders or none,
and resampling those shows too little doubt.
"""

import math
from statistics import NormalDist

import numpy as np
from msgspec import Struct

_Z = NormalDist().inv_cdf(0.975)
_ENOUGH_AMOUNTS = 30


class Estimate(Struct, frozen=True):
    value: float
    low: float
    high: float

    def scaled(self, factor: float, plus: float = 0.0) -> "Estimate":
        low, high = sorted(factor * end + plus for end in (self.low, self.high))
        return Estimate(factor * self.value + plus, low, high)

    def less(self, other: "Estimate") -> "Estimate":
        """The gap to an independent estimate. From two of Wilson's intervals, this gives Newcombe's."""
        gap = self.value - other.value
        down = math.hypot(self.value - self.low, other.high - other.value)
        return Estimate(gap, gap - down, gap + math.hypot(self.high - self.value, other.value - other.low))


def rate(hits: np.ndarray) -> Estimate:
    """Wilson's interval, of zeros and ones."""
    share, pull = float(hits.mean()), _Z**2 / len(hits)
    middle, half = share + pull / 2, math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return Estimate(share, max(0.0, (middle - half) / (1 + pull)), min(1.0, (middle + half) / (1 + pull)))


def average(values: np.ndarray, least_variance: float = 0.0) -> Estimate:
    """Student's interval, of two values or more."""
    from scipy.special import stdtrit

    mean, variance = float(values.mean()), max(float(values.var(ddof=1)), least_variance)
    half = float(stdtrit(len(values) - 1, 0.975)) * math.sqrt(variance / len(values))
    return Estimate(mean, mean - half, mean + half)


def gap_in_amounts(first: np.ndarray, second: np.ndarray, fewest_hits: int) -> Estimate:
    """A group with few hits often lacks the rare large amounts, so then the larger variance serves both."""
    least = max(float(side.var(ddof=1)) for side in (first, second)) * (fewest_hits < _ENOUGH_AMOUNTS)
    return average(first, least).less(average(second, least))


def shortfall(part: np.ndarray, whole: np.ndarray) -> Estimate | None:
    """One less the ratio of two means, with Katz's interval on its logarithm. None unless both are above zero."""
    if min(part.mean(), whole.mean()) <= 0:
        return None
    ratio = float(part.mean() / whole.mean())
    error = math.sqrt(sum(side.var() / len(side) / side.mean() ** 2 for side in (part, whole)))
    spread = math.exp(min(_Z * error, 50))
    return Estimate(1 - ratio, 1 - ratio * spread, 1 - ratio / spread)
