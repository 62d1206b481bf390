"""New rows with their scores beside them."""

import numpy as np

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.table import Column, Relation, fold, unique_names
from dm_lib.core.words import count
from dm_lib.prepare.population import Population

SCORE = Column("score", "number")
NOTE = Column("score_note", "text")


def as_relation(db: Db, scores: np.ndarray) -> Relation:
    """DuckDB reads the NaN of an ineligible row as NULL."""
    db.register("scores", {SCORE.name: scores})
    return Relation("scores", (SCORE,))


def with_scores(rows: Relation, scores: Relation, population: Population | None) -> Relation:
    """The rows in order, plus `score`, and under a population filter `score_note`, which explains a blank.

    A column of the rows' own by either name is kept, with `_input` added.
    """
    added = {SCORE: f"s.{SCORE.name}"}
    if population:
        added[NOTE] = (
            f"CASE WHEN s.{SCORE.name} IS NULL THEN {sql.literal(f'Not eligible: {population.formula}')} END"
        )
    cells = {}
    for column in rows.columns:
        clashes = fold(column.name) in (each.name for each in added)
        name = unique_names([f"{fold(column.name)}_input"], rows.names)[0] if clashes else column.name
        cells[Column(name, column.type)] = f"r.{sql.name(column.name)}"
    select = ", ".join(f"{cell} AS {sql.name(column.name)}" for column, cell in (cells | added).items())
    return Relation(f"(SELECT {select} FROM {rows.sql} r POSITIONAL JOIN {scores.sql} s)", (*cells, *added))


def ineligible_remark(scores: np.ndarray) -> list[str]:
    blank = int(np.isnan(scores).sum())
    return [f"The population filter leaves {count(blank, 'row')} without a score."] * bool(blank)
