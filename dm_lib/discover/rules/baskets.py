"""Baskets in memory, and the sets of them that hold each item."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

_PIECE = 1 << 15


@dataclass(frozen=True)
class Baskets:
    """Basket b holds the distinct items `members[starts[b]:starts[b + 1]]`, as places in `items`."""

    items: tuple[str, ...]
    starts: np.ndarray
    members: np.ndarray
    columns: tuple[int, ...] = ()
    """For a table's values: the column of each item. A basket holds at most one item of each column."""

    @classmethod
    def of(cls, items: Sequence[str], owners: np.ndarray, members: np.ndarray, count: int) -> "Baskets":
        """From pairs of basket and item, in any order and with any repeats."""
        pairs = np.sort(owners.astype(np.int64) * max(1, len(items)) + members)
        owners, members = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], max(1, len(items)))
        return cls(tuple(items), _starts(np.bincount(owners, minlength=count)), members.astype(np.int32))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    @cached_property
    def counts(self) -> np.ndarray:
        """How many baskets hold each item."""
        return np.bincount(self.members, minlength=len(self.items))

    @property
    def owners(self) -> np.ndarray:
        """The basket of each of `members`."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.sizes)

    def take(self, chosen: np.ndarray) -> "Baskets":
        """The baskets at these places."""
        sizes = self.sizes[chosen]
        return replace(self, starts=_starts(sizes), members=self.members[spans(self.starts[chosen], sizes)])

    def keeping(self, kept: np.ndarray) -> "Baskets":
        """The same baskets, with only the `members` that are marked."""
        return replace(self, starts=_starts(kept)[self.starts], members=self.members[kept])

    def pieces(self) -> Iterator["Baskets"]:
        """All the baskets in order, few enough at a time for their bits to fit in the processor's cache."""
        for first in range(0, len(self), _PIECE):
            starts = self.starts[first : first + _PIECE + 1]
            yield replace(self, starts=starts - starts[0], members=self.members[starts[0] : starts[-1]])

    def bits(self, wanted: np.ndarray) -> np.ndarray:
        """For each of the wanted items, which are distinct, the baskets that hold it."""
        places = np.full(len(self.items), -1)
        places[wanted] = np.arange(len(wanted))
        return bit_rows(places[self.members], self.owners, len(wanted), len(self))


def bit_rows(rows: np.ndarray, places: np.ndarray, height: int, width: int) -> np.ndarray:
    """A matrix of bits, 64 to a word, that is set at these distinct points. A negative row is left out."""
    words, kept = -(-width // 64), rows >= 0
    rows, places = rows[kept], places[kept].astype(np.int64)
    bits = np.zeros(height * words, np.uint64)
    np.add.at(bits, rows * words + (places >> 6), np.uint64(1) << (places & 63).astype(np.uint64))
    return bits.reshape(height, words)


def ones(bits: np.ndarray) -> np.ndarray:
    """How many bits are set in each row."""
    return np.asarray(np.bitwise_count(bits).sum(axis=-1, dtype=np.int64))


def spans(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The ranges of these sizes from these starts, end to end."""
    return np.asarray(np.repeat(starts - _starts(sizes)[:-1], sizes) + np.arange(sizes.sum()))


def _starts(sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(sizes)])
