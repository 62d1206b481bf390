"""Raw rows in memory beside their features, and the same rows with one input changed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.table import Relation
from dm_lib.model.model import Model, matrices
from dm_lib.prepare.recipe import conform

_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Rows:
    """`raw` has the recipe's inputs, in order."""

    raw: pa.Table
    features: np.ndarray

    @classmethod
    def of(cls, db: Db, model: Model, raw: pa.Table) -> "Rows":
        db.register("given", raw)
        # Arrow guesses types from the values, so each column is cast to the type that steps meet.
        columns = tuple(column.plain for column in model.recipe.inputs)
        cells = ", ".join(f"{sql.name(c.name)}::{c.sql_type} AS {sql.name(c.name)}" for c in columns)
        prepared = model.recipe.apply(Relation(f"(SELECT {cells} FROM given)", columns))
        return cls(raw, np.concatenate([np.empty((0, len(prepared.columns))), *matrices(db, prepared)]))

    @classmethod
    def typed(cls, db: Db, model: Model, records: Sequence[Mapping[str, Any]]) -> "Rows":
        """An input that a record does not name is missing."""
        columns = {c.name: [record.get(c.name) for record in records] for c in model.recipe.inputs}
        return cls.of(db, model, pa.table(columns))

    def __len__(self) -> int:
        return len(self.features)


@dataclass(frozen=True)
class Swaps:
    """Changes to try on any row, each of which sets one input to one value.

    A feature that is made from that input alone takes a value that is worked out once. Only where a feature
    has several inputs must every changed row pass through the recipe.
    """

    model: Model
    inputs: tuple[str, ...]
    values: Rows
    moved: np.ndarray
    """For each change, which features it can move."""
    tangled: np.ndarray

    @classmethod
    def of(cls, db: Db, model: Model, changes: Sequence[tuple[str, Any]]) -> "Swaps":
        origins, inputs = list(model.recipe.origins.values()), tuple(name for name, _ in changes)
        own = {name: np.array([name in behind for behind in origins]) for name in set(inputs)}
        moved = np.array([own[name] for name in inputs])
        tangled = np.asarray(moved[:, [len(behind) > 1 for behind in origins]].any(axis=1))
        return cls(model, inputs, Rows.typed(db, model, [dict([each]) for each in changes]), moved, tangled)

    def margins(self, db: Db, rows: Rows) -> Iterator[np.ndarray]:
        """For one piece of the rows after another, the calibrated margins by change and then by row."""
        width = max(self.moved.shape[1], len(self.model.recipe.inputs))
        size = max(1, _CELLS_AT_ONCE // (len(self.inputs) * width))
        for start in range(0, len(rows), size):
            piece = rows.features[start : start + size]
            changed = np.where(self.moved[:, None], self.values.features[:, None], piece)
            if self.tangled.any():
                remade = self._through_recipe(db, rows.raw.slice(start, size))
                changed[self.tangled] = remade.reshape(-1, *piece.shape)
            margin = self.model.margin(changed.reshape(-1, piece.shape[1]))
            yield margin.reshape(*changed.shape[:2], *margin.shape[1:])

    def _through_recipe(self, db: Db, raw: pa.Table) -> np.ndarray:
        changes = np.flatnonzero(self.tangled)
        which, row = np.repeat(changes, len(raw)), np.tile(np.arange(len(raw)), len(changes))
        both = pa.concat_tables([raw, self.values.raw], promote_options="permissive")
        inputs = np.array(self.inputs, object)[which]
        columns = {n: both[n].take(np.where(inputs == n, len(raw) + which, row)) for n in raw.column_names}
        return Rows.of(db, self.model, pa.table(columns)).features


def inputs_of(model: Model, raw: Relation) -> str:
    """A query for the recipe's inputs, as `Rows.of` takes them."""
    inputs = conform(raw, model.recipe.inputs)
    return f"SELECT {', '.join(f'{c.sql} AS {sql.name(c.name)}' for c in inputs.columns)} FROM {inputs.sql}"
