"""Whether the target moves with a date or with the order of the rows."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct, structs

from dm_lib.profile.kinds import is_birth_date, name_words
from dm_lib.profile.outcome import Outcome
from dm_lib.profile.sample import Variable

STANDARD_ERRORS = 4
RATIO = 1.25  # between the early and the late rate of the rarer class
SHIFT = 0.3  # of a numeric target, in standard deviations

_TIME_WORDS = {"year", "yr", "quarter", "month", "week", "day", "date", "time", "timestamp", "period"}


class Trend(Struct, frozen=True):
    """The target's mean in the first and the last fifth of the rows, by `column` or else by row order."""

    column: str | None
    early: float
    late: float
    of: str | None = None  # among many classes, the one whose rate this is


def find_trend(variables: Sequence[Variable], outcome: Outcome, positions: np.ndarray) -> Trend | None:
    """The largest trend with a date, or failing that a trend with row order."""
    dated = [
        trend
        for v in variables
        if v.column.temporal and not is_birth_date(v.name) and len(v.ascending) >= 0.9 * len(v.values)
        if (trend := _trend(v.name, v.values, outcome))
    ]
    if dated:
        return max(dated, key=lambda trend: abs(trend.late - trend.early))
    trend, order = _trend(None, positions, outcome), np.argsort(positions)
    if not trend or _sorted_by_target(outcome.values[order], outcome.many):
        return None
    return None if any(_sorted_by(variable, order) for variable in variables) else trend


def _trend(column: str | None, times: np.ndarray, outcome: Outcome) -> Trend | None:
    if outcome.many:
        found = ((name, _trend(column, times, each)) for name, each in outcome.against_the_rest())
        trends = [structs.replace(trend, of=name) for name, trend in found if trend]
        return max(trends, key=lambda trend: abs(trend.late - trend.early), default=None)
    y, weights, known = outcome.values, outcome.weights, ~np.isnan(times)
    first, last = np.quantile(times[known], [0.2, 0.8], weights=weights[known], method="inverted_cdf")
    ends = times <= first, (times > last) if (times > last).any() else (times >= last)
    if (ends[0] & ends[1]).any() or min(end.sum() for end in ends) < 20:
        return None
    early, late = (float(np.average(y[end], weights=weights[end])) for end in ends)
    error = y.std() * np.sqrt(sum(1 / end.sum() for end in ends))
    if abs(y[ends[0]].mean() - y[ends[1]].mean()) < STANDARD_ERRORS * error:
        return None
    if outcome.binary:
        low, high = sorted((early, late) if early + late < 1 else (1 - early, 1 - late))
        return Trend(column, early, late) if high >= RATIO * low else None
    return Trend(column, early, late) if abs(late - early) >= SHIFT * y.std() else None


def _sorted_by_target(y: np.ndarray, unordered: bool) -> bool:
    """Whether the target almost never steps one way, as in a sorted file or a few appended ones."""
    steps = np.diff(y)
    sizes = np.unique(y, return_counts=True)[1]
    by_chance = len(y) * (1 - ((sizes / len(y)) ** 2).sum()) / 2
    if unordered:  # classes can be sorted in any order, which takes a step for each
        return bool((steps != 0).sum() - len(sizes) < 0.04 * by_chance)
    return bool(min((steps > 0).sum(), (steps < 0).sum()) <= 0.02 * by_chance)


def _sorted_by(variable: Variable, order: np.ndarray) -> bool:
    """Whether the file is in order of something that is not time, such as an amount or a region."""
    if variable.column.temporal or _TIME_WORDS & set(name_words(variable.name)):
        return False
    x = variable.values[order]
    x = x[~np.isnan(x)]
    steps = np.diff(x)
    changes = int((steps != 0).sum())
    if len(x) < 0.9 * len(order) or changes < 10:
        return False
    if variable.levels is not None:
        return changes < len(variable.levels) <= len(x) / 2 and not variable.levels[0][:1].isdigit()
    return bool((steps >= 0).all() or (steps <= 0).all())
