"""What a campaign could earn, from its economics and the overall response rate alone."""

from dataclasses import dataclass

from dm_lib.evaluate.economics import Economics


@dataclass(frozen=True)
class Campaign:
    contacts: float
    responders: float
    cost: float
    benefit: float

    @property
    def profit(self) -> float:
        return self.benefit - self.cost


@dataclass(frozen=True)
class Prospects:
    population: int
    rate: float
    plans: dict[str, Campaign]
    at_stake: float
    """What a perfect model would add to the better of contacting nobody and contacting blindly."""


def prospects(economics: Economics, population: int, rate: float, value: float) -> Prospects:
    """Campaigns within the budget and capacity, where an average response is worth `value`."""

    def campaign(contacts: float, response_rate: float) -> Campaign:
        responders = contacts * response_rate
        cost = contacts * economics.cost + (economics.fixed_cost if contacts else 0)
        return Campaign(contacts, responders, cost, responders * economics.success_rate * value)

    most = economics.deepest(population) * population
    blind, perfect = campaign(most, rate), campaign(min(most, rate * population), 1)
    plans = {
        "Contact nobody": campaign(0, 0),
        "Contact everyone" if most == population else "Contact at random, up to the limit": blind,
        "Contact only responders (a perfect model)": perfect,
    }
    return Prospects(population, rate, plans, max(0, perfect.profit - max(0, blind.profit)))
