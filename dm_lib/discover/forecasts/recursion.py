"""The plain form of every fitted method, which forecasts and takes in new amounts with NumPy alone.

Seasonal naive, additive exponential smoothing, ARIMA and regression on lags are all cases of

    z[t] = drive(t) + sum(ar[i] * z[t - 1 - i]) + sum(ma[i] * e[t - 1 - i]) + e[t]

where z is the amount, rescaled and less the indicators' effects, and e is the error of a forecast one period
ahead. `state[k]` is what the past contributes to z, k periods from now.
"""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct, structs

from dm_lib.discover.forecasts.moments import LARGEST
from dm_lib.discover.forecasts.series import Series
from dm_lib.model.arrays import Array


class Scale(Struct, frozen=True):
    """With `least`, logarithms are taken first, and no amount counts as less than it."""

    centre: float
    unit: float
    least: float | None = None

    def inward(self, amounts: np.ndarray) -> np.ndarray:
        plain = amounts if self.least is None else np.log(np.maximum(amounts, self.least))
        return np.asarray((plain - self.centre) / self.unit)

    def outward(self, values: np.ndarray) -> np.ndarray:
        plain = values * self.unit + self.centre
        return np.asarray(plain if self.least is None else np.exp(np.minimum(plain, np.log(LARGEST))))


class Drive(Struct, frozen=True):
    """What the calendar adds: a line, and for each of `cycles`, in periods, a sine and a cosine."""

    constant: float = 0.0
    slope: float = 0.0
    cycles: tuple[float, ...] = ()
    weights: tuple[float, ...] = ()

    def at(self, periods: np.ndarray) -> np.ndarray:
        return np.asarray(self.constant + self.slope * periods + waves(periods, self.cycles) @ self.weights)


def waves(periods: np.ndarray, cycles: tuple[float, ...]) -> np.ndarray:
    """Two columns for each cycle."""
    turns = 2 * np.pi * (periods[:, None] / np.array(cycles) % 1)
    return np.stack([np.sin(turns), np.cos(turns)], axis=-1).reshape(len(periods), 2 * len(cycles))


class Recursion(Struct, frozen=True):
    form: str
    """In words, such as `ARIMA(0,1,1)(0,1,1)`."""
    scale: Scale
    ar: Array
    ma: Array
    state: Array
    deviation: float
    """Of e."""
    drive: Drive = Drive()
    effects: tuple[float, ...] = ()
    """Of one unit of each indicator."""
    typical: tuple[float, ...] = ()
    """Each indicator's mean, at which it has no effect, and which stands for an unknown one."""
    blind: int = 0
    """How many of the latest periods were unknown."""

    def offsets(self, indicators: np.ndarray) -> np.ndarray:
        if not self.effects:
            return np.zeros(len(indicators))
        return np.asarray(np.nan_to_num(indicators - self.typical) @ self.effects)


@dataclass(frozen=True)
class Paths:
    """A row for each origin and a column for each step: the forecasts, and their errors' expected size."""

    points: np.ndarray
    spreads: np.ndarray


def padded(ar: np.ndarray, ma: np.ndarray, state: np.ndarray) -> tuple[Array, Array, Array]:
    """The three at one length."""
    size = max(1, len(ar), len(ma), len(state))
    first, second, third = (Array.of(np.r_[each, np.zeros(size - len(each))]) for each in (ar, ma, state))
    return first, second, third


def continuing(ar: np.ndarray, forecasts: np.ndarray, constant: float = 0.0) -> np.ndarray:
    """The state from which a recursion gives these forecasts, which must be as many as its longest lag."""
    return np.asarray(np.convolve(np.r_[1, -ar], forecasts)[: len(forecasts)] - constant)


def advance(recursion: Recursion, series: Series) -> Recursion:
    """The recursion after it has taken in the series, which starts where it left off."""
    states, blind = _states(recursion, series)
    return structs.replace(recursion, state=Array.of(states[-1]), blind=int(blind[-1]))


def roll(recursion: Recursion, series: Series, origins: np.ndarray, steps: int) -> Paths:
    """Forecasts from each origin, which is the number of the series' amounts that they may know."""
    reach = series.window(series.first, series.first + int(origins.max()) + steps)
    drive, offsets = (
        recursion.drive.at(np.arange(reach.first, reach.stop)),
        recursion.offsets(reach.indicators),
    )
    states, blind = _states(recursion, series.window(series.first, series.first + int(origins.max())))
    places = origins[:, None] + np.arange(steps)
    values = _unfolded(recursion.ar.values, states[origins], drive[places])
    points = np.clip(recursion.scale.outward(values + offsets[places]), -LARGEST, LARGEST)
    ahead = blind[origins][:, None] + np.arange(steps)
    spreads = _growth(recursion, int(ahead.max()) + 1)[ahead] * recursion.deviation * recursion.scale.unit
    return Paths(points, spreads if recursion.scale.least is None else spreads * points)


def _states(recursion: Recursion, series: Series) -> tuple[np.ndarray, np.ndarray]:
    """The state before each period and after the last. An unknown amount is taken to be as forecast."""
    ar, ma, periods = recursion.ar.values, recursion.ma.values, len(series.values)
    values = recursion.scale.inward(series.values) - recursion.offsets(series.indicators[:periods])
    drive = recursion.drive.at(np.arange(series.first, series.stop))
    states, blind = np.zeros((periods + 1, len(ar) + 1)), np.zeros(periods + 1, int)
    states[0, :-1], blind[0] = recursion.state.values, recursion.blind
    for t, value in enumerate(values.tolist()):
        expected = states[t, 0] + drive[t]
        if value != value:
            value, blind[t + 1] = expected, blind[t] + 1
        states[t + 1, :-1] = states[t, 1:] + ar * value + ma * (value - expected)
    return states[:, :-1], blind


def _unfolded(ar: np.ndarray, states: np.ndarray, drive: np.ndarray) -> np.ndarray:
    """The values that follow each state if no error is made."""
    size, steps = len(ar), drive.shape[1]
    values = np.pad(drive, ((0, 0), (0, size)))
    values[:, :size] += states
    for step in range(steps):
        values[:, step + 1 : step + 1 + size] += values[:, step, None] * ar
    return values[:, :steps]


def _growth(recursion: Recursion, steps: int) -> np.ndarray:
    """The deviation of each step's error, over that of the first."""
    impulse = np.r_[1, recursion.ma.values, np.zeros(steps)][None, :steps]
    echoes = _unfolded(recursion.ar.values, np.zeros((1, 1)), impulse)[0]
    return np.asarray(np.sqrt(np.cumsum(echoes**2)))
