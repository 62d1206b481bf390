"""The lift table: equal groups of rows, from the highest scores down."""

from dataclasses import dataclass
from itertools import pairwise

from dm_lib.core.errors import UserError
from dm_lib.evaluate.ranking import Ranking

MOST_GROUPS = 1000


@dataclass(frozen=True)
class Group:
    """One group. Counts are fractional where ties or a boundary share a row."""

    rows: float
    responders: float
    rate: float
    lift: float
    cumulative_gain: float
    cumulative_lift: float
    lowest_score: float
    true_positives: float
    false_negatives: float
    true_negatives: float
    false_positives: float


@dataclass(frozen=True)
class LiftTable:
    groups: tuple[Group, ...]
    expectation: float
    """The responders that a group picked at random would hold."""

    @property
    def crossover(self) -> int:
        """The last group, counting from 1, before responders first fall below the expectation."""
        below = (n for n, group in enumerate(self.groups) if group.responders < self.expectation * (1 - 1e-9))
        return next(below, len(self.groups))


def lift_table(ranking: Ranking, groups: int = 10, depth: float = 0.0) -> LiftTable:
    """The table, with each group's confusion counts when the best `depth` share is contacted."""
    if not 1 <= groups <= MOST_GROUPS:
        raise UserError(f"The rows cannot be cut into {groups:,} groups. Give 1 to {MOST_GROUPS:,}.")
    edges = [n / groups for n in range(groups + 1)]
    table = tuple(_group(ranking, start, end, groups, depth) for start, end in pairwise(edges))
    return LiftTable(table, ranking.responders / groups)


def _group(ranking: Ranking, start: float, end: float, groups: int, depth: float) -> Group:
    rows = ranking.total / groups
    responders = ranking.hits_at(end) - ranking.hits_at(start)
    cut = min(max(depth, start), end)
    contacted = (cut - start) * ranking.total
    reached = ranking.hits_at(cut) - ranking.hits_at(start)
    return Group(
        rows=rows,
        responders=responders,
        rate=responders / rows,
        lift=responders / rows / ranking.rate,
        cumulative_gain=ranking.gain_at(end),
        cumulative_lift=ranking.lift_at(end),
        lowest_score=ranking.score_at(end),
        true_positives=reached,
        false_negatives=responders - reached,
        true_negatives=max(0.0, rows - contacted - (responders - reached)),
        false_positives=max(0.0, contacted - reached),
    )
