"""Every set of items that enough baskets hold.

Sets are grown from their rarest item, among only the baskets that hold it. There each other item is a short
row of bits, and a whole batch of candidates is counted by one AND (Zaki's Eclat). The search goes depth
first, batch by batch, so its memory does not depend on how many sets there are.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress, silent
from dm_lib.discover.rules.baskets import Baskets, bit_rows, ones, spans

MOST_ITEMSETS = 1_000_000

_BATCH_WORDS = 1 << 17
_SPARSE = 16  # with so many items for each one met, sorting beats a count for every item
_TRIAL_COUNT = 200  # baskets at the threshold in a trial, which then errs by about 7%
_TRIAL_MARGIN = 1.3


class TooManyError(UserError):
    def __init__(self, what: str, limit: int) -> None:
        super().__init__(
            f"These thresholds give more than {limit:,} {what}. Raise the support or the confidence, allow "
            "fewer items in a rule, leave out the largest baskets, or let the thresholds be chosen for you."
        )


@dataclass(frozen=True)
class Itemsets:
    """Set n is set `parents[n]` and the item `items[n]`, and `counts[n]` baskets hold it. Set 0 is empty."""

    parents: np.ndarray
    items: np.ndarray
    counts: np.ndarray
    lengths: np.ndarray

    def __len__(self) -> int:
        return len(self.counts) - 1


def least_count(share: float, baskets: int) -> int:
    """The fewest baskets that reach the share as it was typed: 7 of 100 for 0.07, though 0.07 × 100 > 7."""
    return max(1, math.ceil(as_typed(share) * baskets))


def as_typed(share: float) -> Fraction:
    """The simple fraction that a float stands for, even after a form has divided a percentage by 100."""
    near = Fraction(share).limit_denominator(10**9)
    return near if math.isclose(near, share, rel_tol=1e-15) else Fraction(share)


def frequent_itemsets(
    baskets: Baskets,
    least: int,
    longest: int | None = None,
    progress: Progress = silent,
    most: int = MOST_ITEMSETS,
) -> Itemsets:
    """The sets of up to `longest` items that are in `least` baskets or more. Refuses more than `most`."""
    if least >= 4 * _TRIAL_COUNT:
        # Counting a million sets in many baskets is slow, and a sample shows at once that there are too many.
        sample = np.random.default_rng(0).choice(len(baskets), len(baskets) * _TRIAL_COUNT // least, False)
        frequent_itemsets(baskets.take(sample), round(_TRIAL_COUNT * _TRIAL_MARGIN), longest, most=most)
    return _Search(baskets, least, longest or len(baskets.items), most).run(progress)


class _Search:
    def __init__(self, baskets: Baskets, least: int, longest: int, most: int) -> None:
        self._least, self._longest, self._most = least, longest, most
        order = np.argsort(baskets.counts, kind="stable")
        self._items = order[baskets.counts[order] >= least]
        self._counts = baskets.counts[self._items]
        # From here on an item is its rank, rarest first, and each basket is in that order.
        ranks = np.full(len(baskets.items), -1, np.int32)
        ranks[self._items] = np.arange(len(self._items))
        kept = baskets.keeping(ranks[baskets.members] >= 0)
        self._ranked = Baskets.of([""] * len(self._items), kept.owners, ranks[kept.members], len(kept))
        self._found = [np.array([[0], [0], [len(baskets)], [0]])]
        self._size = 1

    def run(self, progress: Progress) -> Itemsets:
        ranked, ranks = self._ranked, np.arange(len(self._items))
        singles = self._record(np.zeros_like(ranks), ranks, self._counts, 1)
        places, ends = np.argsort(ranked.members, kind="stable"), np.repeat(ranked.starts[1:], ranked.sizes)
        first = 0
        for single, count in zip(singles, self._counts, strict=True) if self._longest > 1 else ():
            progress(first / len(places), "Counting sets of items")
            own = places[first : (first := first + count)]
            sizes = ends[own] - own - 1
            self._pairs(single, ranked.members[spans(own + 1, sizes)], sizes)
        return Itemsets(*np.concatenate(self._found, axis=1))

    def _pairs(self, single: int, others: np.ndarray, sizes: np.ndarray) -> None:
        """`others` are the commoner items in the baskets of one item, which hold `sizes` of them."""
        met = None
        if len(others) * _SPARSE < len(self._items):
            met, others = np.unique(others, return_inverse=True)
        counts = np.bincount(others)
        kept = np.flatnonzero(counts >= self._least)
        parents, ranks = np.full(len(kept), single), kept if met is None else met[kept]
        sets = self._record(parents, ranks, counts[kept], 2)
        if len(kept) > 1 and self._longest > 2:
            rows = np.full(len(counts), -1)
            rows[kept] = np.arange(len(kept))
            bits = bit_rows(rows[others], np.repeat(np.arange(len(sizes)), sizes), len(kept), len(sizes))
            self._extend(sets, parents, ranks, bits, 3)

    def _extend(
        self, sets: np.ndarray, parents: np.ndarray, ranks: np.ndarray, bits: np.ndarray, length: int
    ) -> None:
        """Join each set to every later one that has the same parent."""
        later = np.searchsorted(parents, parents, "right") - np.arange(len(sets)) - 1
        work = np.cumsum(later) * bits.shape[1] // _BATCH_WORDS
        for batch in np.split(np.arange(len(sets)), np.flatnonzero(np.diff(work)) + 1):
            left, right = np.repeat(batch, later[batch]), spans(batch + 1, later[batch])
            both = bits[left]
            both &= bits[right]
            counts = ones(both)
            kept = np.flatnonzero(counts >= self._least)
            left, right = sets[left[kept]], ranks[right[kept]]
            grown = self._record(left, right, counts[kept], length)
            if len(kept) > 1 and length < self._longest:
                self._extend(grown, left, right, both[kept], length + 1)

    def _record(self, parents: np.ndarray, ranks: np.ndarray, counts: np.ndarray, length: int) -> np.ndarray:
        first, self._size = self._size, self._size + len(ranks)
        if self._size - 1 > self._most:
            raise TooManyError("frequent sets of items", self._most)
        if len(ranks):
            self._found.append(np.array([parents, self._items[ranks], counts, np.full(len(ranks), length)]))
        return np.arange(first, self._size)
