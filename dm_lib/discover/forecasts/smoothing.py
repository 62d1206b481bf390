"""Additive exponential smoothing by statsmodels, with its season and trend chosen by AICc."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from statsmodels.tsa.exponential_smoothing.ets import ETSModel

from dm_lib.discover.forecasts.history import History, criterion, decomposed
from dm_lib.discover.forecasts.recursion import Recursion, continuing, padded


@dataclass(frozen=True)
class Smoothed:
    result: Any
    parameters: int

    @property
    def score(self) -> float:
        return criterion(self.result.resid, self.parameters)


def estimate(past: History) -> Smoothed:
    """The season is settled first, and then the trend."""
    patterns = [np.zeros(1)]
    if past.seasonal:
        # A steady season is best seen in the whole history, and a changing one must start from its opening.
        lengths = sorted({min(3 * past.season, len(past.values)), len(past.values)})
        patterns += [decomposed(past.values[:length], past.season)[1] for length in lengths]
    level, pattern = min(
        ((_fit(past, each, None), each) for each in patterns), key=lambda each: each[0].score
    )
    return min(
        level, _fit(past, pattern, "damped"), _fit(past, pattern, "straight"), key=lambda each: each.score
    )


def fit(past: History) -> Recursion:
    found = estimate(past)
    result, model = found.result, found.result.model
    season = model.seasonal_periods
    damping = result.damping_trend if model.damped_trend else 1.0
    ar = np.r_[1, np.zeros(season - 1), -1]
    if model.has_trend:
        ar = np.convolve(ar, [1, -damping])
    # How much of an error is still in the forecast at each later step.
    lags = np.arange(1, len(ar))
    echoes = np.full(len(lags), result.smoothing_level)
    if model.has_trend:
        echoes += result.smoothing_trend * np.cumsum(damping**lags)
    if model.has_seasonal:
        echoes += result.smoothing_seasonal * (lags % season == 0)
    ma = np.convolve(ar, np.r_[1, echoes])[1 : len(ar)]
    trend = ["damped trend" if model.damped_trend else "trend"] * model.has_trend
    return Recursion(
        f"smoothing of {'+'.join(['level', *trend, *['season'] * model.has_seasonal])}",
        past.scale,
        *padded(-ar[1:], ma, continuing(-ar[1:], result.forecast(len(lags)))),
        past.deviation(result.resid, found.parameters),
    )


def _fit(past: History, pattern: np.ndarray, trend: str | None) -> Smoothed:
    """The first states come from a decomposition of the history, since estimating them is much slower."""
    season = len(pattern)
    opening = (past.values - np.resize(pattern, len(past.values)))[: max(10, 2 * past.season)]
    slope, level = np.polyfit(np.arange(1, len(opening) + 1), opening, 1)
    model = ETSModel(
        past.values,
        trend="add" if trend else None,
        damped_trend=trend == "damped",
        seasonal="add" if season > 1 else None,
        seasonal_periods=season if season > 1 else None,
        initialization_method="known",
        initial_level=level + (0 if trend else slope),
        initial_trend=slope if trend else None,
        initial_seasonal=pattern if season > 1 else None,
    )
    result = model.fit(disp=False, factr=1e10, pgtol=1e-3)
    return Smoothed(result, len(result.params) + bool(trend) + season)
