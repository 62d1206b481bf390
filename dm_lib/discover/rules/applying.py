"""Rules on baskets that they were not mined from: how often they hold, and what they would offer next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from dm_lib.discover.rules.baskets import Baskets, ones
from dm_lib.discover.rules.rules import Rule

OFFERS = 5
_MOST_TRIALS = 100_000


class Trial(Struct, frozen=True):
    """One item was hidden in each of `baskets`. How often it was offered by the rules, by best-sellers, by both."""

    baskets: int
    rules: int
    best_sellers: int
    both: int

    @property
    def rate(self) -> float | None:
        return self.rules / self.baskets if self.baskets else None


@dataclass(frozen=True)
class Offers:
    """For each offer, in order of basket and then rank: the basket, the rank from 0, and the rule's place."""

    baskets: np.ndarray
    ranks: np.ndarray
    rules: np.ndarray


def _firing(baskets: Baskets, rules: Sequence[Rule]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each rule, the baskets that meet its conditions and those that hold its item, as bits."""
    used = sorted({item for rule in rules for item in (*rule.given, rule.then)})
    bits = dict(zip(used, baskets.bits(np.array(used, int)), strict=True))
    every = np.packbits(np.arange(-(-len(baskets) // 64) * 64) < len(baskets), bitorder="little").view(
        np.uint64
    )
    for rule in rules:
        fired = every
        for item in rule.given:
            fired = fired & bits[item]
        yield fired, bits[rule.then]


def recount(baskets: Baskets, rules: Sequence[Rule]) -> tuple[np.ndarray, np.ndarray]:
    """Each rule's hits, and the baskets that meet its conditions."""
    counts = np.zeros((len(rules), 2), np.int64)
    for piece in baskets.pieces():
        for place, (fired, held) in enumerate(_firing(piece, rules)):
            counts[place] += ones(fired & held), ones(fired)
    return counts[:, 0], counts[:, 1]


def offers(baskets: Baskets, rules: Sequence[Rule], most: int) -> Offers:
    """Up to `most` items that each basket lacks, each by the most confident rule that leads to it.

    Of a table's values, one is offered for each column that is empty.
    """
    order = sorted(range(len(rules)), key=lambda place: (-rules[place].confidence, -rules[place].hits))
    chosen = np.concatenate(
        [np.empty((0, most), int), *(_choose(p, [rules[n] for n in order], most) for p in baskets.pieces())]
    )
    owners, ranks = np.nonzero(chosen >= 0)
    return Offers(owners, ranks, np.array(order, int)[chosen[owners, ranks]])


def _choose(baskets: Baskets, rules: Sequence[Rule], most: int) -> np.ndarray:
    chosen, made = np.full((len(baskets), most), -1), np.zeros(len(baskets), int)
    taken = dict[int, np.ndarray]()  # by item or column: the baskets that have it, or have been offered it
    if baskets.columns:
        columns = np.array(baskets.columns)
        filled = Baskets(baskets.items, baskets.starts, columns[baskets.members]).bits(
            np.arange(columns.max() + 1)
        )
        taken = dict(enumerate(filled))
    for place, (rule, (fired, held)) in enumerate(zip(rules, _firing(baskets, rules), strict=True)):
        slot = baskets.columns[rule.then] if baskets.columns else rule.then
        if (new := fired & ~taken.setdefault(slot, held)).any():
            taken[slot] = taken[slot] | new
            owners = np.flatnonzero(np.unpackbits(new.view(np.uint8), bitorder="little").view(bool))
            owners = owners[made[owners] < most]
            chosen[owners, made[owners]] = place
            made[owners] += 1
    return chosen


def trial(baskets: Baskets, rules: Sequence[Rule], fallback: Sequence[Rule]) -> Trial:
    """Hide a random item of each basket that has several, and see whether the offers for the rest include it.

    Of a table's values, the hidden one belongs to a column that some rule leads to.
    """
    draw, eligible = np.random.default_rng(0), np.ones(len(baskets.items), bool)
    if baskets.columns:
        eligible = np.isin(baskets.columns, [baskets.columns[rule.then] for rule in rules])
    able = np.flatnonzero((baskets.sizes > 1) & (baskets.keeping(eligible[baskets.members]).sizes > 0))
    baskets = baskets.take(draw.permutation(able)[:_MOST_TRIALS])
    choices = baskets.keeping(eligible[baskets.members])
    hidden = choices.members[choices.starts[:-1] + draw.integers(choices.sizes)]
    rest = baskets.keeping(baskets.members != hidden[baskets.owners])

    def found(used: Sequence[Rule]) -> np.ndarray:
        made = offers(rest, used, len(set(baskets.columns)) or OFFERS)
        items = np.array([rule.then for rule in used], int)[made.rules]
        return np.bincount(made.baskets[items == hidden[made.baskets]], minlength=len(rest)) > 0

    ours, theirs = found([*rules, *fallback]), found(fallback)
    return Trial(len(rest), int(ours.sum()), int(theirs.sum()), int((ours & theirs).sum()))
