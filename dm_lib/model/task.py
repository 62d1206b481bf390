"""What a model is asked to do. A task declares its target, its outputs and its leading metric."""

from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np
from msgspec import Struct

from dm_lib.core import sql
from dm_lib.core.table import Column, Relation
from dm_lib.core.truth import NO, YES, synonyms
from dm_lib.model.links import probability

Kind = Literal["two classes", "many classes", "regression"]

LARGEST_AMOUNT = 1e30  # beyond this, squared errors overflow in the learners' single precision


class BaseTask(Struct, frozen=True):
    kind: ClassVar[Kind]
    metric: ClassVar[str]

    target: str

    def describe(self) -> str:
        """What is predicted, as a phrase that can follow “to predict”."""
        raise NotImplementedError

    def outcome(self, relation: Relation) -> str:
        """SQL for the target as a number: an amount, or a place in `classes`. NULL where it is not known."""
        raise NotImplementedError

    def scores(self, margin: np.ndarray) -> np.ndarray:
        """From calibrated margins: a probability or prediction a row, or with many classes a row of them."""
        return probability(margin)

    def ranked(self, scores: np.ndarray) -> np.ndarray:
        """The one score that lift, cut-offs and campaigns rank by."""
        return scores

    def hit(self, outcome: str) -> str:
        """SQL for what a ranking gathers: 1 for the positive class and 0 for any other, or the amount."""
        return outcome


class TwoClasses(BaseTask, frozen=True, tag="two classes"):
    """Estimate the probability that `target` is `positive`."""

    kind = "two classes"
    metric = "AUC"

    positive: str
    negative: str

    @property
    def classes(self) -> tuple[str, ...]:
        return self.negative, self.positive

    def describe(self) -> str:
        return f"whether “{self.target}” is “{self.positive}”"

    def outcome(self, relation: Relation) -> str:
        # If the classes are yes and no, then 1 and 0 or true and false name them too.
        both = [synonyms(name) for name in self.classes]
        spellings = both if set(both) == {YES, NO} else [(name,) for name in self.classes]
        return _place(relation.column(self.target), spellings)


class ManyClasses(BaseTask, frozen=True, tag="many classes"):
    """Estimate each class's probability. `positive` is the one that lift and campaigns are about."""

    kind = "many classes"
    metric = "Log loss"

    positive: str
    classes: tuple[str, ...]

    def describe(self) -> str:
        return f"which of {len(self.classes)} classes “{self.target}” is"

    def outcome(self, relation: Relation) -> str:
        return _place(relation.column(self.target), [(name,) for name in self.classes])

    def ranked(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, self.classes.index(self.positive)]

    def hit(self, outcome: str) -> str:
        return f"({outcome} = {self.classes.index(self.positive)})::DOUBLE"


class Regression(BaseTask, frozen=True, tag="regression"):
    """Estimate an amount."""

    kind = "regression"
    metric = "RMSE"
    positive: ClassVar[None] = None
    classes: ClassVar[tuple[str, ...]] = ()

    def describe(self) -> str:
        return f"the value of “{self.target}”"

    def outcome(self, relation: Relation) -> str:
        amount = f"TRY_CAST({relation.column(self.target).sql} AS DOUBLE)"
        return f"(CASE WHEN abs({amount}) < {LARGEST_AMOUNT} THEN {amount} END)"

    def scores(self, margin: np.ndarray) -> np.ndarray:
        return margin


Task = TwoClasses | ManyClasses | Regression


def class_label(column: Column) -> str:
    """SQL for the column as text, in which 1.0 and 1 are the same class."""
    text = f"trim({column.sql}::VARCHAR)"
    return f"(CASE WHEN ends_with({text}, '.0') THEN {text}[:-3] ELSE {text} END)"


def _place(column: Column, spellings: Sequence[tuple[str, ...]]) -> str:
    cases = " ".join(
        f"WHEN lower({sql.literal(word)}) THEN {place}"
        for place, words in enumerate(spellings)
        for word in words
    )
    return f"(CASE lower({class_label(column)}) {cases} END)::DOUBLE"
