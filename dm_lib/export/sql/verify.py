"""Running a model's query on real rows and edge rows, against the model itself."""

from dataclasses import replace

import numpy as np
from msgspec import Struct

from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.table import Relation
from dm_lib.export.edges import edge_rows
from dm_lib.export.sql.dialects import DUCKDB
from dm_lib.export.sql.query import Source, to_select
from dm_lib.model.model import Model
from dm_lib.model.scored import score_columns
from dm_lib.prepare.recipe import conform

TOLERANCE = 1e-9
REAL_ROWS = 1000


class Check(Struct, frozen=True):
    rows: int
    edge_rows: int
    difference: float
    """The largest. For an amount beyond 1, it is a share of the amount."""


def trial_rows(db: Db, model: Model, sample: Relation) -> tuple[Relation, int]:
    """The temporary table `trial`, of the sample's first rows and then the edge rows; and how many are real."""
    real, edges = conform(sample, model.inputs), edge_rows(db, model, sample)
    db.run(f"CREATE OR REPLACE TEMP TABLE trial AS {real.query} LIMIT {REAL_ROWS}")
    count = db.value("SELECT count(*) FROM trial")
    db.run(f"INSERT INTO trial {edges.query}")
    return Relation("trial", real.columns), count


def verify(db: Db, model: Model, source: Source, sample: Relation) -> Check:
    """Refuses if the query, in DuckDB's dialect, does not give the model's scores."""
    rows, real = trial_rows(db, model, sample)
    query = to_select(db, model, DUCKDB, replace(source, table=rows.sql, keep=()))
    db.run("PRAGMA disable_optimizer")  # on a forest it takes several times as long as all the rest
    found = np.array([row[-len(score_columns(model.task)) :] for row in db.rows(query)], float)
    db.run("PRAGMA enable_optimizer")
    expected = model.score(db, rows)
    if (worst := difference(found, expected)) > TOLERANCE:
        raise UserError(
            f"The query’s scores differ from the model’s by up to {worst:.2g}, so nothing was written. "
            "Export a portable model file, or choose another model."
        )
    return Check(real, len(expected) - real, worst)


def difference(found: np.ndarray, expected: np.ndarray) -> float:
    """Infinite if only one of them is blank in some row."""
    found = found.reshape(expected.shape)
    gaps = np.abs(found - expected) / np.maximum(1, np.abs(expected))
    return float(np.where(np.isnan(found) & np.isnan(expected), 0, np.nan_to_num(gaps, nan=np.inf)).max())
