"""Checking rows for one version of a deployment: score them, hold them against its reference, and record them."""

import shutil
from dataclasses import dataclass
from dataclasses import replace as changed
from datetime import date
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
from msgspec.structs import replace

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.table import ROW, Relation, Table, fold
from dm_lib.evaluate.policy import Policy
from dm_lib.model.scored import SCORE, as_relation, ineligible_remark, ranked_column
from dm_lib.monitor.drift import MIN_ROWS
from dm_lib.monitor.reference import SCORE_COLUMN
from dm_lib.monitor.verdict import Verdict
from dm_lib.monitor.watching import draw_sample, watched
from dm_lib.prepare.population import eligible
from dm_lib.project.intake import Delivery, Intake
from dm_lib.project.lines import Version
from dm_lib.project.modeling import Candidate
from dm_lib.project.scoring import Scoring
from dm_lib.project.watch.batches import PRIORITY, origin
from dm_lib.project.watch.cutting import Piece
from dm_lib.project.watch.examining import Examiner
from dm_lib.project.watch.following import Follower, has_outcomes
from dm_lib.project.watch.judging import Judge
from dm_lib.project.watch.ledger import numbers
from dm_lib.project.watch.oddities import oddities
from dm_lib.project.watch.sameness import Likeness
from dm_lib.project.watch.shadowing import Shadowing
from dm_lib.store.catalog import Entry
from dm_lib.store.records import Batch, Cause
from dm_lib.store.snapshots import StoredTable


@dataclass(frozen=True)
class Checking:
    scoring: Scoring
    examiner: Examiner
    judge: Judge
    follower: Follower
    version: Version
    db: Db
    folder: Path

    @cached_property
    def candidate(self) -> Candidate:
        return self.judge.modeling.candidate(self.version.body.model)

    def take_in(self, delivery: Delivery, progress: Progress) -> Intake:
        """Rows that lack some inputs are a broken feed. Those that lack all are the wrong file, and are refused."""
        intake = self.scoring.take_in(
            self.db, self.candidate, delivery, self.folder, progress, self.version.body.policy
        )
        if not intake.rows.rows:
            raise UserError(f"“{delivery.name}” has no rows. Load a batch that has some.")
        if intake.refusal and len(intake.absent) == len(self.judge.modeling.model(self.candidate).inputs):
            raise intake.refusal
        return intake

    def days(self, rows: Table) -> tuple[date, date] | None:
        """The range of the model's time column; or a date that every row has, as that of a mailing."""
        own = rows.find(self.candidate.design.settings.time or "")
        for column in [own] if own and own.temporal else (c for c in rows.columns if c.temporal):
            first, last = self.db.row(
                f"SELECT min({column.sql})::DATE, max({column.sql})::DATE FROM {rows.sql}"
            )
            if first and (column == own or (first == last and rows.rows >= MIN_ROWS)):
                return first, last
        return None

    def record(
        self, piece: Piece, delivery: Delivery | None = None, progress: Progress = silent
    ) -> Entry[Batch]:
        """The piece as a new batch, or as a revision of the one that it repeats, continues or corrects."""
        batches, design, economics = (
            self.judge.batches,
            self.candidate.design,
            self.version.body.policy.economics,
        )
        later = [design.task.target, *filter(None, [economics.realised_column if economics else None])]
        likeness = Likeness(later, design.key)
        digest, identity = likeness.digests(self.db, piece.intake.rows)
        earlier = likeness.on_record(self.db, batches, piece, design.task, digest, identity)
        if (
            earlier
            and batches.scorer(earlier.body) != self.candidate
            and _was_acted_on(earlier.body, self._brings_outcomes(piece))
        ):
            # Outcomes belong to the model whose list was used. Without any, the rows are being scored anew.
            if self._brings_outcomes(piece):
                return changed(self, version=batches.version(earlier.body)).record(piece, delivery, progress)
            earlier = None
        if earlier and earlier.body.digest == digest and self._holds(earlier.body, piece):
            return earlier

        days = piece.days or (earlier.body.days if earlier else None)
        batch = replace(
            self._scored(piece, part(progress, 0, 0.5)), digest=digest, identity=identity, days=days
        )
        progress(0.5, "Measuring drift")
        batch = self.examined(batch)
        if batch.scored:
            training, before = (
                self.judge.files.table(design.sample),
                [e.body for e in batches.batches if e != earlier],
            )
            odd = oddities(
                self.db, batch, batches.rows(batch), design, training, self.version.body.policy, before
            )
            followed = self.follower.with_rows(batch, earlier, likeness)
            batch = self.shadowed(replace(batch, followed=followed, remarks=(*batch.remarks, *odd)), delivery)
        progress(0.85, "Reaching a verdict")
        if earlier:
            return self.settle(earlier, batch, "load")
        batch = self.judge.settle(self.db, batch)
        with self.judge.catalog.transaction() as records:
            twins = [
                e
                for e in batches.batches
                if (e.body.digest, e.body.days, e.body.deployment) == (digest, days, self.version.id)
            ]
            records += [] if twins else [batch]
        return (twins or batches.records)[-1]

    def settle(self, earlier: Entry[Batch], batch: Batch, cause: Cause) -> Entry[Batch]:
        """Judge the batch, and record it in place of the earlier one."""
        judged = self.judge.settle(self.db, replace(batch, first=origin(earlier)))
        return self.judge.batches.revise({earlier.id: judged}, cause)[0]

    def examined(self, batch: Batch) -> Batch:
        """With its drift. Of a batch that was scored only the eligible rows count, as in training."""
        batches, files, model = (
            self.judge.batches,
            self.judge.files,
            self.judge.modeling.model(self.candidate),
        )
        rows, scores = batches.rows(batch).numbered, None
        if batch.scored:
            rows, score = (
                rows.where(eligible(model.population, rows)),
                sql.name(ranked_column(model.task).name),
            )
            query = f"(SELECT {score} AS score FROM {batches.scored(batch).sql} WHERE {score} NOTNULL)"
            scores = Relation(query, (SCORE,))
        inputs = watched(rows, model.recipe.inputs, self.candidate.recipe.ignores_case, (ROW,))
        sample = draw_sample(self.db, _beside(inputs, scores), self.folder)
        drift = self.examiner.drift(self.db, self.version, inputs, scores, sample)
        return replace(
            batch,
            sample=files.keep_table("batches", sample),
            drift_file=files.save("batches", drift),
            baseline=batches.baseline(self.version),
            terms=self._terms,
        )

    def shadowed(self, batch: Batch, delivery: Delivery | None = None) -> Batch:
        judge, task = self.judge, self.candidate.design.task
        shadowing = Shadowing(
            judge.files, judge.modeling, self.scoring, self.db, task, judge.batches.rows(batch), delivery
        )
        made = (
            shadowing.of(version, Path(mkdtemp(dir=self.folder)))
            for version in judge.batches.newcomers(batch)
        )
        return replace(batch, shadows=(*batch.shadows, *made))

    def _brings_outcomes(self, piece: Piece) -> bool:
        return has_outcomes(self.db, piece.intake.rows, self.candidate.design.task)

    @cached_property
    def _terms(self) -> str:
        plan, criteria = self.judge.batches.plan, self.judge.business.brief.all_criteria
        terms = self.version.id, self.examiner.terms(self.version), plan and plan.shortfall, criteria
        return sha256(repr(terms).encode()).hexdigest()[:16]

    def _holds(self, batch: Batch, piece: Piece) -> bool:
        """Whether checking the very same table again would change nothing."""
        followed = batch.followed
        closed = followed and not followed.events and followed.open_until != self.follower.open_until(batch)
        challenged = batch.scored and self.judge.batches.newcomers(batch)
        return batch.terms == self._terms and piece.days in (None, batch.days) and not (closed or challenged)

    def _scored(self, piece: Piece, progress: Progress) -> Batch:
        """A record with the rows and their scores, if they can be scored. Its drift and verdict are yet to come."""
        db, policy, intake = self.db, self.version.body.policy, piece.intake
        scored, contacts, caveat = None, 0, str(intake.refusal)
        remarks = [f"The batch was not scored. {intake.refusal}"]
        if not intake.refusal:
            found = self.scoring.scores(db, self.candidate, intake, progress)
            priority, contacts = policy.apply(
                found.ranked, numbers(db, intake.rows, policy.value_column, np.nan)
            )
            written = _written(db, found.beside(db, intake.spelled), policy, priority, self.folder)
            scored = self.judge.files.keep_table("batches", written)
            caveat = self.scoring.shortfall(db, self.candidate, found) or ""
            remarks = ineligible_remark(found.ranked)
        inputs = self._keep(intake.rows)
        return Batch(
            deployment=self.version.id,
            name=piece.name,
            digest="",
            rows=intake.rows.rows,
            scored=scored,
            contacts=contacts,
            sample=inputs,
            drift_file="",
            verdict=Verdict("watch", ""),
            delivered=None,
            remarks=(*intake.remarks, *remarks),
            inputs=inputs,
            period=piece.period,
            unreadable={
                name: n for name in self.candidate.result.inputs if (n := intake.unreadable.get(fold(name)))
            },
            caveat=caveat,
        )

    def _keep(self, rows: Table) -> StoredTable:
        """Rows that are one of the project's own tables are copied, not moved."""
        if not rows.path.is_relative_to(self.folder):
            rows = Table.at(shutil.copyfile(rows.path, self.folder / "rows.parquet"), rows.columns, rows.rows)
        return self.judge.files.keep_table("batches", rows)


def _was_acted_on(batch: Batch, outcomes_now: bool) -> bool:
    """Whether its outcomes came after its scores, and so may follow from them."""
    return batch.followed.late if batch.followed else outcomes_now


def _written(db: Db, scored: Relation, policy: Policy, priority: np.ndarray, folder: Path) -> Table:
    """With each row's priority, if that is not just its score."""
    query = scored.query
    if policy.value_column:
        query = f"SELECT r.*, p.score AS {PRIORITY} FROM ({query}) r POSITIONAL JOIN {as_relation(db, priority).sql} p"
    return Table.write(db, query, folder / "scored.parquet", scored.columns)


def _beside(inputs: Relation, scores: Relation | None) -> Relation:
    if not scores:
        return Relation(f'(SELECT *, NULL::DOUBLE AS "{SCORE_COLUMN}" FROM {inputs.sql})', inputs.columns)
    joined = f"{inputs.sql} i POSITIONAL JOIN {scores.sql} s"
    return Relation(f'(SELECT i.*, s.score AS "{SCORE_COLUMN}" FROM {joined})', inputs.columns)
