"""Why a row scores as it does, by one method for every model.

An input's effect is the row's margin, less its average margin when that input alone takes each of its usual
values. If the model is a sum of one term for each input, that is the term less its average, so the effects add
up to the row's distance from the average. Where inputs interact, each is credited with what they do together.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from dm_lib.core.db import Db, connect
from dm_lib.core.table import Relation
from dm_lib.explain.background import Background, spelled
from dm_lib.explain.rows import Rows, Swaps, inputs_of
from dm_lib.model.families.linear import Additive, Linear
from dm_lib.model.model import Model
from dm_lib.model.predictor import Narrowed, Predictor, Weighted

_CELLS_IN_A_BATCH = 1_000_000
_NOISE = 1e-9


@dataclass(frozen=True)
class Reason:
    input: str
    value: Any
    typical: Any
    effect: float
    """In log-odds for classes, and in the target's units for amounts."""

    def __str__(self) -> str:
        usual = "" if self.value == self.typical else f" (typical {spelled(self.typical)})"
        way = "raises" if self.effect > 0 else "lowers"
        return f"{self.input} is {spelled(self.value)}{usual}: {way} the score"


@dataclass(frozen=True)
class Explained:
    """Some rows with their scores. `effects` has a row for each, and a column for each of `raw`'s."""

    raw: pa.Table
    scores: np.ndarray
    effects: np.ndarray
    typical: Mapping[str, Any]

    def reasons(self, most: int = 3, without: Collection[str] = ()) -> list[list[Reason]]:
        """For each row, its largest effects in either direction. An input that does nothing is no reason."""
        names, values = self.raw.column_names, [column.to_pylist() for column in self.raw.columns]
        effects = self.effects * [name not in without for name in names]
        largest = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :most]
        chosen = zip(largest.tolist(), np.take_along_axis(effects, largest, 1).tolist(), strict=True)
        return [
            [
                Reason(names[n], values[n][row], self.typical[names[n]], effect)
                for n, effect in zip(*pair, strict=True)
                if effect
            ]
            for row, pair in enumerate(chosen)
        ]


class Explainer:
    """With many classes, it explains the log-odds of the class `about`, by default the positive one."""

    def __init__(self, db: Db, model: Model, background: Background, about: str | None = None) -> None:
        self._model, self._typical, self._about = model, background.typical, about or model.task.positive
        usual = {name: spread.usual for name, spread in background.spreads.items()}
        self._offsets = np.zeros(len(usual))
        self._compare_with(db, usual)
        if _is_sum(model.predictor) and not self._swaps.tangled.any():
            # Then the average differs from any one value by a constant, and a single swap will do.
            self._offsets = self.rows(db, Rows.typed(db, model, [self._typical])).effects[0]
            self._compare_with(db, {name: [(value, 1.0)] for name, value in self._typical.items()})

    def batches(self, db: Db, raw: Relation) -> Iterator[Explained]:
        """Every row in order, eligible or not, in bounded memory. `db` is busy until the last batch."""
        with connect() as own:
            size = max(1, _CELLS_IN_A_BATCH // max(self._swaps.moved.shape[1], len(self._typical)))
            for batch in db.batches(inputs_of(self._model, raw), size):
                yield self.rows(own, Rows.of(own, self._model, pa.table(batch)))

    def rows(self, db: Db, rows: Rows) -> Explained:
        margin = self._model.margin(rows.features)
        pieces = map(self._level, self._swaps.margins(db, rows))
        averages = [np.add.reduceat(self._shares * piece, self._starts) for piece in pieces]
        own = self._level(margin[None]).T
        effects = own - np.hstack([np.empty((len(self._typical), 0)), *averages]).T + self._offsets
        effects[np.abs(effects) <= _NOISE * (1 + np.abs(own))] = 0
        return Explained(rows.raw, self._model.task.scores(margin), effects, self._typical)

    def _compare_with(self, db: Db, usual: Mapping[str, list[tuple[Any, float]]]) -> None:
        changes = [(name, value) for name, values in usual.items() for value, _ in values]
        self._swaps = Swaps.of(db, self._model, changes)
        self._shares = np.array([[share] for values in usual.values() for _, share in values])
        self._starts = np.cumsum([0, *map(len, usual.values())])[:-1]

    def _level(self, margins: np.ndarray) -> np.ndarray:
        """One number for each change and row."""
        if margins.ndim == 2:
            return margins
        place = self._model.task.classes.index(str(self._about))
        others = np.logaddexp.reduce(np.delete(margins, place, axis=2), axis=2)
        return np.asarray(margins[:, :, place] - others)


def explained(
    db: Db, model: Model, sample: Relation, raw: Relation, weight: str = "1"
) -> Iterator[Explained]:
    """The raw rows batch by batch, measured against a sample of training rows. `weight` is SQL over those."""
    return Explainer(db, model, Background.of(db, model, sample, weight)).batches(db, raw)


def _is_sum(predictor: Predictor) -> bool:
    match predictor:
        case Weighted(parts):
            return all(map(_is_sum, parts))
        case Narrowed(part):
            return _is_sum(part)
    return isinstance(predictor, Linear | Additive)
