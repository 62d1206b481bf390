"""A points scorecard: logistic regression on the weights of evidence of coarse bins, in whole points."""

import math
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, NamedTuple

import numpy as np
from msgspec import structs

from dm_lib.core.params import Param
from dm_lib.learn.calibrate import calibrate
from dm_lib.learn.characteristics import ON, Category, Characteristic, characteristics, summed
from dm_lib.learn.coarse import Classed, Limits, classed
from dm_lib.learn.conversions import ridge
from dm_lib.learn.examples import Examples
from dm_lib.learn.learner import Folds, Learned, Learner, Validated
from dm_lib.model.links import log_odds
from dm_lib.model.model import Exhibit
from dm_lib.model.predictor import Calibration
from dm_lib.model.task import Kind

_PENALTY = 1.0


class Attribute(NamedTuple):
    """A row of the stored card: a band or level, `low < feature <= high`, with the figures of its bin.

    A gap and “any other level” have no bounds, and the card's base points no feature either.
    """

    characteristic: str
    bin: float
    kind: str
    """One of `base`, `band`, `gap` and `other`."""
    points: float
    feature: float | None = None
    low: float | None = None
    high: float | None = None
    share: float | None = None
    rate: float | None = None
    evidence: float | None = None
    information: float | None = None


class Scorecard(Learner, frozen=True, tag="scorecard"):
    title = "Scorecard"
    purpose = "Gives each band or level of a column whole points, which add up to the score."
    assumes = "Each column has its own effect, in a few steps, whatever the other columns hold."
    suits = "Credit and other decisions that must be checked by hand, or explained to a customer."
    shortcomings = "It is blind to interactions and to small groups, and rows in one band all score alike."
    group = "Readable"
    tasks = ("two classes",)

    bins: Annotated[int, Param("Most bins per column", "Gaps get one more.", 2, 20, tries=(4, 6, 10))] = 6
    smallest: Annotated[
        float, Param("Smallest bin", "As a share of the rows.", 0.001, 0.5, share=True, tries=(0.02, 0.05))
    ] = 0.05
    monotone: Annotated[
        bool, Param("Points only rise, or only fall, along a number", tries=(True, False))
    ] = True
    weakest: Annotated[
        float, Param("Least information value", "A weaker column is left out.", 0, 10, advanced=True)
    ] = 0.02
    higher: Annotated[
        Literal["less likely", "more likely"],
        Param(
            "With more points, the positive class is", "In credit, more points mean less risk.", advanced=True
        ),
    ] = "less likely"
    base: Annotated[int, Param("Base score", "", 0, 100_000, advanced=True)] = 600
    odds: Annotated[
        float, Param("Odds at the base score", "50 means 50 good to 1 bad.", 0.0001, 10_000, advanced=True)
    ] = 50.0
    doubling: Annotated[int, Param("Points to double the odds", "", 5, 1000, advanced=True)] = 20
    calibration: Calibration = Calibration()
    """Built into the points, so that the base score and its odds hold for the calibrated model."""

    @property
    def label(self) -> str:
        return self.title + ", not monotone" * (not self.monotone)

    @property
    def per_point(self) -> float:
        """What one point adds to the log-odds of the positive class."""
        return self._sign * math.log(2) / self.doubling

    def margin_at(self, points: float) -> float:
        return (points - self.base) * self.per_point + self._sign * math.log(self.odds)

    def points_at(self, margin: float) -> float:
        return (margin - self.margin_at(0)) / self.per_point

    @property
    def _sign(self) -> int:
        return 1 if self.higher == "more likely" else -1

    def check(self, kind: Kind, rows: int, features: int) -> None:
        super().check(kind, rows, features)
        self.refuse_beyond(1000, features, "features")

    def validate(self, folds: Folds) -> Validated:
        margin = Learner.validate(structs.replace(self, calibration=Calibration()), folds).margin
        line = calibrate(margin, folds.truth)
        return Validated(structs.replace(self, calibration=line), line.of(margin))

    def fit(self, examples: Examples) -> Learned:
        limits, offered = Limits(self.bins, self.smallest, self.monotone), []
        for characteristic in characteristics(examples):
            examples.tick()
            offered.append(classed(characteristic, examples, limits))
        offered.sort(key=lambda each: -each.information_value)
        strong = [each for each in offered if each.information_value > max(self.weakest, 1e-9)]
        kept, weights, intercept = _regressed(strong, examples)
        scale = self.calibration.slope / self.per_point
        points = [np.round(scale * w * each.evidence) + 0 for each, w in zip(kept, weights, strict=True)]
        base = round(self.points_at(self.calibration.of(np.array(intercept)).item()))
        card = [(each, own) for each, own in zip(kept, points, strict=True) if own.any()]
        predictor = summed(
            self.margin_at(base),
            [each.characteristic for each, _ in card],
            [own[each.coarse] * self.per_point for each, own in card],
        )

        def exhibits() -> list[Exhibit]:
            rows = [Attribute("Base points", 0, "base", base)]
            rows += [row for each, own in card for row in self._attributes(each, own)]
            used = [each.characteristic for each, _ in card]
            return [
                Exhibit("Points", Attribute._fields, tuple(map(tuple, rows))),
                self._strengths(offered, used),
            ]

        return Learned(predictor, exhibits=exhibits)

    def _attributes(self, found: Classed, points: np.ndarray) -> Iterator[Attribute]:
        part, rows = found.characteristic, found.counts.sum(axis=1)
        for (kind, feature, low, high), n in zip(_bounds(part), found.coarse.tolist(), strict=True):
            rate = float(found.counts[n, 1] / rows[n]) if rows[n] else None
            figures = float(rows[n] / rows.sum()), rate, float(self._sign * found.evidence[n] + 0)
            yield Attribute(
                part.name, n, kind, float(points[n]), feature, low, high, *figures, found.information_value
            )

    def _strengths(self, offered: Sequence[Classed], used: Sequence[Characteristic]) -> Exhibit:
        def fate(each: Classed) -> str:
            if each.characteristic in used:
                return "On the card"
            return "Too weak" if each.information_value <= self.weakest else "Adds nothing to the others"

        return Exhibit(
            "Information value",
            ("Characteristic", "Information value", "Outcome"),
            tuple((each.characteristic.name, each.information_value, fate(each)) for each in offered),
            "By custom, 0.02 to 0.1 is weak, 0.1 to 0.3 is medium and more is strong. Above 0.5, check that the "
            "column is known before the decision.",
        )


def _regressed(offered: list[Classed], examples: Examples) -> tuple[list[Classed], np.ndarray, float]:
    """A characteristic whose points would run against its own evidence is left out, the worst first."""
    kept = list(offered)
    columns = [each.evidence[each.coarse][each.characteristic.bins(examples.features)] for each in kept]
    while kept:
        weights, intercept = ridge(np.array(columns).T, examples, _PENALTY)
        if weights.min() > 0:
            return kept, weights.ravel(), intercept.item()
        # With very many, one at a time would take a fit for each.
        worst = np.argsort(weights.ravel(), kind="stable")[: 1 + (weights <= 0).sum() // 4]
        for n in sorted(worst, reverse=True):
            del kept[n], columns[n]
    return [], np.empty(0), log_odds(examples.mean).item()


def _bounds(part: Characteristic) -> list[tuple[str, int | None, float | None, float | None]]:
    if isinstance(part, Category):
        return [*(("band", feature, ON, None) for feature in part.features), ("other", None, None, None)]
    ends = zip((None, *part.edges), (*part.edges, None), strict=True)
    gap = part.feature if part.marker is None else part.marker
    return [*(("band", part.feature, low, high) for low, high in ends), ("gap", gap, None, None)]
