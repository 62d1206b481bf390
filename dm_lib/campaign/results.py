"""What a campaign changed, measured against its control group, and how the model kept its promise."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from msgspec import Struct

from dm_lib.campaign.intervals import Estimate, average, gap_in_amounts, rate, shortfall
from dm_lib.campaign.selection import Group, contacted
from dm_lib.evaluate.economics import Economics, Payoffs
from dm_lib.evaluate.ranking import ranking_of

FEWEST_IN_A_BAND = 30
_BANDS = 5  # on each side of the cut-off


class Arm(Struct, frozen=True):
    """The people of one group who have an outcome. `mean` is their rate, or their average amount."""

    known: int
    mean: Estimate
    promised: float
    """The mean of their scores."""


class Band(Struct, frozen=True):
    """A stretch of the ranking. None spans the cut-off, so its two arms are alike but for the contact."""

    first: int
    last: int
    promised: float
    contacted: Arm | None
    left: Arm | None


class Results(Struct, frozen=True, kw_only=True):
    """`effect` is the contacts' mean less the control group's. `profit` is of all contacts above the cut-off."""

    contact: Arm | None
    control: Arm | None
    sample: Arm | None
    below: Arm | None
    effect: Estimate | None
    profit: Estimate | None
    assumed_profit: float | None
    """With no control group to go by: the profit at the economics' own success rate."""
    success_rate: Estimate | None
    auc: float | None
    """On those who were not contacted, weighted to stand for everybody."""
    bands: tuple[Band, ...]


@dataclass(frozen=True)
class Followed:
    """An entry for each person. `outcome` is 1, 0 or an amount, and NaN where it is not known."""

    group: np.ndarray
    rank: np.ndarray
    score: np.ndarray
    outcome: np.ndarray
    value: np.ndarray
    """What one unit of each person's outcome is worth."""
    amounts: bool = False

    def known(self, group: Group) -> np.ndarray:
        return np.asarray((self.group == group) & ~np.isnan(self.outcome))

    def arm(self, who: np.ndarray, fewest: int = 2) -> Arm | None:
        who = who & ~np.isnan(self.outcome)
        if (known := int(who.sum())) < fewest:
            return None
        mean = (average if self.amounts else rate)(self.outcome[who])
        return Arm(known, mean, float(self.score[who].mean()))


def expected_profit(
    economics: Economics, outcome: np.ndarray, value: np.ndarray, amounts: bool
) -> np.ndarray:
    """What contacting each person adds, by the economics' assumptions. `outcome` may be a score."""
    pays = economics.payoffs
    if amounts:
        return np.asarray(pays.gain(0, 0) + (pays.acted_share - pays.left_share) * outcome * value)
    return pays.gain(outcome, value)


def measure(people: Followed, economics: Economics | None) -> Results:
    contact, control, sample, below = (people.arm(people.group == group) for group in list(Group)[:4])
    ours, theirs = people.known(Group.CONTACT), people.known(Group.CONTROL)
    contacts = int((people.group == Group.CONTACT).sum())
    effect, profit, assumed, success = None, None, None, None
    if contact and control:
        acted, left = people.outcome[ours], people.outcome[theirs]
        fewest = int(min(map(np.count_nonzero, (acted, left))))
        effect = gap_in_amounts(acted, left, fewest) if people.amounts else contact.mean.less(control.mean)
        if economics:
            profit = _gain(people, _earnings(economics), ours, theirs, fewest)
            profit = profit.scaled(contacts, -economics.fixed_cost)
        if economics and economics.spends:
            success = shortfall(acted, left) if economics.kind == "churn" else shortfall(left, acted)
    elif contact and economics and economics.kind != "churn":  # those whom an offer kept cannot be told apart
        each = expected_profit(economics, people.outcome[ours], people.value[ours], people.amounts)
        assumed = float(each.mean()) * contacts - economics.fixed_cost
    return Results(
        contact=contact,
        control=control,
        sample=sample,
        below=below,
        effect=effect,
        profit=profit,
        assumed_profit=assumed,
        success_rate=success,
        auc=_auc(people) if control and below and not people.amounts else None,
        bands=_bands(people),
    )


def _earnings(economics: Economics) -> Payoffs:
    """What an outcome that has happened earns. Unlike the economics' own payoffs, these assume no success rate."""
    cost = economics.cost
    match economics.kind:
        case "response":
            return Payoffs(-cost, -cost, acted_share=1, left_share=1)
        case "churn":
            return Payoffs(-cost, -cost - economics.offer_cost, acted_share=-1, left_share=-1)
    return economics.payoffs


def _gain(people: Followed, pays: Payoffs, ours: np.ndarray, theirs: np.ndarray, fewest: int) -> Estimate:
    """What a contact earned, less what somebody in the control group did."""
    counted = not people.amounts
    sides = (
        (ours, pays.acted_other, (pays.acted_hit - pays.acted_other) * counted, pays.acted_share),
        (theirs, pays.left_other, (pays.left_hit - pays.left_other) * counted, pays.left_share),
    )
    if counted and not np.ptp(values := people.value[ours | theirs]):
        acted, left = (
            rate(people.outcome[who]).scaled(per_hit + share * float(values[0]), base)
            for who, base, per_hit, share in sides
        )
        return acted.less(left)
    earned = [
        base + people.outcome[who] * (per_hit + share * people.value[who])
        for who, base, per_hit, share in sides
    ]
    return gap_in_amounts(earned[0], earned[1], fewest)


def _auc(people: Followed) -> float | None:
    control, below = people.known(Group.CONTROL), people.known(Group.BELOW_THE_CUTOFF)
    selected, who = people.group <= Group.CONTROL, control | below
    weight = np.where(control[who], selected.sum() / control.sum(), (~selected).sum() / below.sum())
    ranking = ranking_of(people.score[who], people.outcome[who], weight)
    return ranking.auc if 0 < people.outcome[who].mean() < 1 else None


def _bands(people: Followed) -> tuple[Band, ...]:
    selected, reached = int((people.group <= Group.CONTROL).sum()), contacted(people.group)
    sides = np.linspace(0, selected, _BANDS + 1), np.linspace(selected, len(people.rank), _BANDS + 1)
    bands = []
    for before, last in pairwise(np.unique(np.concatenate(sides).round().astype(int)).tolist()):
        within = (people.rank > before) & (people.rank <= last)
        arms = (people.arm(within & side, FEWEST_IN_A_BAND) for side in (reached, ~reached))
        bands.append(Band(before + 1, last, float(people.score[within].mean()), *arms))
    return tuple(bands)
