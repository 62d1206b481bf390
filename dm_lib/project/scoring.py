"""Scoring a file with any of the project's models."""

from dataclasses import dataclass
from pathlib import Path

from dm_lib.core.db import Db, connect
from dm_lib.core.output import check_destination, holds_text, write_rows
from dm_lib.core.progress import Progress, part, silent
from dm_lib.model.scored import as_relation, with_scores
from dm_lib.project.intake import Delivery, Intake, Schema, take_in
from dm_lib.project.modeling import Candidate, Modeling
from dm_lib.project.tables import Tables
from dm_lib.store.catalog import Catalog
from dm_lib.store.records import Source
from dm_lib.store.snapshots import Snapshots


@dataclass(frozen=True)
class Scored:
    rows: int
    remarks: tuple[str, ...]


class Scoring:
    def __init__(self, catalog: Catalog, files: Snapshots, tables: Tables, modeling: Modeling) -> None:
        self._catalog, self._files, self._tables, self._modeling = catalog, files, tables, modeling

    def score_file(
        self, candidate: Candidate, delivery: Delivery, out: Path, progress: Progress = silent
    ) -> Scored:
        """Write the file's rows, in order, plus `score`."""
        check_destination(out)
        with connect() as db, self._files.scratch() as folder:
            intake = self.take_in(db, candidate, delivery, folder, part(progress, 0, 0.4))
            if intake.refusal:
                raise intake.refusal
            model = self._modeling.model(candidate)
            scores = model.score(db, intake.rows, intake.rows.rows, part(progress, 0.4, 0.8))
            progress(0.8, "Writing the scores")
            given = intake.imported.original if holds_text(out) else intake.typed
            write_rows(with_scores(given, as_relation(db, scores)), out, db)
        return Scored(len(scores), intake.remarks)

    def take_in(
        self, db: Db, candidate: Candidate, delivery: Delivery, folder: Path, progress: Progress
    ) -> Intake:
        design = candidate.design
        sources = {name: self._catalog.get(Source, id).body for name, id in design.sources.items()}
        schema = Schema(design.dataset, sources, self._modeling.model(candidate).recipe.inputs)
        return take_in(db, schema, delivery, folder, self._tables.all(), progress)
