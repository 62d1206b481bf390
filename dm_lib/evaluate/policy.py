"""Whom to contact. A policy is kept apart from its model, so that a new cost needs no new training."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from dm_lib.evaluate.economics import Economics
from dm_lib.evaluate.lift import lift_table
from dm_lib.evaluate.ranking import Ranking


class Policy(Struct, frozen=True):
    """Contact the rows that score `cutoff` or more, but no more than the `deepest` share; or nobody."""

    economics: Economics | None
    population: int
    cutoff: float | None
    deepest: float

    def depth(self, ranking: Ranking) -> float:
        return 0.0 if self.cutoff is None else min(ranking.depth_at(self.cutoff), self.deepest)

    def contacts(self, scores: np.ndarray) -> int:
        """How many rows of a new list to contact. Budget and capacity count people, whatever its length."""
        eligible = 0 if self.cutoff is None else int(np.count_nonzero(scores >= self.cutoff))
        most = self.economics.deepest(len(scores)) if self.economics and eligible else 1.0
        return min(eligible, round(most * len(scores)))

    def profit(self, ranking: Ranking, depth: float) -> float | None:
        if self.economics is None:
            return None
        return float(self.economics.profit(ranking, self.population, np.array([depth]))[0])


@dataclass(frozen=True)
class Outcome:
    """What a policy gives on some ranked rows, scaled to its population."""

    depth: float
    contacts: float
    responders: float
    gain: float
    profit: float | None
    blind_profit: float | None
    """From contacting everyone, or at random as many as the limits allow."""


def choose_policy(validation: Ranking, economics: Economics | None, rows: int, groups: int = 10) -> Policy:
    """The most profitable cut-off within the limits; without economics, the groups' crossover.

    `rows` is the population unless the economics state one.
    """
    if economics is None:
        population, deepest = rows, 1.0
        depth = lift_table(validation, groups).crossover / groups
    else:
        population = economics.population or rows
        deepest = economics.deepest(population)
        depths = np.minimum(validation.rows / validation.total, deepest)
        depth = float(depths[economics.profit(validation, population, depths).argmax()])
    return Policy(economics, population, validation.score_at(depth) if depth else None, deepest)


def judge_policy(policy: Policy, ranking: Ranking) -> Outcome:
    depth = policy.depth(ranking)
    return Outcome(
        depth=depth,
        contacts=depth * policy.population,
        responders=ranking.hits_at(depth) * policy.population / ranking.total,
        gain=ranking.gain_at(depth),
        profit=policy.profit(ranking, depth),
        blind_profit=policy.profit(ranking.shuffled, policy.deepest),
    )
