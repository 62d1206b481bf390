"""What a series' history rules out: amounts below a floor, and any amount on the days that a shop is shut."""

import numpy as np
from msgspec import Struct

from dm_lib.discover.forecasts.series import Series

_FEWEST_CYCLES = 4
_CHANCE = 1e-4


class Bounds(Struct, frozen=True):
    """Each holds until a later amount breaks it."""

    floor: float | None
    cycle: int = 1
    shut: tuple[int, ...] = ()
    """The periods, by their remainder after dividing by `cycle`, whose amount has always been zero."""

    def floors(self, series: Series, origins: np.ndarray) -> np.ndarray:
        """A row for each origin."""
        floor = -np.inf if self.floor is None else self.floor
        return np.where(origins <= _first(series.values < floor), floor, -np.inf)[:, None]

    def open(self, series: Series, origins: np.ndarray, steps: int) -> np.ndarray:
        """By origin and step, whether the amount may be other than zero."""
        places = (series.first + origins[:, None] + np.arange(steps)) % self.cycle
        busy = np.where(np.abs(series.values) > 0, np.arange(series.first, series.stop) % self.cycle, -1)
        until = np.full(self.cycle, -1.0)
        until[list(self.shut)] = [_first(busy == place) for place in self.shut]
        return np.asarray(origins[:, None] > until[places])


def bounds_of(past: Series, season: int, cycles: tuple[float, ...]) -> Bounds:
    known = ~np.isnan(past.values)
    amounts = past.values[known]
    # Sales that rest on zero, with a rare day of returns, are not expected to fall below the worst such day.
    rests = np.count_nonzero(amounts < 0) <= np.count_nonzero(amounts == 0) / 2
    floor = min(float(amounts.min()), 0.0) if rests else None
    cycle = max([season, *(int(each) for each in cycles if each % 1 == 0)])
    places = np.arange(past.first, past.stop)[known] % cycle
    seen, busy = (np.bincount(places, weights, cycle) for weights in (None, amounts != 0))
    if not busy.any():
        return Bounds(floor)
    idle = 1 - busy.sum() / seen[busy > 0].sum()
    shut = (busy == 0) & (seen >= _FEWEST_CYCLES) & (idle**seen < _CHANCE) & (idle < 0.5)
    return Bounds(floor, cycle, tuple(np.flatnonzero(shut).tolist()))


def _first(flags: np.ndarray) -> float:
    return float(flags.argmax()) if flags.any() else np.inf
