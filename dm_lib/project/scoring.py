"""Scoring a file with any of the project's models."""

from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from dm_lib.core.db import Db, connect
from dm_lib.core.output import check_destination, holds_text, write_rows
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.table import Relation, Table
from dm_lib.model.scored import ineligible_remark, with_scores
from dm_lib.monitor.drift import measure
from dm_lib.monitor.respell import respelled, respellings
from dm_lib.monitor.verdict import broken_columns
from dm_lib.monitor.watching import watched
from dm_lib.prepare.population import eligible
from dm_lib.project.building import Building
from dm_lib.project.intake import Delivery, Intake, Schema, take_in
from dm_lib.project.modeling import Candidate, Modeling
from dm_lib.project.tables import Tables
from dm_lib.store.catalog import Catalog
from dm_lib.store.records import Source
from dm_lib.store.snapshots import Snapshots

_ROWS_CHECKED = 20_000


@dataclass(frozen=True)
class Scored:
    rows: int
    remarks: tuple[str, ...]


class Scoring:
    def __init__(
        self, catalog: Catalog, files: Snapshots, tables: Tables, building: Building, modeling: Modeling
    ) -> None:
        self._catalog, self._files, self._tables = catalog, files, tables
        self._building, self._modeling = building, modeling

    def score_file(
        self, candidate: Candidate, delivery: Delivery, out: Path, progress: Progress = silent
    ) -> Scored:
        """Write the file's rows, in order, plus the task's outputs."""
        check_destination(out, Path(delivery.path or ""))
        with connect() as db, self._files.scratch() as folder:
            intake = self.take_in(db, candidate, delivery, folder, part(progress, 0, 0.4))
            if intake.refusal:
                raise intake.refusal
            model = self._modeling.model(candidate)
            scores = model.score(db, intake.rows, intake.rows.rows, part(progress, 0.4, 0.8))
            faults = self._feed_faults(db, candidate, intake.rows)
            progress(0.8, "Writing the scores")
            given = intake.spelled if holds_text(out) else intake.typed
            write_rows(with_scores(db, given, model.task, scores, model.population), out, db)
        blanks = ineligible_remark(model.task.ranked(scores))
        return Scored(len(scores), (*intake.remarks, *faults, *blanks))

    def schema(self, candidate: Candidate) -> Schema:
        source, model = (
            self._catalog.get(Source, candidate.design.source).body,
            self._modeling.model(candidate),
        )
        return Schema(
            self._building.lineage(source), self._building.imported(source), model.task.target, model.inputs
        )

    def take_in(
        self, db: Db, candidate: Candidate, delivery: Delivery, folder: Path, progress: Progress
    ) -> Intake:
        for given in filter(None, [delivery.path, *delivery.fresh.values()]):
            self._tables.permitted(Path(given))
        intake = take_in(db, self.schema(candidate), delivery, folder, self._tables.all(), progress)
        if not (changes := respellings(db, self._modeling.reference(candidate), intake.rows)):
            return intake
        path = folder / "respelled.parquet"
        rows = Table.write(db, respelled(intake.rows, changes), path, intake.rows.columns)
        remarks = [
            f"“{name}” is spelled differently from training, so “{new}” was read as “{old}”, and likewise."
            for name, pairs in changes.items()
            for new, old in islice(pairs.items(), 1)
        ]
        return replace(intake, rows=rows, remarks=(*intake.remarks, *remarks))

    def _feed_faults(self, db: Db, candidate: Candidate, rows: Table) -> list[str]:
        """Signs that a column arrives in other units, empty or recoded, judged on the first rows."""
        model = self._modeling.model(candidate)
        first = Relation(f"(FROM {rows.sql} LIMIT {_ROWS_CHECKED})", rows.columns)
        inputs = watched(
            first.where(eligible(model.population, first)), model.recipe.inputs, candidate.recipe.ignores_case
        )
        db.run(f"CREATE TEMP TABLE checked AS FROM {inputs.sql}")
        drift = measure(db, self._modeling.reference(candidate), Relation("checked", inputs.columns), None)
        return [f"Check “{c.name}” before using these scores: {c.change}." for c in broken_columns(drift)]
