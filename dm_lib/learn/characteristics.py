"""Features regrouped as people think of them: a category with its 0/1 columns, a number with its gaps.

A characteristic puts each row in one numbered bin, and can turn a value for each bin into additive terms.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dm_lib.core.rounding import roundest
from dm_lib.learn.examples import Examples
from dm_lib.model.arrays import bounded
from dm_lib.model.families.linear import Additive, Steps

ON = 0.5
"""A 0/1 feature is on above this."""
MARK = " missing"
"""Ends the name of a feature that marks another's gaps."""
CONTRADICTORY = -1
"""The bin of a row that no recipe can make, such as one at two levels of a category."""

_ROWS_FOR_EDGES = 50_000
_LEEWAY = 0.15  # how far an edge may move for a rounder number, as a share of a band's rows


@dataclass(frozen=True)
class Category:
    """A bin for each 0/1 feature, and a last one for rows that have none of them on."""

    name: str
    features: tuple[int, ...]

    @property
    def size(self) -> int:
        return len(self.features) + 1

    def bins(self, features: np.ndarray) -> np.ndarray:
        on = features[:, self.features] > ON
        count = on.sum(axis=1)
        return np.select([count == 0, count == 1], [self.size - 1, on.argmax(axis=1)], CONTRADICTORY)

    def terms(self, values: np.ndarray) -> tuple[float, list[Steps]]:
        steps = zip(self.features, (values[:-1] - values[-1]).tolist(), strict=True)
        return float(values[-1]), [_flag(feature, step) for feature, step in steps if step]


@dataclass(frozen=True)
class Number:
    """A bin for each band, and a last one for gaps. The recipe may have set those to `fill`, with a `marker`."""

    name: str
    feature: int
    marker: int | None = None
    fill: float = 0.0
    edges: tuple[float, ...] = ()

    @property
    def size(self) -> int:
        return len(self.edges) + 2

    def bins(self, features: np.ndarray) -> np.ndarray:
        x = features[:, self.feature]
        bins = np.where(np.isnan(x), self.size - 1, np.searchsorted(self.edges, x))
        if self.marker is None:
            return bins
        filled = np.where(bins == self._filled_band, self.size - 1, CONTRADICTORY)
        return np.where(features[:, self.marker] > ON, filled, bins)

    def terms(self, values: np.ndarray) -> tuple[float, list[Steps]]:
        terms = [Steps(self.feature, self.edges, tuple(values[:-1].tolist()), float(values[-1]))]
        if self.marker is not None:
            terms.append(_flag(self.marker, float(values[-1] - values[self._filled_band])))
        return 0.0, terms

    def banded(self, examples: Examples, bands: int) -> "Number":
        """Cut at round numbers into at most so many bands, of about equal weight."""
        features, weight = examples.features[:_ROWS_FOR_EDGES], examples.weight[:_ROWS_FOR_EDGES]
        known = self.bins(features) < self.size - 1
        values, place = np.unique(bounded(features[known, self.feature]), return_inverse=True)
        if len(values) <= bands:
            first = last = np.arange(len(values) - 1)
        else:
            below = np.cumsum(np.bincount(place, weight[known]))[:-1] / weight[known].sum()
            wanted = (np.arange(1, bands) + np.array([[-_LEEWAY], [_LEEWAY]])) / bands
            first, last = np.interp(wanted, below, np.arange(len(below))).round().astype(int)
        edges = map(roundest, values[first].tolist(), np.nextafter(values[last + 1], -np.inf).tolist())
        return replace(self, edges=tuple(sorted(set(edges))))

    @property
    def _filled_band(self) -> int:
        return int(np.searchsorted(self.edges, self.fill))


Characteristic = Category | Number


def by_input(examples: Examples) -> dict[str, list[int]]:
    """The places of each input's features. One that is made from several inputs stands for itself."""
    groups = defaultdict(list)
    for n, column in enumerate(examples.columns):
        groups[min(column.inputs) if len(column.inputs) == 1 else column.name.partition(" = ")[0]].append(n)
    return groups


def characteristics(examples: Examples) -> list[Characteristic]:
    """Every feature is in exactly one of them. Numbers are not yet cut into bands."""
    found: list[Characteristic] = []
    for name, places in by_input(examples).items():
        named = {examples.columns[n].name: n for n in places}
        own: list[Characteristic] = [*_marked(examples.features, named)]
        taken = {n for each in own if isinstance(each, Number) for n in (each.feature, each.marker)}
        alike = defaultdict(list)
        for title, n in named.items():
            if n not in taken:
                alike[name if title.startswith(f"{name} = ") else title.partition(" = ")[0]].append(n)
        for stem, some in alike.items():
            block = examples.features[:, some]
            if ((block == 0) | (block == 1)).all() and (block.sum(axis=1) <= 1).all():
                own.append(Category(stem, tuple(some)))
            else:
                own += [Number(examples.columns[n].name, n) for n in some]
        found += [replace(own[0], name=name)] if len(own) == 1 else own
    return found


def summed(intercept: float, parts: Sequence[Characteristic], values: Sequence[np.ndarray]) -> Additive:
    """The intercept, plus the value of each characteristic's bin."""
    made = [part.terms(own) for part, own in zip(parts, values, strict=True)]
    return Additive(
        float(intercept + sum(start for start, _ in made)), tuple(term for _, terms in made for term in terms)
    )


def _marked(features: np.ndarray, named: dict[str, int]) -> list[Number]:
    """The numbers whose gaps were all filled with one value, and marked."""
    found = []
    for name, n in named.items():
        if (marker := named.get(name + MARK)) is not None:
            fills = np.unique(features[features[:, marker] > ON, n])
            if len(fills) == 1 and not np.isnan(fills[0]):
                found.append(Number(name, n, marker, float(fills[0])))
    return found


def _flag(feature: int, value: float) -> Steps:
    return Steps(feature, (ON,), (0.0, value), 0.0)
