"""Batches: each is scored by the live model, held against its reference, and given a verdict."""

from pathlib import Path

import numpy as np

from dm_lib.core import sql
from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError
from dm_lib.core.output import write_rows
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.table import ROW, Relation, Table, fold, write_parquet
from dm_lib.core.words import listing
from dm_lib.evaluate.ranking import rank_arrays
from dm_lib.evaluate.skill import Skill, skill
from dm_lib.model.scored import as_relation, ineligible_remark, with_scores
from dm_lib.model.task import Task
from dm_lib.monitor.drift import Drift, measure
from dm_lib.monitor.evidently_report import report_html
from dm_lib.monitor.reference import SCORE_COLUMN
from dm_lib.monitor.verdict import Delivered, Verdict, judge
from dm_lib.monitor.watching import draw_sample, watched
from dm_lib.prepare.population import eligible
from dm_lib.project.deployment import Deployments
from dm_lib.project.intake import Delivery
from dm_lib.project.modeling import Modeling
from dm_lib.project.scoring import Scoring
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.records import Batch, Deployment, DriftReport, Repeat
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

    @property
    def batches(self) -> list[Entry[Batch]]:
        """Those of every deployment, oldest first."""
        return self._catalog.all(Batch)

    @property
    def last_loaded(self) -> Entry[Batch] | None:
        """The newest batch, or an earlier one if its rows have been loaded again since."""
        newest, repeat = self._catalog.latest(Batch), self._catalog.latest(Repeat)
        return self.batch(repeat.body.batch) if newest and repeat and repeat.id > newest.id else newest

    @property
    def latest(self) -> Batch | None:
        """The batch that was loaded last, if the model that checked it is still live."""
        entry, live = self.last_loaded, self._deployments.live
        return entry.body if entry and live and self.deployment(entry.body).model == live.body.model else None

    @property
    def history(self) -> list[Batch]:
        """Each set of rows once, as it was last checked, in the order in which they first came."""
        return list({entry.body.digest: entry.body for entry in self.batches}.values())

    def deployment(self, batch: Batch) -> Deployment:
        return self._catalog.get(Deployment, batch.deployment).body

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
            if intake.refusal and len(intake.absent) == len(model.inputs):
                raise intake.refusal
            digest = _digest(db, intake.rows)
            if earlier := self._recorded(live, digest):
                if earlier != self.last_loaded:
                    self._catalog.add(Repeat(earlier.id))
                return earlier

            everyone = intake.rows.numbered
            scores, scored, delivered, contacts, remarks = None, None, None, 0, intake.remarks
            if intake.refusal:
                remarks += (f"The batch was not scored. {intake.refusal}",)
            else:
                values = model.score(db, intake.rows, intake.rows.rows, part(progress, 0.35, 0.65))
                with_score = with_scores(intake.spelled, as_relation(db, values), model.population)
                scored = _write(db, with_score, folder / "scored.parquet")
                delivered = _delivered(db, model.task, intake.rows, values, deployment.promised)
                if not delivered and intake.rows.find(model.task.target):
                    classes = listing([model.task.positive, model.task.negative], last="or")
                    remarks += (f"No row has {classes} in “{model.task.target}”, so no outcome was checked.",)
                remarks += tuple(ineligible_remark(values))
                # From here on only the eligible count, as in training.
                everyone, values = (
                    everyone.where(eligible(model.population, everyone)),
                    values[~np.isnan(values)],
                )
                scores, contacts = as_relation(db, values), deployment.policy.contacts(values)
            inputs = watched(everyone, model.recipe.inputs, candidate.recipe.ignores_case, (ROW,))

            progress(0.75, "Measuring drift")
            drift = measure(db, self._deployments.reference(deployment), inputs, scores)
            verdict = judge(
                drift, delivered, {c.name: intake.unreadable.get(fold(c.name), 0) for c in inputs.columns}
            )
            if intake.refusal and verdict.level != "fix the feed":
                verdict = Verdict("fix the feed", str(intake.refusal))
            batch = Batch(
                deployment=live.id,
                name=name or delivery.name,
                digest=digest,
                rows=intake.rows.rows,
                scored=self._files.keep_table("batches", scored) if scored else None,
                contacts=contacts,
                sample=self._files.keep_table("batches", draw_sample(db, _beside(inputs, scores), folder)),
                drift_file=self._files.save("batches", drift),
                verdict=verdict,
                delivered=delivered,
                remarks=remarks,
            )
        with self._catalog.transaction() as records:
            if not self._recorded(live, digest):
                records.append(batch)
        return self._recorded(live, digest) or self.batches[-1]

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
        deployment = self.deployment(batch.body)
        samples = self._files.table(deployment.sample), self._files.table(batch.body.sample)
        with connect() as db, self._files.scratch() as folder:
            html = report_html(db, self._deployments.reference(deployment), self.drift(batch.body), *samples)
            (folder / "report.html").write_text(html, encoding="utf-8")
            file = self._files.keep("batches", folder / "report.html")
        self._catalog.add(DriftReport(batch.id, file))
        return self._files.path(file)

    def _recorded(self, deployment: Entry[Deployment], digest: str) -> Entry[Batch] | None:
        same = (
            each
            for each in self.batches
            if (each.body.deployment, each.body.digest) == (deployment.id, digest)
        )
        return next(same, None)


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
    known = ~np.isnan(outcome + scores)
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
