"""What a method is fitted on. It is made from the periods before an origin, and sees nothing later."""

from dataclasses import dataclass

import numpy as np

from dm_lib.discover.forecasts.recursion import Scale
from dm_lib.discover.forecasts.series import Series

WINDOW = 2000
"""The latest periods, to which methods are fitted."""
_CLEARLY_LIKELIER = 2.0


@dataclass(frozen=True)
class History:
    """`values` are on `scale`, from the first known amount to the last, with those between filled in."""

    first: int
    values: np.ndarray
    known: np.ndarray
    indicators: np.ndarray
    scale: Scale
    season: int
    cycles: tuple[float, ...]
    thorough: bool
    """Whether there is time for slow estimates."""

    @property
    def stop(self) -> int:
        return self.first + len(self.values)

    @property
    def seasonal(self) -> bool:
        """Whether it is long enough to show a season."""
        return self.season > 1 and len(self.values) >= 2 * self.season

    def deviation(self, errors: np.ndarray, parameters: int = 0) -> float:
        """Of the latest periods' errors, passing over those at which the amount was filled in."""
        real = errors[self.known[len(self.known) - len(errors) :]]
        return float(np.sqrt(real @ real / max(len(real) - parameters, 1)))


def history(past: Series, season: int, cycles: tuple[float, ...], *, thorough: bool) -> History:
    """`past` must hold a known amount."""
    present = np.flatnonzero(~np.isnan(past.values))
    present = present[present > present[-1] - WINDOW]
    own = past.window(past.first + int(present[0]), past.first + int(present[-1]) + 1)
    known = ~np.isnan(own.values)
    scale = _scale(own.values, known, season)
    values = _filled(scale.inward(own.values), known, season)
    return History(own.first, values, known, own.indicators, scale, season, cycles, thorough)


def decomposed(values: np.ndarray, season: int) -> tuple[np.ndarray, np.ndarray]:
    """The values less a centred moving average, and their mean at each place in the season."""
    weights = np.convolve(np.ones(season), [0.5, 0.5] if season % 2 == 0 else [1]) / season
    middle = np.convolve(values, weights, "valid")
    # The average's own slope carries it to both ends.
    slope, edge = (middle[-1] - middle[0]) / max(len(middle) - 1, 1), np.arange(1, season // 2 + 1)
    rest = values - np.r_[middle[0] - slope * edge[::-1], middle, middle[-1] + slope * edge]
    places = np.arange(len(values)) % season
    pattern = np.bincount(places, rest) / np.bincount(places)
    return rest, pattern - pattern.mean()


def criterion(errors: np.ndarray, parameters: int) -> float:
    """AICc, less a constant: lower is better."""
    n, k = len(errors), parameters + 1
    if n - k < 2 or not np.isfinite(squares := errors @ errors):
        return np.inf
    return float(n * np.log(squares / n + 1e-16) + 2 * k * n / (n - k - 1))


def _scale(amounts: np.ndarray, known: np.ndarray, season: int) -> Scale:
    least = float(amounts[known].min()) / 2 if _grows_in_proportion(amounts, known, season) else None
    plain = Scale(0.0, 1.0, least).inward(amounts[known])
    return Scale(float(plain.mean()), float(plain.std()) or 1.0, least)


def _grows_in_proportion(amounts: np.ndarray, known: np.ndarray, season: int) -> bool:
    """Whether changes, less what is usual at their place in the season, are clearly likelier as ratios."""
    steps = np.flatnonzero(known[1:] & known[:-1])
    if len(steps) < 12 or amounts[known].min() <= 0:
        return False
    places = steps % (season if len(steps) >= 2 * season else 1)

    def spread(values: np.ndarray) -> float:
        changes = np.diff(values)[steps]
        usual = np.bincount(places, changes) / np.maximum(np.bincount(places), 1)
        return float(np.std(changes - usual[places]))

    plain, logged = spread(amounts), spread(np.log(amounts))
    if not (plain and logged):
        return plain > 0
    return bool(len(steps) * np.log(plain / logged) - np.log(amounts[steps + 1]).sum() > _CLEARLY_LIKELIER)


def _filled(values: np.ndarray, known: np.ndarray, season: int) -> np.ndarray:
    """Straight lines across gaps, which follow the season if there is enough to see one."""
    places = np.arange(len(values))
    filled: np.ndarray = np.interp(places, places[known], values[known])
    for _ in range(3 if 1 < season <= len(values) / 2 and not known.all() else 0):
        pattern = decomposed(filled, season)[1][places % season]
        filled = np.interp(places, places[known], (values - pattern)[known]) + pattern
    return filled
