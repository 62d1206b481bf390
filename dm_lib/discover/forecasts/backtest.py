"""Forecasting a series' latest periods as if they had not yet happened.

Every period of the last third is an origin. Methods are chosen and fitted afresh at a few of these, on earlier
periods alone, and between those they take in each amount as it arrives, just as a deployed model does.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from dm_lib.discover.forecasts import methods
from dm_lib.discover.forecasts.forecaster import LEVELS, NORMAL_WIDTHS, Forecaster
from dm_lib.discover.forecasts.recursion import Paths
from dm_lib.discover.forecasts.series import Series
from dm_lib.discover.forecasts.settings import Technique

FEWEST_TO_TEST = 6
_MOST_ORIGINS = 366
_REVISIONS = 12
"""How many times the intervals' width is set anew in a backtest."""


@dataclass(frozen=True)
class Plan:
    techniques: tuple[Technique, ...]
    season: int
    cycles: tuple[float, ...]
    horizon: int
    refits: int
    thorough: bool

    def fit(self, past: Series, techniques: tuple[Technique, ...]) -> dict[Technique, Forecaster]:
        return methods.fit(past, techniques, self.season, self.cycles, thorough=self.thorough)


@dataclass(frozen=True)
class Record:
    """How one method did on one series."""

    sums: np.ndarray
    """By stretch (`ALL`, `EARLIER` or `LATER`) and step, what `Errors.of` takes."""
    widths: tuple[float, ...]
    replay: np.ndarray
    """For each period, the forecast from the latest of origins that lie one horizon apart."""


ALL, EARLIER, LATER = range(3)
"""All errors, those known by the middle origin, and those of forecasts from then on."""


@dataclass(frozen=True)
class Backtest:
    start: int
    """The first period that was forecast."""
    naive_error: float
    """The mean size of a change over one season, before `start`: the divisor of MASE."""
    records: Mapping[Technique, Record]


def backtest(series: Series, plan: Plan) -> Backtest | None:
    """None for a series that is too short."""
    known = np.flatnonzero(~np.isnan(series.values))
    if len(known) < FEWEST_TO_TEST:
        return None
    tested = min(len(known) // 3, max(_MOST_ORIGINS, 2 * plan.horizon))
    start, stop = series.first + int(known[-tested]), series.first + int(known[-1]) + 1
    actuals = np.lib.stride_tricks.sliding_window_view(
        series.window(start, stop + plan.horizon - 1).values, plan.horizon
    )
    earlier = series.window(series.first, start).values
    lag = plan.season if len(earlier) > plan.season else 1
    changes = np.abs(earlier[lag:] - earlier[:-lag])
    return Backtest(
        start,
        float(np.nansum(changes) / max(np.count_nonzero(~np.isnan(changes)), 1)),
        {name: _record(paths, actuals) for name, paths in forecasts(series, plan, start, stop).items()},
    )


def forecasts(series: Series, plan: Plan, start: int, stop: int) -> dict[Technique, Paths]:
    """Each method's forecasts from every origin, whose first steps are the periods `start` to `stop`."""
    pieces: dict[Technique, list[Paths]] = {name: [] for name in plan.techniques}
    for block in np.array_split(np.arange(start, stop), min(plan.refits, stop - start)):
        origin = int(block[0])
        later = series.window(origin, int(block[-1]) + plan.horizon)
        for name, forecaster in plan.fit(series.window(series.first, origin), plan.techniques).items():
            pieces[name].append(forecaster.paths(later, block - origin, plan.horizon))
    return {
        name: Paths(np.concatenate([p.points for p in each]), np.concatenate([p.spreads for p in each]))
        for name, each in pieces.items()
    }


def widths(ratios: np.ndarray, origins: int, horizon: int) -> np.ndarray:
    """The intervals' half-widths, from errors over their expected size.

    Forecasts from neighbouring origins share their errors. So while there are few origins for the horizon, a
    width is hardly less than a normal distribution's, and it is widened as Student's t is, for being estimated.
    """
    ratios, normal = ratios[np.isfinite(ratios)], np.array(NORMAL_WIDTHS)
    if not len(ratios):
        return normal
    trust = origins / (origins + max(horizon, 8))
    found = np.quantile(ratios, LEVELS, method="higher")
    student = 1 + (normal**2 + 1) / (4 * max(origins / 2, 3))
    return np.asarray(student * (trust * found + (1 - trust) * np.maximum(found, normal)))


def _record(paths: Paths, actuals: np.ndarray) -> Record:
    origins, horizon = actuals.shape
    sizes = np.abs(actuals - paths.points)
    sizes[sizes <= 1e-9 * np.abs(actuals)] = 0  # rounding, which an exact forecast's interval cannot cover
    with np.errstate(all="ignore"):
        ratios = sizes / paths.spreads  # not finite where the interval has no width, and so none to set
    origin = np.arange(origins)[:, None]
    falls = origin + np.arange(horizon)
    inside = np.zeros((len(LEVELS), origins, horizon))
    for block in np.array_split(np.arange(origins), min(_REVISIONS, origins)):
        then = widths(ratios[falls < block[0]], int(block[0]), horizon)
        inside[:, block] = sizes[block] <= np.multiply.outer(then, paths.spreads[block])
    cells = np.stack([~np.isnan(sizes), *np.nan_to_num([sizes, sizes**2]), *inside], axis=-1)
    parts = (falls >= 0, falls < origins // 2, np.broadcast_to(origin >= origins // 2, falls.shape))
    return Record(
        np.array([(cells * part[..., None]).sum(axis=0) for part in parts]),
        tuple(widths(ratios, origins, horizon).tolist()),
        paths.points[::horizon].ravel()[:origins],
    )
