"""A scorecard as people read it: its bins in the table's own words, and its scale."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from dm_lib.core.db import Db
from dm_lib.core.expr import If, Lookup, reads
from dm_lib.core.table import Relation
from dm_lib.explain.background import Background, Spread, spelled
from dm_lib.explain.rows import Rows
from dm_lib.explain.wording import Wording
from dm_lib.learn.characteristics import ON
from dm_lib.learn.learners.scorecard import Attribute, Scorecard
from dm_lib.model.families.rules import Condition
from dm_lib.model.model import Model

ANYTHING_ELSE = "anything else"


@dataclass(frozen=True)
class Line:
    """One bin. A row is in it if any of the phrases holds."""

    figures: Attribute
    phrases: Sequence[str]
    inputs: frozenset[str]


@dataclass(frozen=True)
class Scale:
    """Between a total of points and the model's calibrated log-odds."""

    settings: Scorecard
    model: Model

    def margin_at(self, points: float) -> float:
        return float(self.model.calibration.of(np.array(self.settings.margin_at(points))).item())

    def total(self, features: np.ndarray) -> list[int]:
        return [round(self.settings.points_at(m)) for m in self.model.predictor.margin(features).tolist()]


def card(db: Db, model: Model, sample: Relation, background: Background) -> list[Line]:
    """The base points, then each characteristic's bins."""
    base, *attributes = (Attribute._make(row) for row in model.exhibits[0].rows)
    reader = _Reader(db, model, background, Wording.of(db, model, sample))
    lines = [Line(base, (), frozenset())]
    for _, own in groupby(attributes, lambda each: (each.characteristic, each.information)):
        lines += reader.lines(list(own))
    return lines


class _Reader:
    def __init__(self, db: Db, model: Model, background: Background, wording: Wording) -> None:
        self._db, self._model, self._spreads, self._wording = db, model, background.spreads, wording
        self._origins, self._keys = list(model.recipe.origins.values()), _looked_up(model)
        self._gaps = Rows.typed(db, model, [{}]).features[0]

    def lines(self, attributes: Sequence[Attribute]) -> Iterator[Line]:
        """A bin that no row can reach is left out, and one that holds the rest comes last."""
        inputs, name = self._origins[_feature(attributes[0])], attributes[0].characteristic
        if attributes[-1].kind == "other":
            phrases = self._levels(attributes)
        elif len(inputs) == 1 and min(inputs) in self._keys:
            phrases = self._listed(attributes, self._spreads[min(inputs)])
        else:
            phrases = self._bands(attributes, len(inputs) == 1)
        bins: dict[float, tuple[Attribute, list[str]]] = {}
        for attribute, own in zip(attributes, phrases, strict=True):
            bins.setdefault(attribute.bin, (attribute, []))[1].extend(
                p.removeprefix(f"{name} is ") for p in own
            )
        yield from (Line(figures, own, inputs) for _, (figures, own) in sorted(bins.items()) if own)

    def _levels(self, attributes: Sequence[Attribute]) -> list[list[str]]:
        *levels, _ = attributes
        phrases = [[self._wording.within(_feature(level), ON, None, False)] for level in levels]
        opposite = [self._wording.within(_feature(levels[0]), None, ON, True)] * (len(levels) == 1)
        return [*phrases, [*opposite, ANYTHING_ELSE]]

    def _bands(self, attributes: Sequence[Attribute], alone: bool) -> list[list[str]]:
        """If the recipe fills gaps without marking them, they fall in a band."""
        *bands, gap = attributes
        feature, marker = _feature(bands[0]), _feature(gap)
        unmarked = [Condition(marker, None, ON, False)] * (marker != feature)
        found = (self._wording.together([Condition(feature, b.low, b.high, False), *unmarked]) for b in bands)
        phrases = [[" and ".join(each) or "any value"] for each in found] + [list[str]()]
        with_gaps = phrases[_place(attributes, self._gaps[feature]) if alone and not unmarked else -1]
        if not any(phrase.endswith("or missing") for phrase in with_gaps):
            with_gaps.append("missing")
        return phrases

    def _listed(self, attributes: Sequence[Attribute], spread: Spread) -> list[list[str]]:
        """Each level of an input that the recipe looks up in a table, including those that the sample lacks."""
        name, levels = spread.column.name, dict[Any, Any]()
        for level in (*spread.values, *self._keys[name]):
            key = spelled(level).lower() if spread.column.type != "number" else level
            levels.setdefault(key, float(level) if spread.column.numeric else str(level))
        tried = [(spelled(level), level) for level in levels.values() if level != ""]
        tried += [("missing", None), (ANYTHING_ELSE, 1e300 if spread.column.numeric else "\uffff")]
        features = Rows.typed(self._db, self._model, [{name: level} for _, level in tried]).features
        phrases: list[list[str]] = [[] for _ in attributes]
        feature, marker = _feature(attributes[0]), _feature(attributes[-1])
        for (words, _), row in zip(tried, features, strict=True):
            marked = marker != feature and row[marker] > ON
            phrases[-1 if marked else _place(attributes, row[feature])].append(words)
        return phrases


def _feature(attribute: Attribute) -> int:
    return int(attribute.feature or 0)


def _place(attributes: Sequence[Attribute], value: float) -> int:
    """Among a number's bands, which are followed by its gap."""
    return -1 if np.isnan(value) else sum(band.high is not None and value > band.high for band in attributes)


def _looked_up(model: Model) -> Mapping[str, Sequence[str | float]]:
    """The levels that the recipe knows of each input that it turns into a rate or a rank."""
    outputs = (output for transform in model.recipe.transforms for output in transform.outputs)
    made = (o.expr.otherwise if isinstance(o.expr, If) else o.expr for o in outputs if o.column.numeric)
    return {min(reads(expr)): expr.keys for expr in made if isinstance(expr, Lookup) and reads(expr)}
