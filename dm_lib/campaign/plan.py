"""What a campaign is asked to be, and how many people that comes to."""

import math
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal

from msgspec.structs import replace

from dm_lib.core.errors import UserError
from dm_lib.core.params import Param, Settings
from dm_lib.core.words import count, money
from dm_lib.evaluate.economics import Economics

_MOST = 10**12


class Plan(Settings, frozen=True):
    """A limit counts everybody who is contacted, the sample too. The control group costs nothing, and is extra."""

    size: Annotated[
        Literal["best depth", "top N", "budget"],
        Param("Size", "The best depth is the deployed cut-off: the most profitable, if there are economics."),
    ] = "best depth"
    contacts: Annotated[
        int, Param("Contacts", "The control group does not count.", 1, _MOST, when=("size", "top N"))
    ] = 1000
    budget: Annotated[
        float,
        Param("Budget", "With the fixed cost, and every offer taken.", 0, _MOST, when=("size", "budget")),
    ] = 5000.0
    control: Annotated[
        float,
        Param(
            "Control group",
            "The share of those selected who are held back at random, to measure what the campaign adds.",
            0,
            0.9,
            share=True,
        ),
    ] = 0.1
    start: Annotated[date | None, Param("First day", "When the list is used. Empty: today.")] = None
    window: Annotated[int, Param("Window, in days", "For how long an outcome counts.", 1, 3650)] = 30
    sample: Annotated[
        int,
        Param(
            "Sample below the cut-off",
            "How many more to contact at random, so that the whole curve can be measured. Limits count them.",
            0,
            _MOST,
            advanced=True,
        ),
    ] = 0
    key: Annotated[
        str | None, Param("Key column", "What tells people apart. Empty: the model’s key.", advanced=True)
    ] = None
    seed: Annotated[
        str | None,
        Param("Seed", "The same seed gives the same draw. Empty: the campaign’s name.", advanced=True),
    ] = None
    reasons: Annotated[bool, Param("Add each person’s main reasons to the list", advanced=True)] = False


@dataclass(frozen=True)
class Sizes:
    selected: int
    """The top of the list, with its control group."""
    control: int
    sample: int
    remarks: tuple[str, ...]


def asked_limit(plan: Plan, economics: Economics | None) -> int:
    """The most contacts that the plan itself allows."""
    if plan.size != "budget":
        return plan.contacts if plan.size == "top N" else _MOST
    if not (economics and economics.spends and economics.payoffs.acted_other):
        raise UserError(
            "A budget needs a cost per contact. State one on the Business page and deploy again, or give a number."
        )
    if plan.budget < (least := economics.fixed_cost - economics.payoffs.acted_other):
        raise UserError(f"The budget pays for nobody. Give {money(least, economics.currency)} or more.")
    return _limit(replace(economics, budget=plan.budget, capacity=None))


def sizes(plan: Plan, economics: Economics | None, people: int, best: int) -> Sizes:
    """How to divide `people`, of whom the policy would act on the `best`."""
    asked, allowed = asked_limit(plan, economics), _limit(economics) if economics else _MOST
    if plan.size == "best depth" and not best:
        raise UserError("The deployed cut-off selects nobody from these rows. Give a number or a budget.")
    if (room := min(asked, allowed) - plan.sample) < 1:
        raise UserError(
            f"The limit is {count(min(asked, allowed), 'contact')}, which leaves none for the top of the list. "
            "Raise it, or take a smaller sample below the cut-off."
        )
    wanted = best if plan.size == "best depth" else people
    selected = min(wanted, math.ceil(round(room / (1 - plan.control), 6)))
    control = min(max(round(selected * plan.control), selected - room), selected - 1)
    sample, remarks = min(plan.sample, people - selected), []
    if plan.size != "best depth":
        if (contacts := selected - control + sample) < min(asked, allowed):
            remarks.append(f"These rows allow only {count(contacts, 'contact')}.")
        elif allowed < asked:
            remarks.append(f"The deployed budget or capacity allows only {count(allowed, 'contact')}.")
        if economics and best < min(selected, allowed):
            remarks.append(f"The list goes deeper than the deployed cut-off, which selects {best:,}.")
    if sample < plan.sample:
        remarks.append(f"The sample is smaller than asked: {people - selected:,} are below the cut-off.")
    return Sizes(selected, control, sample, tuple(remarks))


def _limit(economics: Economics) -> int:
    return round(economics.deepest(_MOST) * _MOST)
