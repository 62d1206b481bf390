"""Families that people read as rules. A `value` is one margin, or one for each of many classes."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from msgspec import Struct

_ROUNDING = 1e-12


class Condition(Struct, frozen=True):
    """`low < feature <= high`, where None is no bound. A gap meets it if `missing` says so."""

    feature: int
    low: float | None = None
    high: float | None = None
    missing: bool = False

    def holds(self, features: np.ndarray) -> np.ndarray:
        return self.admits(features[:, self.feature])

    def admits(self, x: np.ndarray) -> np.ndarray:
        above = True if self.low is None else x > self.low
        below = True if self.high is None else x <= self.high
        return np.where(np.isnan(x), self.missing, above & below)

    @property
    def opposite(self) -> tuple[Condition, ...]:
        """Conditions of which one holds wherever this one fails."""
        sides = [(None, self.low), (self.high, None)]
        bounds = [side for side in sides if side != (None, None)] or [(0.0, 0.0)]
        return tuple(Condition(self.feature, *side, not self.missing) for side in bounds)


class Node(Struct, frozen=True):
    """A row goes on to the first child with a condition that it meets. The last child takes the rest."""

    value: tuple[float, ...]
    any_of: tuple[Condition, ...] = ()
    children: tuple[Node, ...] = ()

    def parted(self, features: np.ndarray, rows: np.ndarray) -> Iterator[tuple[Node, np.ndarray]]:
        """Each child, with those of the `rows` that go to it."""
        for child in self.children[:-1]:
            met = np.any([each.admits(features[rows, each.feature]) for each in child.any_of], axis=0)
            yield child, rows[met]
            rows = rows[~met]
        for child in self.children[-1:]:
            yield child, rows


class Multiway(Struct, frozen=True, tag="multiway tree"):
    """The value of the leaf that a row reaches, in a tree whose nodes may have many children."""

    root: Node

    def margin(self, features: np.ndarray) -> np.ndarray:
        margin = np.empty((len(features), len(self.root.value)))
        waiting = [(self.root, np.arange(len(features)))]
        while waiting:
            node, rows = waiting.pop()
            if not node.children:
                margin[rows] = node.value
            waiting += [(child, part) for child, part in node.parted(features, rows) if len(part)]
        return _shaped(margin)


class Rule(Struct, frozen=True):
    all_of: tuple[Condition, ...]
    value: tuple[float, ...]

    def holds(self, features: np.ndarray) -> np.ndarray:
        return np.asarray(np.all([each.holds(features) for each in self.all_of], axis=0))


class RuleList(Struct, frozen=True, tag="rule list"):
    """The value of the first rule that holds, or else `otherwise`."""

    rules: tuple[Rule, ...]
    otherwise: tuple[float, ...]

    def first(self, features: np.ndarray) -> np.ndarray:
        """For each row, the place of the rule that decides it; one past the last if none does."""
        held = [*(rule.holds(features) for rule in self.rules), np.ones(len(features), bool)]
        return np.asarray(np.argmax(held, axis=0))

    def margin(self, features: np.ndarray) -> np.ndarray:
        values = np.array([*(rule.value for rule in self.rules), self.otherwise])
        return _shaped(values[self.first(features)])


class Evidence(Struct, frozen=True):
    """What a predicate adds to each class. It is a feature that is 0 where it fails, and a gap if unknown."""

    feature: int
    belief: tuple[float, ...]
    disbelief: tuple[float, ...]
    else_belief: tuple[float, ...]
    else_disbelief: tuple[float, ...]

    def added(self, features: np.ndarray) -> np.ndarray:
        """Belief and disbelief, by row, then which of the two, then class."""
        x = features[:, self.feature]
        cases = np.array([[self.else_belief, self.else_disbelief], [self.belief, self.disbelief]])
        return np.where(np.isnan(x)[:, None, None], 0, cases[(x != 0).astype(int)])


class Beliefs(Struct, frozen=True, tag="beliefs"):
    """Each class's belief less its disbelief. Of two classes, the second's balance less the first's."""

    rules: tuple[Evidence, ...]

    def balance(self, features: np.ndarray) -> np.ndarray:
        """A row for each row and a column for each class. Both sums accrue as a + b − ab."""
        accrued = np.zeros(())
        for rule in self.rules:
            added = rule.added(features)
            accrued = accrued + added - accrued * added
        return np.asarray(accrued[:, 0] - accrued[:, 1])

    def verdicts(self, features: np.ndarray) -> np.ndarray:
        """For each row, the place of the class with the largest balance, or -1 if several share it."""
        balance = self.balance(features)
        leading = balance >= balance.max(axis=1, keepdims=True) - _ROUNDING
        return np.where(leading.sum(axis=1) == 1, leading.argmax(axis=1), -1)

    def margin(self, features: np.ndarray) -> np.ndarray:
        balance = self.balance(features)
        return balance[:, 1] - balance[:, 0] if balance.shape[1] == 2 else balance


def _shaped(margin: np.ndarray) -> np.ndarray:
    return margin[:, 0] if margin.shape[1] == 1 else margin


RuleFamily = Multiway | RuleList | Beliefs
