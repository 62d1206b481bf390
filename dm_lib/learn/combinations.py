"""Learners that are made of other learners."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Self, cast

import numpy as np
from msgspec import structs

from dm_lib.core.errors import UserError
from dm_lib.core.words import count, percent, series
from dm_lib.learn.calibrate import calibrate
from dm_lib.learn.examples import Examples, Feature
from dm_lib.learn.learner import Fold, Folds, Learned, Learner, Validated
from dm_lib.learn.techniques import Single
from dm_lib.learn.weighing import weigh
from dm_lib.model.links import SLIGHTEST, log_odds, probability
from dm_lib.model.predictor import Calibration, Chained, Mapped, Narrowed, Predictor, Weighted
from dm_lib.model.task import Kind

_INNER_FOLDS = 4
_HEADROOM = 1.0  # on the log scale, above the largest amount seen


class Combination(Learner, frozen=True):
    group = "Combinations"

    members: tuple[AnyLearner, ...]

    @property
    def formulas(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(formula for member in self.members for formula in member.formulas))

    @property
    def reads_recipe(self) -> bool:
        return any(member.reads_recipe for member in self.members)

    def check(self, kind: Kind, rows: int, features: int) -> None:
        super().check(kind, rows, features)
        for member in self.members:
            member.check(kind, rows, features)

    def reopened(self) -> Self:
        return structs.replace(self, members=tuple(member.reopened() for member in self.members))


class Voting(Combination, frozen=True, tag="voting"):
    title = "Voting"
    purpose = "Averages the calibrated scores of several models, with equal weight."
    assumes = "The models are about equally good, and make different mistakes."
    suits = "Few rows, where weights would be learned from noise."
    shortcomings = "A weak member drags it down, and it takes as long to score as all of them."

    calibrations: tuple[Calibration, ...] = ()

    def validate(self, folds: Folds) -> Validated:
        members, calibrations, margins = _calibrated(self.members, folds)
        settled = Voting(members, calibrations)
        if not folds.truth.classes:
            return Validated(settled, np.mean(margins, axis=0))
        return Validated(settled, log_odds(np.mean([*map(probability, margins)], axis=0)))

    def fit(self, examples: Examples) -> Learned:
        parts = [_predictor(member, examples) for member in self.members]
        equal = (1 / len(parts),) * len(parts)
        if not examples.classes:
            return Learned(Weighted(tuple(parts), equal))
        chances = tuple(
            Mapped(Weighted((part,), (line.slope,), line.offsets), "probability")
            for part, line in zip(parts, self.calibrations, strict=True)
        )
        return Learned(Mapped(Weighted(chances, equal), "log odds", SLIGHTEST))


class Stacking(Combination, frozen=True, tag="blend"):
    title = "Stacked blend"
    purpose = "Learns how much to trust each of several models, from their validation predictions."
    assumes = "The models make different mistakes."
    suits = "The most accurate result, when nobody has to read the model."
    shortcomings = "It cannot be read, and takes as long to score as all of its members."

    weights: tuple[float, ...] = ()
    offsets: tuple[float, ...] = (0.0,)

    def validate(self, folds: Folds) -> Validated:
        """Each fold is blended with weights from the other folds, so the figure is not flattered by them."""
        members, calibrations, margins = _calibrated(self.members, folds)
        stacked, truth, places = np.stack(margins, axis=-1), folds.truth, folds.places
        shares = weigh(stacked, truth)
        margin = stacked @ shares
        if len(folds.parts) > 1:
            others = [places != place for place in range(len(folds.parts))]
            found = folds.side_by_side(lambda rest: weigh(stacked[rest], truth.rows(rest)), others)
            margin = np.concatenate([stacked[~rest] @ own for rest, own in zip(others, found, strict=True)])
        kept = [int(n) for n in np.argsort(-shares, kind="stable") if shares[n]]
        settled = Stacking(
            tuple(members[n] for n in kept),
            tuple(float(shares[n] * calibrations[n].slope) for n in kept),
            tuple((shares @ [line.offsets for line in calibrations]).tolist()),
        )
        mix = series((f"{members[n].label} ({percent(shares[n], 0)})" for n in kept), most=20)
        return Validated(
            settled, margin, f"Of {count(len(members), 'model')}, validation rows favoured {mix}."
        )

    def fit(self, examples: Examples) -> Learned:
        return Learned(
            Weighted(tuple(_predictor(m, examples) for m in self.members), self.weights, self.offsets)
        )


class Chain(Combination, frozen=True, tag="chain"):
    title = "One model’s score as another’s input"
    purpose = (
        "Gives the second model the first one’s score as one more column, out-of-fold for training rows."
    )
    assumes = "The first model knows something that the second cannot find by itself."
    suits = "Building on expert rules, or letting trees mend what a regression misses."
    shortcomings = "It trains the first model many times over, and is harder to read than either."

    @property
    def label(self) -> str:
        return f"{self.members[1].label} after {self.members[0].label.lower()}"

    def check(self, kind: Kind, rows: int, features: int) -> None:
        super().check(kind, rows, features)
        if not self.members[1].reads_recipe:
            raise UserError(f"{self.members[1].label} cannot take a score as its input. Put it first.")

    def validate(self, folds: Folds) -> Validated:
        first = folds.validated(self.members[0])
        settled = cast("AnyLearner", first.learner)
        inner = folds.each(lambda fold: _out_of_fold(settled, fold.fitted))
        parts = [
            Fold(_given(fold.fitted, own), _given(fold.tested, first.margin[folds.places == place]))
            for place, (fold, own) in enumerate(zip(folds.parts, inner, strict=True))
        ]
        second = replace(folds, parts=parts, known={}).validated(self.members[1])
        return replace(second, learner=Chain((settled, cast("AnyLearner", second.learner))))

    def fit(self, examples: Examples) -> Learned:
        first, second = self.members
        given = _given(examples, _out_of_fold(first, examples))
        return Learned(Chained(_predictor(first, examples), _predictor(second, given)))


class Logged(Combination, frozen=True, tag="logged"):
    title = "On the log scale"
    purpose = (
        "Predicts the logarithm of the amount, and scales the result back so that it is right on average."
    )
    assumes = "The amount is never negative, and its errors grow with its size."
    suits = "Skewed amounts, such as prices and spend."
    shortcomings = "It can under-predict the largest amounts, and suits badly an amount that is mostly zero."
    tasks = ("regression",)

    shift: float = 0.0
    factor: float = 1.0

    @property
    def label(self) -> str:
        return f"{self.members[0].label} on the log scale"

    def validate(self, folds: Folds) -> Validated:
        truth, seen = folds.truth, np.concatenate([folds.truth.outcome, folds.parts[0].fitted.outcome])
        if seen.min() < 0:
            raise UserError(
                "The target has negative values, which have no logarithm. Train on its own scale."
            )
        settled = structs.replace(
            self, shift=0.0 if seen.min() > 0 else float(np.quantile(seen[seen > 0], 0.05))
        )
        inner = folds.changed(settled._logged).validated(self.members[0])
        raised = np.exp(np.minimum(inner.margin, np.log(seen.max() + settled.shift) + _HEADROOM))
        factor = float((truth.outcome + settled.shift) @ truth.weight / (raised @ truth.weight))
        final = Logged((cast("AnyLearner", inner.learner),), settled.shift, factor)
        return Validated(final, raised * factor - settled.shift, inner.why)

    def fit(self, examples: Examples) -> Learned:
        logged = self._logged(examples)
        raised = Mapped(_predictor(self.members[0], logged), "exp", float(logged.outcome.max()) + _HEADROOM)
        exhibits = self.members[0].learn(logged).exhibits
        return Learned(Weighted((raised,), (self.factor,), (-self.shift,)), exhibits=exhibits)

    def _logged(self, examples: Examples) -> Examples:
        return replace(examples, outcome=np.log(np.maximum(examples.outcome + self.shift, 1e-300)), fits={})


AnyLearner = Single | Logged | Chain | Voting | Stacking


def _predictor(member: Learner, examples: Examples) -> Predictor:
    """The member's predictor, as one that is given all of the combination's features."""
    places, predictor = member.reads(examples.columns), member.learn(examples).predictor
    return predictor if places == list(range(len(examples.columns))) else Narrowed(predictor, tuple(places))


def _calibrated(
    members: Sequence[AnyLearner], folds: Folds
) -> tuple[tuple[AnyLearner, ...], tuple[Calibration, ...], list[np.ndarray]]:
    found = [folds.validated(member) for member in members]
    lines = tuple(folds.side_by_side(lambda each: calibrate(each.margin, folds.truth), found))
    margins = [line.of(each.margin) for line, each in zip(lines, found, strict=True)]
    return tuple(cast("AnyLearner", each.learner) for each in found), lines, margins


def _out_of_fold(learner: Learner, examples: Examples) -> np.ndarray:
    parts, margin = examples.parts(_INNER_FOLDS), np.empty(examples.targets.shape)
    for part in np.unique(parts):
        if not (others := examples.rows(parts != part)).complete:
            raise UserError(
                "A class has too few rows to give out-of-fold scores. Train the models on their own."
            )
        margin[parts == part] = _predictor(learner, others).margin(examples.features[parts == part])
    return margin


def _given(examples: Examples, margin: np.ndarray) -> Examples:
    names = [f"Score for {name}" for name in examples.classes] if examples.many else ["Score"]
    columns = (*examples.columns, *map(Feature, names))
    return replace(examples, features=np.column_stack([examples.features, margin]), columns=columns, fits={})
