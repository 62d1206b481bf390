"""Which variables to link: the best forest (Chow and Liu), then a tabu search that allows more parents.

The score is the log-likelihood gained over independence, less BIC's price for each free probability and a
price for each link that grows with the number of pairs to choose from. So chance alone seldom buys a link.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from dm_lib.core.progress import Progress
from dm_lib.discover.dependencies.counting import count, information
from dm_lib.discover.dependencies.inference import Parents, elimination

MOST_CELLS = 30_000
"""In all the tables of exact inference together. It bounds the time that a row with gaps takes to score."""

_PATIENCE = 40  # moves without a gain
_TIE = 1e-7


def learn_structure(
    codes: np.ndarray, sizes: Sequence[int], most_parents: int, progress: Progress
) -> Parents:
    search = _Search(codes, sizes, most_parents)
    best = search.forest()
    if most_parents == 1:
        return best
    recent, stale, current, moves = deque([best], _PATIENCE), 0, best, 0
    while stale < _PATIENCE:
        moves += 1
        progress(moves / (moves + len(sizes) + _PATIENCE), "Searching for links")
        allowed = (
            each for each in search.neighbours(current) if each not in recent and search.tractable(each)
        )
        if not (current := next(allowed, ())):
            break
        recent.append(current)
        best, stale = (current, 0) if search.total(current) > search.total(best) + _TIE else (best, stale + 1)
    return best


class _Search:
    def __init__(self, codes: np.ndarray, sizes: Sequence[int], most_parents: int) -> None:
        self._codes, self._sizes, self._most = codes, sizes, most_parents
        self._link_price = math.log(max(1, math.comb(len(sizes), 2)))
        self._score = cache(self._family_score)
        self._gains = cache(self._toggle_gains)

    def total(self, parents: Parents) -> float:
        return sum(self._score(child, own) for child, own in enumerate(parents))

    def tractable(self, parents: Parents) -> bool:
        cliques = elimination(parents, self._sizes, range(len(parents)))
        return sum(math.prod(self._sizes[v] for v in clique) for clique in cliques) <= MOST_CELLS or all(
            len(own) < 2 for own in parents
        )

    def forest(self) -> Parents:
        """Prim's method. Each tree grows from its best-connected variable, and its links point outward."""
        gains = np.array([self._gains(child, ()) for child in range(len(self._sizes))])
        parents: dict[int, tuple[int, ...]] = {}
        while left := [v for v in range(len(gains)) if v not in parents]:
            gain, child, parent = max(((gains[c, p], c, p) for c in left for p in parents), default=(0, 0, 0))
            if gain > 0:
                parents[child] = (parent,)
            else:
                parents[max(left, key=lambda v: gains[v].clip(0).sum())] = ()
        return tuple(parents[v] for v in range(len(gains)))

    def neighbours(self, parents: Parents) -> Iterator[Parents]:
        """The networks with one link added, removed or reversed, best first."""
        toggles = np.array([self._gains(child, own) for child, own in enumerate(parents)])
        linked = np.zeros(toggles.shape)
        for child, own in enumerate(parents):
            linked[child, list(own)] = 1
        ancestors = linked
        for _ in range(len(parents).bit_length()):
            ancestors = np.sign(ancestors + ancestors @ ancestors)
        # A link may be reversed unless another path runs beside it.
        reversals = np.where((linked > 0) & (linked @ ancestors == 0), toggles + toggles.T, -np.inf)
        gains = np.stack([np.where(ancestors.T > 0, -np.inf, toggles), reversals])
        for move in np.argsort(-gains.round(6), axis=None, kind="stable")[: np.isfinite(gains).sum()]:
            reverse, child, parent = map(int, np.unravel_index(move, gains.shape))
            changed = list(parents)
            changed[child] = _toggled(parents[child], parent)
            if reverse:
                changed[parent] = _toggled(parents[parent], child)
            yield tuple(changed)

    def _toggle_gains(self, child: int, own: tuple[int, ...]) -> list[float]:
        """What the child gains by taking or dropping each other variable as a parent."""
        now = self._score(child, own)
        return [
            -math.inf if other == child else self._score(child, _toggled(own, other)) - now
            for other in range(len(self._sizes))
        ]

    def _family_score(self, child: int, own: tuple[int, ...]) -> float:
        if not own:
            return 0.0
        combinations, rows = math.prod(self._sizes[parent] for parent in own), self._codes.shape[1]
        price = (combinations - 1) * (self._sizes[child] - 1) * math.log(rows) / 2 + len(
            own
        ) * self._link_price
        if len(own) > self._most or combinations * self._sizes[child] > MOST_CELLS:
            return -math.inf
        counts = count(self._codes, self._sizes, (*own, child))
        return int(counts.sum()) * information(counts) - price


def _toggled(own: tuple[int, ...], parent: int) -> tuple[int, ...]:
    return tuple(sorted(set(own) ^ {parent}))
