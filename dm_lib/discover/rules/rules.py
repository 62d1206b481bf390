"""Rules with one item on the right, from the frequent sets, and what can be said against each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import groupby, islice, permutations
from typing import Literal

import numpy as np
from msgspec import Struct

from dm_lib.discover.rules.itemsets import Itemsets, TooManyError, as_typed

MOST_RULES = 1_000_000
Keep = Literal["significant", "not redundant", "all"]

_Z = 2.0


class Rule(Struct, frozen=True):
    """Of `fired` baskets that hold all of `given`, `hits` hold `then`. Items are places in a list of names."""

    given: tuple[int, ...]
    then: int
    hits: int
    fired: int

    @property
    def confidence(self) -> float:
        return self.hits / self.fired


class Measured(Struct, frozen=True):
    """A rule as people and programs read it. Conviction is None where the rule has no exception."""

    antecedent: list[str]
    consequent: str
    baskets: int
    support: float
    confidence: float
    lift: float
    leverage: float
    conviction: float | None


class Listing(Struct, frozen=True):
    """All the rules of some baskets, with the thresholds used and the number of frequent sets."""

    baskets: int
    support: float
    confidence: float
    itemsets: int
    rules: list[Measured]


def measured(rule: Rule, items: Sequence[str], counts: Sequence[int], baskets: int) -> Measured:
    hits, fired, usual = rule.hits, rule.fired, counts[rule.then]
    return Measured(
        antecedent=sorted(items[item] for item in rule.given),
        consequent=items[rule.then],
        baskets=hits,
        support=hits / baskets,
        confidence=hits / fired,
        lift=hits * baskets / (fired * usual),
        leverage=(hits * baskets - fired * usual) / baskets**2,
        conviction=fired * (baskets - usual) / (baskets * (fired - hits)) if fired > hits else None,
    )


@dataclass(frozen=True)
class Wanted:
    """Which rules to give. With `having` or `then`, a rule needs one of those items: anywhere, or on the right."""

    confidence: float
    keep: Keep = "all"
    lift: float = 0
    having: tuple[int, ...] = ()
    then: tuple[int, ...] = ()


def derive(sets: Itemsets, wanted: Wanted) -> list[Rule]:
    """The rules, by falling lift, then by falling support."""
    found, total = [], 0
    for level in _levels(sets, wanted.keep):
        for place in range(level.length):
            chosen = np.flatnonzero(_passes(level, place, sets, wanted))
            if (total := total + len(chosen)) > MOST_RULES:
                raise TooManyError("rules", MOST_RULES)
            found.append((level.only(chosen), place))
    rules = [rule for level, place in found for rule in level.rules(place)]
    usual = _item_counts(sets).tolist()
    return sorted(rules, key=lambda r: (-r.hits / (r.fired * usual[r.then]), -r.hits, r.then, r.given))


def best_pairs(sets: Itemsets, wanted: Wanted, each: int) -> list[Rule]:
    """For every item, the `each` most confident rules that have it as their only condition."""
    rules = list[Rule]()
    for level in islice(_levels(sets, wanted.keep), 1):
        for place in (0, 1):
            passing = level.only(np.flatnonzero(_passes(level, place, sets, wanted)))
            order = np.lexsort((-passing.hits, given := passing.members[:, 1 - place]))
            ranks = np.arange(len(order)) - np.searchsorted(given[order], given[order])
            rules += passing.only(order[ranks < each]).rules(place)
    rules.sort(key=lambda rule: (rule.given, -rule.hits))
    return [rule for _, own in groupby(rules, lambda rule: rule.given) for rule in islice(own, each)]


def confidences(sets: Itemsets, wanted: Wanted) -> np.ndarray:
    """The confidence of each rule that `derive` would give, without the cost of making them."""
    each = (
        (level.hits / level.fired[:, place])[_passes(level, place, sets, wanted)]
        for level in _levels(sets, wanted.keep)
        for place in range(level.length)
    )
    return np.concatenate([[], *each])


@dataclass(frozen=True)
class _Level:
    """The sets of one length. Column j of each matrix is about the rule that has member j on the right."""

    members: np.ndarray
    hits: np.ndarray
    fired: np.ndarray
    kept: np.ndarray
    """Whether it survives pruning."""

    @property
    def length(self) -> int:
        return int(self.members.shape[1])

    def rules(self, place: int) -> Iterator[Rule]:
        given = map(tuple, np.delete(self.members, place, axis=1).tolist())
        figures = self.members[:, place], self.hits, self.fired[:, place]
        return map(Rule, given, *(column.tolist() for column in figures))

    def only(self, chosen: np.ndarray) -> "_Level":
        return _Level(*(getattr(self, field.name)[chosen] for field in fields(self)))


def _levels(sets: Itemsets, keep: Keep) -> Iterator[_Level]:
    """Each level is worked out from the one below: set X less its member j is X's parent less j, plus X's last.

    A rule is redundant if one with only some of its conditions, or none, is as confident. It is significant
    if, besides, each condition adds more than chance would among the baskets that meet the others.
    """
    width = int(sets.items.max()) + 1
    keys = (sets.parents * width + sets.items)[1:]
    order = np.argsort(keys)
    keys, rows = keys[order], np.zeros(len(sets.counts), np.int64)
    own = np.flatnonzero(sets.lengths == 1)
    members, subsets = sets.items[own, None].astype(np.int32), np.zeros((len(own), 1), np.int32)
    fired = sets.counts[subsets]
    best = sets.counts[own, None] / fired
    for length in range(2, int(sets.lengths.max()) + 1):
        rows[own] = np.arange(len(own))
        own = np.flatnonzero(sets.lengths == length)
        parents, last, hits = sets.parents[own], sets.items[own, None], sets.counts[own]
        lesser = order[np.searchsorted(keys, subsets[rows[parents]].astype(np.int64) * width + last)] + 1
        members = np.hstack([members[rows[parents]], last], dtype=np.int32)
        subsets = np.hstack([lesser, parents[:, None]], dtype=np.int32)
        fired_below, fired, below = fired, sets.counts[subsets], rows[subsets]
        simpler, clear = np.zeros(fired.shape), np.ones(fired.shape, bool)
        for then, dropped in permutations(range(length), 2) if keep != "all" else ():
            place = below[:, dropped], then - (dropped < then)
            np.maximum(simpler[:, then], best[place], out=simpler[:, then])
            if keep == "significant":
                clear[:, then] &= _beyond_chance(hits, fired[:, then], fired[:, dropped], fired_below[place])
        confidence = hits[:, None] / fired
        best = np.maximum(confidence, simpler)
        yield _Level(members, hits, fired, clear & (confidence > simpler))


def _beyond_chance(both: np.ndarray, first: np.ndarray, second: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Whether two events coincide more often than chance, by the normal form of Fisher's test."""
    expected = first * (second / total)
    variance = expected * (1 - first / total) * (total - second) / np.maximum(total - 1, 1)
    return np.asarray(both - 0.5 - expected > _Z * np.sqrt(variance))


def _passes(level: _Level, place: int, sets: Itemsets, wanted: Wanted) -> np.ndarray:
    fired, then = level.fired[:, place], level.members[:, place]
    # A quotient is correctly rounded, so it equals a threshold as typed exactly when the fractions are equal.
    passes = level.kept[:, place] & (level.hits / fired >= float(as_typed(wanted.confidence)))
    if wanted.lift:
        passes &= level.hits * sets.counts[0] / (fired * _item_counts(sets)[then]) >= wanted.lift
    if wanted.having:
        passes &= np.isin(level.members, wanted.having).any(axis=1)
    if wanted.then:
        passes &= np.isin(then, wanted.then)
    return np.asarray(passes)


def _item_counts(sets: Itemsets) -> np.ndarray:
    singles = sets.lengths == 1
    return np.bincount(sets.items[singles], sets.counts[singles]).astype(np.int64)
