"""Scoring a batch with the challengers. Their scores are kept for comparison, and never reach a list."""

from dataclasses import dataclass
from pathlib import Path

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


@dataclass(frozen=True)
class Shadowing:
    """`rows` are as the champion read them, and `delivery` is where they came from, if it is still at hand."""

    files: Snapshots
    modeling: Modeling
    scoring: Scoring
    db: Db
    task: Task
    rows: Table
    delivery: Delivery | None

    def of(self, version: Version, folder: Path) -> Shadow:
        try:
            scores = self._scores(self.modeling.candidate(version.body.model), folder)
        except UserError as refusal:
            return Shadow(version.id, None, refusal=str(refusal))
        outputs = with_scores(self.db, Relation("(SELECT 1)", ()), self.task, scores, None)
        table = Table.write(self.db, outputs.query, folder / "shadow.parquet", outputs.columns)
        return Shadow(version.id, self.files.keep_table("batches", table))

    def _scores(self, candidate: Candidate, folder: Path) -> np.ndarray:
        db, rows, model = self.db, self.rows, self.modeling.model(candidate)
        if model.task != self.task:
            raise UserError(f"It predicts {model.task.describe()}, and the champion {self.task.describe()}.")
        if not (absent := [column.name for column in model.inputs if not rows.find(column.name)]):
            changes = respellings(db, self.scoring.levels(candidate), rows)
            return model.score(
                db, Relation(f"({respelled(rows, changes)})", rows.columns) if changes else rows
            )
        # Table steps of its own may make the columns that it lacks.
        found = self.scoring.score(db, candidate, self.delivery, folder, silent) if self.delivery else None
        if not found or found.intake.rows.rows != rows.rows:
            raise UserError(f"It needs {listing(absent)}.")
        return found.values
