"""Batches: each is scored by the live model, held against its reference, and given a verdict."""

from pathlib import Path

import numpy as np

from dm_lib.core import sql
from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError
from dm_lib.core.output import write_rows
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.table import ROW, Relation, Table, fold, write_parquet
from dm_lib.evaluate.ranking import rank_arrays
from dm_lib.evaluate.skill import Skill, skill
from dm_lib.model.scored import as_relation, with_scores
from dm_lib.model.task import Task
from dm_lib.monitor.drift import Drift, measure
from dm_lib.monitor.evidently_report import report_html
from dm_lib.monitor.reference import SCORE_COLUMN
from dm_lib.monitor.verdict import Delivered, judge
from dm_lib.project.deployment import Deployments, draw_sample, watched
from dm_lib.project.intake import Delivery
from dm_lib.project.modeling import Modeling
from dm_lib.project.scoring import Scoring
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.records import Batch, Deployment, DriftReport
from dm_lib.store.snapshots import Snapshots


class Monitoring:
    def __init__(
        self,
        catalog: Catalog,
        files: Snapshots,
        modeling: Modeling,
        scoring: Scoring,
        deployments: Deployments,
    ) -> None:
        self._catalog, self._files, self._modeling = catalog, files, modeling
        self._scoring, self._deployments = scoring, deployments

    def batches(self, deployment: Entry[Deployment]) -> list[Entry[Batch]]:
        """Oldest first."""
        return [entry for entry in self._catalog.all(Batch) if entry.body.deployment == deployment.id]

    @property
    def latest(self) -> Batch | None:
        """The live deployment's last batch."""
        batches = self.batches(self._deployments.live) if self._deployments.live else []
        return batches[-1].body if batches else None

    def batch(self, id: int) -> Entry[Batch]:
        return self._catalog.get(Batch, id)

    def drift(self, batch: Batch) -> Drift:
        return self._files.load(batch.drift_file, Drift)

    def check(self, delivery: Delivery, name: str | None = None, progress: Progress = silent) -> Entry[Batch]:
        """Score and record a batch. The same rows, loaded again, give their first record."""
        if not (live := self._deployments.live):
            raise UserError("No model is deployed. Deploy one on the Deployment page, or with “dm deploy”.")
        deployment, candidate = live.body, self._deployments.scorer
        model = self._modeling.model(candidate)
        with connect() as db, self._files.scratch() as folder:
            intake = self._scoring.take_in(db, candidate, delivery, folder, part(progress, 0, 0.35))
            if not intake.rows.rows:
                raise UserError(f"“{delivery.name}” has no rows. Load a batch that has some.")
            if len(intake.absent) == len(model.recipe.inputs):
                raise UserError(
                    f"“{delivery.name}” has none of the model’s columns. Check that it is the right file."
                )
            digest = _digest(db, intake.rows)
            if earlier := self._recorded(live, digest):
                return earlier

            numbered = Relation(f"(SELECT *, {ROW} FROM {intake.rows.sql})", intake.rows.columns)
            inputs = watched(numbered, model.recipe.inputs, deployment.ignore_case, (ROW,))
            scores, scored, delivered, contacts, remarks = None, None, None, 0, intake.remarks
            if intake.refusal:
                remarks += (f"The batch was not scored. {intake.refusal}",)
            else:
                values = model.score(db, intake.rows, intake.rows.rows, part(progress, 0.35, 0.65))
                scores, contacts = as_relation(db, values), deployment.policy.contacts(values)
                scored = _write(db, with_scores(intake.imported.original, scores), folder / "scored.parquet")
                delivered = _delivered(db, model.task, intake.rows, values, deployment.promised)

            progress(0.75, "Measuring drift")
            drift = measure(db, self._deployments.reference(deployment), inputs, scores)
            unreadable = {c.name: intake.unreadable.get(fold(c.name), 0) for c in inputs.columns}
            batch = Batch(
                deployment=live.id,
                name=name or delivery.name,
                digest=digest,
                rows=intake.rows.rows,
                scored=self._files.keep_table("batches", scored) if scored else None,
                contacts=contacts,
                sample=self._files.keep_table("batches", draw_sample(db, _beside(inputs, scores), folder)),
                drift_file=self._files.save("batches", drift),
                verdict=judge(drift, delivered, unreadable),
                delivered=delivered,
                remarks=remarks,
            )
        with self._catalog.transaction() as records:
            if not self._recorded(live, digest):
                records.append(batch)
        return next(entry for entry in self.batches(live) if entry.body.digest == digest)

    def export(self, batch: Batch, out: Path, contacts_only: bool = False) -> None:
        """Write the batch with its scores: every row in order, or those to contact, the best first."""
        if not batch.scored:
            raise UserError(f"“{batch.name}” could not be scored. Correct it, and load it again.")
        rows: Relation = self._files.table(batch.scored)
        if contacts_only:
            best = f"(FROM {rows.sql} ORDER BY score DESC, hash({ROW}) LIMIT {batch.contacts})"
            rows = Relation(best, rows.columns)
        write_rows(rows, out)

    def report(self, batch: Entry[Batch]) -> Path | None:
        """Evidently's report on the batch, if `build_report` has made it."""
        made = [entry.body for entry in self._catalog.all(DriftReport) if entry.body.batch == batch.id]
        return self._files.path(made[-1].html_file) if made else None

    def build_report(self, batch: Entry[Batch], progress: Progress = silent) -> Path:
        if made := self.report(batch):
            return made
        progress(0.2, "Evidently is drawing its report")
        deployment = self._catalog.get(Deployment, batch.body.deployment).body
        samples = self._files.table(deployment.sample), self._files.table(batch.body.sample)
        with connect() as db, self._files.scratch() as folder:
            html = report_html(db, self._deployments.reference(deployment), self.drift(batch.body), *samples)
            (folder / "report.html").write_text(html, encoding="utf-8")
            file = self._files.keep("batches", folder / "report.html")
        self._catalog.add(DriftReport(batch.id, file))
        return self._files.path(file)

    def _recorded(self, deployment: Entry[Deployment], digest: str) -> Entry[Batch] | None:
        return next((entry for entry in self.batches(deployment) if entry.body.digest == digest), None)


def _digest(db: Db, rows: Table) -> str:
    """Equal for equal rows in the same order. A new DuckDB may hash differently, and so record one twice."""
    return str(db.value(f"SELECT sum(hash({ROW}, {', '.join(map(sql.name, rows.names))})) FROM {rows.sql}"))


def _write(db: Db, rows: Relation, path: Path) -> Table:
    return Table.at(path, rows.columns, write_parquet(db, f"FROM {rows.sql}", path))


def _beside(inputs: Relation, scores: Relation | None) -> Relation:
    if not scores:
        return Relation(f'(SELECT *, NULL::DOUBLE AS "{SCORE_COLUMN}" FROM {inputs.sql})', inputs.columns)
    joined = f"{inputs.sql} i POSITIONAL JOIN {scores.sql} s"
    return Relation(f'(SELECT i.*, s.score AS "{SCORE_COLUMN}" FROM {joined})', inputs.columns)


def _delivered(db: Db, task: Task, rows: Table, scores: np.ndarray, promised: Skill) -> Delivered | None:
    """How the scores fared, if the batch came with outcomes."""
    if not rows.find(task.target):
        return None
    (outcome,) = db.arrays(f"SELECT {task.outcome(rows)} FROM {rows.sql}")
    known = ~np.isnan(outcome)
    if not known.any():
        return None
    achieved = skill(rank_arrays(db, scores[known], outcome[known]))
    return Delivered(
        rows=int(known.sum()),
        responders=int(outcome[known].sum()),
        expected=float(scores[known].sum()),
        auc=achieved.auc if achieved else None,
        lift=achieved.lift if achieved else None,
        promised_auc=promised.auc,
        promised_lift=promised.lift,
    )
