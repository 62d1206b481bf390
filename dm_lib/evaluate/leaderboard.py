"""Models side by side on the same rows and the same resamples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce

import numpy as np

from dm_lib.evaluate.measures import Measure
from dm_lib.evaluate.predictions import Predictions
from dm_lib.evaluate.summary import Estimate, estimate


@dataclass(frozen=True)
class Placing:
    entry: int
    """The model's place among those that were given."""
    rows: Predictions
    figure: Estimate
    level: bool
    """Whether it is not measurably worse than the best: the interval of their difference includes zero."""


def placings(models: Sequence[Predictions], measure: Measure) -> list[Placing]:
    """The best first. Of equals, the earlier one leads."""
    alike = on_shared_rows(tuple(models))
    figures = [estimate(each, measure.of) for each in alike]
    order = sorted(range(len(alike)), key=lambda n: -measure.merit(figures[n].value))
    gaps = [(figure - figures[order[0]]).interval for figure in figures]
    return [Placing(n, alike[n], figures[n], gaps[n][0] <= 0 <= gaps[n][1]) for n in order]


@lru_cache(maxsize=4)
def on_shared_rows(models: tuple[Predictions, ...]) -> list[Predictions]:
    """On a large table, runs may have validated on samples of different sizes, one within the other."""
    if len({len(each) for each in models}) == 1:
        return list(models)
    shared = reduce(np.intersect1d, (each.position for each in models))
    return [
        each if len(each) == len(shared) else each.rows(np.isin(each.position, shared)) for each in models
    ]
