"""Scoring a batch with the challengers. Their scores are kept for comparison, and never reach a list."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import mkdtemp

import numpy as np

from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.progress import silent
from dm_lib.core.table import Relation, Table
from dm_lib.core.words import listing
from dm_lib.model.codes import respelled, respellings
from dm_lib.model.scored import with_scores
from dm_lib.model.task import Task
from dm_lib.project.intake import Delivery
from dm_lib.project.lines import Version
from dm_lib.project.modeling import Candidate, Modeling
from dm_lib.project.scoring import Scoring
from dm_lib.store.batches import Shadow
from dm_lib.store.snapshots import Snapshots


def shadows(
    db: Db,
    files: Snapshots,
    modeling: Modeling,
    scoring: Scoring,
    challengers: Sequence[Version],
    task: Task,
    rows: Table,
    delivery: Delivery | None,
    folder: Path,
) -> tuple[list[Shadow], list[str]]:
    """Those of the challengers that can score the champion's `rows`, and a remark on each that cannot."""

    def scores(candidate: Candidate, place: Path) -> np.ndarray:
        model = modeling.model(candidate)
        if model.task != task:
            raise UserError(f"It predicts {model.task.describe()}, and the champion {task.describe()}.")
        if not (absent := [column.name for column in model.inputs if not rows.find(column.name)]):
            changes = respellings(db, scoring.levels(candidate), rows)
            return model.score(
                db, Relation(f"({respelled(rows, changes)})", rows.columns) if changes else rows
            )
        # Table steps of its own may make the columns that it lacks.
        found = scoring.score(db, candidate, delivery, place, silent) if delivery else None
        if not found or found.intake.rows.rows != rows.rows:
            raise UserError(f"It needs {listing(absent)}.")
        return found.values

    made, remarks = [], []
    for version in challengers:
        candidate, place = modeling.candidate(version.body.model), Path(mkdtemp(dir=folder))
        try:
            outputs = with_scores(db, Relation("(SELECT 1)", ()), task, scores(candidate, place), None)
        except UserError as refusal:
            remarks.append(f"The challenger {candidate.label} was not scored. {refusal}")
            continue
        table = Table.write(db, outputs.query, place / "shadow.parquet", outputs.columns)
        made.append(Shadow(version.id, files.keep_table("batches", table)))
    return made, remarks
