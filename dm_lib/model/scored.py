"""New rows with their scores beside them."""

import numpy as np

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.table import Column, Relation, fold, unique_names

SCORE = Column("score", "number")


def as_relation(db: Db, scores: np.ndarray) -> Relation:
    db.register("scores", {SCORE.name: scores})
    return Relation("scores", (SCORE,))


def with_scores(rows: Relation, scores: Relation) -> Relation:
    """The rows in order, plus `score`. A column of their own by that name is kept as `score_input`."""
    (spare,) = unique_names([f"{SCORE.name}_input"], rows.names)
    columns = [Column(spare, c.type) if fold(c.name) == SCORE.name else c for c in rows.columns]
    cells = [
        f"r.{sql.name(old.name)} AS {sql.name(new.name)}"
        for old, new in zip(rows.columns, columns, strict=True)
    ]
    joined = f"{rows.sql} r POSITIONAL JOIN {scores.sql} s"
    return Relation(f"(SELECT {', '.join(cells)}, s.{SCORE.name} FROM {joined})", (*columns, SCORE))
