"""What a learner is: frozen settings which, given training rows, produce a plain predictor."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self, TypeVar, get_args

import numpy as np

from dm_lib.core.errors import UserError
from dm_lib.core.params import Settings
from dm_lib.learn.examples import Examples, Feature
from dm_lib.model.model import Exhibit
from dm_lib.model.predictor import Predictor
from dm_lib.model.task import Kind

Group = Literal["References", "Readable", "Flexible", "Combinations"]
T = TypeVar("T")


@dataclass(frozen=True)
class Learned:
    predictor: Predictor
    original: Callable[[np.ndarray], np.ndarray] | None = None
    """Margins from the library that did the fitting, if one did, to check the plain form against."""
    exhibits: Callable[[], Sequence[Exhibit]] = tuple
    """Called for the final fit only."""


@dataclass(frozen=True)
class Validated:
    """A learner with its open settings settled, and its margins for each fold's tested rows in turn."""

    learner: Learner
    margin: np.ndarray
    why: str = ""
    """How the settled settings were chosen, in sentences."""


@dataclass(frozen=True)
class Fold:
    fitted: Examples
    tested: Examples


@dataclass(frozen=True)
class Folds:
    """The same rows cut in the same way for every learner of a run."""

    parts: Sequence[Fold]
    side_by_side: Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]] = map
    hurried: Callable[[], bool] = lambda: False
    """True once a search should settle for what it has found."""
    known: dict[Learner, Validated] = field(default_factory=dict)

    @cached_property
    def truth(self) -> Examples:
        """The tested rows of each fold in turn, without their features."""
        tested = [fold.tested for fold in self.parts]
        outcome, weight, draw = map(
            np.concatenate, zip(*((t.outcome, t.weight, t.draw) for t in tested), strict=True)
        )
        return replace(
            tested[0],
            features=np.empty((len(draw), 0)),
            outcome=outcome,
            weight=weight,
            draw=draw,
            columns=(),
        )

    @property
    def places(self) -> np.ndarray:
        """For each row of `truth`, its fold."""
        return np.repeat(np.arange(len(self.parts)), [len(fold.tested) for fold in self.parts])

    def each(self, work: Callable[[Fold], T]) -> list[T]:
        return list(self.side_by_side(work, self.parts))

    def changed(self, change: Callable[[Examples], Examples]) -> Folds:
        parts = [Fold(change(fold.fitted), change(fold.tested)) for fold in self.parts]
        return replace(self, parts=parts, known={})

    def validated(self, learner: Learner) -> Validated:
        """The learner on the columns that it reads. One that several others build on is validated once."""
        if learner not in self.known:
            narrowed = self.changed(lambda rows: rows.narrowed(learner.reads(rows.columns)))
            found = learner.validate(replace(narrowed, known=self.known))
            self.known[learner] = self.known[found.learner] = found
        return self.known[learner]


class Learner(Settings, frozen=True):
    """The base of every technique. Its class attributes make its form, its advice and its model's card."""

    title: ClassVar[str]
    purpose: ClassVar[str]
    assumes: ClassVar[str]
    suits: ClassVar[str]
    shortcomings: ClassVar[str]
    group: ClassVar[Group]
    tasks: ClassVar[tuple[Kind, ...]] = get_args(Kind)

    @classmethod
    def name(cls) -> str:
        return str(cls.__struct_config__.tag)

    @property
    def label(self) -> str:
        """The title, or a more exact one that the settings give."""
        return self.title

    @property
    def formulas(self) -> tuple[str, ...]:
        """Formulas over the table's own columns, which reach the learner as its last features."""
        return ()

    @property
    def reads_recipe(self) -> bool:
        return True

    def reads(self, columns: Sequence[Feature]) -> list[int]:
        """The places of its features among those of a whole run."""
        stated = {column.formula: n for n, column in enumerate(columns)}
        prepared = [n for n, column in enumerate(columns) if column.formula is None and self.reads_recipe]
        return prepared + [stated[formula] for formula in dict.fromkeys(self.formulas)]

    def check(self, kind: Kind, rows: int, features: int) -> None:
        """Refuse, before any work starts, a task or a size that the technique cannot handle."""
        if kind not in self.tasks:
            raise UserError(f"{self.label} is not made for {kind}. Choose another technique.")

    def reopened(self) -> Self:
        """Its settings for other rows, on which validation may settle more than it did."""
        return self

    def blamed(self, reason: str) -> str:
        """The reason for a failure, in words that name the learner."""
        return reason if self.label in reason else f"{self.label} could not be trained. {reason}"

    def refuse_beyond(self, most: int, given: int, what: str = "training rows") -> None:
        if given > most:
            remedy = "a sampling step" if what == "training rows" else "a selection step"
            raise UserError(
                f"{self.label} handles up to {most:,} {what}, and there are {given:,}. "
                f"Add {remedy} to the recipe, or choose another technique."
            )

    def fit(self, examples: Examples) -> Learned:
        """Learn from the examples, with the settings exactly as they are, on one thread."""
        raise NotImplementedError

    def learn(self, examples: Examples) -> Learned:
        """Like `fit`, on the features that it reads, and remembered."""
        if self not in examples.fits:
            examples.fits[self] = self.fit(examples.narrowed(self.reads(examples.columns)))
        learned: Learned = examples.fits[self]
        return learned

    def validate(self, folds: Folds) -> Validated:
        """Predict each fold from the others. A learner that can settle a setting on the way overrides this."""

        def predict(fold: Fold) -> np.ndarray:
            return self.fit(fold.fitted).predictor.margin(fold.tested.features)

        return Validated(self, np.concatenate(folds.each(predict)))
