"""Where a series changes its level by more than its own wandering explains.

A step is tested in a regression on the last two values, so that a run of high days is no evidence in itself.
The best step, in the whole stretch or any of its overlapping parts, is compared with the best in series that are
simulated from an autoregression without one. If it passes, the stretches on each side are tested in turn.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

CHANCE = 0.005
SHORTEST = 5  # periods at one level
LEAST_PERIODS = 20
MOST_CHANGES = 20
MEMORY = 0.9  # the most of a swing that can outlast a period and still be noise
_LAGS = 2
_SIMULATIONS = 999
_AT_ONCE = 111
_HOPELESS = 8  # a ratio that would hardly pass even if its place had been chosen beforehand
_SHORTEST_PART = 40
_SPIKE = 2  # times the swing that nine values in ten stay within


def change_points(values: np.ndarray, seasons: np.ndarray) -> list[int]:
    """The first place of each new level. `seasons` has each value's place in a cycle, such as its weekday."""
    if len(values) < LEAST_PERIODS:
        return []
    series, rng = steadied(values, seasons), np.random.default_rng(0)
    found, stretches = list[int](), [(0, len(series))]
    while stretches and len(found) < MOST_CHANGES:
        start, end = stretches.pop(0)
        if end - start >= LEAST_PERIODS and (step := _step(series[start:end], rng)):
            found.append(start + step)
            stretches += [(start, start + step), (start + step, end)]
    edges = [0, *sorted(found), len(series)]
    for n in range(1, len(edges) - 1):
        edges[n] = edges[n - 1] + _split(series[edges[n - 1] : edges[n + 1]])
    return edges[1:-1]


def steadied(values: np.ndarray, seasons: np.ndarray) -> np.ndarray:
    """The series on a nearly logarithmic scale, without its cycle, and with lone spikes cut down."""
    series = np.arcsinh(10 * values / (np.median(abs(values)) or abs(values).mean() or 1))
    cycle = np.unique(seasons)
    if 1 < len(cycle) <= len(series) / 3:
        for _ in range(2):  # the level is clearer once most of the cycle is out
            swings = series - _running_median(series, len(cycle) | 1)
            for season in cycle:
                series[seasons == season] -= _held(swings[seasons == season]).mean()
    level = _running_median(series, 2 * SHORTEST - 1)
    return np.asarray(level + _held(series - level))


def is_gradual(series: np.ndarray, step: int) -> bool:
    """Whether a straight line fits the stretch better than the step does."""
    time = np.arange(len(series))
    return bool(abs(np.corrcoef(time, series)[0, 1]) > abs(np.corrcoef(time >= step, series)[0, 1]))


def _running_median(series: np.ndarray, width: int) -> np.ndarray:
    return np.asarray(np.median(sliding_window_view(np.pad(series, width // 2, "symmetric"), width), axis=1))


def _held(values: np.ndarray) -> np.ndarray:
    middle = np.median(values)
    reach = _SPIKE * np.quantile(abs(values - middle), 0.9, method="lower")
    return np.asarray(values.clip(middle - reach, middle + reach))


def _step(series: np.ndarray, rng: np.random.Generator) -> int | None:
    """The place of a step that chance does not explain."""
    from scipy.signal import lfilter

    if np.ptp(series) < 1e-9:
        return None
    series = (series - series.mean()) / series.std()
    [observed], [place] = _best_steps(series[None])
    if observed < _HOPELESS:
        return None
    noise = np.concatenate([level - level.mean() for level in np.split(series, [place])])
    (memory, shocks), beaten = _autoregression(noise), 0
    for _ in range(_SIMULATIONS // _AT_ONCE):
        simulated = lfilter([1], memory, rng.choice(shocks, (_AT_ONCE, len(series) + 50)))[:, 50:]
        beaten += int((_best_steps(simulated)[0] >= observed).sum())
        if beaten + 1 > CHANCE * (_SIMULATIONS + 1):
            return None
    return int(place)


def _autoregression(series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The polynomial and the residuals. It errs towards a long memory, which makes chance steps larger."""
    lagged = sliding_window_view(series, int(np.clip(len(series) // 25, 2, 6)) + 1)[:, ::-1]
    lagged = lagged - lagged.mean(axis=0)
    weights = np.linalg.lstsq(lagged[:, 1:], lagged[:, 0])[0]
    shocks = lagged[:, 0] - lagged[:, 1:] @ weights
    # Least squares understates memory, and more so once the best step is out. The margin was set by simulation.
    weights[0] += 3 / np.sqrt(len(series)) + 4 / len(series)
    roots = np.roots([1, *-weights])
    return np.poly(roots * MEMORY / np.maximum(abs(roots), MEMORY)).real, _held(shocks)


def _best_steps(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each series in the rows, the highest likelihood ratio of a step in any part, and the step's place."""
    length, ratios, places = rows.shape[1], [], []
    for parts in (n for n in (1, 2, 4, 8) if n == 1 or length >= n * _SHORTEST_PART):
        for start in np.linspace(0, length - length // parts, 2 * parts - 1).astype(int):
            found = _ratios(rows[:, start : start + length // parts])
            ratios.append(found.max(axis=1))
            places.append(start + SHORTEST + found.argmax(axis=1))
    return np.max(ratios, axis=0), np.array(places)[np.argmax(ratios, axis=0), range(len(rows))]


def _ratios(rows: np.ndarray) -> np.ndarray:
    """Twice the log-likelihood ratio of a step at each place from `SHORTEST` on, for all places at once."""
    size, inner = rows.shape[1] - _LAGS, slice(SHORTEST - _LAGS - 1, -SHORTEST)
    before = np.arange(1, size + 1)[inner]
    room = before * (size - before) / size  # what is left of the step's own variation
    basis = list[np.ndarray]()
    for lag in range(_LAGS + 1):  # the oldest first, so that the last is the value itself
        rest = rows[:, lag : lag + size] - rows[:, lag : lag + size].mean(axis=1, keepdims=True)
        for unit in basis:
            rest -= unit * np.einsum("rt,rt->r", unit, rest)[:, None]
        basis.append(rest / (np.linalg.norm(rest, axis=1, keepdims=True) + 1e-6))
        overlap = basis[-1].cumsum(axis=1)[:, inner] ** 2
        room = room - overlap * (lag < _LAGS)
    return np.asarray(-size * np.log1p(-(overlap / room.clip(1e-9)).clip(0, 1 - 1e-12)))


def _split(series: np.ndarray) -> int:
    """The place at which two means fit best."""
    before = np.arange(SHORTEST, len(series) - SHORTEST + 1)
    sums = np.cumsum(series - series.mean())[before - 1]
    return int(before[np.argmax(sums**2 / (before * (len(series) - before)))])
