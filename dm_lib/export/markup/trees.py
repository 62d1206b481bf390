"""Trees, rules and scorecards as PMML's nodes and predicates.

A predicate on a missing value does not hold, and the last child of every node takes what is left.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from dm_lib.export.markup.elements import tag
from dm_lib.model.families.linear import Steps
from dm_lib.model.families.rules import Condition, Node, RuleList
from dm_lib.model.families.trees import Tree

Field = Callable[[int], str]
"""The name of the field that holds a feature."""

TRUE = tag("True")


def per_output(tree: Tree) -> list[Tree]:
    """A tree for each output, with a leaf for any branch that gives one value. Most rule out most classes."""
    own, value = np.arange(len(tree.left), dtype=np.uint32), tree.value.reshape(len(tree.left), -1).copy()
    flat = np.repeat((tree.left == own)[:, None], value.shape[1], axis=1)
    levels, reached = [], own[:1]
    while len(splits := reached[tree.left[reached] != reached]):
        levels.append(splits)
        reached = np.concatenate([tree.left[splits], tree.right[splits]])
    for splits in reversed(levels):
        left, right = tree.left[splits], tree.right[splits]
        flat[splits], value[splits] = flat[left] & flat[right] & (value[left] == value[right]), value[left]
    return [
        tree._replace(left=np.where(ends, own, tree.left), value=values)
        for ends, values in zip(flat.T, value.T, strict=True)
    ]


def size(tree: Tree) -> int:
    return 1 + 2 * int((tree.left != np.arange(len(tree.left))).sum())


def binary(tree: Tree, field: Field) -> str:
    """Of one output. The side that gaps take comes last."""
    feature, threshold, null_left, left, right, value = (array.tolist() for array in tree)
    pieces: list[str] = []
    waiting: list[tuple[int, str] | None] = [(0, TRUE)]
    while waiting:
        if (entry := waiting.pop()) is None:
            pieces.append("</Node>")
            continue
        node, test = entry
        if left[node] == node:
            pieces.append(tag("Node", test, score=value[node]))
            continue
        first, last = (right[node], left[node]) if null_left[node] else (left[node], right[node])
        operator = "greaterThan" if null_left[node] else "lessOrEqual"
        pieces.append(f"<Node>{test}")
        waiting += [None, (last, TRUE), (first, _compare(field(feature[node]), operator, threshold[node]))]
    return "".join(pieces)


def multiway(node: Node, output: int, field: Field, test: str = TRUE) -> str:
    tests = [
        _joined("or", [_condition(each, field) for each in child.any_of]) for child in node.children[:-1]
    ]
    children = (
        multiway(child, output, field, each)
        for child, each in zip(node.children, [*tests, TRUE], strict=False)
    )
    return tag("Node", test, *children, score=node.value[output])


def rule_list(rules: RuleList, output: int, field: Field) -> str:
    """A tree one level deep, since PMML's own rule sets give only classes."""
    nodes = (
        tag(
            "Node",
            _joined("and", [_condition(each, field) for each in rule.all_of]),
            score=rule.value[output],
        )
        for rule in rules.rules
    )
    return tag("Node", TRUE, *nodes, tag("Node", TRUE, score=rules.otherwise[output]))


def characteristic(steps: Steps, field: Field) -> str:
    gap = tag("Attribute", _compare(field(steps.feature), "isMissing"), partialScore=steps.missing)
    bands = (
        tag("Attribute", _condition(Condition(steps.feature, *bounds), field), partialScore=value)
        for bounds, value in zip(pairwise([None, *steps.edges, None]), steps.values, strict=True)
    )
    return tag("Characteristic", gap, *bands, name=field(steps.feature))


def _condition(condition: Condition, field: Field) -> str:
    name, bounds = field(condition.feature), {"greaterThan": condition.low, "lessOrEqual": condition.high}
    tests = [_compare(name, operator, bound) for operator, bound in bounds.items() if bound is not None]
    within = _joined("and", tests or [_compare(name, "isNotMissing")])
    return _joined("or", [_compare(name, "isMissing"), within]) if condition.missing else within


def _compare(name: str, operator: str, value: float | None = None) -> str:
    return tag("SimplePredicate", field=name, operator=operator, value=value)


def _joined(operator: str, tests: Sequence[str]) -> str:
    if len(tests) > 1:
        return tag("CompoundPredicate", *tests, booleanOperator=operator)
    return tests[0] if tests else tag("True" if operator == "and" else "False")
