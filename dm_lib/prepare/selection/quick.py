"""The quick model: each column's bins become target rates, and least squares adds the columns up.

It takes numbers, text, dates and gaps alike, as one feature for each column. Once its cross-products are
known, cross-validating any set of columns needs no further look at the rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dm_lib.core.errors import UserError
from dm_lib.prepare.sampling.pool import Pool
from dm_lib.profile.sample import ranks

PARTS = 5
PRIOR_ROWS = 20  # a bin's rate is pulled towards the overall rate as if by this many rows
RIDGE = 1e-3


def parts(pool: Pool) -> np.ndarray:
    """Each row's inner fold. Copies, and rows that share a key, share one."""
    return np.asarray(pool.lots % PARTS)


def effects(codes: np.ndarray, outcome: np.ndarray, part: np.ndarray, held: int | None = None) -> np.ndarray:
    """For each column and row, its bin's rate less the overall rate, in parts other than its own and `held`."""
    teaches = 1 - np.eye(PARTS)
    if held is not None:
        teaches[:, held] = 0
    overall = (
        teaches @ np.bincount(part, outcome, PARTS) / np.maximum(teaches @ np.bincount(part, None, PARTS), 1)
    )
    result = np.empty(codes.shape)
    for n, column in enumerate(codes):
        cells, size = column * PARTS + part, (column.max() + 1) * PARTS
        rows, sums = (np.bincount(cells, w, size).reshape(-1, PARTS) @ teaches.T for w in (None, outcome))
        result[n] = ((sums - rows * overall) / (rows + PRIOR_ROWS)).round(12).ravel()[cells]
    return result


@dataclass(frozen=True)
class Fold:
    """The normal equations of the rows outside one part, and the rows in it, less the training mean."""

    gram: np.ndarray
    moments: np.ndarray
    features: np.ndarray
    outcome: np.ndarray

    @classmethod
    def of(cls, codes: np.ndarray, outcome: np.ndarray, part: np.ndarray, held: int) -> "Fold":
        features, tested = effects(codes, outcome, part, held), part == held
        centred = outcome - outcome[~tested].mean()
        taught = features.compress(~tested, axis=1)
        gram = taught @ taught.T
        gram += np.diag(RIDGE * gram.diagonal() + 1e-9)
        return cls(gram, taught @ centred[~tested], features.compress(tested, axis=1), centred[tested])

    def auc(self) -> float:
        """With every column, on the part held out."""
        placed = ranks(np.linalg.solve(self.gram, self.moments) @ self.features)
        return float(0.5 + placed[self.outcome > 0].mean() - placed[self.outcome < 0].mean())


class CrossValidation:
    """The share of the targets' variance that a set of columns explains on rows held out in turn."""

    def __init__(self, codes: np.ndarray, targets: np.ndarray, part: np.ndarray) -> None:
        if len(held := np.unique(part).tolist()) < 2:
            raise UserError("The training rows are too few to cross-validate. Add rows, or use a filter.")
        # Only the cross-products are kept, since with many classes the rows would add up.
        folds = (Fold.of(codes, target, part, each) for target in targets for each in held)
        products = [
            (f.gram, f.moments, f.features @ f.features.T, f.features @ f.outcome, f.outcome @ f.outcome)
            for f in folds
        ]
        gram, moments, tested_gram, tested_moments, variances = map(np.array, zip(*products, strict=True))
        self._taught, self._tested = (gram, moments), (tested_gram, tested_moments)
        self._variance = variances.sum()

    def score(self, columns: Sequence[int]) -> float:
        at = np.array(columns, int)
        (gram, moments), (tested_gram, tested_moments) = (
            (squares[:, at][:, :, at], sums[:, at, None]) for squares, sums in (self._taught, self._tested)
        )
        weights = np.linalg.solve(gram, moments)
        return float((weights * (2 * tested_moments - tested_gram @ weights)).sum() / self._variance)
