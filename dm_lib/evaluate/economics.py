"""What acting on a row costs and earns, and the profit that follows at any depth.

Every kind acts on the top of the list; for credit risk, to act is to decline. Each kind has its own terms,
and they all come down to the same `Payoffs`.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np

from dm_lib.core.errors import UserError
from dm_lib.core.params import Field, Param, Settings, declared
from dm_lib.core.table import Column, Relation
from dm_lib.evaluate.ranking import Ranking
from dm_lib.evaluate.terms import Kind

_MOST = 1e12
_RESPONSE, _CHURN, _RISK, _MATRIX = (
    ("kind", kind) for kind in ("response", "churn", "credit risk", "cost matrix")
)
_CAMPAIGN = ("kind", "response", "churn")
_LIMITED = (*_CAMPAIGN, "cost matrix")
_VALUE_FIELDS: dict[Kind, str] = {
    "response": "value",
    "churn": "kept_value",
    "credit risk": "loss",
    "cost matrix": "true_positive",
}


@dataclass(frozen=True)
class Payoffs:
    """What a row earns by outcome and action. On top of that, a hit earns a share of its value."""

    acted_hit: float = 0.0
    acted_other: float = 0.0
    left_hit: float = 0.0
    left_other: float = 0.0
    acted_share: float = 0.0
    left_share: float = 0.0

    def gain(self, chance: np.ndarray | float, value: np.ndarray | float) -> np.ndarray:
        """What acting on a row is expected to add, over leaving it."""
        if_hit = self.acted_hit - self.left_hit + (self.acted_share - self.left_share) * value
        return np.asarray(chance * if_hit + (1 - chance) * (self.acted_other - self.left_other))


def _cell(label: str, help: str) -> Param:
    return Param(label, f"{help} Give a cost as a negative number.", -_MOST, _MOST, when=_MATRIX)


class Economics(Settings, frozen=True):
    """Only the fields of its `kind` count. Forms take the kind as given, since it decides what they ask."""

    cost: Annotated[
        float, Param("Cost per contact", "One letter, call or review.", 0, _MOST, when=_CAMPAIGN)
    ] = 1.0
    value: Annotated[
        float, Param("Value per response", "The margin it earns, not the revenue.", 0, _MOST, when=_RESPONSE)
    ] = 20.0
    success_rate: Annotated[
        float,
        Param(
            "Success rate",
            "The share of responses that contact causes. 100% assumes that nobody responds uncontacted.",
            0,
            1,
            share=True,
            when=_RESPONSE,
        ),
    ] = 1.0
    offer_cost: Annotated[
        float,
        Param("Offer cost", "Paid to each saved leaver, and each contacted stayer.", 0, _MOST, when=_CHURN),
    ] = 20.0
    kept_value: Annotated[
        float, Param("Value of a kept customer", "The margin that they go on to earn.", 0, _MOST, when=_CHURN)
    ] = 400.0
    save_rate: Annotated[
        float, Param("Save rate", "The share of contacted leavers who stay.", 0, 1, share=True, when=_CHURN)
    ] = 0.25
    margin: Annotated[
        float, Param("Margin per good account", "What it earns once approved.", 0, _MOST, when=_RISK)
    ] = 500.0
    loss: Annotated[float, Param("Loss per bad account", "After recoveries.", 0, _MOST, when=_RISK)] = 2500.0
    true_positive: Annotated[float, _cell("True positive", "What acting on a positive earns.")] = 0.0
    false_positive: Annotated[float, _cell("False positive", "What acting on a negative earns.")] = -1.0
    false_negative: Annotated[float, _cell("False negative", "What leaving a positive earns.")] = -5.0
    true_negative: Annotated[float, _cell("True negative", "What leaving a negative earns.")] = 0.0
    currency: Annotated[str, Param("Currency", "A symbol or a code, such as € or CHF.")] = "$"
    fixed_cost: Annotated[
        float,
        Param("Fixed cost", "Paid once if anyone is contacted.", 0, _MOST, when=_LIMITED, advanced=True),
    ] = 0.0
    population: Annotated[
        int | None,
        Param(
            "Population size",
            "How many the decision is about. Empty: as many as the data.",
            1,
            _MOST,
            advanced=True,
        ),
    ] = None
    budget: Annotated[
        float | None,
        Param("Budget", "The most to spend, fixed cost included.", 0, _MOST, when=_CAMPAIGN, advanced=True),
    ] = None
    capacity: Annotated[
        int | None,
        Param("Capacity", "The most contacts that can be made.", 0, _MOST, when=_LIMITED, advanced=True),
    ] = None
    value_column: Annotated[
        str | None,
        Param(
            "Value column",
            "Each row’s own value (for credit risk, its loss), used instead.",
            pick="numeric column",
            advanced=True,
        ),
    ] = None
    value_timing: Annotated[
        Literal["realised afterwards", "known beforehand"],
        Param("That column is", "A realised value measures profit, and never enters a model.", advanced=True),
    ] = "realised afterwards"
    rank_by: Annotated[
        Literal["score", "expected value"],
        Param("Rank by", "Expected value needs a value column that is known beforehand.", advanced=True),
    ] = "score"
    amount_margin: Annotated[
        float,
        Param(
            "Margin on an amount",
            "If the target is an amount, it is the value, and this share of it is margin.",
            0,
            1,
            share=True,
            advanced=True,
        ),
    ] = 1.0
    kind: Kind = "response"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.spends and self.budget is not None and self.budget < self.fixed_cost:
            raise UserError("The budget is smaller than the fixed cost. Raise it, or leave it empty.")
        if self.rank_by == "expected value" and (not self.value_column or self.realised_column):
            raise UserError(
                "Only a value column that is known beforehand can rank rows. Choose one, or rank by score."
            )

    @property
    def asked(self) -> list[Field]:
        """The fields that count for this kind."""
        return [f for f in declared(Economics) if not f.param.when or self.kind in f.param.when[1:]]

    @property
    def spends(self) -> bool:
        """Whether there is an outlay, and so a budget and a return."""
        return self.kind in _CAMPAIGN

    @property
    def value_field(self) -> str:
        """The field that a value column or an amount stands in for."""
        return _VALUE_FIELDS[self.kind]

    @property
    def usual_value(self) -> float:
        return float(getattr(self, self.value_field))

    @property
    def realised_column(self) -> str | None:
        return self.value_column if self.value_timing == "realised afterwards" else None

    @property
    def payoffs(self) -> Payoffs:
        match self.kind:
            case "response":
                return Payoffs(-self.cost, -self.cost, acted_share=self.success_rate)
            case "churn":
                leaver, stayer = self.cost + self.save_rate * self.offer_cost, self.cost + self.offer_cost
                return Payoffs(-leaver, -stayer, acted_share=self.save_rate)
            case "credit risk":
                return Payoffs(left_other=self.margin, left_share=-1)
            case "cost matrix":
                return Payoffs(0, self.false_positive, self.false_negative, self.true_negative, acted_share=1)

    def value_in(self, rows: Relation) -> Column:
        """The value column, which must be among these rows' numbers."""
        column = rows.find(self.value_column or "")
        if not (column and column.numeric):
            raise UserError(
                f"The value column “{self.value_column}” is not a column of numbers in this data. "
                "Choose another on the Business page, or none."
            )
        return column

    def break_even(self, value: float) -> float | None:
        """The chance of a hit from which acting pays, if a likelier hit is any more worth acting on."""
        never, surely = (float(self.payoffs.gain(chance, value)) for chance in (0, 1))
        return max(0.0, never / (never - surely)) if surely > never else None

    def deepest(self, population: float) -> float:
        """The largest share of the population that the limits allow, even if every offer is taken."""
        limits, dearest = [population], -self.payoffs.acted_other
        if self.capacity is not None and self.kind in _LIMITED:
            limits.append(self.capacity)
        if self.budget is not None and self.spends and dearest > 0:
            limits.append(round((self.budget - self.fixed_cost) / dearest, 6) // 1)
        return min(limits) / population

    def outlay(self, ranking: Ranking, population: float, depths: np.ndarray) -> np.ndarray:
        """What acting on each best share costs, before anything comes back."""
        pays = self.payoffs
        hits = 0 if ranking.amounts else ranking.reached(ranking.hits, depths) / ranking.total
        fixed = (depths > 0) * (self.fixed_cost if self.kind in _LIMITED else 0)
        return np.asarray(fixed - population * (hits * pays.acted_hit + (depths - hits) * pays.acted_other))

    def profit(self, ranking: Ranking, population: float, depths: np.ndarray) -> np.ndarray:
        """The profit from acting on each best share of a population that is like the ranked rows.

        An amount is a value with no class, so each of its rows earns what a non-responder does, too.
        """
        pays, worth = self.payoffs, ranking.reached(ranking.value, depths)
        unit = self.amount_margin if ranking.amounts else 1 if self.value_column else self.usual_value
        earned = unit * (worth * pays.acted_share + (ranking.value[-1] - worth) * pays.left_share)
        if pays.left_hit or pays.left_other:
            missed = 0 if ranking.amounts else ranking.responders - ranking.reached(ranking.hits, depths)
            earned += missed * pays.left_hit + ((1 - depths) * ranking.total - missed) * pays.left_other
        return np.asarray(earned * population / ranking.total - self.outlay(ranking, population, depths))
