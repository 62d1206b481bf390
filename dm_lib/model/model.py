"""A trained model: plain data that scores raw rows."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.progress import Progress, silent
from dm_lib.core.table import Column, Relation
from dm_lib.model.predictor import Calibration, Predictor
from dm_lib.model.task import Task
from dm_lib.prepare.population import Population
from dm_lib.prepare.recipe import FittedRecipe, conform

_CELLS_AT_ONCE = 8_000_000


class Provenance(Struct, frozen=True):
    learner: str
    rows: int
    seed: int
    versions: dict[str, str]


class Model(Struct, frozen=True):
    task: Task
    population: Population | None
    recipe: FittedRecipe
    predictor: Predictor
    calibration: Calibration
    importance: dict[str, float]
    """Each input's share of what the model relies on."""
    provenance: Provenance

    @property
    def inputs(self) -> tuple[Column, ...]:
        """The raw columns that scoring needs."""
        return tuple(
            dict.fromkeys([*self.recipe.inputs, *(self.population.inputs if self.population else ())])
        )

    def score(self, db: Db, raw: Relation, rows: int = 0, progress: Progress = silent) -> np.ndarray:
        """The probability of the positive class for each row, in order; NaN for one that is not eligible.

        `rows` only scales the progress.
        """
        scores, done = [np.empty(0)], 0
        for features in matrices(db, self.recipe.apply(raw)):
            progress(done / max(rows, done, 1), "Scoring")
            scores.append(self.calibration.probability(self.predictor.margin(features)))
            done += len(features)
        if not self.population:
            return np.concatenate(scores)
        rows_given = conform(raw, self.population.inputs) if self.population.inputs else raw
        (wanted,) = db.arrays(f"SELECT {self.population.holds(rows_given)} FROM {rows_given.sql}")
        return np.where(wanted, np.concatenate(scores), np.nan)


def matrices(db: Db, features: Relation) -> Iterator[np.ndarray]:
    """Numeric rows in order, as matrices of bounded size with NaN for NULL."""
    cells = ", ".join(f"coalesce({sql.name(name)}::DOUBLE, 'NaN'::DOUBLE)" for name in features.names)
    rows = min(200_000, _CELLS_AT_ONCE // len(features.columns))
    for batch in db.batches(f"SELECT {cells} FROM {features.sql}", rows):
        # Arrow's own to_numpy() would import pandas.
        yield np.array([np.from_dlpack(column) for column in batch.columns]).T
