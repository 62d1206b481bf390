"""One weighted likelihood for amounts, two classes and many, with Newton's method for its maximum.

Selection needs hundreds of fits that start from one another, and statsmodels has no weighted multinomial model.
Coefficients have a row for each column of `x`, and a column for each class but the first, or one for an amount.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from dm_lib.learn.regress.design import Design
from dm_lib.model.links import probability

Criterion = Literal["AIC", "SBC"]

_MOST_STEPS = 60
_MOST_HALVINGS = 30


@dataclass(frozen=True)
class Likelihood:
    x: np.ndarray
    """The first column is the intercept's."""
    y: np.ndarray
    weight: np.ndarray
    linear: bool

    @classmethod
    def of(cls, design: Design, places: Sequence[int]) -> "Likelihood":
        rows = design.examples
        x = np.ones((len(rows), len(places) + 1), order="F")
        x[:, 1:] = design.matrix[:, list(places)]
        y = rows.targets[:, 1:] if rows.many else rows.outcome[:, None]
        return cls(x, y, rows.weight / rows.weight.mean(), not rows.classes)

    def only(self, columns: Sequence[int]) -> "Likelihood":
        return replace(self, x=self.x[:, list(columns)])

    @property
    def zeros(self) -> np.ndarray:
        return np.zeros((self.x.shape[1], self.y.shape[1]))

    def expected(self, coefficients: np.ndarray) -> np.ndarray:
        margin = np.asarray(self.x @ coefficients)
        if self.linear:
            return margin
        if margin.shape[1] == 1:
            return probability(margin[:, 0])[:, None]
        return probability(np.pad(margin, ((0, 0), (1, 0))))[:, 1:]

    def misfit(self, coefficients: np.ndarray) -> float:
        """The sum of squared errors, or for classes the deviance."""
        margin = self.x @ coefficients
        if self.linear:
            return float(self.weight @ (self.y - margin)[:, 0] ** 2)
        each = np.logaddexp.reduce(margin, axis=1, initial=0) - (self.y * margin).sum(axis=1)
        return float(2 * self.weight @ each)

    def deviance(self, coefficients: np.ndarray) -> float:
        """Minus twice the log-likelihood."""
        if not self.linear:
            return self.misfit(coefficients)
        spread = math.log(2 * math.pi * self.dispersion(coefficients))
        return len(self.x) * (spread + 1) - float(np.log(self.weight).sum())

    def dispersion(self, coefficients: np.ndarray) -> float:
        """The errors' variance, which stays above rounding noise in a perfect fit. Classes have 1."""
        return max(self.misfit(coefficients) / len(self.x), 1e-20 * float(self.y.var())) if self.linear else 1

    def charge(self, criterion: Criterion) -> float:
        """What the criterion adds to the deviance for each coefficient."""
        return 2 if criterion == "AIC" else math.log(len(self.x))

    def criterion(self, criterion: Criterion, coefficients: np.ndarray) -> float:
        return self.deviance(coefficients) + self.charge(criterion) * coefficients.size

    def errors(self, coefficients: np.ndarray) -> np.ndarray:
        return np.asarray(self.weight[:, None] * (self.y - self.expected(coefficients)))

    def slope(self, coefficients: np.ndarray) -> np.ndarray:
        """Of the log-likelihood, along each coefficient in row order."""
        return np.asarray(self.x.T @ self.errors(coefficients)).ravel()

    def information(self, coefficients: np.ndarray) -> np.ndarray:
        """The curvature, for the coefficients in row order. A trace on the diagonal keeps it invertible."""
        chance, (columns, outputs) = self.expected(coefficients), coefficients.shape
        blocks = np.empty((columns, outputs, columns, outputs))
        for a, b in zip(*np.triu_indices(outputs), strict=True):
            variance = self.weight * (1 if self.linear else chance[:, a] * (float(a == b) - chance[:, b]))
            scaled = self.x * np.sqrt(np.abs(variance))[:, None]
            blocks[:, a, :, b] = blocks[:, b, :, a] = (scaled.T @ scaled) * (1 if a == b else -1)
        return blocks.reshape(coefficients.size, -1) + 1e-14 * len(self.x) * np.eye(coefficients.size)

    def maximum(self, start: np.ndarray, within: float = 1e-10) -> np.ndarray:
        """The best coefficients. Where classes separate there are none, and it stops once gains are tiny."""
        best, least = start, self.misfit(start)
        for _ in range(1 if self.linear else _MOST_STEPS):
            slope = self.slope(best)
            step = np.linalg.solve(self.information(best), slope).reshape(best.shape)
            if self.linear or slope @ step.ravel() < within:
                return np.asarray(best + step)
            for _ in range(_MOST_HALVINGS):
                if (misfit := self.misfit(best + step)) < least:
                    break
                step /= 2
            else:
                break
            best, least = best + step, misfit
        return best
