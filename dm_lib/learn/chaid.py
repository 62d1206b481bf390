"""Chi-square automatic interaction detection, after Kass (1980).

At each node, every variable's bins are merged until those left all differ. The variable with the smallest
p-value, adjusted for the ways in which it could have been merged, then splits the node.
"""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from dm_lib.learn.characteristics import ON, Category, Characteristic, Number, characteristics
from dm_lib.learn.examples import Examples
from dm_lib.learn.tallies import ROWS, Tallies
from dm_lib.model.families.rules import Condition, Node

_BANDS = 12

Groups = list[list[int]]


@dataclass(frozen=True)
class Chaid:
    tallies: Tallies
    variables: list[Characteristic]
    bins: np.ndarray
    """A line for each variable."""
    fewest: int
    significance: float

    @classmethod
    def of(cls, examples: Examples, fewest: int, significance: float) -> "Chaid":
        found = [
            c.banded(examples, _BANDS) if isinstance(c, Number) else c for c in characteristics(examples)
        ]
        bins = np.array([each.bins(examples.features).astype(np.uint16) for each in found])
        return cls(Tallies.of(examples), found, bins, fewest, significance)

    def grown(self, rows: np.ndarray, depth: int, any_of: tuple[Condition, ...] = ()) -> Node:
        self.tallies.examples.tick()
        value = self.tallies.value(rows)
        if not depth or len(rows) < 2 * self.fewest:
            return Node(value, any_of)
        tables = self.tallies.by(self.bins, max(each.size for each in self.variables), rows)
        splits = [
            self.merged(variable, table) for variable, table in zip(self.variables, tables, strict=True)
        ]
        best = min(range(len(splits)), key=lambda n: splits[n][0])
        (log_p, groups), variable = splits[best], self.variables[best]
        if log_p > math.log(self.significance):
            return Node(value, any_of)
        children = (
            self.grown(rows[np.isin(self.bins[best, rows], group)], depth - 1, conditions)
            for group, conditions in _branches(variable, groups, tables[best])
        )
        return Node(value, any_of, tuple(children))

    def merged(self, variable: Characteristic, table: np.ndarray) -> tuple[float, Groups]:
        """The logarithm of the adjusted p-value, and the groups of bins. The most alike are merged first."""
        groups: Groups = [[place] for place in np.flatnonzero(table[:, ROWS]).tolist()]
        gap = variable.size - 1 if isinstance(variable, Number) else None
        bins, floating, sums = len(groups), [gap] in groups, table[table[:, ROWS] > 0]
        while len(groups) > 1:
            pairs, small = _mergeable(groups, gap), sums[:, ROWS] < self.fewest
            alike = self.tallies.log_p(sums[pairs])
            if alike.max() <= math.log(self.significance):
                if not small.any():
                    ways = _ways(bins, len(groups), gap is not None, floating)
                    return float(self.tallies.log_p(sums)) + math.log(ways), groups
                alike[~small[pairs].any(axis=1)] = -np.inf
            first, second = pairs[alike.argmax()].tolist()
            groups[first] += groups.pop(second)
            sums[first] += sums[second]
            sums = np.delete(sums, second, axis=0)
        return math.inf, groups


def _mergeable(groups: Groups, gap: int | None) -> np.ndarray:
    """Any two categories; only adjacent bands, though the gaps may join any."""
    if gap is None:
        return np.array(list(combinations(range(len(groups)), 2)))
    bands = len(groups) - (groups[-1] == [gap])
    adjacent = [(n, n + 1) for n in range(bands - 1)]
    return np.array(adjacent + [(n, bands) for n in range(bands) if bands < len(groups)])


def _ways(bins: int, groups: int, ordered: bool, floating: bool) -> int:
    """Bonferroni's multiplier: the number of ways to merge so many bins into so many groups."""
    if floating:
        return math.comb(bins - 2, groups - 2) + groups * math.comb(bins - 2, groups - 1)
    if ordered:
        return math.comb(bins - 1, groups - 1)
    onto: int = sum((-1) ** n * math.comb(groups, n) * (groups - n) ** bins for n in range(groups))
    return onto // math.factorial(groups)


def _branches(
    variable: Characteristic, groups: Groups, table: np.ndarray
) -> list[tuple[list[int], tuple[Condition, ...]]]:
    """The groups in the order in which they are tried. What the node has not seen joins a seen group."""
    last = variable.size - 1
    spare = max(groups, key=lambda group: (last in group, table[group, ROWS].sum()))
    if isinstance(variable, Category):
        named = [
            (g, tuple(Condition(variable.features[n], ON) for n in sorted(g))) for g in groups if g != spare
        ]
        return [*named, (spare, ())]
    banded = [group for group in groups if group != [last]]
    edges = [None, *(variable.edges[min(group) - 1] for group in banded[1:]), None]
    branches: list[tuple[list[int], tuple[Condition, ...]]] = [
        (group, (Condition(variable.feature, edges[n], edges[n + 1], group == spare),))
        for n, group in enumerate(banded)
    ]
    if spare == [last]:
        branches.append((spare, ()))
    if variable.marker is not None:
        # Filled gaps lie in some band too, so the branch that they belong to has to claim them first.
        own = next(conditions for group, conditions in branches if group == spare)
        own = own or (Condition(variable.feature, 0.0, 0.0, True),)
        branches = [(spare, (*own, Condition(variable.marker, ON))), *(b for b in branches if b[0] != spare)]
    return [*branches[:-1], (branches[-1][0], ())]
