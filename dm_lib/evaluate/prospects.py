"""What is at stake before any model, from the economics and the overall rate alone."""

from dataclasses import dataclass

import numpy as np

from dm_lib.evaluate.economics import Economics
from dm_lib.evaluate.ranking import ranking_of
from dm_lib.evaluate.terms import TERMS


@dataclass(frozen=True)
class Campaign:
    contacts: float
    responders: float
    cost: float
    profit: float


@dataclass(frozen=True)
class Prospects:
    population: int
    rate: float
    plans: dict[str, Campaign]
    at_stake: float
    """What a perfect model would add to the better of acting on nobody and acting blindly."""


def prospects(economics: Economics, population: int, rate: float, value: float) -> Prospects:
    """Campaigns within the budget and capacity. With a value column, an average hit is worth `value`."""
    terms, most = TERMS[economics.kind], economics.deepest(population)
    classes = np.array([1.0, 0.0])
    worth = classes * value if economics.value_column else None
    perfect = ranking_of(classes, classes, np.array([rate, 1 - rate]), worth)

    def campaign(depth: float, blind: bool = True) -> Campaign:
        ranking, at = perfect.shuffled if blind else perfect, np.array([depth])
        cost, profit = (float(f(ranking, population, at)[0]) for f in (economics.outlay, economics.profit))
        return Campaign(depth * population, ranking.hits_at(depth) * population, cost, profit)

    nobody, blind, best = campaign(0), campaign(most), campaign(min(most, rate), blind=False)
    plans = {
        terms.nobody: nobody,
        terms.blindly(most): blind,
        f"{terms.act} only {terms.hits} (a perfect model)": best,
    }
    return Prospects(population, rate, plans, max(0, best.profit - max(nobody.profit, blind.profit)))
