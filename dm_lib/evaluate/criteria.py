"""Success criteria, stated so that they can be tested."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

from dm_lib.core.errors import UserError
from dm_lib.core.params import Param, Settings
from dm_lib.core.words import money, number, percent
from dm_lib.evaluate.policy import Policy
from dm_lib.evaluate.ranking import Ranking

MetricName = Literal["lift", "responders reached (%)", "response rate (%)", "profit", "AUC"]


@dataclass(frozen=True)
class Metric:
    noun: str
    measure: Callable[[Ranking, Policy, float], float | None]
    spell: Callable[[float, str], str]
    highest: float | None = None
    has_depth: bool = True


def _as_percent(value: float, currency: str) -> str:
    return percent(value / 100)


METRICS: dict[MetricName, Metric] = {
    "lift": Metric("Lift", lambda r, _, depth: r.lift_at(depth), lambda value, _: number(round(value, 2))),
    "responders reached (%)": Metric(
        "Share of responders reached", lambda r, _, depth: 100 * r.gain_at(depth), _as_percent, 100
    ),
    "response rate (%)": Metric(
        "Response rate", lambda r, _, depth: 100 * r.lift_at(depth) * r.rate, _as_percent, 100
    ),
    "profit": Metric("Profit", lambda r, policy, depth: policy.profit(r, depth), money),
    "AUC": Metric(
        "AUC", lambda r, _, __: r.auc, lambda value, _: number(round(value, 3)), 1, has_depth=False
    ),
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
        highest = METRICS[self.metric].highest
        if highest is not None and not 0 <= self.value <= highest:
            raise UserError(f"{METRICS[self.metric].noun} cannot be {self.value:g}. Give 0 to {highest}.")

    def describe(self, currency: str = "") -> str:
        metric = METRICS[self.metric]
        where = f" in the top {percent(self.depth)}" if self.depth else " at the recommended cut-off"
        bar = f"{self.comparison} {metric.spell(self.value, currency)}"
        return f"{metric.noun}{where if metric.has_depth else ''} is {bar}"

    def measure(self, ranking: Ranking, policy: Policy) -> float | None:
        """The figure to compare, or None if it needs economics or contacts that are not there."""
        depth = self.depth or policy.depth(ranking)
        if not depth and self.metric in ("lift", "response rate (%)"):
            return None
        return METRICS[self.metric].measure(ranking, policy, depth)

    def met_by(self, measured: float) -> bool:
        measured = round(measured, 9)
        return measured >= self.value if self.comparison == "at least" else measured <= self.value
