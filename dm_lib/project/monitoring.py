"""Batches: each is scored by the live model, held against its reference, and given a verdict."""

from pathlib import Path

import numpy as np

from dm_lib.core import sql
from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError
from dm_lib.core.output import write_rows
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.table import ROW, Relation, Table, fold
from dm_lib.core.words import listing
from dm_lib.evaluate.policy import Policy
from dm_lib.evaluate.predictions import Predictions
from dm_lib.model.scored import as_relation, ineligible_remark, ranked_column
from dm_lib.model.task import ManyClasses, Task
from dm_lib.monitor.delivered import deliver
from dm_lib.monitor.drift import Drift, measure
from dm_lib.monitor.evidently_report import report_html
from dm_lib.monitor.reference import SCORE_COLUMN
from dm_lib.monitor.verdict import Verdict, judge
from dm_lib.monitor.watching import draw_sample, watched
from dm_lib.prepare.population import eligible
from dm_lib.project.deployment import Deployments
from dm_lib.project.intake import Delivery, Intake
from dm_lib.project.modeling import Candidate, Modeling
from dm_lib.project.scores import tie_break
from dm_lib.project.scoring import Scoring
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.records import Batch, Deployment, DriftReport, Repeat
from dm_lib.store.snapshots import Snapshots

_PRIORITY = '" priority"'  # beside a batch's stored rows; import trims names, so none of theirs is this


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
        """Those of every version of the deployment, oldest first."""
        own = {version.id for version in self._deployments.line.versions}
        return [entry for entry in self._catalog.all(Batch) if entry.body.deployment in own]

    @property
    def last_loaded(self) -> Entry[Batch] | None:
        """The newest batch, or an earlier one if its rows have been loaded again since."""
        loads = {entry.id: entry for entry in self.batches}
        loads |= {
            again.id: loads[again.body.batch]
            for again in self._catalog.all(Repeat)
            if again.body.batch in loads
        }
        return loads[max(loads)] if loads else None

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
        live, candidate = self._deployments.require_live(), self._deployments.scorer
        with connect() as db, self._files.scratch() as folder:
            intake = self._scoring.take_in(
                db, candidate, delivery, folder, part(progress, 0, 0.35), live.body.policy
            )
            if not intake.rows.rows:
                raise UserError(f"“{delivery.name}” has no rows. Load a batch that has some.")
            digest = _digest(db, intake.rows)
            earlier, name = self._recorded(live, digest), name or delivery.name
            rest = part(progress, 0.35, 1)
            batch = earlier.body if earlier else self._measure(db, live, intake, name, digest, folder, rest)
        with self._catalog.transaction() as records:
            if not (earlier := self._recorded(live, digest)):
                records.append(batch)
            elif earlier != self.last_loaded:
                records.append(Repeat(earlier.id))
        return earlier or self.batches[-1]

    def _measure(
        self,
        db: Db,
        live: Entry[Deployment],
        intake: Intake,
        name: str,
        digest: str,
        folder: Path,
        progress: Progress,
    ) -> Batch:
        """A batch that cannot be scored still gets its drift and a verdict."""
        candidate, rows = self._deployments.scorer, intake.rows.numbered
        model = self._modeling.model(candidate)
        if intake.refusal and len(intake.absent) == len(model.inputs):
            raise intake.refusal
        scores, scored, delivered, shortfall, contacts = None, None, None, None, 0
        if intake.refusal:
            remarks = [f"The batch was not scored. {intake.refusal}"]
        else:
            found = self._scoring.scores(db, candidate, intake, part(progress, 0, 0.5))
            policy = live.body.policy
            priority, contacts = policy.apply(
                found.ranked, _numbers(db, intake.rows, policy.value_column, np.nan)
            )
            written = _written(db, found.beside(db, intake.spelled), policy, priority, folder)
            scored = self._files.keep_table("batches", written)
            if known := _outcomes(db, candidate, intake.rows, found.values):
                delivered = deliver(known, self._modeling.predictions(candidate), live.body.promised)
            remarks = ineligible_remark(found.ranked) + _valueless_remark(policy, rows)
            remarks += [] if delivered or not found.eligible else _unchecked_remark(model.task, rows)
            shortfall = self._scoring.shortfall(db, candidate, found)
            # From here on only the eligible count, as in training.
            rows = rows.where(eligible(model.population, rows))
            scores = as_relation(db, found.ranked[~np.isnan(found.ranked)])

        progress(0.65, "Measuring drift")
        inputs = watched(rows, model.recipe.inputs, candidate.recipe.ignores_case, (ROW,))
        drift = measure(db, self._deployments.reference(live.body), inputs, scores, score_title(model.task))
        verdict = judge(drift, delivered, {n: intake.unreadable.get(fold(n), 0) for n in inputs.names})
        if intake.refusal and verdict.level != "fix the feed":
            verdict = Verdict("fix the feed", str(intake.refusal))
        elif shortfall and not drift.rows:
            verdict = Verdict("fix the feed", shortfall)
        elif shortfall:
            verdict = Verdict(verdict.level, f"{verdict.sentence} {shortfall}")
        return Batch(
            deployment=live.id,
            name=name,
            digest=digest,
            rows=intake.rows.rows,
            scored=scored,
            contacts=contacts,
            sample=self._files.keep_table("batches", draw_sample(db, _beside(inputs, scores), folder)),
            drift_file=self._files.save("batches", drift),
            verdict=verdict,
            delivered=delivered,
            remarks=(*intake.remarks, *remarks),
        )

    def export(self, batch: Batch, out: Path, contacts_only: bool = False) -> None:
        """Write the batch with its scores: every row in order, or those to contact, the best first."""
        if not batch.scored:
            raise UserError(f"“{batch.name}” could not be scored. Correct it, and load it again.")
        rows = self._files.table(batch.scored)
        if not contacts_only:
            write_rows(rows, out)
            return
        deployment = self.deployment(batch)
        design = self._modeling.candidate(deployment.model).design
        order = _PRIORITY if deployment.policy.value_column else ranked_column(design.task).sql
        best = f"(FROM {rows.sql} ORDER BY {order} DESC, {tie_break(rows, design.key)}, {ROW} LIMIT {batch.contacts})"
        write_rows(Relation(best, rows.columns), out)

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
            html = report_html(
                db,
                self._deployments.reference(deployment),
                self.drift(batch.body),
                *samples,
                batch.body.delivered,
            )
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


def _written(db: Db, scored: Relation, policy: Policy, priority: np.ndarray, folder: Path) -> Table:
    """With each row's priority, if that is not just its score."""
    query = scored.query
    if policy.value_column:
        query = f"SELECT r.*, p.score AS {_PRIORITY} FROM ({query}) r POSITIONAL JOIN {as_relation(db, priority).sql} p"
    return Table.write(db, query, folder / "scored.parquet", scored.columns)


def _numbers(db: Db, rows: Table, name: str | None, otherwise: float) -> np.ndarray:
    """The named column, with NaN in its gaps; or one number throughout, if the rows do not have it."""
    if not (column := rows.find(name) if name else None):
        return np.full(rows.rows, otherwise)
    return db.arrays(f"SELECT {sql.finite(f'TRY_CAST({column.sql} AS DOUBLE)')} FROM {rows.sql}")[0]


def _valueless_remark(policy: Policy, rows: Relation) -> list[str]:
    if not policy.value_column or rows.find(policy.value_column):
        return []
    return [f"The batch lacks “{policy.value_column}”, so every row was ranked as if of average value."]


def _unchecked_remark(task: Task, rows: Relation) -> list[str]:
    wanted = listing(task.classes[::-1], last="or") or "a number"
    return [f"No row has {wanted} in “{task.target}”, so no outcome was checked."] * bool(
        rows.find(task.target)
    )


def score_title(task: Task) -> str:
    if isinstance(task, ManyClasses):
        return f"Score for {task.positive}"
    return "" if task.classes else "Prediction"


def _beside(inputs: Relation, scores: Relation | None) -> Relation:
    if not scores:
        return Relation(f'(SELECT *, NULL::DOUBLE AS "{SCORE_COLUMN}" FROM {inputs.sql})', inputs.columns)
    joined = f"{inputs.sql} i POSITIONAL JOIN {scores.sql} s"
    return Relation(f'(SELECT i.*, s.score AS "{SCORE_COLUMN}" FROM {joined})', inputs.columns)


def _outcomes(db: Db, candidate: Candidate, rows: Table, scores: np.ndarray) -> Predictions | None:
    """The scored rows that came with an outcome. They are weighted as in training, if they have weights."""
    task = candidate.design.task
    if not rows.find(task.target):
        return None
    (outcome,) = db.arrays(f"SELECT {task.outcome(rows)} FROM {rows.sql}")
    weight = _numbers(db, rows, candidate.design.settings.weight, 1.0)
    known = ~np.isnan(outcome + task.ranked(scores)) & (weight > 0)
    return Predictions.of(task, outcome[known], scores[known], weight[known]) if known.any() else None
