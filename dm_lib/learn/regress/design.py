"""The matrix that a regression is fitted on, and the way back to the features' own units."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dm_lib.learn.characteristics import MARK, Category, characteristics
from dm_lib.learn.conversions import joined
from dm_lib.learn.examples import Examples
from dm_lib.model.arrays import bounded
from dm_lib.model.families.linear import Linear
from dm_lib.model.predictor import Predictor

REDUNDANT = "Redundant"

_TRACE = 1e-11  # carries Cholesky's method past a feature that repeats others
_REPEATED = 1e-7  # the share of its variance below which a feature adds nothing to the earlier ones


@dataclass(frozen=True)
class Design:
    """Features with a mean of 0 and a spread of 1. A gap is at the mean, and a constant feature is all 0."""

    examples: Examples
    matrix: np.ndarray
    centre: np.ndarray
    factor: np.ndarray

    @classmethod
    def of(cls, examples: Examples) -> "Design":
        matrix = bounded(examples.features)
        gaps = np.isnan(matrix)
        varies = np.fmax.reduce(matrix) > np.fmin.reduce(matrix)
        matrix[gaps] = 0
        centre = matrix.sum(axis=0) / np.maximum(len(matrix) - gaps.sum(axis=0), 1)
        matrix -= centre
        matrix[gaps] = 0
        spread = np.sqrt(np.einsum("rf,rf->f", matrix, matrix) / len(matrix))
        factor = np.divide(1, spread, out=np.zeros_like(spread), where=varies & (spread > 1e-100))
        matrix *= factor
        return cls(examples, matrix, centre, factor)

    def standardised(self, features: np.ndarray) -> np.ndarray:
        return np.asarray(np.nan_to_num((bounded(features) - self.centre) * self.factor))

    def unscaling(self, places: Sequence[int]) -> np.ndarray:
        """The matrix that takes an intercept and these features' coefficients to their own units."""
        back = np.diag(np.append(1, self.factor[list(places)]))
        back[0, 1:] = -(self.centre * self.factor)[list(places)]
        return back

    def predictor(self, places: Sequence[int], coefficients: np.ndarray) -> Predictor:
        """`coefficients` has a row for the intercept and each place, and a column for each output."""
        own = self.unscaling(places) @ coefficients
        weights = np.zeros((len(self.centre), own.shape[1]))
        weights[list(places)] = own[1:]
        fill = tuple(self.centre.tolist())
        return joined(
            [Linear(a, tuple(b), fill) for a, b in zip(own[0].tolist(), weights.T.tolist(), strict=True)]
        )

    @cached_property
    def references(self) -> frozenset[int]:
        """The commonest level of each category that has a column for every level."""
        found = (part for part in characteristics(self.examples) if isinstance(part, Category))
        levels = [part.features for part in found if len(part.features) > 1]
        complete = [some for some in levels if self.examples.features[:, some].any(axis=1).all()]
        return frozenset(max(some, key=lambda n: self.centre[n]) for some in complete)

    def estimable(self, places: Iterable[int], beside: Sequence[int] = ()) -> list[int]:
        """`beside`, then the places without reference levels, constants and what earlier ones add up to.

        Marks of gaps go first. Otherwise a total and its parts would all stay, told apart by filled rows alone.
        """
        columns = self.examples.columns
        ordered = sorted(set(places) - self.references, key=lambda n: (not columns[n].name.endswith(MARK), n))
        offered = [*beside, *ordered]
        among = self._correlations[np.ix_(offered, offered)] + _TRACE * np.eye(len(offered))
        unexplained = np.diag(np.linalg.cholesky(among)) ** 2
        return [n for n, share in zip(offered, unexplained, strict=True) if share > _REPEATED]

    def inflation(self, places: Sequence[int]) -> np.ndarray:
        """How many times the others inflate the variance of each of these estimable features' coefficients."""
        return np.diag(np.linalg.inv(self._correlations[np.ix_(places, places)]))

    def why_not(self, place: int) -> str:
        """Why a feature is not estimable."""
        if place in self.references:
            return "Reference"
        return REDUNDANT if self.factor[place] else "Constant"

    @cached_property
    def _correlations(self) -> np.ndarray:
        return np.asarray(self.matrix.T @ self.matrix / len(self.matrix))
