"""A scored batch's figures: estimated from its scores alone, or measured on the outcomes that it has."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from msgspec import structs

from dm_lib.evaluate.criteria import METRICS, Criterion, check
from dm_lib.evaluate.measures import MEASURES, Skill, skill
from dm_lib.evaluate.policy import Policy, judge_policy
from dm_lib.evaluate.predictions import Predictions
from dm_lib.evaluate.ranking import Ranking, ranking_of
from dm_lib.evaluate.summary import Estimate, bounds, estimate, mean
from dm_lib.model.links import SLIGHTEST
from dm_lib.monitor.coverage import Coverage, uneven
from dm_lib.monitor.delivered import Band, Delivered, Gauge, Tested, deliver

_TENTHS = np.linspace(0, 1, 11)
_MOST_ROWS_ESTIMATED = 1_000_000


@dataclass(frozen=True)
class Pledge:
    """What a deployment is held to. `evidence` is what its profit was promised on."""

    policy: Policy
    skill: Skill
    validation: Predictions
    evidence: Predictions
    criteria: Sequence[Criterion] = ()
    shortfall: float | None = None

    def profit(self, population: float) -> float | None:
        """The promise, for a list of this size. Budget and capacity count people, so it is not in proportion."""
        if not (economics := self.policy.economics):
            return None
        sized = structs.replace(
            self.policy, population=round(population), deepest=economics.deepest(population)
        )
        return judge_policy(sized, self.evidence).profit


@dataclass(frozen=True)
class Worked:
    """A batch's eligible rows under a policy. An outcome that is not known is NaN."""

    rows: Predictions
    policy: Policy

    @cached_property
    def known(self) -> np.ndarray:
        return np.asarray(~np.isnan(self.rows.outcome))

    @cached_property
    def ordered(self) -> Predictions:
        """With zeros for the outcomes that are not known, and ranked as the policy acts."""
        return self.policy.ordered(replace(self.rows, outcome=np.nan_to_num(self.rows.outcome)))

    @cached_property
    def measured(self) -> Predictions:
        """The rows that have an outcome."""
        return self.rows.rows(self.known)

    @cached_property
    def acted(self) -> np.ndarray:
        """The places of the rows that the policy acts on."""
        priority, acted = self.policy.apply(self.rows.task.ranked(self.rows.scores), self.rows.value)
        return np.argpartition(-priority, acted - 1)[:acted] if acted else np.arange(0)

    @property
    def population(self) -> float:
        return float(self.rows.weight.sum())

    @property
    def depth(self) -> float:
        return float(self.rows.weight[self.acted].sum()) / self.population

    @cached_property
    def coverage(self) -> Coverage | None:
        """None if the rows that have an outcome can stand for all."""
        return uneven(self.ordered, self.known, self.depth)

    @cached_property
    def profit(self) -> Estimate | None:
        """That of the whole batch, if the rows that decide it have outcomes."""
        if not (self.policy.economics and self.known.any()):
            return None
        rows = self._standing_in(self.coverage) if self.coverage else self.policy.ordered(self.measured)
        return estimate(rows, lambda summary: self.earns(summary.ranking)) if rows else None

    def earns(self, ranking: Ranking) -> float:
        assert self.policy.economics
        return float(self.policy.economics.profit(ranking, self.population, np.array([self.depth]))[0])

    def _standing_in(self, coverage: Coverage) -> Predictions | None:
        """The rows with outcomes, weighted to stand for their bands; and whole bands whose outcomes cost nothing."""
        assert self.policy.economics
        pays, (start, end), depth = self.policy.economics.payoffs, coverage.span, self.depth
        acted_counts = pays.acted_share or pays.acted_hit != pays.acted_other
        left_counts = pays.left_share or pays.left_hit != pays.left_other
        if start > (0 if acted_counts else depth) + 1e-9 or end < (1 if left_counts else depth) - 1e-9:
            return None
        share = coverage.of(self.ordered)
        weighted = replace(self.ordered, weight=self.rows.weight / np.where(share > 0, share, 1))
        return weighted.rows(self.known | (share == 0))


def foresee(worked: Worked, pledge: Pledge) -> dict[Gauge, float]:
    """What the outcomes would come to if every score were right."""
    rows = worked.ordered.rows(np.arange(0, len(worked.rows), -(-len(worked.rows) // _MOST_ROWS_ESTIMATED)))
    task, weight, ones = rows.task, rows.weight, np.ones(len(rows))
    scores = task.ranked(rows.scores)
    found: dict[Gauge, float] = {"level": float(np.average(scores, weights=weight))}
    if rows.scores.ndim > 1:
        surprise = -(rows.scores * np.log(np.maximum(rows.scores, SLIGHTEST))).sum(axis=1)
        found["log_loss"] = float(np.average(surprise, weights=weight))
        found["misclassified"] = 1 - float(np.average(rows.scores.max(axis=1), weights=weight))
    elif task.classes and (ranking := ranking_of(scores, scores, weight, ones)).has_lift:
        found |= {"auc": ranking.auc, "lift": ranking.lift_at(0.1)}
    if economics := worked.policy.economics:
        value = ones
        if economics.value_column and task.classes:
            past = pledge.validation.ranking
            value = ones * past.value[-1] / past.responders
            if not economics.realised_column and rows.value is not None:
                value = np.where(np.isnan(rows.value), value, rows.value)
        found["profit"] = worked.earns(ranking_of(rows.ranked, scores, weight, value, not task.classes))
    return found


def measure_outcomes(worked: Worked, pledge: Pledge) -> Delivered | None:
    """None if no row has an outcome."""
    if not worked.known.any():
        return None
    known, coverage = worked.measured, worked.coverage
    validation, promised = _at_depths(pledge, coverage) if coverage else (pledge.validation, pledge.skill)
    shown = skill(known) or {}
    estimates: dict[Gauge, Estimate | None] = {
        code: estimate(known, MEASURES[code].of) for code in shown if code not in ("mse", "r2")
    }
    estimates |= {"level": mean(known, known.hits), "profit": worked.profit}
    return structs.replace(
        deliver(known, validation, promised),
        intervals={code: each.interval for code, each in estimates.items() if each},
        profit=worked.profit.value if worked.profit else None,
        bands=_bands(known),
        criteria=() if coverage else tuple(_tested(each, pledge.policy, known) for each in pledge.criteria),
        share=float(worked.known.mean()),
        scope=coverage.words if coverage else "",
        shortfall=pledge.shortfall,
    )


def _at_depths(pledge: Pledge, coverage: Coverage) -> tuple[Predictions, Skill]:
    """The validation rows, thinned as the outcomes are, and what they promise.

    A promise that was lowered to the figures of later rows is lowered here in the same proportion.
    """
    whole = pledge.validation
    weight = whole.weight * coverage.of(pledge.policy.ordered(whole))
    thinned = replace(whole, weight=weight).rows(weight > 0)
    there, overall = skill(thinned), skill(whole)
    if not (there and overall):
        return whole, pledge.skill | {"auc": 0.5}

    def lowered(code: str, own: float, usual: float, promised: float) -> float:
        floor = 0.5 if code == "auc" else 0
        return floor + (own - floor) * ((promised - floor) / (usual - floor) if usual != floor else 1)

    return thinned, {code: lowered(code, there[code], overall[code], pledge.skill[code]) for code in there}


def _bands(known: Predictions) -> tuple[Band, ...]:
    """Each tenth of the rows by score, the highest first."""

    def rates(ranking: Ranking, running: np.ndarray) -> np.ndarray:
        return np.asarray(np.diff(ranking.reached(running, _TENTHS)) * 10 / ranking.total)

    ranking = known.ranking
    ends = bounds(known, lambda each: rates(each, each.hits))
    figures = np.column_stack([rates(ranking, ranking.summed_scores), rates(ranking, ranking.hits), ends])
    return tuple(Band(*row) for row in figures.tolist())


def _tested(criterion: Criterion, policy: Policy, known: Predictions) -> Tested:
    currency = policy.economics.currency if policy.economics else ""
    found, measured = check(criterion, policy, known), ""
    if found.measured:
        value, low, high = (
            METRICS[criterion.metric].spell(each, currency)
            for each in (found.measured.value, *found.measured.interval)
        )
        measured = f"{value} ({low} to {high})"
    return Tested(criterion.describe(currency, policy.terms), measured, found.verdict)
