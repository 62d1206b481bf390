"""An unpenalised fit with the uncertainty of its coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dm_lib.core.errors import UserError
from dm_lib.core.words import count
from dm_lib.learn.regress.design import Design
from dm_lib.learn.regress.likelihood import Likelihood

_VANISHED = 1e5  # a variance that has grown so many times over on the way to the maximum
_UNBOUNDED = 100  # a standard error, in log-odds, for an ordinary step of the feature


@dataclass(frozen=True)
class Estimate:
    """On the design's scale. `covariance` is for the coefficients in row order."""

    places: Sequence[int]
    likelihood: Likelihood
    likeliest: np.ndarray
    """The same as `coefficients`, unless some of those were held back."""
    coefficients: np.ndarray
    covariance: np.ndarray
    separated: np.ndarray
    """For each coefficient's row, whether it has no finite best value, and so was held back."""
    robust: bool


def estimate(design: Design, places: Sequence[int]) -> Estimate:
    """Unequal weights stand for sampling, so they get robust (sandwich) errors."""
    real = fitted = Likelihood.of(design, places)
    rows, columns = real.x.shape
    if rows <= columns:
        raise UserError(
            f"{count(rows, 'row')} cannot settle {count(columns, 'coefficient')} without a penalty. "
            "Choose ridge, lasso or forward selection."
        )
    design.examples.tick()
    best = likeliest = real.maximum(real.zeros)
    separated = np.zeros(columns, bool) if real.linear else _separated(real, best)
    if separated.any():
        fitted = _held_back(real, separated)
        best = fitted.maximum(fitted.zeros)
    design.examples.tick()
    robust = bool(np.ptp(real.weight) > 1e-9)
    if design.examples.many:
        covariance = _covariance(fitted, best, robust)
    else:
        result = _by_statsmodels(fitted, best, robust)
        best, covariance = result.params[:, None], result.cov_params()
    return Estimate(places, real, likeliest, best, covariance, separated, robust)


def _by_statsmodels(fitted: Likelihood, start: np.ndarray, robust: bool) -> Any:
    import statsmodels.api as sm

    y = fitted.y[:, 0]
    if fitted.linear:
        return sm.WLS(y, fitted.x, fitted.weight, hasconst=True).fit(
            cov_type="HC1" if robust else "nonrobust"
        )
    model = sm.GLM(y, fitted.x, sm.families.Binomial(), var_weights=fitted.weight, hasconst=True)
    return model.fit(start[:, 0], cov_type="HC0" if robust else "nonrobust")


def _covariance(fitted: Likelihood, best: np.ndarray, robust: bool) -> np.ndarray:
    inverse = np.linalg.inv(fitted.information(best))
    if not robust:
        return inverse
    pulls = (fitted.x[:, :, None] * fitted.errors(best)[:, None, :]).reshape(len(fitted.x), -1)
    return np.asarray(inverse @ (pulls.T @ pulls) @ inverse)


def _separated(real: Likelihood, best: np.ndarray) -> np.ndarray:
    """Along a direction that separates classes, the likelihood flattens out as the fit runs off."""
    before, after = (
        np.abs(np.diag(np.linalg.inv(real.information(at)))).reshape(at.shape) for at in (real.zeros, best)
    )
    runaway = (after > _VANISHED * before) & (np.sqrt(after) * _steps(real)[:, None] > _UNBOUNDED)
    return np.asarray(runaway.any(axis=1))


def _held_back(real: Likelihood, separated: np.ndarray) -> Likelihood:
    """With one imagined row of each class for each such feature, which is a weak prior on its coefficient."""
    x, classes = np.diag(_steps(real))[separated], real.y.shape[1] + 1
    return replace(
        real,
        x=np.vstack([real.x, x]),
        y=np.vstack([real.y, np.full((len(x), classes - 1), 1 / classes)]),
        weight=np.append(real.weight, np.full(len(x), classes)),
    )


def _steps(real: Likelihood) -> np.ndarray:
    """An ordinary change in each column: across its middle rows, or its whole range if those are alike."""
    least, low, high, most = np.quantile(real.x, [0, 0.15, 0.85, 1], axis=0)
    return np.asarray(np.select([high > low, most > least], [high - low, most - least], 0.1))
