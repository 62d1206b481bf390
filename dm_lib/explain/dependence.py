"""Partial dependence: the average score when every row is given the same value of one input."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dm_lib.core.db import Db
from dm_lib.explain.background import Background, Spread, position
from dm_lib.explain.rows import Swaps
from dm_lib.model.model import Model

_MOST_VALUES = 20
_POINTS = 15
_TAIL = 0.01


@dataclass(frozen=True)
class Dependence:
    """`scores` has a row for each of the spread's `places`, with a column for each class if there are many."""

    spread: Spread
    places: Sequence[int]
    scores: np.ndarray
    when_missing: np.ndarray

    @property
    def values(self) -> list[Any]:
        return [self.spread.values[n] for n in self.places]


def dependence(db: Db, model: Model, background: Background, name: str) -> Dependence:
    spread = background.spreads[name]
    places = _grid(spread)
    swaps = Swaps.of(db, model, [*((name, spread.values[n]) for n in places), (name, None)])
    margins = np.concatenate([*swaps.margins(db, background.rows)], axis=1)
    scores = np.array([model.task.scores(each).mean(axis=0) for each in margins])
    return Dependence(spread, places, scores[:-1], scores[-1])


def _grid(spread: Spread) -> list[int]:
    """Values that occur: the commonest levels, or numbers both where rows crowd and evenly along the axis."""
    if not spread.ordered or len(spread.values) <= _MOST_VALUES:
        return list(range(min(len(spread.values), _MOST_VALUES)))
    crowded = spread.places(np.linspace(_TAIL, 1 - _TAIL, _POINTS))
    if crowded[0] == crowded[-1]:
        crowded += [0, len(spread.values) - 1]
    along = np.array([position(value) for value in spread.values])
    even = np.searchsorted(along, np.linspace(along[min(crowded)], along[max(crowded)], _POINTS))
    return sorted({*crowded, *even.tolist()})
