"""Trees and rules as CASE expressions."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from dm_lib.export.sql.steps import Steps, case
from dm_lib.export.sql.values import Value
from dm_lib.model.families.rules import Condition, Node, RuleList
from dm_lib.model.families.trees import Tree

_DEEPEST = 8  # SQL Server nests ten CASEs


class _Branch(NamedTuple):
    """A subtree: the inside of a CASE, which for a leaf has no WHEN."""

    whens: str
    otherwise: str
    depth: int = 0

    def sql(self, gap: str) -> str:
        return f"CASE{self.whens}{gap}ELSE {self.otherwise} END" if self.whens else self.otherwise


def binary_tree(steps: Steps, tree: Tree, leaves: Sequence[float], x: Sequence[Value], gap: str = " ") -> str:
    """At each split the simpler side nests and the other goes on in the same CASE, so that nesting grows only
    with the logarithm of the size. A `gap` with a line break lays the tree out.
    """
    feature, threshold, null_left, left, right = (column.tolist() for column in tree[:-1])
    number, below = steps.dialect.number, dict[int, _Branch]()
    for node in reversed(range(len(left))):
        if left[node] == node:
            below[node] = _Branch("", number(leaves[node]))
            continue
        low, high = below.pop(left[node]), below.pop(right[node])
        if low == high:
            below[node] = low
            continue
        # Between equals, test for the side that gaps do not take, which is shorter to say.
        goes_left = (low.depth, null_left[node]) < (high.depth, not null_left[node])
        nested, rest = (low, high) if goes_left else (high, low)
        then = nested.sql(gap).replace("\n", "\n  ")
        if nested.depth >= _DEEPEST:
            nested = _Branch("", then := steps.define("branch", then))
        floor, ceiling = (None, threshold[node]) if goes_left else (threshold[node], None)
        test = condition(steps, x[feature[node]], floor, ceiling, null_left[node] == goes_left)
        whens = f"{gap}WHEN {test} THEN {then}{rest.whens}"
        below[node] = _Branch(whens, rest.otherwise, max(nested.depth + 1, rest.depth))
    return below[0].sql(gap)


def multiway_tree(steps: Steps, node: Node, output: int, x: Sequence[Value], depth: int = 1) -> str:
    if not node.children:
        return steps.dialect.number(node.value[output])
    *results, last = (multiway_tree(steps, child, output, x, depth + 1) for child in node.children)
    tests = (_joined(steps, "OR", child.any_of, x) for child in node.children)
    sql = case(zip(tests, results, strict=False), last)
    return sql if depth % _DEEPEST else steps.define("branch", sql)


def rule_list(steps: Steps, rules: RuleList, output: int, x: Sequence[Value]) -> str:
    number = steps.dialect.number
    branches = ((_joined(steps, "AND", rule.all_of, x), number(rule.value[output])) for rule in rules.rules)
    return case(branches, number(rules.otherwise[output]))


def condition(steps: Steps, x: Value, low: float | None, high: float | None, missing: bool) -> str:
    """`low < x <= high`, or a gap if `missing`."""
    low, high = -math.inf if low is None else low, math.inf if high is None else high
    if x.flag and (low < 0 <= high) != (low < 1 <= high):
        return f"{x.sql} = {int(low < 1 <= high)}"
    if low >= high:
        return f"{x.sql} IS NULL" if missing else "1 = 0"
    number = steps.dialect.number
    tests = [
        f"{x.sql} {sign} {number(cut)}" for sign, cut in ((">", low), ("<=", high)) if math.isfinite(cut)
    ]
    if not tests:
        return "1 = 1" if missing else f"{x.sql} IS NOT NULL"
    return " AND ".join(tests) + f" OR {x.sql} IS NULL" * (missing and x.gaps)


def _joined(steps: Steps, word: str, conditions: Sequence[Condition], x: Sequence[Value]) -> str:
    tests = [condition(steps, x[each.feature], each.low, each.high, each.missing) for each in conditions]
    bracketed = (f"({test})" if word == "AND" and " OR " in test else test for test in tests)
    return f" {word} ".join(bracketed) or f"1 = {int(word == 'AND')}"
