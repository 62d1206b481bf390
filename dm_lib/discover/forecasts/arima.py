"""Seasonal ARIMA by statsmodels.

Differences are chosen by the season's strength and the KPSS test, and orders by AICc. The search uses
conditional least squares, which is far quicker than the exact likelihood. statsmodels then refines
the estimates where that is quick enough, and its Kalman filter gives the state.
"""

import math
from dataclasses import dataclass
from itertools import accumulate, pairwise, product
from typing import Any

import numpy as np
from scipy.optimize import leastsq
from scipy.signal import lfilter
from statsmodels.tsa.statespace.sarimax import SARIMAX
from statsmodels.tsa.stattools import kpss

from dm_lib.discover.forecasts.history import History, criterion, decomposed
from dm_lib.discover.forecasts.recursion import Drive, Recursion, continuing, padded

LONGEST_SEASON = 60
"""A longer one is differenced but gets no terms, since the filter's work grows with its cube."""
_STRONG_SEASON = 0.64
_EXACT_WORK = 300_000  # periods times the state's size squared

Orders = tuple[int, int, int, int]
"""p, q, and the seasonal P and Q."""


@dataclass(frozen=True)
class Arima:
    """`result` is statsmodels' model of the differenced values, less their `mean`."""

    result: Any
    differences: int
    seasonal_differences: int
    mean: float


def estimate(past: History) -> Arima:
    seasonal = int(past.seasonal and _strength(past) > _STRONG_SEASON)
    values = past.values[past.season :] - past.values[: -past.season] if seasonal else past.values
    differences = 0
    while differences + seasonal < 2 and len(values) > 8 and _wanders(values):
        values, differences = np.diff(values), differences + 1
    mean = float(values.mean())
    drifts = differences + seasonal == 1 and abs(mean) * np.sqrt(len(values)) > 2 * values.std()
    mean = mean if drifts or differences + seasonal == 0 else 0.0
    season = past.season if past.seasonal and 2 < past.season <= LONGEST_SEASON else 0
    (p, q, big_p, big_q), start = _search(values - mean, season)
    model = SARIMAX(
        values - mean,
        order=(p, 0, q),
        seasonal_order=(big_p, 0, big_q, season if big_p + big_q else 0),
        concentrate_scale=bool(len(start)),
    )
    if not len(start):
        start = np.array([np.mean((values - mean) ** 2) + 1e-16])
    elif past.thorough and len(values) * model.k_states**2 < _EXACT_WORK:
        start = model.fit(start, disp=False, return_params=True, maxiter=20, factr=1e10)
    return Arima(model.filter(start, cov_type="none"), differences, seasonal, mean)


def fit(past: History) -> Recursion:
    found = estimate(past)
    result = found.result
    (p, _, q), (big_p, _, big_q, _) = result.model.order, result.model.seasonal_order
    differencing = np.ones(1)
    for lag in [1] * found.differences + [past.season] * found.seasonal_differences:
        differencing = np.convolve(differencing, _polynomial([], [1.0], lag))
    ar, ma = -np.convolve(result.polynomial_reduced_ar, differencing)[1:], result.polynomial_reduced_ma[1:]
    changes = result.forecast(max(len(ar), len(ma), 1)) + found.mean
    # Undoing the differences is a filter, which the history's own differences bring up to date.
    known = lfilter(differencing, 1, past.values)
    forecasts = lfilter([1], differencing, np.r_[known, changes])[len(known) :]
    constant = found.mean * float(result.polynomial_reduced_ar.sum())
    seasonal = (big_p, found.seasonal_differences, big_q)
    form = f"ARIMA({p},{found.differences},{q})" + ("({},{},{})".format(*seasonal) if any(seasonal) else "")
    return Recursion(
        form + (" with drift" if found.mean and len(differencing) > 1 else ""),
        past.scale,
        *padded(ar, ma, continuing(ar, forecasts, constant)),
        past.deviation(result.resid, p + q + big_p + big_q + bool(found.mean)),
        Drive(constant),
    )


def _strength(past: History) -> float:
    """The share of the variation about the trend that the season explains, allowing for its parameters."""
    rest, pattern = decomposed(past.values, past.season)
    unexplained = np.var(rest - np.resize(pattern, len(rest)), ddof=past.season)
    return float(1 - unexplained / (rest.var() + 1e-16))


def _wanders(values: np.ndarray) -> bool:
    if values.std() < 1e-9:
        return False
    statistic, _, _, critical = kpss(values, nlags=int(3 * np.sqrt(len(values)) / 13))
    return bool(statistic > critical["5%"])


def _search(values: np.ndarray, season: int) -> tuple[Orders, np.ndarray]:
    """The ordinary orders beside one seasonal term, then the seasonal orders beside the best of those."""
    tried: dict[Orders, tuple[float, np.ndarray]] = {}

    def best(candidates: list[Orders]) -> Orders:
        tried.update({each: _least_squares(values, each, season) for each in candidates if each not in tried})
        return min(tried, key=lambda each: (tried[each][0], sum(each)))

    if values.std() < 1e-9:
        return (0, 0, 0, 0), np.empty(0)
    plain = [(p, q) for p, q in product(range(3), repeat=2) if p + q <= 3]
    chosen = best([(p, q, 0, int(season > 0)) for p, q in plain])
    if season:
        chosen = best([(*chosen[:2], big_p, big_q) for big_p in (0, 1) for big_q in (0, 1)])
    return chosen, tried[chosen][1]


def _least_squares(values: np.ndarray, orders: Orders, season: int) -> tuple[float, np.ndarray]:
    """The AICc, and the parameters in statsmodels' order. They are always stationary and invertible."""
    spans = list(pairwise(accumulate(orders, initial=0)))

    def terms(free: np.ndarray) -> list[list[float]]:
        partial = [0.99 * math.tanh(each) for each in free.tolist()]
        found = [partial[start:stop] for start, stop in spans]
        return [[each[0] * (1 - each[1]), each[1]] if len(each) == 2 else each for each in found]

    def errors(free: np.ndarray) -> np.ndarray:
        ar, ma, seasonal_ar, seasonal_ma = terms(free)
        return np.asarray(
            lfilter(_polynomial(ar, seasonal_ar, season), _polynomial(ma, seasonal_ma, season), values)
        )

    if len(values) < 3 * (sum(orders) + 1):
        return np.inf, np.zeros(sum(orders))
    free = np.repeat([0.3, 0.1, 0.5, 0.3], orders)
    if len(free):
        free = leastsq(errors, free, ftol=1e-3, maxfev=60, factor=1, full_output=True)[0]
    ar, ma, seasonal_ar, seasonal_ma = terms(free)
    return criterion(errors(free), sum(orders)), np.r_[
        ar, np.negative(ma), seasonal_ar, np.negative(seasonal_ma)
    ]


def _polynomial(terms: list[float], seasonal: list[float], season: int) -> list[float]:
    """(1 − terms[0] B − terms[1] B²)(1 − seasonal[0] B^season), for a season longer than the terms."""
    plain = [1.0, *(-term for term in terms)]
    return (
        [*plain, *[0.0] * (season - len(plain)), *(-seasonal[0] * each for each in plain)]
        if seasonal
        else plain
    )
