"""Scores beside outcomes: a model's out-of-fold or holdout predictions, or a batch's."""

from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache, partial, reduce
from pathlib import Path
from typing import Any

import numpy as np

from dm_lib.core import sql
from dm_lib.core.db import Db, connect
from dm_lib.core.table import FOLD, OUTCOME, ROW, Column, Relation, Table, parquet, write_parquet
from dm_lib.evaluate.ranking import Ranking, ranking_of
from dm_lib.model.task import ManyClasses, Task

VALIDATION = "fold >= 0"
HOLDOUT = "fold < 0"


@dataclass(frozen=True, eq=False)
class Predictions:
    """Arrays with an entry for each row. With many classes, `scores` has a column for each."""

    task: Task
    outcome: np.ndarray
    scores: np.ndarray
    weight: np.ndarray
    position: np.ndarray
    """The row's place in its table, in rising order."""
    unit: np.ndarray
    """A hash that is equal for rows that share a key, since those are resampled together."""
    fold: np.ndarray
    value: np.ndarray | None = None
    """What a hit in each row is worth, where that is a column. NaN where it is not known."""
    priority: np.ndarray | None = None
    """What to rank by in place of the score."""
    out_of_fold: bool = False

    @classmethod
    def of(
        cls, task: Task, outcome: np.ndarray, scores: np.ndarray, weight: np.ndarray | None = None
    ) -> "Predictions":
        """Of rows that have no key and no folds."""
        position, ones = np.arange(len(outcome)), np.ones(len(outcome))
        # Drawn, since units in step with a sorted file would all be alike, and intervals too narrow.
        unit = np.random.default_rng(0).integers(2**32, size=len(outcome), dtype=np.uint32)
        fold = np.zeros(len(outcome), np.int8)
        return cls(task, outcome, scores, ones if weight is None else weight, position, unit, fold)

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def hits(self) -> np.ndarray:
        """What a ranking gathers: 1 for the positive class and 0 for any other, or the amount."""
        if isinstance(self.task, ManyClasses):
            return np.asarray(self.outcome == self.task.classes.index(self.task.positive), float)
        return self.outcome

    @property
    def ranked(self) -> np.ndarray:
        """What each row is ranked by."""
        return self.task.ranked(self.scores) if self.priority is None else self.priority

    @property
    def worth(self) -> np.ndarray | None:
        """`value`, in which a hit whose value is missing counts as the average of the others."""
        if self.value is None:
            return None
        known = np.where(np.isnan(self.value), 0, self.weight * self.hits)
        average = known @ np.nan_to_num(self.value) / (known.sum() or 1)
        return np.where(np.isnan(self.value), average, self.value)

    @cached_property
    def ranking(self) -> Ranking:
        ranking = ranking_of(self.ranked, self.hits, self.weight, self.worth, not self.task.classes)
        return replace(ranking, out_of_fold=self.out_of_fold)

    def rows(self, which: np.ndarray) -> "Predictions":
        arrays = {f.name: getattr(self, f.name) for f in fields(self)}
        kept: dict[str, Any] = {
            name: each[which] for name, each in arrays.items() if isinstance(each, np.ndarray)
        }
        return replace(self, **kept)


def write_predictions(
    db: Db,
    rows: Relation,
    key: str | None,
    weight: str,
    task: Task,
    positions: np.ndarray,
    scores: np.ndarray,
    path: Path,
) -> None:
    """Store the scores of the rows at these positions. `rows` carries the split, and `weight` is SQL over it."""
    by_class = {f"score_{n}": column.copy() for n, column in enumerate(scores.T)} if scores.ndim > 1 else {}
    db.register("scored", {"position": positions, "score": task.ranked(scores).copy(), **by_class})
    known = f"""(SELECT {ROW} AS position, {sql.name(key) if key else "NULL::VARCHAR"} AS key, {FOLD} AS fold,
                        {OUTCOME} AS outcome, ({weight})::DOUBLE AS weight FROM {rows.sql})"""
    write_parquet(db, f"FROM {known} JOIN scored USING (position) ORDER BY position", path)


def stored_predictions(path: Path, folds: str) -> str:
    """Text that can follow FROM. `folds` is a condition on `fold`, such as VALIDATION."""
    return f"(FROM {parquet(path)} WHERE {folds})"


@lru_cache(maxsize=48)
def read_predictions(path: Path, task: Task, folds: str) -> Predictions:
    many = isinstance(task, ManyClasses)
    names = [f"score_{n}" for n in range(len(task.classes))] if many else ["score"]
    with connect() as db:
        outcome, weight, position, unit, fold, *scores = db.arrays(f"""
            SELECT outcome, weight, position, CASE WHEN key IS NULL THEN hash(position) ELSE hash(key) END, fold,
                   {", ".join(names)} FROM {stored_predictions(path, folds)}""")
    scored = np.column_stack(scores) if many else scores[0]
    return Predictions(
        task, outcome, scored, as_cases(weight), position, unit, fold, out_of_fold=folds == VALIDATION
    )


def as_cases(weight: np.ndarray) -> np.ndarray:
    """Weights that average under 1 are shares and not counts, so they are scaled to the number of rows."""
    return weight / weight.mean() if 0 < weight.sum() < len(weight) else weight


@lru_cache(maxsize=48)
def with_values(predictions: Predictions, table: Table, column: Column) -> Predictions:
    """An amount is its own value, so a regression takes none from a column."""
    if not predictions.task.classes:
        return predictions
    with connect() as db:
        db.register("wanted", {ROW: predictions.position})
        (value,) = db.arrays(
            f"SELECT {column.sql}::DOUBLE FROM {table.numbered.sql} JOIN wanted USING ({ROW}) ORDER BY {ROW}"
        )
    return replace(predictions, value=value)


@lru_cache(maxsize=16)
def of_class(predictions: Predictions, name: str | None) -> Predictions:
    """With many classes, the same predictions ranked for another of them."""
    task = predictions.task
    if not isinstance(task, ManyClasses) or name in (None, task.positive):
        return predictions
    return replace(predictions, task=ManyClasses(task.target, str(name), task.classes), value=None)


@lru_cache(maxsize=16)
def matched(*each: Predictions) -> tuple[Predictions, ...]:
    """Each on the rows that all of them have, so that their figures and resamples pair up."""
    if all(np.array_equal(each[0].position, other.position) for other in each):
        return each
    shared = reduce(partial(np.intersect1d, assume_unique=True), (one.position for one in each))
    return tuple(one.rows(np.searchsorted(one.position, shared)) for one in each)
