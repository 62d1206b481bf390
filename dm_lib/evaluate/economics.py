"""What a contact costs and a response earns, and the profit that follows at any depth."""

from typing import Annotated, Literal

import numpy as np

from dm_lib.core.errors import UserError
from dm_lib.core.params import Param, Settings
from dm_lib.core.table import Column, Relation
from dm_lib.evaluate.ranking import Ranking

_MOST = 1e12


class Economics(Settings, frozen=True):
    cost: Annotated[float, Param("Cost per contact", "One letter, call, offer or review.", 0, _MOST)] = 1.0
    value: Annotated[
        float, Param("Value per response", "The margin it earns, not the revenue.", 0, _MOST)
    ] = 20.0
    success_rate: Annotated[
        float,
        Param(
            "Success rate",
            "The share of outcomes that contact causes; for churn, the save rate. "
            "100% assumes that nobody responds uncontacted.",
            0,
            1,
            share=True,
        ),
    ] = 1.0
    currency: Annotated[str, Param("Currency", "A symbol or a code, such as € or CHF.")] = "$"
    fixed_cost: Annotated[
        float, Param("Fixed cost", "Paid once if anyone is contacted.", 0, _MOST, advanced=True)
    ] = 0.0
    population: Annotated[
        int | None,
        Param(
            "Population size",
            "How many could be contacted. Empty: as many as the data.",
            1,
            _MOST,
            advanced=True,
        ),
    ] = None
    budget: Annotated[
        float | None, Param("Budget", "The most to spend, fixed cost included.", 0, _MOST, advanced=True)
    ] = None
    capacity: Annotated[
        int | None, Param("Capacity", "The most contacts that can be made.", 0, _MOST, advanced=True)
    ] = None
    value_column: Annotated[
        str | None,
        Param(
            "Value column", "Each response's own value, used instead.", pick="numeric column", advanced=True
        ),
    ] = None
    value_timing: Annotated[
        Literal["realised afterwards", "known beforehand"],
        Param("That column is", "A realised value measures profit, and never enters a model.", advanced=True),
    ] = "realised afterwards"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.budget is not None and self.budget < self.fixed_cost:
            raise UserError("The budget is smaller than the fixed cost. Raise it, or leave it empty.")

    @property
    def realised_column(self) -> str | None:
        return self.value_column if self.value_timing == "realised afterwards" else None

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
        """The response rate at which a contact pays for itself, if a response earns anything."""
        earned = value * self.success_rate
        return self.cost / earned if earned > 0 else None

    def deepest(self, population: float) -> float:
        """The largest share of the population that the budget and the capacity allow."""
        limits = [population]
        if self.capacity is not None:
            limits.append(self.capacity)
        if self.budget is not None and self.cost > 0:
            limits.append((self.budget - self.fixed_cost) // self.cost)
        return min(limits) / population

    def profit(self, ranking: Ranking, population: float, depths: np.ndarray) -> np.ndarray:
        """The profit from contacting each best share of a population that is like the ranked rows."""
        worth = np.interp(depths * ranking.total, ranking.rows, ranking.value) * population / ranking.total
        earned = worth * self.success_rate * (1 if self.value_column else self.value)
        return np.asarray(earned - depths * population * self.cost - (depths > 0) * self.fixed_cost)
