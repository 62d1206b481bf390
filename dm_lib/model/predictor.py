"""A predictor is one of the plain families, or a combination of predictors."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

import numpy as np
from msgspec import Struct

from dm_lib.model.families.linear import Additive, Linear
from dm_lib.model.families.rules import RuleFamily
from dm_lib.model.families.scaled import Kernel, Neighbours, Network
from dm_lib.model.families.trees import Trees
from dm_lib.model.links import log_odds, probability


class PerClass(Struct, frozen=True, tag="per class"):
    """A predictor for each of many classes."""

    parts: tuple[Predictor, ...]

    def margin(self, features: np.ndarray) -> np.ndarray:
        return np.column_stack([part.margin(features) for part in self.parts])


class Weighted(Struct, frozen=True, tag="weighted"):
    """A weighted sum of margins, plus an offset: one number, or one for each of many classes."""

    parts: tuple[Predictor, ...]
    weights: tuple[float, ...]
    offsets: tuple[float, ...] = (0.0,)

    def margin(self, features: np.ndarray) -> np.ndarray:
        terms = (
            weight * part.margin(features) for weight, part in zip(self.weights, self.parts, strict=True)
        )
        return np.asarray(sum(terms) + np.array(self.offsets))


class Mapped(Struct, frozen=True, tag="mapped"):
    """A function of another's margin. `limit` is the floor of `log_odds`, or the cap on an exponent."""

    part: Predictor
    function: Literal["probability", "log odds", "exp"]
    limit: float = 0.0

    def margin(self, features: np.ndarray) -> np.ndarray:
        return self.of(self.part.margin(features))

    def of(self, inner: np.ndarray) -> np.ndarray:
        if self.function == "exp":
            return np.asarray(np.exp(np.minimum(inner, self.limit)))
        return probability(inner) if self.function == "probability" else log_odds(inner, self.limit)


class Narrowed(Struct, frozen=True, tag="narrowed"):
    """A predictor that reads only some of the features."""

    part: Predictor
    features: tuple[int, ...]

    def margin(self, features: np.ndarray) -> np.ndarray:
        return self.part.margin(features[:, self.features])


class Chained(Struct, frozen=True, tag="chained"):
    """`second` reads the features with the margins of `first` after them."""

    first: Predictor
    second: Predictor

    def margin(self, features: np.ndarray) -> np.ndarray:
        return self.second.margin(np.column_stack([features, self.first.margin(features)]))


Family = Linear | Additive | Trees | Network | Kernel | Neighbours | RuleFamily
Predictor = Family | PerClass | Weighted | Mapped | Narrowed | Chained


def families(predictor: Predictor) -> Iterator[Family]:
    """The plain forms that a predictor is made of."""
    match predictor:
        case PerClass(parts) | Weighted(parts):
            for part in parts:
                yield from families(part)
        case Mapped(part) | Narrowed(part):
            yield from families(part)
        case Chained(first, second):
            yield from (*families(first), *families(second))
        case _:
            yield predictor


class Calibration(Struct, frozen=True):
    """A positive slope, so that ranking is kept, and an offset: one number, or one for each of many classes."""

    slope: float = 1.0
    offsets: tuple[float, ...] = (0.0,)

    def of(self, margin: np.ndarray) -> np.ndarray:
        return np.asarray(self.slope * margin + np.array(self.offsets))
