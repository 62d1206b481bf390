"""Rows as a learner meets them: a matrix of features, and what is known about each row and column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Feature:
    """A column of the matrix, and the table's columns that it was made from."""

    name: str
    inputs: frozenset[str] = frozenset()
    formula: str | None = None
    """Set if a learner asked for it, in which case it comes straight from the table and not from the recipe."""

    @property
    def marks_gaps(self) -> bool:
        return any(self.name == f"{name} missing" for name in self.inputs)


@dataclass(frozen=True)
class Examples:
    """`features` may hold NaN. Rows that share a key share a `draw`. Weights are positive, and about 1."""

    features: np.ndarray
    outcome: np.ndarray
    """An amount, or the class's place: with two, 1 is the positive one. Every class occurs."""
    weight: np.ndarray
    draw: np.ndarray
    columns: tuple[Feature, ...]
    classes: tuple[str, ...]
    """Empty for regression."""
    seed: int
    tick: Callable[[], None] = lambda: None
    """A fit calls this often, and it raises when the work is to stop."""
    fits: dict[Any, Any] = field(default_factory=dict)
    """What each learner has learned from these rows, for the combinations that it is part of."""

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def many(self) -> bool:
        """Whether margins have a column for each class."""
        return len(self.classes) > 2

    @property
    def complete(self) -> bool:
        """Whether there is something to learn: every class, or amounts that differ."""
        return len(np.unique(self.outcome)) >= max(2, len(self.classes))

    @property
    def targets(self) -> np.ndarray:
        """What a perfect score would be: the outcome, or with many classes a 0/1 column for each."""
        return np.eye(len(self.classes))[self.outcome.astype(int)] if self.many else self.outcome

    @property
    def mean(self) -> np.ndarray:
        """The score of a model that knows nothing, for one row."""
        return np.asarray(np.average(self.targets, axis=0, weights=self.weight))[None]

    @property
    def standard(self) -> tuple[float, float]:
        """The centre and the unit that give amounts a mean of 0 and a spread of 1. Classes need neither."""
        return (0, 1) if self.classes else (float(self.outcome.mean()), float(self.outcome.std()) or 1)

    def rows(self, which: np.ndarray) -> "Examples":
        return replace(
            self,
            features=self.features[which],
            outcome=self.outcome[which],
            weight=self.weight[which],
            draw=self.draw[which],
            fits={},
        )

    def narrowed(self, places: Sequence[int]) -> "Examples":
        """Only these features; without a copy, if they are the first ones."""
        which = slice(len(places)) if list(places) == list(range(len(places))) else places
        return replace(self, features=self.features[:, which], columns=tuple(self.columns[n] for n in places))

    def parts(self, count: int) -> np.ndarray:
        """For each row, one of `count` random parts, which keep keys together and share out each class."""
        _, key = np.unique(self.draw, return_inverse=True)
        highest = np.full(key.max() + 1, -np.inf)
        np.maximum.at(highest, key, self.outcome)
        return np.asarray(np.argsort(np.argsort(highest, kind="stable"))[key] % count)
