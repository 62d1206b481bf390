"""A challenger beside the champion, on the same rows and the same resamples."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from dm_lib.evaluate.measures import MEASURES, Code, leading, skill
from dm_lib.evaluate.summary import Estimate, estimate
from dm_lib.monitor.delivered import Gauge
from dm_lib.monitor.performance import Worked

_OF_CLASSES: tuple[Code, ...] = "lift", "log_loss"
_OF_AMOUNTS: tuple[Code, ...] = ("mae",)


class Contest(Struct, frozen=True):
    """One figure of both models. `low` and `high` bound the challenger's less the champion's."""

    gauge: Gauge
    champion: float
    challenger: float
    low: float
    high: float

    @classmethod
    def of(cls, gauge: Gauge, champion: Estimate, challenger: Estimate) -> "Contest":
        return cls(gauge, champion.value, challenger.value, *(challenger - champion).interval)

    @property
    def lead(self) -> int:
        """1 if the challenger is clearly better, -1 if it is clearly worse, and otherwise 0."""
        rises = self.gauge in ("profit", "level") or MEASURES[self.gauge].higher_is_better
        return ((self.low > 0) - (self.high < 0)) * (1 if rises else -1)


class Comparison(Struct, frozen=True):
    """On the rows that both scored and neither trained on. `known` of them have an outcome."""

    rows: int
    known: int
    agreement: float | None
    """The share of rows on which both take the same decision, if they take any."""
    contests: tuple[Contest, ...]


def compare(champion: Worked, challenger: Worked) -> Comparison:
    rows, sides = len(champion.rows), (champion, challenger)
    differing = len(np.setxor1d(champion.acted, challenger.acted, assume_unique=True))
    known, contests = [side.measured for side in sides], []
    if skill(known[0]):
        task = champion.rows.task
        for code in dict.fromkeys([leading(task), *(_OF_CLASSES if task.classes else _OF_AMOUNTS)]):
            contests.append(Contest.of(code, *(estimate(each, MEASURES[code].of) for each in known)))
        # Outcomes that were gathered by the champion's list say too little about another's.
        if not champion.coverage and champion.profit and challenger.profit:
            contests.append(Contest.of("profit", champion.profit, challenger.profit))
    decides = any(len(side.acted) for side in sides)
    return Comparison(rows, len(known[0]), 1 - differing / rows if decides else None, tuple(contests))


def pooled(comparisons: Sequence[Comparison]) -> list[Contest]:
    """Over several batches, taken as independent: profits add up, and the rest are averaged by outcomes."""
    found = []
    for gauge in dict.fromkeys(contest.gauge for each in comparisons for contest in each.contests):
        own = [(each.known, c) for each in comparisons for c in each.contests if c.gauge == gauge]
        sizes = np.array([known for known, _ in own], float)
        weight = np.ones(len(own)) if gauge == "profit" else sizes / sizes.sum()
        ours, theirs, low, high = np.array([(c.champion, c.challenger, c.low, c.high) for _, c in own]).T
        gap = theirs - ours
        below, above = (math.hypot(*(weight * reach)) for reach in (gap - low, high - gap))
        middle = float(weight @ gap)
        found.append(
            Contest(gauge, float(weight @ ours), float(weight @ theirs), middle - below, middle + above)
        )
    return found
