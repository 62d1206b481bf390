"""Models side by side on the same rows and the same resamples."""

from collections.abc import Sequence
from dataclasses import dataclass

from dm_lib.evaluate.measures import Measure
from dm_lib.evaluate.predictions import Predictions, matched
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
    alike = matched(*models)
    figures = [estimate(each, measure.of) for each in alike]
    order = sorted(range(len(alike)), key=lambda n: -measure.merit(figures[n].value))
    gaps = [(figure - figures[order[0]]).interval for figure in figures]
    return [Placing(n, alike[n], figures[n], gaps[n][0] <= 0 <= gaps[n][1]) for n in order]
