"""Whom to act on. A policy is kept apart from its model, so that a new cost needs no new training."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from msgspec import Struct, structs

from dm_lib.evaluate.economics import Economics
from dm_lib.evaluate.lift import lift_table
from dm_lib.evaluate.predictions import Predictions
from dm_lib.evaluate.ranking import Ranking
from dm_lib.evaluate.terms import RESPONSE, TERMS, Terms

COARSE_TIE = 0.01
"""Scores are coarse if this share of the rows have the same one."""


class Policy(Struct, frozen=True):
    """Act on the rows whose priority is `cutoff` or more, but on no more than the `deepest` share; or on none.

    A row's priority is its score, unless the policy ranks by expected value.
    """

    economics: Economics | None
    population: int
    cutoff: float | None
    deepest: float
    fixed_depth: float | None = None
    """A share of each list to act on, whatever its priorities. `cutoff` is then what it came to on validation."""
    missing_value: float | None = None
    """What a row with no value counts as. Only a policy that ranks by expected value has one."""
    validation_depth: float | None = None
    """The share of training rows that `cutoff` takes, where it lies between a final model's coarse scores.

    The folds' models have other scores, so their predictions are cut at this share instead.
    """

    @property
    def value_column(self) -> str | None:
        """The column that `apply` needs beside the scores, if any."""
        return self.economics.value_column if self.economics and self.missing_value is not None else None

    @property
    def terms(self) -> Terms:
        return TERMS[self.economics.kind] if self.economics else RESPONSE

    @property
    def approves(self) -> bool:
        """Whether it is told from the other end, as approving the rows that it does not act on."""
        return bool(self.economics and self.economics.kind == "credit risk")

    def apply(self, scores: np.ndarray, values: np.ndarray | None = None) -> tuple[np.ndarray, int]:
        """Each row's priority, and how many of the highest to act on. A row with no score gets neither.

        Budget and capacity count people, whatever the list's length.
        """
        priority = self._priority(scores, values)
        if self.cutoff is None or not (rows := np.count_nonzero(~np.isnan(priority))):
            return priority, 0
        wanted = (priority >= self.cutoff).sum() if self.fixed_depth is None else self.fixed_depth * rows
        most = self.economics.deepest(int(rows)) if self.economics else 1.0
        return priority, round(float(min(wanted, most * rows)))

    def ordered(self, predictions: Predictions) -> Predictions:
        """The predictions, ranked as this policy would act on them."""
        return _ordered(self, predictions) if self.value_column else predictions

    def depth(self, ranking: Ranking) -> float:
        if self.cutoff is None:
            return 0.0
        known = self.fixed_depth or (self.validation_depth if ranking.out_of_fold else None)
        return min(known or ranking.depth_at(self.cutoff), self.deepest)

    def profit(self, ranking: Ranking, depth: float) -> float | None:
        if self.economics is None:
            return None
        return float(self.economics.profit(ranking, self.population, np.array([depth]))[0])

    def _priority(self, scores: np.ndarray, values: np.ndarray | None) -> np.ndarray:
        if self.economics is None or self.missing_value is None:
            return scores
        assert values is not None, "a policy that ranks by expected value needs each row's value"
        return self.economics.payoffs.gain(scores, np.where(np.isnan(values), self.missing_value, values))


@lru_cache(maxsize=16)
def _ordered(policy: Policy, predictions: Predictions) -> Predictions:
    priority, _ = policy.apply(predictions.task.ranked(predictions.scores), predictions.value)
    return replace(predictions, priority=priority)


@dataclass(frozen=True)
class Outcome:
    """What a policy gives on some ranked rows, scaled to its population."""

    depth: float
    contacts: float
    responders: float
    gain: float
    profit: float | None
    blind_profit: float | None
    """From acting on everyone, or at random on as many as the limits allow."""


@lru_cache(maxsize=48)
def policy_for(
    validation: Predictions,
    economics: Economics | None,
    rows: int,
    fixed_depth: float | None = None,
    final: Ranking | None = None,
) -> Policy:
    """The policy that validation predictions lead to, ranking by expected value if the economics ask for it.

    `final` ranks training rows by the final model's scores, if those are coarse.
    """
    missing_value, ranking = None, validation.ranking
    if economics and economics.rank_by == "expected value" and validation.value is not None:
        weight = np.where(np.isnan(validation.value), 0, validation.weight)
        # Rounded, since a stored policy must equal the one that another machine works out.
        missing_value = float(f"{weight @ np.nan_to_num(validation.value) / (weight.sum() or 1):.9g}")
        ranking = Policy(economics, rows, None, 1, None, missing_value).ordered(validation).ranking
    policy = structs.replace(choose_policy(ranking, economics, rows), missing_value=missing_value)
    if ranking.amounts and not economics:
        return policy
    if fixed_depth is None:
        return settled(policy, ranking, final if missing_value is None else None)
    depth = min(fixed_depth, policy.deepest)
    return structs.replace(policy, cutoff=ranking.score_at(depth) if depth else None, fixed_depth=fixed_depth)


def choose_policy(validation: Ranking, economics: Economics | None, rows: int, groups: int = 10) -> Policy:
    """The most profitable cut-off within the limits. Without economics: the crossover, or for amounts none.

    `rows` is the population unless the economics state one.
    """
    if economics is None:
        population, deepest, depth = rows, 1.0, 0.0
        if validation.has_lift and not validation.amounts:
            depth = lift_table(validation, groups).crossover / groups
    else:
        population = economics.population or rows
        deepest = economics.deepest(population)
        depths = np.minimum(validation.rows / validation.total, deepest)
        depth = float(depths[economics.profit(validation, population, depths).argmax()])
    return Policy(economics, population, validation.score_at(depth) if depth else None, deepest)


def settled(policy: Policy, validation: Ranking, final: Ranking | None) -> Policy:
    """The policy, with a cut-off that holds for the final model, whose scores differ from validation's.

    Coarse `final` scores give only a few depths, so the best of those on validation rows is taken.
    """
    if final is None:
        return policy if policy.cutoff is None else cut_below(policy, validation, policy.cutoff)
    depths = np.minimum(final.rows / final.total, policy.deepest)
    if policy.economics:
        merit = policy.economics.profit(validation, policy.population, depths)
    else:  # the crossover, where the lead over a random pick stops growing
        merit = (validation.reached(validation.hits, depths) - depths * validation.responders).round(6)
    if not (depth := float(depths[merit.argmax()])):
        return structs.replace(policy, cutoff=None)
    return structs.replace(cut_below(policy, final, final.score_at(depth)), validation_depth=round(depth, 12))


def cut_below(policy: Policy, ranking: Ranking, score: float) -> Policy:
    """With its cut-off midway between this score and the next lower one; with none lower, well below it."""
    if len(lower := ranking.scores[ranking.scores < score]):
        # Rounded as `missing_value` is, unless the gap is too narrow for that.
        middle = float(f"{(score + lower[0]) / 2:.9g}")
        return structs.replace(policy, cutoff=middle if lower[0] < middle <= score else score)
    if score >= 0 and not (ranking.amounts or policy.value_column):
        return structs.replace(policy, cutoff=0.0)
    return structs.replace(policy, cutoff=float(f"{score - (np.abs(ranking.scores).max() or 1):.9g}"))


def judge_policy(policy: Policy, rows: Predictions | Ranking, depth: float | None = None) -> Outcome:
    """At the policy's own depth, or another. A ranking must be in the policy's order already."""
    ranking = rows if isinstance(rows, Ranking) else policy.ordered(rows).ranking
    depth = policy.depth(ranking) if depth is None else depth
    return Outcome(
        depth=depth,
        contacts=depth * policy.population,
        responders=ranking.hits_at(depth) * policy.population / ranking.total,
        gain=ranking.gain_at(depth) if ranking.has_lift else 0.0,
        profit=policy.profit(ranking, depth),
        blind_profit=policy.profit(ranking.shuffled, policy.deepest),
    )
