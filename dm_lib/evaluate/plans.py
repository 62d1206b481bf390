"""What a policy earns with its interval, how it compares with other ways to decide, and what could upset it."""

from dataclasses import dataclass
from dataclasses import replace as changed
from functools import lru_cache

import numpy as np
from msgspec.structs import replace

from dm_lib.core.params import Field
from dm_lib.evaluate.economics import Economics
from dm_lib.evaluate.policy import Outcome, Policy, choose_policy, cut_below, judge_policy, settled
from dm_lib.evaluate.predictions import Predictions
from dm_lib.evaluate.ranking import Ranking
from dm_lib.evaluate.summary import Estimate, Summary, bounds, estimate

SWING = 0.25
DEPTHS = np.arange(101) / 100

_NOT_ASSUMED = ("population", "budget", "capacity", "amount_margin")


@dataclass(frozen=True)
class Plan:
    """A way to decide, tried on some rows."""

    outcome: Outcome
    profit: Estimate | None


@lru_cache(maxsize=256)
def tried(policy: Policy, predictions: Predictions, depth: float | None = None, blind: bool = False) -> Plan:
    """The policy at its own depth or at another. A `blind` one picks that share at random."""
    rows = policy.ordered(predictions)

    def order(ranking: Ranking) -> Ranking:
        return ranking.shuffled if blind else ranking

    def profit(summary: Summary) -> float:
        return (
            policy.profit(order(summary.ranking), policy.depth(summary.ranking) if depth is None else depth)
            or 0.0
        )

    outcome = judge_policy(policy, order(rows.ranking), depth)
    return Plan(outcome, estimate(rows, profit) if policy.economics else None)


@lru_cache(maxsize=16)
def profit_band(policy: Policy, predictions: Predictions) -> np.ndarray:
    """The interval of the profit at each of DEPTHS."""
    economics = policy.economics
    assert economics
    return bounds(policy.ordered(predictions), lambda r: economics.profit(r, policy.population, DEPTHS))


@lru_cache(maxsize=16)
def rival_policy(
    validation: Predictions, beside: Policy, depth: float, final: Ranking | None = None
) -> Policy:
    """For a rule or an outside score: yes or no as it stands, and any other at its own best cut-off.

    With no validation rows to choose that on, it acts on the same `depth` as the policy that it is `beside`.
    `final` is as for `policy_for`.
    """
    if not len(validation):
        return Policy(beside.economics, beside.population, 0.0 if depth else None, beside.deepest, depth)
    ranking = validation.ranking
    policy = choose_policy(ranking, beside.economics, beside.population)
    if not is_yes_or_no(validation):
        return settled(policy, ranking, final)
    own = final or ranking
    yes = ranking.depth_at(ranking.scores[0])
    return replace(cut_below(policy, own, float(own.scores[0])), validation_depth=yes)


def is_yes_or_no(rule: Predictions) -> bool:
    return len(rule.ranking.scores) == 2


@dataclass(frozen=True)
class Shift:
    """An assumption at another value: the profit from the same rows, and the depth that would then be best."""

    value: float
    profit: float
    best_depth: float


@dataclass(frozen=True)
class Sensitivity:
    field: Field
    relative: bool
    """Whether the values are multiples of a column, or of the amount."""
    stated: float
    lower: Shift
    higher: Shift
    break_even: float | None
    """The value at which the profit is zero, if it can take that value."""


@lru_cache(maxsize=16)
def sensitivities(policy: Policy, validation: Predictions, evidence: Predictions) -> list[Sensitivity]:
    """Each assumption, lower and higher by SWING with the others held. The one that matters most is first."""
    economics = policy.economics
    assert economics
    rankings = policy.ordered(validation).ranking, policy.ordered(evidence).ranking
    found = [
        _sensitivity(policy, economics, field, *rankings)
        for field in economics.asked
        if field.type is float and field.name not in _NOT_ASSUMED and getattr(economics, field.name)
    ]
    return sorted(found, key=lambda each: -abs(each.higher.profit - each.lower.profit))


def _sensitivity(
    policy: Policy, economics: Economics, field: Field, validation: Ranking, evidence: Ranking
) -> Sensitivity:
    relative = field.name == economics.value_field and bool(economics.value_column or evidence.amounts)
    stated = 1.0 if relative else getattr(economics, field.name)
    low, high = field.param.low or 0, field.param.high or 0
    depths = np.minimum(DEPTHS, policy.deepest)

    def shift(value: float) -> Shift:
        def profit(ranking: Ranking, at: np.ndarray) -> np.ndarray:
            if relative:
                return economics.profit(changed(ranking, value=ranking.value * value), policy.population, at)
            return replace(economics, **{"budget": None, field.name: value}).profit(
                ranking, policy.population, at
            )

        earned = profit(evidence, np.array([policy.depth(evidence)]))
        return Shift(value, float(earned[0]), float(depths[profit(validation, depths).argmax()]))

    lower, higher = (shift(min(max(stated + way * SWING * abs(stated), low), high)) for way in (-1, 1))
    # Profit is linear in each assumption.
    slope = (higher.profit - lower.profit) / (higher.value - lower.value)
    zero = lower.value - lower.profit / slope if slope else None
    return Sensitivity(field, relative, stated, lower, higher, zero if zero and low <= zero <= high else None)
