"""The statistics behind the alarms. Each `…_chance` is a p-value."""

import math
from collections.abc import Sequence

import numpy as np


def psi(reference: Sequence[int], current: Sequence[int]) -> float:
    """The population stability index, with 0.5 added to the counts of every bin that either side uses."""
    if not (sum(reference) and sum(current)):
        return 0.0
    before, after = zip(*((a + 0.5, b + 0.5) for a, b in _used(reference, current)), strict=True)
    shares = [(a / sum(before), b / sum(after)) for a, b in zip(before, after, strict=True)]
    return sum((q - p) * math.log(q / p) for p, q in shares)


def psi_chance(reference: Sequence[int], current: Sequence[int]) -> float:
    """How often samples of these sizes from one source give so large a PSI."""
    statistic = psi(reference, current) / (1 / sum(reference) + 1 / sum(current))
    return chi_square_chance(statistic, len(_used(reference, current)) - 1)


def chi_square_chance(statistic: float, freedom: int) -> float:
    """The upper tail of chi-square, which is a short sum. SciPy takes longer to import than a verdict takes."""
    if (half := statistic / 2) <= 0:
        return 1.0
    powers = (freedom % 2 / 2 + n for n in range(freedom // 2))
    terms = sum(math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers)
    return terms + freedom % 2 * math.erfc(math.sqrt(half))


def _used(reference: Sequence[int], current: Sequence[int]) -> list[tuple[int, int]]:
    """A bin that is empty on both sides would, once smoothed, measure only the difference in size."""
    return [(a, b) for a, b in zip(reference, current, strict=True) if a or b]


def shift_chance(reference: Sequence[int], current: Sequence[int]) -> float:
    """Mann and Whitney's two-sided test on counts in ordered bins."""
    n, m, both = sum(reference), sum(current), np.add(reference, current, dtype=float)
    if not (n and m):
        return 1.0
    ranks = both.cumsum() - both / 2 - (n + m) / 2  # about their mean
    error = math.sqrt(n * m / (n + m) / (n + m - 1) * (both * ranks**2).sum())
    return min(1.0, 2 * normal_chance(abs(float((ranks * current).sum())), error))


def rise_chance(before: int, reference_rows: int, after: int, rows: int) -> float:
    """Fisher's exact test of a rate that rose from `before` of `reference_rows` to `after` of `rows`."""
    events, total = before + after, 0.0
    tables = _log_choose(reference_rows + rows, events)
    for k in range(after, min(events, rows) + 1):
        term = math.exp(_log_choose(rows, k) + _log_choose(reference_rows, events - k) - tables)
        total += term
        if term <= total * 1e-12:
            break
    return total


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def odds_grew(before: float, after: float, factor: float) -> bool:
    """Whether the odds of a rate were multiplied by `factor` or more."""
    return after > before and after * (1 - before) >= factor * before * (1 - after)


def count_chance(responders: int, rows: int, rate: float) -> float:
    """The binomial test of a number of responders: twice the smaller tail."""
    from scipy.special import bdtr, bdtrc

    return min(1.0, 2 * float(min(bdtr(responders, rows, rate), bdtrc(responders - 1, rows, rate))))


def auc_error(auc: float, positives: int, negatives: int) -> float:
    """The standard error of an AUC, after Hanley and McNeil (1982)."""
    variance = (
        auc * (1 - auc)
        + (positives - 1) * (auc / (2 - auc) - auc**2)
        + (negatives - 1) * (2 * auc**2 / (1 + auc) - auc**2)
    )
    return math.sqrt(max(0.0, variance) / (positives * negatives))


def normal_chance(gap: float, error: float) -> float:
    """How often a normal estimate with this standard error lands `gap` or more above the truth."""
    return math.erfc(gap / error / math.sqrt(2)) / 2 if error else float(gap <= 0)


def sum_chance(values: np.ndarray, drawn: int, total: float) -> float:
    """At most how often `drawn` of the values, taken at random, sum to `total` or further out on its side.

    These are Chernoff's bounds, which hold for any values and any number of them. A normal curve would
    understate the far tail of a few skewed values many times over.
    """
    centred, gap = values - values.mean(), total - drawn * values.mean()
    rows, spread = len(values), float(np.square(centred).mean())
    if not (gap and spread):
        return 1.0
    if 2 * drawn > rows:  # the values left behind tell the same story, and their bound is tighter
        drawn, gap = rows - drawn, -gap
    share = drawn / rows
    exactly = _log_choose(rows, drawn) + drawn * math.log(share) + (rows - drawn) * math.log1p(-share)
    best, most = 0.0, 300 / float(np.abs(centred).max())
    for tilt in np.clip(gap / (drawn * spread) * 2.0 ** np.arange(-3, 3.5, 0.5), -most, most):
        grown = np.exp(tilt * centred)
        # Drawing with replacement only widens the tails (Hoeffding 1963). Tossing a coin for each value,
        # given that exactly `drawn` come up, is the closer bound when a large share is drawn.
        replaced, tossed = drawn * math.log(grown.mean()), np.log(1 - share + share * grown).sum() - exactly
        best = min(best, min(replaced, tossed) - tilt * gap)
    return math.exp(best)
