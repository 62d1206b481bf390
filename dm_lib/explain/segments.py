"""A tree's nodes or a list's rules, as groups of training rows described in words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dm_lib.explain.wording import Clause, Wording
from dm_lib.model.families.rules import Condition, Node, RuleList
from dm_lib.model.families.trees import Tree


@dataclass(frozen=True)
class Seen:
    """Training rows as a model meets them. `targets` and `scores` have a column for each of many classes."""

    features: np.ndarray
    targets: np.ndarray
    weight: np.ndarray
    scores: np.ndarray

    def group(self, rows: np.ndarray) -> "Group":
        weight = self.weight[rows]
        actual, score = (np.atleast_1d(weight @ x[rows] / weight.sum()) for x in (self.targets, self.scores))
        return Group(rows, float(weight.sum() / self.weight.sum()), actual, score)


@dataclass(frozen=True)
class Group:
    """Some of the rows, with their mean outcome and calibrated score: one, or one for each of many classes."""

    rows: np.ndarray
    share: float
    actual: np.ndarray
    score: np.ndarray


@dataclass(frozen=True)
class Segment:
    """`phrases` all hold for its rows. `step` is what they add to those of the parent."""

    phrases: Sequence[str]
    group: Group
    step: str = ""
    children: Sequence["Segment"] = ()

    @property
    def leaves(self) -> list["Segment"]:
        return [leaf for child in self.children for leaf in child.leaves] or [self]


def as_nodes(tree: Tree, at: int = 0, any_of: tuple[Condition, ...] = ()) -> Node:
    """A binary tree in the form of a multiway one."""
    value = tuple(np.atleast_1d(tree.value[at]).tolist())
    if tree.left[at] == at:
        return Node(value, any_of)
    left = Condition(int(tree.feature[at]), None, float(tree.threshold[at]), bool(tree.null_left[at]))
    return Node(value, any_of, (as_nodes(tree, tree.left[at], (left,)), as_nodes(tree, tree.right[at])))


def tree_segments(root: Node, seen: Seen, wording: Wording) -> Segment:
    """A branch that none of the rows takes is left out."""

    def segment(node: Node, rows: np.ndarray, path: list[Clause], known: Sequence[str]) -> Segment:
        phrases, children = wording.together(path), []
        for child, part in node.parted(seen.features, rows):
            if len(part):
                children.append(segment(child, part, [*path, child.any_of], phrases))
            path = [*path, *(each.opposite for each in child.any_of)]
        if node.children:
            children = _ascending(children, seen.features[:, node.children[0].any_of[0].feature])
        step = " and ".join(phrase for phrase in phrases if phrase not in known)
        return Segment(phrases, seen.group(rows), step, children)

    return segment(root, np.arange(len(seen.weight)), [], [])


def _ascending(children: Sequence[Segment], x: np.ndarray) -> list[Segment]:
    """Low bands first, though the model may try the one that takes the gaps before the others."""
    middles = [np.sort(x[child.group.rows])[len(child.group.rows) // 2] for child in children]
    return [children[place] for place in np.argsort(middles, kind="stable").tolist()]


def list_segments(rules: RuleList, seen: Seen, wording: Wording) -> Segment:
    """All rows, with a child for each rule that decides some of them, in order. The last has no phrases."""
    first, paths = rules.first(seen.features), [*(rule.all_of for rule in rules.rules), ()]
    children = [
        Segment(wording.together(paths[place]), seen.group(np.flatnonzero(first == place)))
        for place in np.unique(first)
    ]
    return Segment([], seen.group(np.arange(len(first))), children=children)
