"""New rows with their scores beside them."""

from collections.abc import Sequence

import numpy as np

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.table import Column, Relation, fold, unique_names
from dm_lib.core.words import count
from dm_lib.model.task import ManyClasses, Task
from dm_lib.prepare.population import Population

SCORE = Column("score", "number")
PREDICTION = Column("prediction", "text")
NOTE = Column("score_note", "text")


def as_relation(db: Db, scores: np.ndarray) -> Relation:
    """One score for each row. DuckDB reads the NaN of an ineligible row as NULL."""
    db.register("scores", {SCORE.name: np.ascontiguousarray(scores)})
    return Relation("scores", (SCORE,))


def score_columns(task: Task) -> list[Column]:
    """`score`; or with many classes `score_<class>` for each, in their order."""
    if not isinstance(task, ManyClasses):
        return [SCORE]
    return [Column(name, "number") for name in unique_names(f"score_{name}" for name in task.classes)]


def ranked_column(task: Task) -> Column:
    """The one of those that a campaign ranks by."""
    return score_columns(task)[task.classes.index(task.positive) if isinstance(task, ManyClasses) else 0]


def with_scores(
    db: Db,
    rows: Relation,
    task: Task,
    scores: np.ndarray,
    population: Population | None,
    more: Sequence[Relation] = (),
) -> Relation:
    """The rows in order, plus the task's outputs, and under a population filter a note that explains a blank.

    The columns of `more`, whose rows are in the same order, come last. A column of the rows' own by any of
    those names is kept, with `_input` added.
    """
    arrays = {f"c{n}": np.ascontiguousarray(column) for n, column in enumerate(np.atleast_2d(scores.T))}
    added = {column: f"s.{name}" for column, name in zip(score_columns(task), arrays, strict=True)}
    if isinstance(task, ManyClasses):
        arrays["best"] = scores.argmax(axis=1) + 1
        names = ", ".join(map(sql.literal, task.classes))
        added = {PREDICTION: f"CASE WHEN s.c0 IS NOT NULL THEN [{names}][s.best] END"} | added
    if population:
        (note,) = unique_names([NOTE.name], (column.name for column in added))
        reason = sql.literal(f"Not eligible: {population.formula}")
        added[Column(note, NOTE.type)] = f"CASE WHEN s.c0 IS NULL THEN {reason} END"
    db.register("outputs", arrays)
    added |= {
        column: f"m{n}.{sql.name(column.name)}" for n, each in enumerate(more) for column in each.columns
    }
    joins = "".join(f" POSITIONAL JOIN {each.sql} m{n}" for n, each in enumerate(more))

    cells, outputs = {}, [column.name for column in added]
    for column in rows.columns:
        name = kept_name(column.name, rows.names, outputs)
        cells[Column(name, column.type)] = f"r.{sql.name(column.name)}"
    select = ", ".join(f"{cell} AS {sql.name(column.name)}" for column, cell in (cells | added).items())
    return Relation(f"(SELECT {select} FROM {rows.sql} r POSITIONAL JOIN outputs s{joins})", (*cells, *added))


def kept_name(name: str, given: Sequence[str], outputs: Sequence[str]) -> str:
    """What one of the given columns is called beside the outputs."""
    if fold(name) not in map(fold, outputs):
        return name
    return unique_names([f"{name if name in outputs else fold(name)}_input"], [*given, *outputs])[0]


def ineligible_remark(ranked: np.ndarray) -> list[str]:
    blank = int(np.isnan(ranked).sum())
    return [f"The population filter leaves {count(blank, 'row')} without a score."] * bool(blank)
