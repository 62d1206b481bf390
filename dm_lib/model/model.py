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


class Exhibit(Struct, frozen=True):
    """A table that a fit gives, such as coefficients with their errors. `note` says how to read it."""

    title: str
    headings: tuple[str, ...]
    rows: tuple[tuple[str | float | None, ...], ...]
    note: str = ""


class Model(Struct, frozen=True):
    task: Task
    population: Population | None
    recipe: FittedRecipe
    predictor: Predictor
    calibration: Calibration
    importance: dict[str, float]
    """Each input's share of what the model relies on."""
    provenance: Provenance
    exhibits: tuple[Exhibit, ...] = ()

    @property
    def inputs(self) -> tuple[Column, ...]:
        """The raw columns that scoring needs."""
        return tuple(
            dict.fromkeys([*self.recipe.inputs, *(self.population.inputs if self.population else ())])
        )

    def margin(self, features: np.ndarray) -> np.ndarray:
        """Calibrated margins for prepared rows."""
        return self.calibration.of(self.predictor.margin(features))

    def score(self, db: Db, raw: Relation, rows: int = 0, progress: Progress = silent) -> np.ndarray:
        """The task's scores for each row, in order; NaN for one that is not eligible.

        `rows` only scales the progress.
        """
        prepared, done = self.recipe.apply(raw), 0
        pieces = [self.margin(np.empty((0, len(prepared.columns))))]
        for features in matrices(db, prepared):
            progress(done / max(rows, done, 1), "Scoring")
            pieces.append(self.margin(features))
            done += len(features)
        scores = self.task.scores(np.concatenate(pieces))
        if self.population:
            rows_given = conform(raw, self.population.inputs) if self.population.inputs else raw
            (wanted,) = db.arrays(f"SELECT {self.population.holds(rows_given)} FROM {rows_given.sql}")
            scores[~wanted] = np.nan
        return scores


def matrices(db: Db, features: Relation) -> Iterator[np.ndarray]:
    """Numeric rows in order, as matrices of bounded size with NaN for NULL."""
    cells = ", ".join(f"coalesce({sql.name(name)}::DOUBLE, 'NaN'::DOUBLE)" for name in features.names)
    rows = min(200_000, _CELLS_AT_ONCE // len(features.columns))
    for batch in db.batches(f"SELECT {cells} FROM {features.sql}", rows):
        # Arrow's own to_numpy() would import pandas.
        yield np.array([np.from_dlpack(column) for column in batch.columns]).T
