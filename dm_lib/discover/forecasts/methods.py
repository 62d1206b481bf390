"""Every method, fitted to the same history."""

import logging
import warnings
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cache

import numpy as np
from msgspec import structs

from dm_lib.discover.forecasts import arima, regression, smoothing
from dm_lib.discover.forecasts.bounds import bounds_of
from dm_lib.discover.forecasts.forecaster import Forecaster
from dm_lib.discover.forecasts.history import History, history
from dm_lib.discover.forecasts.recursion import Recursion, Scale, advance, padded
from dm_lib.discover.forecasts.series import Series
from dm_lib.discover.forecasts.settings import Technique

FEWEST_TO_FIT = 8
"""With fewer known amounts, every method is the naive one."""

_log = logging.getLogger(__name__)
_FITS: dict[Technique, Callable[[History], Recursion]] = {
    "exponential smoothing": smoothing.fit,
    "ARIMA": arima.fit,
    "regression": regression.fit,
}


def fit(
    past: Series, wanted: Collection[Technique], season: int, cycles: tuple[float, ...], *, thorough: bool
) -> dict[Technique, Forecaster]:
    """Forecasters that stand at the end of `past`, which must hold a known amount."""
    known = history(past, season, cycles, thorough=thorough)
    unknown = past.window(known.stop, past.stop)
    plain = seasonal_naive(known)

    @cache
    def parts(name: Technique) -> tuple[Recursion, ...]:
        if name == "average":
            return tuple(part for member in _FITS for part in parts(member))
        found = _nowcast(known) if name == "nowcast" else [_attempt(_FITS.get(name), known)]
        return tuple(advance(part or plain, unknown) for part in found)

    bounds = bounds_of(past, season, cycles)
    return {name: Forecaster(parts(name), bounds) for name in wanted}


def seasonal_naive(past: History) -> Recursion:
    """The amount of one season before, or the last one if there is no whole season."""
    lag = past.season if len(past.values) > past.season else 1
    amounts = past.scale.outward(past.values)
    changes = amounts[lag:] - amounts[:-lag]
    return Recursion(
        "the amount of a season before" if lag > 1 else "the last amount",
        Scale(0.0, 1.0),
        *padded(np.eye(lag)[-1], np.empty(0), amounts[-lag:]),
        past.deviation(changes) if len(changes) else abs(float(amounts[0])),
    )


def _nowcast(past: History) -> list[Recursion | None]:
    """Regression gives the indicators' effects, and each method forecasts what is left without them."""
    if past.known.sum() < FEWEST_TO_FIT:
        return [None]
    present = np.count_nonzero(~np.isnan(past.indicators), axis=0)
    typical = np.nansum(past.indicators, axis=0) / np.maximum(present, 1)
    centred = np.nan_to_num(past.indicators - typical)
    effects = regression.effects(past, centred)
    rest = replace(past, values=past.values - centred @ effects)
    fitted = (_attempt(method, rest) for method in _FITS.values())
    known = {"effects": tuple(effects.tolist()), "typical": tuple(typical.tolist())}
    return [part and structs.replace(part, **known) for part in fitted]


def _attempt(method: Callable[[History], Recursion] | None, past: History) -> Recursion | None:
    """None where there is too little to learn from, or the estimates break down."""
    if not method or past.known.sum() < FEWEST_TO_FIT or np.ptp(past.values) < 1e-9:
        return None
    try:
        with warnings.catch_warnings(record=True), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            found = method(past)
    except np.linalg.LinAlgError:
        _log.debug("A fit broke down", exc_info=True)
        return None
    numbers = np.r_[found.ar.values, found.ma.values, found.state.values, found.deviation]
    return found if np.isfinite(numbers).all() else None
