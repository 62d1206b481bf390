"""Success criteria, stated so that they can be tested."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Literal

from dm_lib.core.errors import UserError
from dm_lib.core.params import Param, Settings
from dm_lib.core.words import money, number, percent
from dm_lib.evaluate.measures import MEASURES, Code
from dm_lib.evaluate.policy import Policy
from dm_lib.evaluate.predictions import Predictions
from dm_lib.evaluate.summary import Estimate, Summary, estimate
from dm_lib.evaluate.terms import RESPONSE, Terms

MetricName = Literal[
    "lift",
    "responders reached (%)",
    "response rate (%)",
    "profit",
    "AUC",
    "KS",
    "log loss",
    "misclassified (%)",
    "RMSE",
    "MAE",
    "R²",
]
Verdict = Literal["met", "not met", "too close to call", "cannot be checked"]


@dataclass(frozen=True)
class Metric:
    noun: str
    """With fields for the `Terms`."""
    measure: Callable[[Summary, Policy, float], float | None]
    spell: Callable[[float, str], str]
    highest: float | None = None
    has_depth: bool = True
    needs: Literal["classes", "amounts", None] = None
    is_error: bool = False


def _as_percent(value: float, currency: str) -> str:
    return percent(value / 100)


def _rounded(places: int) -> Callable[[float, str], str]:
    return lambda value, _: number(round(value, places))


def _overall(
    code: Code, spell: Callable[[float, str], str], highest: float | None = None, scale: int = 1
) -> Metric:
    known = MEASURES[code]
    return Metric(
        known.title,
        lambda summary, *_: scale * known.of(summary),
        spell,
        highest,
        has_depth=False,
        needs="amounts" if "regression" in known.tasks else "classes",
        is_error=not known.higher_is_better,
    )


METRICS: dict[MetricName, Metric] = {
    "lift": Metric("Lift", lambda s, _, depth: s.ranking.lift_at(depth), _rounded(2)),
    "responders reached (%)": Metric(
        "Share of {0.hits} {0.reached}", lambda s, _, depth: 100 * s.ranking.gain_at(depth), _as_percent, 100
    ),
    "response rate (%)": Metric(
        "{0.rate}",
        lambda s, _, depth: 100 * s.ranking.lift_at(depth) * s.ranking.rate,
        _as_percent,
        100,
        needs="classes",
    ),
    "profit": Metric("Profit", lambda s, policy, depth: policy.profit(s.ranking, depth), money),
    "AUC": _overall("auc", _rounded(3), 1),
    "KS": Metric("KS", lambda s, *_: s.ranking.ks, _rounded(3), 1, has_depth=False, needs="classes"),
    "log loss": _overall("log_loss", _rounded(3)),
    "misclassified (%)": _overall("misclassified", _as_percent, 100, scale=100),
    "RMSE": _overall("rmse", lambda value, _: number(value)),
    "MAE": _overall("mae", lambda value, _: number(value)),
    "R²": _overall("r2", _rounded(3), 1),
}


class Criterion(Settings, frozen=True):
    metric: Annotated[MetricName, Param("Metric")] = "lift"
    depth: Annotated[
        float | None,
        Param("In the top", "Leave empty to judge at the recommended cut-off.", 0.001, 1, share=True),
    ] = None
    comparison: Annotated[Literal["at least", "at most"], Param("Must be")] = "at least"
    value: Annotated[float, Param("Value")] = 2.0

    def __post_init__(self) -> None:
        super().__post_init__()
        metric = METRICS[self.metric]
        noun = metric.noun.format(RESPONSE)
        if metric.highest is not None and not 0 <= self.value <= metric.highest:
            raise UserError(f"{noun} cannot be {self.value:g}. Give 0 to {metric.highest}.")
        if metric.is_error and self.comparison == "at least":
            raise UserError(f"{noun} is better when it is lower. Choose “at most”.")

    def describe(self, currency: str = "", terms: Terms = RESPONSE) -> str:
        metric = METRICS[self.metric]
        where = f" in the top {percent(self.depth)}" if self.depth else " at the recommended cut-off"
        bar = f"{self.comparison} {metric.spell(self.value, currency)}"
        return f"{metric.noun.format(terms)}{where if metric.has_depth else ''} is {bar}"

    def met_by(self, measured: float) -> bool:
        measured = round(measured, 9)
        return measured >= self.value if self.comparison == "at least" else measured <= self.value


@dataclass(frozen=True)
class Check:
    criterion: Criterion
    measured: Estimate | None
    """None if the task, the economics or the rows cannot give the figure."""

    @property
    def verdict(self) -> Verdict:
        """A criterion is settled only if the whole interval lies on one side of it."""
        if self.measured is None:
            return "cannot be checked"
        low, high = map(self.criterion.met_by, self.measured.interval)
        return "too close to call" if low != high else "met" if low else "not met"


@lru_cache(maxsize=128)
def check(criterion: Criterion, policy: Policy, predictions: Predictions) -> Check:
    """A figure at a depth follows the policy's order; the others judge the scores themselves."""
    metric, amounts = METRICS[criterion.metric], not predictions.task.classes
    if metric.needs not in (None, "amounts" if amounts else "classes"):
        return Check(criterion, None)
    if not (predictions.ranking.has_lift or metric.is_error or criterion.metric in ("profit", "R²")):
        return Check(criterion, None)
    rows = policy.ordered(predictions) if metric.has_depth else predictions
    try:
        measured = estimate(rows, lambda summary: _measured(criterion, policy, summary))
    except ZeroDivisionError:  # such as the lift among nobody
        return Check(criterion, None)
    return Check(criterion, None if math.isnan(measured.value) else measured)


def _measured(criterion: Criterion, policy: Policy, summary: Summary) -> float:
    depth = criterion.depth or policy.depth(summary.ranking)
    found = METRICS[criterion.metric].measure(summary, policy, depth)
    return math.nan if found is None else found
