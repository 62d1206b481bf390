"""Coarse classing: merging a characteristic's fine bins into a few that differ in their rates."""

from dataclasses import dataclass, replace

import numpy as np

from dm_lib.learn.characteristics import Category, Characteristic, Number
from dm_lib.learn.examples import Examples

_FINE_BANDS = 50
_CHI_SQUARE = 3.84  # neighbours that chance could set this far apart, one time in twenty, are merged
_FEW = 5


@dataclass(frozen=True)
class Limits:
    most: int
    smallest: float
    """As a share of all rows."""
    monotone: bool


@dataclass(frozen=True)
class Classed:
    """`coarse` numbers the coarse bin of each of the characteristic's own, and `counts` has a row for each.

    Its two columns are the weights of the negative and the positive class.
    """

    characteristic: Characteristic
    coarse: np.ndarray
    counts: np.ndarray

    @property
    def evidence(self) -> np.ndarray:
        """The log of a bin's share of all positives over its share of all negatives.

        A bin with very few of either gains half a row of the rarer class, and the other in proportion.
        So its figure is finite, and that of an empty bin is 0.
        """
        totals = self.counts.sum(axis=0)
        thin = self.counts.min(axis=1, keepdims=True) < _FEW
        shares = self.counts / totals + thin * 0.5 / totals.min()
        return np.asarray(np.log(shares[:, 1] / shares[:, 0]))

    @property
    def information_value(self) -> float:
        return float(np.diff(self.counts / self.counts.sum(axis=0)).ravel() @ self.evidence)


def classed(characteristic: Characteristic, examples: Examples, limits: Limits) -> Classed:
    least = limits.smallest * examples.weight.sum()
    if isinstance(characteristic, Category):
        return _levels(characteristic, examples, limits.most, least)
    fine = characteristic.banded(examples, _FINE_BANDS)
    counts = _counts(fine, examples)
    directions = (1, -1) if limits.monotone else (0,)
    options = (_bands(fine, counts, _starts(counts[:-1], limits.most, least, way)) for way in directions)
    return max(options, key=lambda option: option.information_value)


def _bands(fine: Number, counts: np.ndarray, starts: list[int]) -> Classed:
    """Gaps keep a bin of their own, however few they are."""
    cut = replace(fine, edges=tuple(fine.edges[start - 1] for start in starts[1:]))
    return Classed(cut, np.arange(cut.size), np.add.reduceat(counts, [*starts, len(counts) - 1]))


def _levels(category: Category, examples: Examples, most: int, least: float) -> Classed:
    """Levels are merged in the order of their rates. Those without rows share a last, empty bin."""
    counts = _counts(category, examples)
    seen = np.flatnonzero(counts.sum(axis=1))
    order = seen[np.argsort(Classed(category, seen, counts[seen]).evidence, kind="stable")]
    starts = _starts(counts[order], most, least, 0)
    coarse = np.full(category.size, len(starts))
    coarse[order] = np.searchsorted(starts, np.arange(len(order)), "right") - 1
    return Classed(category, coarse, np.vstack([np.add.reduceat(counts[order], starts), [0, 0]]))


def _counts(characteristic: Characteristic, examples: Examples) -> np.ndarray:
    cells = 2 * characteristic.bins(examples.features) + examples.outcome.astype(int)
    return np.bincount(cells, examples.weight, 2 * characteristic.size).reshape(-1, 2)


def _starts(counts: np.ndarray, most: int, least: float, direction: int) -> list[int]:
    """Where each merged run of bins starts. Among the neighbours that break a limit, the most alike go first."""
    starts = list(range(len(counts)))
    while len(starts) > 1:
        merged = np.add.reduceat(counts, starts)
        rows = merged.sum(axis=1) + 1e-12
        rise, pooled = np.diff(merged[:, 1] / rows), (merged[:-1, 1] + merged[1:, 1]) / (rows[:-1] + rows[1:])
        chi_square = rise**2 / (pooled * (1 - pooled) * (1 / rows[:-1] + 1 / rows[1:]) + 1e-12)
        faults = (
            direction * rise < 0,
            np.minimum(rows[:-1], rows[1:]) < least,
            (chi_square < _CHI_SQUARE) | (len(starts) > most),
        )
        if (pairs := next((fault for fault in faults if fault.any()), None)) is None:
            break
        del starts[1 + np.where(pairs, chi_square, np.inf).argmin()]
    return starts
