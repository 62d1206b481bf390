"""The lift table: equal groups of rows, from the highest scores down."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from dm_lib.core.errors import UserError
from dm_lib.evaluate.predictions import Predictions
from dm_lib.evaluate.ranking import Ranking
from dm_lib.evaluate.summary import bounds

MOST_GROUPS = 1000


@dataclass(frozen=True)
class Group:
    """One group. Counts are fractional where ties or a boundary share a row.

    Of amounts, `responders` is their sum and `rate` their mean. Lift and gain are None where the total has no shares.
    """

    rows: float
    responders: float
    rate: float
    mean_score: float
    lift: float | None
    cumulative_gain: float | None
    cumulative_lift: float | None
    lowest_score: float
    true_positives: float | None
    false_negatives: float | None
    true_negatives: float | None
    false_positives: float | None


@dataclass(frozen=True)
class LiftTable:
    groups: tuple[Group, ...]
    expectation: float
    """The responders that a group picked at random would hold."""

    @property
    def crossover(self) -> int:
        """The last group, counting from 1, before responders first fall below the expectation."""
        bar = self.expectation - abs(self.expectation) * 1e-9
        return next((n for n, group in enumerate(self.groups) if group.responders < bar), len(self.groups))


@lru_cache(maxsize=16)
def lift_table(ranking: Ranking, groups: int = 10, depth: float = 0.0) -> LiftTable:
    """The table, with each group's confusion counts when the best `depth` share is acted on."""
    edges = _edges(groups)
    means = np.diff(ranking.reached(ranking.summed_scores, edges)) * groups / ranking.total
    table = (
        _group(ranking, start, end, groups, depth, mean)
        for (start, end), mean in zip(pairwise(edges.tolist()), means.tolist(), strict=True)
    )
    return LiftTable(tuple(table), ranking.responders / groups)


@lru_cache(maxsize=16)
def lift_intervals(predictions: Predictions, groups: int = 10) -> np.ndarray:
    """For each group, the low and the high end of its cumulative lift."""
    ends = _edges(groups)[1:]
    return bounds(
        predictions, lambda ranking: ranking.reached(ranking.hits, ends) / ranking.responders / ends
    )


def _edges(groups: int) -> np.ndarray:
    if not 1 <= groups <= MOST_GROUPS:
        raise UserError(f"The rows cannot be cut into {groups:,} groups. Give 1 to {MOST_GROUPS:,}.")
    return np.arange(groups + 1) / groups


def _group(ranking: Ranking, start: float, end: float, groups: int, depth: float, mean: float) -> Group:
    rows, lifts, classes = ranking.total / groups, ranking.has_lift, not ranking.amounts
    responders = ranking.hits_at(end) - ranking.hits_at(start)
    cut = min(max(depth, start), end)
    contacted = (cut - start) * ranking.total
    reached = ranking.hits_at(cut) - ranking.hits_at(start)
    return Group(
        rows=rows,
        responders=responders,
        rate=responders / rows if ranking.amounts else round(responders / rows, 12),
        mean_score=mean,
        lift=responders / rows / ranking.rate if lifts else None,
        cumulative_gain=ranking.gain_at(end) if lifts else None,
        cumulative_lift=ranking.lift_at(end) if lifts else None,
        lowest_score=ranking.score_at(end),
        true_positives=reached if classes else None,
        false_negatives=responders - reached if classes else None,
        true_negatives=max(0.0, rows - contacted - (responders - reached)) if classes else None,
        false_positives=max(0.0, contacted - reached) if classes else None,
    )
