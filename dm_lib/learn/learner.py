"""What a learner is: frozen settings which, given a training matrix, produce a plain predictor."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from dm_lib.core.params import Settings
from dm_lib.model.predictor import Predictor


@dataclass(frozen=True)
class Examples:
    """Training rows. `features` may hold NaN; rows that share a key share a `draw`."""

    features: np.ndarray
    outcome: np.ndarray
    draw: np.ndarray
    seed: int
    threads: int = 1


@dataclass(frozen=True)
class Learned:
    predictor: Predictor
    original: Callable[[np.ndarray], np.ndarray]
    """Margins from the library that did the fitting, to check the plain form against."""


class Learner(Settings, frozen=True):
    """The base of every technique."""

    title: ClassVar[str]
    purpose: ClassVar[str]

    @classmethod
    def name(cls) -> str:
        return str(cls.__struct_config__.tag)

    def fit(self, examples: Examples, tick: Callable[[], None]) -> Learned:
        """Learn from the examples, calling `tick` often enough that the work can be cancelled."""
        raise NotImplementedError
