"""Checking batches: each is scored by the live model and its challengers, and held against its reference."""

import shutil
from dataclasses import replace as changed
from datetime import date
from hashlib import sha256
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
from msgspec.structs import replace

from dm_lib.core import sql
from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.table import ROW, Relation, Table, fold
from dm_lib.core.words import listing
from dm_lib.evaluate.policy import Policy
from dm_lib.model.scored import SCORE, as_relation, ineligible_remark, ranked_column
from dm_lib.model.task import Task
from dm_lib.monitor.drift import MIN_ROWS
from dm_lib.monitor.reference import SCORE_COLUMN
from dm_lib.monitor.verdict import Verdict
from dm_lib.monitor.watching import draw_sample, watched
from dm_lib.prepare.population import eligible
from dm_lib.project.batches import PRIORITY, Batches, origin
from dm_lib.project.business import Business
from dm_lib.project.cutting import Cut, Piece, pieces
from dm_lib.project.deployment import Deployments
from dm_lib.project.examining import Examiner
from dm_lib.project.following import Follower
from dm_lib.project.intake import Delivery, Intake
from dm_lib.project.judging import Judge, numbers
from dm_lib.project.lines import Version
from dm_lib.project.modeling import Modeling
from dm_lib.project.sameness import Likeness
from dm_lib.project.scoring import Scoring
from dm_lib.project.shadowing import Shadowing
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.records import Batch, Cause, Repeat
from dm_lib.store.snapshots import Snapshots, StoredTable

_SHADOWED = 12  # of the latest batches, for a challenger that came after them


class Monitoring(Batches):
    def __init__(
        self,
        catalog: Catalog,
        files: Snapshots,
        modeling: Modeling,
        scoring: Scoring,
        deployments: Deployments,
    ) -> None:
        super().__init__(catalog, files, modeling, deployments)
        self._scoring = scoring
        self.examiner = Examiner(catalog, files, modeling, self)
        self.judge = Judge(catalog, files, Business(catalog), modeling, self)
        self.labelled = self.judge.labelled

    def check(
        self,
        delivery: Delivery,
        name: str | None = None,
        progress: Progress = silent,
        day: date | None = None,
        version: Version | None = None,
    ) -> Entry[Batch]:
        """Score and record a batch, as of `day`, with the champion or another `version`. The same rows count once."""
        version = version or self._deployments.require_live()
        with connect() as db, self._files.scratch() as folder:
            intake = self._take_in(db, version, delivery, folder, part(progress, 0, 0.35))
            days = (day, day) if (day := day or delivery.as_of) else self._days(db, version, intake.rows)
            piece = Piece(name or delivery.name, intake, days)
            entry = self._check(db, version, piece, delivery, folder, part(progress, 0.35, 1))
        return self.loaded(entry)

    def check_cut(
        self, delivery: Delivery, cut: Cut, name: str | None = None, progress: Progress = silent
    ) -> list[Entry[Batch]]:
        """Record a batch for each period of one table. A period that has grown since the last time is revised."""
        version, found = self._deployments.require_live(), []
        with connect() as db, self._files.scratch() as folder:
            intake = self._take_in(db, version, delivery, folder, part(progress, 0, 0.15))
            total, each = pieces(db, intake, cut, self._deployments.scorer.design.settings.time, folder)
            for n, piece in enumerate(each):
                progress(0.15 + 0.85 * n / total, f"Checking {piece.name}")
                named = changed(piece, name=f"{name}, {piece.name}") if name else piece
                found.append(self._check(db, version, named, None, folder, silent))
        self.loaded(found[-1])
        return found

    def recheck(self, entry: Entry[Batch]) -> Entry[Batch]:
        """Measure a batch again under today's reference, tests and plan, if its rows were kept."""
        if not entry.body.inputs:
            return entry
        with connect() as db, self._files.scratch() as folder:
            batch = self._examined(db, replace(entry.body, first=origin(entry)), folder)
            return self.revise({entry.id: self.judge.settle(db, batch)}, "recheck")[0]

    @property
    def unshadowed(self) -> list[Entry[Batch]]:
        """Those of the champion's latest batches that some challenger has not yet tried to score."""
        recent = [e for e in self.batches if e.body.inputs and e.body.scored and self.by_live_model(e.body)]
        return [entry for entry in recent[-_SHADOWED:] if self._newcomers(entry.body)]

    def shadow(self, progress: Progress = silent) -> None:
        for n, entry in enumerate(pending := self.unshadowed):
            progress(n / len(pending), f"Scoring {entry.body.name} in shadow")
            with connect() as db, self._files.scratch() as folder:
                batch = self._shadowed(db, replace(entry.body, first=origin(entry)), None, folder)
                self.revise({entry.id: self.judge.settle(db, batch)}, "shadow")

    def revise(self, revisions: dict[int, Batch], cause: Cause) -> list[Entry[Batch]]:
        """Put each batch in place of the record with that id; or none, if somebody else has been quicker."""
        seen = [self.batch(id) for id in revisions]
        with self._catalog.transaction() as records:
            for entry in seen:
                if self.current(entry) != entry:
                    raise UserError(f"Somebody has just changed the batch “{entry.body.name}”. Try again.")
                records.append(replace(revisions[entry.id], first=origin(entry), cause=cause))
        return [self.current(entry) for entry in seen]

    def follower(self, db: Db, folder: Path) -> Follower:
        return Follower(self._catalog, self._files, self, db, folder)

    def _take_in(
        self, db: Db, version: Version, delivery: Delivery, folder: Path, progress: Progress
    ) -> Intake:
        candidate = self._modeling.candidate(version.body.model)
        intake = self._scoring.take_in(db, candidate, delivery, folder, progress, version.body.policy)
        if not intake.rows.rows:
            raise UserError(f"“{delivery.name}” has no rows. Load a batch that has some.")
        if intake.refusal and len(intake.absent) == len(self._modeling.model(candidate).inputs):
            raise intake.refusal
        return intake

    def _days(self, db: Db, version: Version, rows: Table) -> tuple[date, date] | None:
        """The range of the model's time column; or a date that every row has, as that of a mailing."""
        time = self._modeling.candidate(version.body.model).design.settings.time
        own = rows.find(time) if time else None
        for column in [own] if own and own.temporal else (c for c in rows.columns if c.temporal):
            first, last = db.row(f"SELECT min({column.sql})::DATE, max({column.sql})::DATE FROM {rows.sql}")
            if first and (column == own or (first == last and rows.rows >= MIN_ROWS)):
                return first, last
        return None

    def _check(
        self,
        db: Db,
        version: Version,
        piece: Piece,
        delivery: Delivery | None,
        folder: Path,
        progress: Progress,
    ) -> Entry[Batch]:
        task, economics = (
            self._modeling.candidate(version.body.model).design.task,
            version.body.policy.economics,
        )
        likeness = Likeness([task.target, (economics.realised_column if economics else None) or task.target])
        digest, identity = likeness.digests(db, piece.intake.rows)
        earlier, follower = likeness.on_record(db, self, piece, digest, identity), self.follower(db, folder)
        if earlier and earlier.body.digest == digest and self._holds(earlier.body, version, piece, follower):
            return earlier

        batch = replace(
            self._scored(db, version, piece, folder, part(progress, 0, 0.5)),
            digest=digest,
            identity=identity,
            first=origin(earlier) if earlier else None,
            days=piece.days or (earlier.body.days if earlier else None),
        )
        progress(0.5, "Measuring drift")
        batch = self._examined(db, batch, folder)
        if batch.scored:
            batch = replace(batch, followed=follower.with_rows(batch, earlier, likeness))
            unchecked = [] if batch.followed else _unchecked_remark(task, self.rows(batch))
            batch = self._shadowed(db, replace(batch, remarks=(*batch.remarks, *unchecked)), delivery, folder)
        progress(0.85, "Reaching a verdict")
        batch = self.judge.settle(db, batch)
        if earlier:
            return self.revise({earlier.id: batch}, "load")[0]
        with self._catalog.transaction() as records:
            twin = next(
                (e for e in self.batches if (e.body.digest, e.body.days) == (digest, batch.days)), None
            )
            records += [] if twin else [batch]
        return twin or self.records[-1]

    def _holds(self, batch: Batch, version: Version, piece: Piece, follower: Follower) -> bool:
        """Whether checking the very same table again would change nothing."""
        followed = batch.followed
        closed = followed and not followed.events and followed.open_until != follower.open_until(batch)
        return (
            batch.terms == self._terms(version)
            and piece.days in (None, batch.days)
            and not (closed or (batch.scored and self._newcomers(batch)))
        )

    def _terms(self, version: Version) -> str:
        plan, criteria = self.plan, self.judge.business.brief.all_criteria
        terms = version.id, self.examiner.terms(version), plan and plan.shortfall, criteria
        return sha256(repr(terms).encode()).hexdigest()[:16]

    def loaded(self, entry: Entry[Batch]) -> Entry[Batch]:
        """Put on record that this batch is the one loaded last."""
        if self.current(entry) != self.last_loaded:
            self._catalog.add(Repeat(entry.id))
        return entry

    def _scored(self, db: Db, version: Version, piece: Piece, folder: Path, progress: Progress) -> Batch:
        """A record with the rows and their scores, if they can be scored. Its drift and verdict are yet to come."""
        candidate, policy, intake = (
            self._modeling.candidate(version.body.model),
            version.body.policy,
            piece.intake,
        )
        scored, contacts, caveat = None, 0, str(intake.refusal)
        remarks = [f"The batch was not scored. {intake.refusal}"]
        if not intake.refusal:
            found = self._scoring.scores(db, candidate, intake, progress)
            priority, contacts = policy.apply(
                found.ranked, numbers(db, intake.rows, policy.value_column, np.nan)
            )
            written = _written(db, found.beside(db, intake.spelled), policy, priority, folder)
            scored, caveat = (
                self._files.keep_table("batches", written),
                self._scoring.shortfall(db, candidate, found) or "",
            )
            remarks = ineligible_remark(found.ranked) + _valueless_remark(policy, intake.rows)
        inputs = self._keep(intake.rows, folder)
        watched_names = (c.name for c in self._modeling.model(candidate).recipe.inputs)
        return Batch(
            deployment=version.id,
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
            unreadable={name: n for name in watched_names if (n := intake.unreadable.get(fold(name)))},
            caveat=caveat,
        )

    def _keep(self, rows: Table, folder: Path) -> StoredTable:
        """Rows that are one of the project's own tables are copied, not moved."""
        if not rows.path.is_relative_to(folder):
            rows = Table.at(shutil.copyfile(rows.path, folder / "rows.parquet"), rows.columns, rows.rows)
        return self._files.keep_table("batches", rows)

    def _examined(self, db: Db, batch: Batch, folder: Path) -> Batch:
        """With its drift. Of a batch that was scored only the eligible rows count, as in training."""
        version, candidate = self.version(batch), self.scorer(batch)
        model, rows, scores = self._modeling.model(candidate), self.rows(batch).numbered, None
        if batch.scored:
            rows, score = (
                rows.where(eligible(model.population, rows)),
                sql.name(ranked_column(model.task).name),
            )
            query = f"(SELECT {score} AS score FROM {self.scored(batch).sql} WHERE {score} NOTNULL)"
            scores = Relation(query, (SCORE,))
        inputs = watched(rows, model.recipe.inputs, candidate.recipe.ignores_case, (ROW,))
        sample = draw_sample(db, _beside(inputs, scores), Path(mkdtemp(dir=folder)))
        drift = self.examiner.drift(db, version, inputs, scores, sample)
        return replace(
            batch,
            sample=self._files.keep_table("batches", sample),
            drift_file=self._files.save("batches", drift),
            baseline=self.baseline(version),
            terms=self._terms(version),
        )

    def _newcomers(self, batch: Batch) -> list[Version]:
        done = {batch.deployment, *(shadow.version for shadow in batch.shadows)}
        return [version for version in self._deployments.line.challengers if version.id not in done]

    def _shadowed(self, db: Db, batch: Batch, delivery: Delivery | None, folder: Path) -> Batch:
        task, rows = self.scorer(batch).design.task, self.rows(batch)
        shadowing = Shadowing(self._files, self._modeling, self._scoring, db, task, rows, delivery)
        made = (shadowing.of(version, Path(mkdtemp(dir=folder))) for version in self._newcomers(batch))
        return replace(batch, shadows=(*batch.shadows, *made))


def _written(db: Db, scored: Relation, policy: Policy, priority: np.ndarray, folder: Path) -> Table:
    """With each row's priority, if that is not just its score."""
    query = scored.query
    if policy.value_column:
        query = f"SELECT r.*, p.score AS {PRIORITY} FROM ({query}) r POSITIONAL JOIN {as_relation(db, priority).sql} p"
    return Table.write(db, query, folder / "scored.parquet", scored.columns)


def _valueless_remark(policy: Policy, rows: Relation) -> list[str]:
    if not policy.value_column or rows.find(policy.value_column):
        return []
    return [f"The batch lacks “{policy.value_column}”, so every row was ranked as if of average value."]


def _unchecked_remark(task: Task, rows: Relation) -> list[str]:
    wanted = listing(task.classes[::-1], last="or") or "a number"
    return [f"No row has {wanted} in “{task.target}”, so no outcome was checked."] * bool(
        rows.find(task.target)
    )


def _beside(inputs: Relation, scores: Relation | None) -> Relation:
    if not scores:
        return Relation(f'(SELECT *, NULL::DOUBLE AS "{SCORE_COLUMN}" FROM {inputs.sql})', inputs.columns)
    joined = f"{inputs.sql} i POSITIONAL JOIN {scores.sql} s"
    return Relation(f'(SELECT i.*, s.score AS "{SCORE_COLUMN}" FROM {joined})', inputs.columns)
