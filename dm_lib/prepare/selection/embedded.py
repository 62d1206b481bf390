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
        # Each of many classes gets a model of its own, against the rest.
        if self.method == "L1":
            squares = np.sum([_lasso(pool, target, self.penalty) for target in pool.targets], axis=0)
            return self.rank(pool, "Size of standardised coefficient", np.sqrt(squares).tolist(), floor=0)
        gains = np.sum([_gains(pool, target) for target in pool.targets], axis=0)
        return self.rank(pool, "Share of the trees’ gain", (gains / (gains.sum() or 1)).tolist(), floor=0)


def _numbers(pool: Pool, target: np.ndarray) -> np.ndarray:
    """A row for each column. Text becomes its out-of-fold target rate, so that many levels gain nothing."""
    parts = quick.parts(pool)
    return np.array(
        [
            v.values if v.levels is None else quick.effects(bins(v)[None], target, parts)[0]
            for v in pool.variables
        ]
    )


def _gains(pool: Pool, target: np.ndarray) -> np.ndarray:
    lightgbm = boosting.lightgbm()
    settings = {
        "objective": "binary" if pool.names else "regression",
        "learning_rate": 0.15,
        "num_leaves": 12,
        "min_data_in_leaf": max(2, min(40, len(pool) // 25)),
        "max_bin": 31,
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
    data = lightgbm.Dataset(_numbers(pool, target).T, target, params=settings)
    return np.asarray(lightgbm.train(settings, data, TREES).feature_importance("gain"))


def _lasso(pool: Pool, target: np.ndarray, penalty: float) -> np.ndarray:
    """Each column's squared coefficient, plus that of a second term for its gaps if it has any."""
    from sklearn.linear_model import Lasso, LogisticRegression

    numbers = _numbers(pool, target)
    gappy = np.flatnonzero(np.isnan(numbers).any(axis=1))
    terms = np.array([standardised(term) for term in [*numbers, *np.isnan(numbers[gappy]) * 1.0]]).T
    outcome = target if pool.names else standardised(target)
    strength = penalty * np.abs((outcome - outcome.mean()) @ terms).max()
    if strength < 1e-9:
        return np.zeros(len(numbers))
    if pool.names:
        # This solver penalises the intercept too, unless it is scaled up.
        model = LogisticRegression(
            C=1 / strength, l1_ratio=1, solver="liblinear", intercept_scaling=100, random_state=0
        )
    else:
        model = Lasso(strength / len(pool), max_iter=10_000)
    squares = model.fit(terms, outcome).coef_.ravel() ** 2
    return np.bincount(np.r_[: len(numbers), gappy], squares)
