"""Keeping the columns that a model makes use of."""

from typing import Annotated, Literal

import numpy as np

from dm_lib.core import boosting
from dm_lib.core.params import Param
from dm_lib.prepare.sampling.pool import Pool
from dm_lib.prepare.selection import quick
from dm_lib.prepare.selection.study import Ranking, bins, standardised
from dm_lib.prepare.step import Fit, Training

CELLS = 800_000
TREES = 40


class ModelSelect(Ranking, frozen=True, tag="model select"):
    title = "Select with a model"
    purpose = "Keep the columns that boosted trees rely on most, or that an L1 penalty (the lasso) leaves."

    method: Annotated[
        Literal["tree importance", "L1"],
        Param(
            "Model", "Trees see curves and interactions. A column that the model leaves unused is dropped."
        ),
    ] = "tree importance"
    penalty: Annotated[
        float,
        Param(
            "Penalty",
            "As a share of the one that leaves no column.",
            0.001,
            1,
            when=("method", "L1"),
            share=True,
        ),
    ] = 0.05

    def describe(self) -> str:
        return f"{self.rule} by {'L1 coefficient' if self.method == 'L1' else self.method}"

    def fit(self, training: Training) -> Fit:
        pool = self.study_target(training, CELLS, even=True)
        if not pool.variables:
            return Fit()
        if self.method == "L1":
            return self.rank(pool, "Size of standardised coefficient", _lasso(pool, self.penalty), floor=0)
        return self.rank(pool, "Share of the trees’ gain", _gains(pool), floor=0)


def _numbers(pool: Pool) -> np.ndarray:
    """A row for each column. Text becomes its out-of-fold target rate, so that many levels gain nothing."""
    parts = quick.parts(pool)
    return np.array(
        [
            v.values if v.levels is None else quick.effects(bins(v)[None], pool.outcome, parts)[0]
            for v in pool.variables
        ]
    )


def _gains(pool: Pool) -> list[float]:
    lightgbm = boosting.lightgbm()
    settings = {
        "objective": "binary" if pool.binary else "regression",
        "learning_rate": 0.15,
        "num_leaves": 12,
        "min_data_in_leaf": max(2, min(40, len(pool) // 25)),
        "max_bin": 31,
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
    data = lightgbm.Dataset(_numbers(pool).T, pool.outcome, params=settings)
    gains = lightgbm.train(settings, data, TREES).feature_importance("gain")
    return list(map(float, gains / (gains.sum() or 1)))


def _lasso(pool: Pool, penalty: float) -> list[float]:
    """A column with gaps has a second coefficient, for being missing. Its figure is the length of the two."""
    from sklearn.linear_model import Lasso, LogisticRegression

    numbers = _numbers(pool)
    gappy = np.flatnonzero(np.isnan(numbers).any(axis=1))
    terms = np.array([standardised(term) for term in [*numbers, *np.isnan(numbers[gappy]) * 1.0]]).T
    outcome = pool.outcome if pool.binary else standardised(pool.outcome)
    strength = penalty * np.abs((outcome - outcome.mean()) @ terms).max()
    if strength < 1e-9:
        return [0.0] * len(numbers)
    if pool.binary:
        # This solver penalises the intercept too, unless it is scaled up.
        model = LogisticRegression(
            C=1 / strength, l1_ratio=1, solver="liblinear", intercept_scaling=100, random_state=0
        )
    else:
        model = Lasso(strength / len(pool), max_iter=10_000)
    squares = model.fit(terms, outcome).coef_.ravel() ** 2
    return list(map(float, np.sqrt(np.bincount(np.r_[: len(numbers), gappy], squares))))
