"""Joint drift: columns that each look as before, but no longer go together as they did.

Each column becomes a few traits: the rank of a number, having a frequent level, being missing. A link is
the correlation of two columns' traits. Traits are made from both samples together, blind to the side that a
row is on, so with no drift the batch is a random draw from all the rows, whatever their tails, ties or gaps.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice, zip_longest

import numpy as np
from msgspec import Struct
from threadpoolctl import ThreadpoolController

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.table import Relation
from dm_lib.core.words import listing, series
from dm_lib.monitor.reference import ColumnReference
from dm_lib.monitor.statistics import sum_chance
from dm_lib.profile.sample import ranks

MATERIAL_CHANGE = 0.25  # in a correlation
MAX_COLUMNS = 300
MAX_TRAITS = 400
MAX_LINKS = 20
MAX_TESTS = 60
NAMED = 3  # links in a sentence
TRAIT_ROWS = 5  # that the smaller sample is expected to have with the trait, and without it
POINT_ROWS = 3
_LEAST_VARIANCE = 1e-5  # above single precision's rounding, and below what one odd row in a sample gives
FIFTHS = ("Lowest fifth", "Second", "Middle", "Fourth", "Highest fifth")

_thread_pools = cache(ThreadpoolController)  # finding them is slow


class Trait(Struct, frozen=True):
    """A number's rank; or else whether a column has `level`, or is `missing`."""

    column: str
    level: str | None = None
    missing: bool = False

    @property
    def ranked(self) -> bool:
        return self.level is None and not self.missing

    @property
    def label(self) -> str:
        return self.column if self.ranked else f"{self.column} is {'missing' if self.missing else self.level}"


class Link(Struct, frozen=True):
    """The correlation of two traits in each sample."""

    first: Trait
    second: Trait
    reference: float
    current: float


class Point(Struct, frozen=True):
    """In one group of a link's first trait, the mean of its second: a rank from 0 to 1, or a share."""

    group: str
    reference: float
    current: float


class JointDrift(Struct, frozen=True, kw_only=True):
    columns: int  # how many were compared
    links: tuple[Link, ...] = ()  # those that changed, the clearest first, and one for each pair of columns
    curve: tuple[Point, ...] = ()  # of the first link
    sentence: str = ""  # empty if no link changed


@dataclass(frozen=True)
class _Traits:
    """A row of `values` for each trait: first the reference's `split` rows, then the batch's."""

    names: Sequence[Trait]
    values: np.ndarray
    split: int


def joint_drift(
    db: Db, columns: Sequence[ColumnReference], before: Relation, after: Relation, chance: float, source: str
) -> JointDrift | None:
    """None if there are not two columns to compare. With no drift, a link is found with at most this `chance`."""
    shared = set(before.names) & set(after.names)
    chosen = sorted((c for c in columns if c.name in shared), key=lambda c: -c.importance)[:MAX_COLUMNS]
    if len(chosen) < 2:
        return None
    traits = _traits(db, chosen, before, after)
    if (compared := len({trait.column for trait in traits.names})) < 2:
        return None
    if not (links := tuple(islice(_changed_links(traits, chance), MAX_LINKS))):
        return JointDrift(columns=compared)
    curve = tuple(_curve(traits, links[0]))
    return JointDrift(columns=compared, links=links, curve=curve, sentence=_sentence(links, source))


def _traits(db: Db, columns: Sequence[ColumnReference], before: Relation, after: Relation) -> _Traits:
    """Every column gets its first trait before any gets a second."""
    cells = ", ".join(f"{_as_number(column)} AS x{i}" for i, column in enumerate(columns))
    old, new = (db.arrays(f"SELECT {cells} FROM {side.sql}") for side in (before, after))
    fewer = min(len(old[0]), len(new[0]))
    each = [_of(c, np.concatenate(sides), fewer) for c, *sides in zip(columns, old, new, strict=True)]
    kept = list(islice(filter(None, chain.from_iterable(zip_longest(*each))), MAX_TRAITS))
    return _Traits([name for name, _ in kept], np.array([row for _, row in kept], np.float32), len(old[0]))


def _as_number(column: ColumnReference) -> str:
    """Text becomes its place among the frequent levels, from 1, or else 0."""
    name = sql.name(column.name)
    if column.numeric:
        return f"{name}::DOUBLE"
    places = (f"WHEN {sql.literal(level)} THEN {n}" for n, level in enumerate(column.levels, 1))
    place = f"CASE {name}::VARCHAR {' '.join(places)} ELSE 0 END" if column.levels else "0"
    return f"(CASE WHEN {name} NOTNULL THEN {place} END)::DOUBLE"


def _of(column: ColumnReference, values: np.ndarray, fewer: int) -> Iterator[tuple[Trait, np.ndarray]]:
    """The column's traits that vary enough to be judged on `fewer` rows."""
    gaps = ~np.isfinite(values)
    if column.numeric and not gaps.all():
        ranked = ranks(np.where(gaps, np.nan, values))
        # The ranks of a yes and a no lie a half apart, so this is the same rule as the one below.
        if 4 * np.square(ranked[~gaps] - 0.5).sum() / len(values) * fewer >= TRAIT_ROWS:
            yield Trait(column.name), ranked
    levels = ((Trait(column.name, level), values == n) for n, level in enumerate(column.levels, 1))
    for trait, marks in chain(levels, [(Trait(column.name, missing=True), gaps)]):
        share = np.count_nonzero(marks) / max(1, len(marks))
        if share * (1 - share) * fewer >= TRAIT_ROWS:
            yield trait, marks


def _changed_links(traits: _Traits, chance: float) -> Iterator[Link]:
    """Matrix products find the likeliest pairs, and only those get the slower test that settles it."""
    centred = np.where(np.isnan(traits.values), 0.5, traits.values)  # a gap counts as the middle rank
    centred -= centred.mean(axis=1, keepdims=True)
    old, new = np.split(centred, [traits.split], axis=1)
    (old_products, before), (new_products, after) = _correlated(old), _correlated(new)
    _, owner = np.unique([trait.column for trait in traits.names], return_inverse=True)
    pairs = np.triu(owner[:, None] != owner)
    first, second = material = np.nonzero(pairs & (np.abs(after - before) >= MATERIAL_CHANGE))
    if not len(first):
        return
    squares = np.square(centred)
    surprise = np.abs(new_products - old_products)[material] / np.sqrt(_gram(squares)[material] + 1e-9)
    clearest: dict[frozenset[int], tuple[int, int]] = {}
    for i, j in np.column_stack([first, second])[np.argsort(-surprise, kind="stable")].tolist():
        clearest.setdefault(frozenset((owner[i], owner[j])), (i, j))
    for i, j in islice(clearest.values(), MAX_TESTS):
        products = (centred[i] * centred[j]).astype(float)
        if 2 * sum_chance(products, new.shape[1], products[traits.split :].sum()) < chance / pairs.sum():
            correlations = (round(float(side[i, j]), 3) for side in (before, after))
            yield Link(traits.names[i], traits.names[j], *correlations)


def _correlated(side: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of traits, their mean product and their correlation, which is NaN if either is constant."""
    products, means = _gram(side) / side.shape[1], side.mean(axis=1)
    covariance = products - np.outer(means, means)
    spread = np.sqrt(np.where(covariance.diagonal() > _LEAST_VARIANCE, covariance.diagonal(), np.nan))
    return products, np.clip(covariance / np.outer(spread, spread), -1, 1)


def _gram(rows: np.ndarray) -> np.ndarray:
    """On one thread: several spend far longer waiting for each other whenever anything else runs."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        products: np.ndarray = rows @ rows.T
    return products


def _curve(traits: _Traits, link: Link) -> Iterator[Point]:
    x, y = (traits.values[traits.names.index(trait)] for trait in (link.first, link.second))
    names = FIFTHS if link.first.ranked else ("No", "Yes")
    groups = np.minimum(np.floor(x * len(names)), len(names) - 1)
    for group, name in enumerate(names):
        sides = [
            side[~np.isnan(side)] for side in np.split(np.where(groups == group, y, np.nan), [traits.split])
        ]
        if min(map(len, sides)) >= POINT_ROWS:
            yield Point(name, *(round(float(side.mean()), 4) for side in sides))


def _sentence(links: Sequence[Link], source: str) -> str:
    pairs = [(link.first.column, link.second.column) for link in links]
    alone = "though each of them alone looks as before"
    if len(links) == 1:
        (link,) = links
        figures = f" (correlation {link.current:z.2f}, against {link.reference:z.2f} in {source})"
        # The sign of a level's correlation would mean nothing without the level.
        shown = link.first.ranked and link.second.ranked
        return f"The link between {listing(pairs[0])} has changed{figures * shown}, {alone}."
    if common := set(pairs[0]).intersection(*pairs):
        (hub,) = common
        others = listing([name for pair in pairs[:NAMED] for name in pair if name != hub])
        such = "columns such as " * (len(pairs) > NAMED)
        return f"“{hub}” no longer goes with {such}{others} as it did, {alone}. A bad join can cause that."
    named = series(f"“{first}” with “{second}”" for first, second in pairs[:NAMED])
    return f"Links between columns have changed{', such as' if len(pairs) > NAMED else ':'} {named}, {alone}."
