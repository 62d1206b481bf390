"""What the training rows are like: the yardstick of every explanation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import numpy as np
import pyarrow as pa

from dm_lib.core.db import Db
from dm_lib.core.table import Column, Relation
from dm_lib.explain.rows import Rows, inputs_of
from dm_lib.model.model import Model
from dm_lib.profile.bins import EPOCH, value_text

_ROWS = 400
_USUAL_NUMBERS = 12
_USUAL_LEVELS = 24


@dataclass(frozen=True)
class Spread:
    """An input's distinct values with their shares of the rows: in order, or for levels the commonest first."""

    column: Column
    values: Sequence[Any]
    shares: np.ndarray
    gaps: float

    @property
    def ordered(self) -> bool:
        return self.column.numeric or self.column.temporal

    @property
    def typical(self) -> Any:
        """The median or the commonest level; or None, if that is to be missing."""
        if self.gaps > (0.5 if self.ordered else self.shares.max(initial=0)):
            return None
        return self.values[self.places([0.5])[0] if self.ordered else 0]

    @property
    def usual(self) -> list[tuple[Any, float]]:
        """A few values that stand for all, with their shares. If there are many, each stands for an equal slice."""
        most = _USUAL_NUMBERS if self.ordered else _USUAL_LEVELS
        places, shares = np.arange(len(self.values)), self.shares
        if len(places) > most:
            places, slices = np.unique(self.places((np.arange(most) + 0.5) / most), return_counts=True)
            shares = slices / most * (1 - self.gaps)
        known = [(self.values[n], share) for n, share in zip(places.tolist(), shares.tolist(), strict=True)]
        return known + [(None, self.gaps)] * bool(self.gaps)

    def places(self, quantiles: Sequence[float] | np.ndarray) -> list[int]:
        """Where in `values` these quantiles of the known values are."""
        places: list[int] = _slices(self.shares, quantiles).tolist()
        return places


@dataclass(frozen=True)
class Background:
    spreads: Mapping[str, Spread]
    """For each of the recipe's inputs, in order."""
    rows: Rows
    """Some of the rows, drawn in proportion to their weights."""

    @classmethod
    def of(cls, db: Db, model: Model, sample: Relation, weight: str = "1") -> "Background":
        """`sample` holds training rows, and `weight` is SQL for a row's weight."""
        raw = db.arrow(inputs_of(model, sample))
        (weights,) = db.arrays(f"SELECT ({weight})::DOUBLE FROM {sample.sql}")
        spreads = {c.name: _spread(c, raw[c.name], weights / weights.sum()) for c in model.recipe.inputs}
        order = np.random.default_rng(0).permutation(len(raw))
        if len(raw) > _ROWS or np.ptp(weights):
            order = order[_slices(weights[order], (np.arange(_ROWS) + 0.5) / _ROWS)]
        return cls(spreads, Rows.of(db, model, raw.take(order)))

    @property
    def typical(self) -> dict[str, Any]:
        return {name: spread.typical for name, spread in self.spreads.items()}


def spelled(value: Any) -> str:
    """A raw value as people write it."""
    match value:
        case None:
            return "missing"
        case bool():
            return "true" if value else "false"
        case int() | float():
            return value_text(value)
        case datetime():
            return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    return str(value).strip() or "blank"


def position(value: float | date) -> float:
    """A number itself, or a date's seconds from 1970."""
    if not isinstance(value, date):
        return float(value)
    moment = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
    return (moment - EPOCH).total_seconds()


def _spread(column: Column, values: pa.ChunkedArray, shares: np.ndarray) -> Spread:
    order = [("value", "ascending")]
    if not (column.numeric or column.temporal):
        order.insert(0, ("share_sum", "descending"))
    groups = pa.table({"value": values, "share": shares}).group_by("value", use_threads=False)
    summed = groups.aggregate([("share", "sum")])
    known, gaps = summed.drop_null().sort_by(order), shares[values.is_null().to_numpy()].sum()
    return Spread(column, known["value"].to_pylist(), known["share_sum"].to_numpy(), float(gaps))


def _slices(weights: np.ndarray, quantiles: Sequence[float] | np.ndarray) -> np.ndarray:
    """The place of the item at each quantile of the running weight."""
    running = np.cumsum(weights)
    return np.searchsorted(running / running[-1], quantiles)
