"""A model's stored predictions: out-of-fold for training rows, and from the final model for the holdout."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from dm_lib.core import sql
from dm_lib.core.db import Db, connect
from dm_lib.core.table import FOLD, OUTCOME, ROW, Relation, Table, parquet, write_parquet
from dm_lib.evaluate.ranking import Ranking, rank

VALIDATION = "fold >= 0"
HOLDOUT = "fold < 0"


def write_predictions(
    db: Db, rows: Relation, key: str | None, positions: np.ndarray, scores: np.ndarray, path: Path
) -> None:
    """Store the scores of the rows at these positions. `rows` carries the split."""
    db.register("scored", {"position": positions, "score": scores})
    write_parquet(
        db,
        f"""SELECT s.position, {f"r.{sql.name(key)}" if key else "NULL::VARCHAR"} AS key, r.{FOLD} AS fold,
                   r.{OUTCOME} AS outcome, 1::DOUBLE AS weight, s.score
            FROM scored s JOIN {rows.sql} r ON s.position = r.{ROW} ORDER BY s.position""",
        path,
    )


def predictions(path: Path, folds: str) -> str:
    """Text that can follow FROM. `folds` is a condition on `fold`, such as VALIDATION."""
    return f"(FROM {parquet(path)} WHERE {folds})"


@lru_cache(maxsize=32)
def rank_predictions(path: Path, folds: str, values: tuple[Table, str] | None = None) -> Ranking:
    """`values` is the table that was split, and its column that gives each response's value."""
    source, value = predictions(path, folds), "1"
    if values:
        table, name = values
        worth = f"(SELECT {ROW} AS position, {table.column(name).sql} AS value FROM {table.sql})"
        source, value = f"{source} JOIN {worth} USING (position)", "value"
    with connect() as db:
        return rank(db, source, "score", "outcome", "weight", value)
