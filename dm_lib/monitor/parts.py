"""Counting one part of a batch, on whichever machine holds it."""

import numpy as np

from dm_lib.core.db import Db
from dm_lib.core.table import Relation
from dm_lib.model.model import Model
from dm_lib.model.scored import as_relation
from dm_lib.monitor.drift import Counts, count_batch
from dm_lib.monitor.reference import Reference
from dm_lib.monitor.watching import watched
from dm_lib.prepare.population import eligible


def count_part(model: Model, reference: Reference, ignore_case: bool, db: Db, rows: Relation) -> Counts:
    """The inputs and the scores of the eligible rows."""
    scores = model.task.ranked(model.score(db, rows))
    inputs = watched(rows.where(eligible(model.population, rows)), model.recipe.inputs, ignore_case)
    db.run(f"CREATE OR REPLACE TEMP TABLE part AS FROM {inputs.sql}")
    return count_batch(
        db, reference, Relation("part", inputs.columns), as_relation(db, scores[~np.isnan(scores)])
    )
