"""The stored model: for each series, recursions that stand at the end of its history."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from dm_lib.discover.forecasts.bounds import Bounds
from dm_lib.discover.forecasts.layout import Layout
from dm_lib.discover.forecasts.recursion import Paths, Recursion, roll
from dm_lib.discover.forecasts.series import Series
from dm_lib.discover.forecasts.settings import Technique

LEVELS = (0.8, 0.95)
LINES = ("forecast", "low_80", "high_80", "low_95", "high_95", "nowcast")
"""The last is 1 where the period's indicators were used."""
NORMAL_WIDTHS = (1.2815515655446004, 1.959963984540054)


class Forecaster(Struct, frozen=True):
    """The mean of its parts."""

    parts: tuple[Recursion, ...]
    bounds: Bounds
    widths: tuple[float, ...] = NORMAL_WIDTHS
    """The half-width of the interval at each of `LEVELS`, in units of the parts' expected error."""

    def paths(self, series: Series, origins: np.ndarray, steps: int) -> Paths:
        """As `roll`. The series starts where the parts left off."""
        each = [roll(part, series, origins, steps) for part in self.parts]
        points, spreads = np.mean([(paths.points, paths.spreads) for paths in each], axis=0)
        is_open = self.bounds.open(series, origins, steps)
        points = np.maximum(points, self.bounds.floors(series, origins))
        return Paths(np.where(is_open, points, 0), np.where(is_open, spreads, 0))

    def lines(self, series: Series, origins: np.ndarray, steps: int) -> np.ndarray:
        """The forecasts and their intervals' ends, by line, origin and step."""
        paths, floors = self.paths(series, origins, steps), self.bounds.floors(series, origins)
        ends = [paths.points + side * width * paths.spreads for width in self.widths for side in (-1, 1)]
        return np.asarray(np.maximum([paths.points, *ends], floors))


class SeriesModel(Struct, frozen=True):
    """`informed` is the nowcast, for periods whose indicators are known. `usual` serves the others."""

    name: str
    usual: Forecaster
    informed: Forecaster | None = None

    def lines(self, series: Series, origins: np.ndarray, steps: int) -> np.ndarray:
        """All of `LINES`, by line, origin and step."""
        found = self.usual.lines(series, origins, steps)
        known = np.zeros(found.shape[1:], bool)
        if self.informed:
            reach = series.window(series.first, series.first + int(origins.max()) + steps)
            known = ~np.isnan(reach.indicators).any(axis=1)[origins[:, None] + np.arange(steps)]
            found = np.where(known, self.informed.lines(series, origins, steps), found)
        return np.concatenate([found, known[None]])


class ForecastModel(Struct, frozen=True):
    layout: Layout
    season: int
    horizon: int
    stop: int
    """The first period that it has not seen."""
    technique: Technique
    usual_technique: Technique
    """The same, unless that is the nowcast."""
    series: tuple[SeriesModel, ...]
    """The largest first."""

    def outlook(self, later: Sequence[Series]) -> np.ndarray:
        """What follows each series' later amounts, which start at `stop` and may be none: by series, line and step."""
        return np.array(
            [
                own.lines(each, np.array([len(each.values)]), self.horizon)[:, 0]
                for own, each in zip(self.series, later, strict=True)
            ]
        )
