"""Description length: the bits that state a tree or a rule list, and those that state what it gets wrong."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dm_lib.model.families.rules import Condition, Node, RuleList

_PART = 2  # whether a node or a rule has children, and whether it is the last of its kin
_FLAGS = 3  # a condition's direction, its treatment of gaps, and whether another follows
_PRECISION = 0.01  # of amounts, in standard deviations


@dataclass(frozen=True)
class Bits:
    rules: float
    exceptions: float

    @property
    def total(self) -> float:
        return self.rules + self.exceptions


def shape_bits(form: Node | RuleList, features: np.ndarray) -> float:
    """The nodes or rules with their conditions, but not yet what they predict."""
    parts = list(_parts(form))
    conditions = [condition for part in parts for condition in part]
    cuts = {n: _cuts(features[:, n]) for n in {condition.feature for condition in conditions}}
    return _PART * len(parts) + sum(
        math.log2(features.shape[1]) + _FLAGS + (2 - [c.low, c.high].count(None)) * math.log2(cuts[c.feature])
        for c in conditions
    )


def described(groups: Sequence[np.ndarray], classes: int, shape: float = _PART) -> Bits:
    """`groups` holds the outcomes in each leaf, and `classes` is 0 for amounts. One group is no model."""
    if classes:
        return Bits(shape + len(groups) * math.log2(classes), sum(_wrong(each, classes) for each in groups))
    amounts = np.concatenate(groups)
    unit = _PRECISION * float(amounts.std()) or 1
    error = sum(len(each) * float(each.var()) for each in groups) / len(amounts)
    a_row = math.log2(max(1, 2 * math.pi * math.e * error / unit**2)) / 2
    return Bits(shape + len(groups) * math.log2(np.ptp(amounts) / unit + 1), len(amounts) * a_row)


def _wrong(outcomes: np.ndarray, classes: int) -> float:
    """How many rows are not of the commonest class, which rows those are, and their classes."""
    rows = len(outcomes)
    wrong = rows - int(np.bincount(outcomes.astype(int)).max())
    which = (math.lgamma(rows + 1) - math.lgamma(wrong + 1) - math.lgamma(rows - wrong + 1)) / math.log(2)
    return math.log2(rows + 1) + which + wrong * math.log2(classes - 1)


def _parts(form: Node | RuleList) -> Iterator[Sequence[Condition]]:
    if isinstance(form, RuleList):
        yield from (*(rule.all_of for rule in form.rules), ())
        return
    yield form.any_of
    for child in form.children:
        yield from _parts(child)


def _cuts(x: np.ndarray) -> int:
    return max(1, len(np.unique(x[~np.isnan(x)])) - 1)
