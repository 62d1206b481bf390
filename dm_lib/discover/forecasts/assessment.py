"""What the backtest showed, pooled over series and in the form in which it is stored."""

import numpy as np
from msgspec import Struct

from dm_lib.core.finding import Finding
from dm_lib.discover.forecasts.settings import Technique
from dm_lib.model.arrays import Array

BASELINE: Technique = "seasonal naive"
NEAR = 0.03
"""The average is kept if its error is within this share of a member's, since one member's bad fit harms it less."""


class Errors(Struct, frozen=True):
    """`covered` is the share of amounts inside the interval at each level."""

    count: int
    mae: float
    rmse: float
    covered: tuple[float, ...]

    @classmethod
    def of(cls, sums: np.ndarray) -> "Errors":
        """From a count, the sums of errors' sizes and squares, and the counts inside each interval."""
        sizes, squares, *inside = (sums[1:] / max(sums[0], 1)).tolist()
        return cls(int(sums[0]), sizes, squares**0.5, tuple(inside))


class Standing(Struct, frozen=True):
    """One method. `mase` is the median over the series that have one."""

    technique: Technique
    errors: Errors
    mase: float | None
    steps: tuple[Errors, ...]


class Confirmation(Struct, frozen=True):
    """The method that the backtest's first half would have picked, and its errors in the second half."""

    technique: Technique
    errors: Errors
    baseline: Errors


class SeriesResult(Struct, frozen=True):
    """A series too short for a backtest has no errors."""

    name: str
    periods: int
    forms: tuple[str, ...]
    logged: bool
    errors: Errors | None = None
    baseline: Errors | None = None
    mase: float | None = None


class Trace(Struct, frozen=True):
    """The latest amounts of a series, and for the last of them what the backtest forecast. NaN is unknown."""

    name: str
    amounts: Array
    replay: Array


class Assessment(Struct, frozen=True):
    picked: bool
    """Whether the backtest chose the method, and not the user."""
    standings: tuple[Standing, ...]
    """The best first."""
    by_rmse: bool
    """Whether they are ranked by RMSE, since with many zeros MAE favours forecasting nothing."""
    origins: int
    refits: int
    mean_amount: float
    """The mean size of the amounts that were forecast."""
    confirmation: Confirmation | None
    series: tuple[SeriesResult, ...]
    traces: tuple[Trace, ...]
    """Of the largest few."""
    outlook: Array
    """The forecasts, by series, line of `forecaster.LINES` and step."""
    findings: tuple[Finding, ...]

    def standing(self, technique: Technique) -> Standing:
        return next(each for each in self.standings if each.technique == technique)

    def gain(self, errors: Errors, baseline: Errors) -> float | None:
        """The share of the baseline's error that is saved, by the measure that ranks the methods."""
        theirs = loss(baseline, by_rmse=self.by_rmse)
        return 1 - loss(errors, by_rmse=self.by_rmse) / theirs if theirs else None


def loss(errors: Errors, *, by_rmse: bool) -> float:
    return errors.rmse if by_rmse else errors.mae
