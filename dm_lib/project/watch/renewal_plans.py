"""Which rows a champion is retrained or recalibrated on, and the sentences that say so."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path

import numpy as np

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress
from dm_lib.core.table import FOLD, fold, parquet
from dm_lib.core.words import count, listing
from dm_lib.learn.split import HOLDOUT
from dm_lib.project.intake import Delivery
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.project.watch.batches import origin
from dm_lib.project.watch.renewal_rows import LEAST, Part, Pool, Role, pooled
from dm_lib.store.catalog import Entry
from dm_lib.store.records import Batch

_MORE_OUTCOMES = "Load the outcomes of recent batches"
_OUTCOMES_OR_TABLE = f"{_MORE_OUTCOMES}, or give a newer table."
_MOST_HELD_OUT = 0.2  # of all the rows
_SELECTIVE = (
    "Outcomes are known only for rows that were picked, such as those contacted. A model of those alone would "
    "know nothing of the rest, and its figures would not hold for a whole list."
)


@dataclass(frozen=True)
class Plan:
    pool: Pool
    roles: np.ndarray
    source: int
    batches: tuple[int, ...]
    sentences: Sequence[str]
    levelled: bool = True


def is_selective(batch: Batch) -> bool:
    """Whether its rows with outcomes were picked by their scores, and so cannot stand for all."""
    got = batch.delivered
    return bool((batch.followed and batch.followed.campaign) or (got and (got.scope or got.treatment)))


def fresh_batches(project: Project) -> list[Entry[Batch]]:
    """Those with final outcomes and a sound feed that come after all that the champion's predictor learned from."""
    fitted = project.modeling.fitted(project.deployments.scorer)
    used, entries = fitted.renewal.batches if fitted.renewal else (), _with_outcomes(project, fitted)
    newest = takewhile(lambda entry: origin(entry) not in used, reversed(entries))
    # A table that was imported after a batch may well hold its rows.
    return [entry for entry in newest if origin(entry) > fitted.design.source][::-1]


def _with_outcomes(project: Project, champion: Candidate) -> list[Entry[Batch]]:
    """An earlier version may have had another target, or other inputs."""
    tasks = {each.name: each.design.task for each in project.modeling.candidates}
    needed = set(map(fold, champion.result.inputs))

    def serves(batch: Batch) -> bool:
        if not (batch.inputs and batch.followed) or batch.followed.open_until or batch.verdict.broken:
            return False
        alike = tasks[project.monitoring.deployment(batch).model] == champion.design.task
        return alike and needed <= {fold(column.name) for column in batch.inputs.columns}

    return [entry for entry in project.monitoring.batches if serves(entry.body)]


@dataclass(frozen=True)
class Planner:
    """Part 0 of every pool is the table that the champion's predictor learned from."""

    project: Project
    db: Db
    folder: Path

    @cached_property
    def champion(self) -> Candidate:
        return self.project.modeling.fitted(self.project.deployments.scorer)

    def recalibration(self, recent: int | None) -> Plan:
        pool, entries = self._pooled_batches(fresh_batches(self.project)[-(recent or 0) :])
        if is_selective(entries[-1].body):
            raise UserError(
                f"{_SELECTIVE} Retrain instead, which adds them to the old rows; or load outcomes for a whole batch."
            )
        whole = self._whole(pool, entries)
        rows = whole if recent else pool.latest(whole)
        LEAST.insist(pool.task, pool.outcome[rows], "Recalibrating", f"{_MORE_OUTCOMES} first.")
        said = [
            f"Calibrated on {_told(pool, entries, rows)}. Its figures are cross-fitted, so no row is held out."
        ]
        used = tuple(origin(entries[n - 1]) for n in np.unique(pool.part[rows]))
        return Plan(pool, np.where(rows, Role.JUDGED, Role.UNUSED), self.champion.design.source, used, said)

    def from_batches(self, recent: int | None) -> Plan:
        """With the old training table, unless only so many `recent` batches are wanted."""
        fresh, design = fresh_batches(self.project), self.champion.design
        wanted = _with_outcomes(self.project, self.champion)[-recent:] if recent and fresh else fresh
        pool, entries = self._pooled_batches(wanted)
        unseen = (
            np.isin(pool.part, [n for n, entry in enumerate(entries, 1) if entry in fresh]) & ~pool.copied
        )
        if is_selective(entries[-1].body):
            if recent:
                raise UserError(f"{_SELECTIVE} Keep the old training table, so that they are added to it.")
            return self._extension(pool, entries, unseen & pool.usable)
        whole = self._whole(pool, entries) & unseen
        latest = pool.latest(whole)
        LEAST.insist(pool.task, pool.outcome[latest], "Retraining", _OUTCOMES_OR_TABLE)
        # Without the old table, batches that it holds are not copies of anything.
        kept = pool.usable & ((pool.part > 0) & (~pool.copied | ~unseen) if recent else ~pool.copied)
        in_order = self._in_order or all(e.body.period.startswith("number") for e in entries[-2:])
        alarmed = [n for n, e in enumerate(entries, 1) if e.body.verdict.needs_action]
        earlier = pool.latest(whole & ~latest)
        known = LEAST.met(pool.task, pool.outcome[earlier]) and pool.part[earlier].max() in alarmed
        roles, how = self._roles(pool, kept, latest, in_order, earlier if known else None)
        learned = np.isin(roles, (Role.LEARNED, Role.JUDGED))
        rows = count((learned & (pool.part == 0)).sum(), "row")
        old = "" if recent else f"{rows} of the old training table and "
        said = [
            f"Refitted on {old}{_told(pool, entries, learned & (pool.part > 0))}.",
            f"Held out {how}: {_told(pool, entries, roles == Role.HELD_OUT)}.",
            *self._judged_and_left_out(pool, roles, (pool.part > 0) & pool.copied & ~kept),
        ]
        return Plan(pool, roles, design.source, self._superseded(entries), said)

    def from_table(self, delivery: Delivery, progress: Progress) -> Plan:
        """On its rows alone. Those that the champion has not seen give the holdout."""
        project, design, source = self.project, self.champion.design, self.champion.design.source
        if delivery.table and fold(delivery.table) == fold(design.name):
            source = project.data.current(design.name).id
        intake = project.scoring.take_in(self.db, self.champion, delivery, self.folder, progress)
        if intake.refusal:
            raise intake.refusal
        if not intake.rows.find(design.task.target):
            steps = project.scoring.schema(self.champion).plan
            built = f", or import newer source tables and retrain on “{design.name}”" if steps else ""
            raise UserError(f"“{delivery.name}” lacks “{design.task.target}”. Add the outcomes{built}.")
        pool = self._pool([Part(delivery.name, intake.rows)])
        kept = pool.usable & (pool.part == 1)
        latest = kept & ~pool.copied
        LEAST.insist(pool.task, pool.outcome[latest], "Retraining", "Give a table with newer rows.")
        last = pool.end_of(kept, pool.order(kept, self._in_order), 2 * _MOST_HELD_OUT)
        if last is not None and LEAST.met(pool.task, pool.outcome[latest & last]):
            latest &= last
        roles, how = self._roles(pool, kept, latest, self._in_order, None)
        learned = np.isin(roles, (Role.LEARNED, Role.JUDGED)).sum()
        said = [
            f"Refitted on {count(learned, 'row')} of “{delivery.name}”.",
            f"Held out {how}: {(roles == Role.HELD_OUT).sum():,} rows that the champion never had.",
            *self._judged_and_left_out(pool, roles),
        ]
        # Import's own remarks quote values, and reviewers read these sentences.
        if unread := [name for name, values in intake.unreadable.items() if values]:
            said.append(f"Some values of {listing(unread)} could not be read, and count as missing.")
        return Plan(pool, roles, source, self._superseded(_with_outcomes(project, self.champion)), said)

    def _roles(
        self, pool: Pool, kept: np.ndarray, latest: np.ndarray, in_order: bool, earlier: np.ndarray | None
    ) -> tuple[np.ndarray, str]:
        """The end of the latest period is held out, so that the model still learns from its start.

        A period with no order in it is held out whole if an `earlier` one shows the change too.
        """
        share = min(0.5, _MOST_HELD_OUT * kept.sum() / latest.sum())
        if pool.repeats_outcomes(kept):
            drawn = pool.drawn(latest, _MOST_HELD_OUT)
            theirs = kept & np.isin(pool.draw, pool.draw[drawn])
            parts = [Role.HELD_OUT, Role.UNUSED, Role.JUDGED, Role.LEARNED]
            how = "by key, whose other rows are left out, since outcomes repeat from period to period"
            return np.select([drawn, theirs, latest, kept], parts, Role.UNUSED), how
        order = pool.order(latest, in_order)
        held, how = pool.end_of(latest, order, share), "as the latest"
        if held is not None:
            judged = latest & ~held
        elif earlier is not None:
            held, judged = latest, earlier
        else:
            held, how = pool.drawn(latest, share), "at random, since the new rows are all of one period"
            judged = latest & ~held
        roles = np.select([held, judged, kept], [Role.HELD_OUT, Role.JUDGED, Role.LEARNED], Role.UNUSED)
        start, window = pool.moment[held].min(), self.champion.design.settings.window
        if window and not (pool.moment[judged] >= start).any():
            roles[kept & ~held & (pool.moment + window > start)] = Role.WAITING
        if not LEAST.met(pool.task, pool.outcome[roles == Role.JUDGED]) and (roles == Role.WAITING).any():
            before = pool.latest((roles == Role.LEARNED) & (pool.part > 0)) | (roles == Role.JUDGED)
            if not LEAST.met(pool.task, pool.outcome[before]):
                raise UserError(
                    f"Outcomes take {count(window, 'day')}, so too few new ones were known when the latest period "
                    "began. Recalibrate for now, and retrain after more batches."
                )
            roles[before] = Role.JUDGED
        return roles, how

    def _extension(self, pool: Pool, entries: Sequence[Entry[Batch]], new: np.ndarray) -> Plan:
        """The old rows keep their parts. New ones are only learned from, unless their key is held out."""
        design, latest = self.champion.design, pool.latest(new)
        LEAST.insist(pool.task, pool.outcome[latest], "Retraining", _OUTCOMES_OR_TABLE)
        spared = pool.end_of(latest, pool.order(latest, self._in_order), 0.5)
        spared = pool.drawn(latest, 0.5) if spared is None else spared
        split = parquet(self.project.files.path(design.split_file))
        (folds,) = self.db.arrays(f"SELECT {FOLD}::DOUBLE FROM {split}")
        judged = np.zeros(len(folds), bool)
        judged[slice(*self.champion.renewal.judged) if self.champion.renewal else slice(None)] = True
        roles = np.select([spared, new], [Role.WAITING, Role.LEARNED], Role.UNUSED)
        roles[: len(folds)] = np.select(
            [folds == HOLDOUT, (folds >= 0) & judged, pool.usable[: len(folds)]],
            [Role.HELD_OUT, Role.JUDGED, Role.LEARNED],
            Role.UNUSED,
        )
        roles[(roles == Role.LEARNED) & np.isin(pool.draw, pool.draw[roles == Role.HELD_OUT])] = Role.WAITING
        if not self.champion.renewal:  # rows that waited for the holdout's outcome window must still wait
            roles[: len(folds)][np.isnan(folds) & pool.usable[: len(folds)]] = Role.WAITING
        said = [
            f"Refitted on the old training table and {_told(pool, entries, new & (roles == Role.LEARNED))}.",
            _SELECTIVE,
            "So the cut-off and the promise still come from the old rows, and the new ones teach it only about "
            f"rows like those picked. Kept back, to compare it with the champion: {_told(pool, entries, spared)}.",
        ]
        return Plan(pool, roles, design.source, self._superseded(entries), said, levelled=False)

    def _judged_and_left_out(
        self, pool: Pool, roles: np.ndarray, copies: np.ndarray | None = None
    ) -> list[str]:
        judged, waiting = ((roles == role).sum() for role in (Role.JUDGED, Role.WAITING))
        said = [f"The {count(judged, 'newest training row')} set its level, its cut-off and its reference."]
        broken = [batch.name for batch in self.project.monitoring.history if batch.verdict.broken]
        if waiting:
            said.append(f"Left out: {count(waiting, 'row')} whose outcome window reaches into the holdout.")
        if copies is not None and copies.any():
            said.append(f"Left out as copies of earlier rows: {copies.sum():,}.")
        if copies is not None and broken:
            said.append(f"Left out for a broken feed: {listing(broken, most=3)}.")
        return said

    @property
    def _in_order(self) -> bool:
        """Whether the order of rows stands for time. A list of customers is sorted by something else."""
        first = self.project.modeling.original(self.champion).design
        return not first.key or (first.settings.by_time and not first.settings.time)

    def _whole(self, pool: Pool, entries: Sequence[Entry[Batch]]) -> np.ndarray:
        """The new rows whose outcomes can stand for all."""
        parts = [n for n, entry in enumerate(entries, 1) if not is_selective(entry.body)]
        return np.asarray(np.isin(pool.part, parts) & pool.usable & ~pool.copied)

    def _superseded(self, entries: Sequence[Entry[Batch]]) -> tuple[int, ...]:
        before = self.champion.renewal.batches if self.champion.renewal else ()
        return tuple(sorted({*before, *map(origin, entries)}))

    def _pooled_batches(self, entries: Sequence[Entry[Batch]]) -> tuple[Pool, list[Entry[Batch]]]:
        """With the batches that turn out to have rows; the nth of those is part n, counting from 1."""
        monitoring = self.project.monitoring
        if (history := monitoring.history) and history[-1].verdict.broken:
            raise UserError(
                f"The feed of “{history[-1].name}” looks broken, and a model would learn its faults. Correct the "
                "source and load the batch again; or if the change is real, reset the reference to that batch."
            )
        found = [(entry, rows) for entry in entries if (rows := monitoring.labelled(self.db, entry.body))]
        if not found:
            waiting = any(batch.followed and batch.followed.open_until for batch in history)
            remedy = "Wait for the response window to close" if waiting else _MORE_OUTCOMES
            raise UserError(
                f"No batch has final outcomes that the champion has not learned from. {remedy}, "
                "or retrain on a newer table."
            )
        pool = self._pool([Part(entry.body.name, rows) for entry, rows in found])
        return pool, [entry for entry, _ in found]

    def _pool(self, parts: Sequence[Part]) -> Pool:
        project, design = self.project, self.champion.design
        table, economics = project.files.table(design.table), project.evaluation.economics
        fillers = {design.key: "NULL", design.settings.weight: "1"}
        if economics and economics.value_column and (value := table.find(economics.value_column)):
            usual = project.modeling.predictions(self.champion).ranking
            fillers[value.name] = (
                sql.literal(float(usual.value[-1] / usual.responders)) if design.task.classes else "0"
            )
        known = {
            name: cell for name, cell in fillers.items() if name and name not in self.champion.result.inputs
        }
        return pooled(
            self.db, design, [Part(design.name, table), *parts], known, self.folder / "pool.parquet"
        )


def _told(pool: Pool, entries: Sequence[Entry[Batch]], rows: np.ndarray) -> str:
    """`900 rows of “May” and “June”`."""
    names = [entries[n - 1].body.name for n in np.unique(pool.part[rows])]
    span = listing(names) if len(names) < 3 else f"{len(names)} batches, from “{names[0]}” to “{names[-1]}”"
    return f"{count(rows.sum(), 'row')} of {span}"
