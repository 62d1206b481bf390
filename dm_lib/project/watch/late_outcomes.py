"""Outcomes that arrive after their batches: each is joined on key and batch, within the response window."""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from tempfile import mkdtemp
from typing import Annotated

from msgspec.structs import replace

from dm_lib.campaign.outcomes import EVENT, Reading, completed, events, in_window, overlaid
from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError
from dm_lib.core.params import Param, Settings
from dm_lib.core.progress import Progress, silent
from dm_lib.core.table import ROW, Table
from dm_lib.core.words import count, listing
from dm_lib.model.task import ManyClasses, Task
from dm_lib.project.campaign_list import read_keyed
from dm_lib.project.campaign_outcomes import refuse_misread
from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
from dm_lib.project.watch.batches import origin
from dm_lib.project.watch.following import Follower, window_end
from dm_lib.store.catalog import Entry
from dm_lib.store.records import Batch

USUAL_WINDOW = 30
_ANOTHERS = 0.95  # of the keys


class Timing(Settings, frozen=True):
    """Which batch some outcomes belong to, and when they count. With no batch, their keys and dates decide."""

    batch: str | None = None
    window: Annotated[
        int | None,
        Param("Response window (days)", f"Empty: as before, or as planned, or {USUAL_WINDOW}.", 1, 3660),
    ] = None
    start: Annotated[
        date | None, Param("The batch was acted on", "Its window starts then. Empty: the batch’s own date.")
    ] = None
    final: Annotated[bool, Param("They are final, even if the window has not closed")] = False


@dataclass(frozen=True)
class _Target:
    """A batch that the outcomes may belong to. `key` is SQL over its rows."""

    entry: Entry[Batch]
    label: str
    key: str
    days: tuple[date, date]
    window: int

    @property
    def end(self) -> date:
        return window_end(self.days, self.window)

    @property
    def matched(self) -> str:
        """Text that can follow FROM: the loaded events that are this batch's."""
        ours = f"(FROM people WHERE batch = {self.entry.id})"
        return f"(FROM loaded SEMI JOIN {ours} USING (key) WHERE {in_window(self.days[0], self.end)})"


def load_outcomes(
    project: Project, delivery: Delivery, reading: Reading, timing: Timing, progress: Progress = silent
) -> list[Entry[Batch]]:
    """Lay the outcomes over those loaded before, and judge each batch that they belong to again."""
    project.actor.require_analyst("load outcomes")
    monitoring, live = project.monitoring, project.deployments.require_live()
    design = project.deployments.scorer.design
    if not (key := design.key or reading.key):
        raise UserError(
            "The model has no key to join outcomes on. Name a column that the batch has too, or load the batch "
            f"again with “{design.task.target}” filled in."
        )
    with connect() as db, project.files.scratch() as folder:
        progress(0.05, "Reading the outcomes")
        follower = monitoring.follower(db, folder)
        targets = _targets(project, follower, timing, key, design.task)
        given, report = read_keyed(project, delivery, reading.key, key, folder)
        reading = completed(reading, given, design.task, live.body.policy.economics)
        refuse_misread(report, reading)
        if isinstance(design.task, ManyClasses) and (reading.absent != "unknown" or not reading.outcome):
            raise UserError(
                "With many classes, each outcome must be given, and an absent key means “unknown”."
            )

        progress(0.3, "Joining them to their batches")
        people = (
            f"SELECT {t.entry.id} AS batch, {t.key} AS key FROM {monitoring.rows(t.entry.body).sql}"
            for t in targets
        )
        db.run(f"CREATE TEMP TABLE people AS {' UNION ALL '.join(people)}")
        loaded = events(db, given, reading, design.task, "people", by_class=True)
        db.run(f"CREATE TEMP TABLE loaded AS FROM ({loaded}) WHERE outcome NOTNULL")
        nobody = timing.batch and given.headed and not report.rows and reading.absent != "unknown"
        chosen, remarks = (targets, []) if nobody else _chosen(db, targets, delivery.name, reading, timing)
        if timing.batch and not nobody:
            _refuse_other_batch(db, project, follower, targets[0], key, delivery.name)
        revisions = {}
        for n, target in enumerate(chosen):
            progress(0.4 + 0.6 * n / len(chosen), f"Measuring {target.label}")
            revisions[target.entry.id] = monitoring.judge.settle(
                db, _joined(follower, target, reading, timing, remarks)
            )
    return monitoring.revise(revisions, "outcomes")


def _targets(project: Project, follower: Follower, timing: Timing, key: str, task: Task) -> list[_Target]:
    monitoring = project.monitoring
    if timing.start and not timing.batch:
        raise UserError("A start date belongs to one batch. Name the batch, or leave the date out.")
    entries = (
        [monitoring.named(timing.batch)]
        if timing.batch
        else [e for e in monitoring.batches if not e.body.verdict.broken]
    )
    targets, labels = [], monitoring.labels
    for entry in entries:
        batch, before = entry.body, entry.body.followed
        if (
            batch.scored
            and monitoring.scorer(batch).design.task == task
            and (own := follower.key(batch, key))
        ):
            days = (timing.start, timing.start) if timing.start else monitoring.days(entry)
            window = timing.window or (before and before.window) or follower.window(batch) or USUAL_WINDOW
            targets.append(_Target(entry, labels[entry.id], own, days, window))
    if not targets:
        if not entries and monitoring.batches:
            raise UserError("Every batch has a broken feed. Load the corrected one first, or name the batch.")
        which = f"“{entries[0].body.name}” is not a batch that" if timing.batch else "No batch"
        raise UserError(
            f"{which} was scored for “{task.target}” and has the column “{key}”. Load one that has."
        )
    return targets


def _chosen(
    db: Db, targets: list[_Target], name: str, reading: Reading, timing: Timing
) -> tuple[list[_Target], list[str]]:
    """The batches that the table `loaded` has outcomes for, and remarks on what was not used."""
    rows, strays, first = db.row(
        "SELECT count(*), count(*) FILTER (key ISNULL OR key NOT IN (SELECT key FROM people WHERE key NOTNULL)), "
        "min(day) FROM loaded"
    )
    if strays == rows:
        raise UserError(f"No row of “{name}” has both an outcome and a key of a batch. Check its columns.")
    _refuse_ambiguous(db, targets, name, dated=bool(first))
    dated = "count(day)" if first else "count(*)"
    chosen = [target for target in targets if db.value(f"SELECT {dated} FROM {target.matched}")]
    if not chosen:
        last = targets[-1]
        raise UserError(
            f"No date in “{name}” lies in a batch’s response window; that of “{last.label}” is "
            f"{last.days[0]} to {last.end}. Name the batch and the day it was acted on, or lengthen the window."
        )
    remarks = [f"{count(strays, 'row')} had a key that is in no batch."] * bool(strays)
    used = db.value(f"SELECT count(*) FROM ({' UNION '.join(f'FROM {t.matched}' for t in chosen)})")
    if (
        outside := db.value(
            "SELECT count(*) FROM (SELECT DISTINCT * FROM loaded SEMI JOIN people USING (key))"
        )
        - used
    ):
        remarks.append(f"{count(outside, 'row')} fell outside every response window, and did not count.")
    # Taking the absent for noes would halve the response of a window whose start these rows do not cover.
    if first and reading.absent != "unknown" and not timing.batch:
        late = [
            t
            for t in chosen[:-1]
            if not t.entry.body.followed and first > t.days[0] + timedelta(t.window / 4)
        ]
        chosen = [target for target in chosen if target not in late]
        names = listing(target.label for target in late)
        remarks += [
            f"The rows begin on {first}, too late for {names}. Name a batch to load them anyway."
        ] * bool(late)
    return chosen, remarks


def _refuse_ambiguous(db: Db, targets: list[_Target], name: str, dated: bool) -> None:
    """A row with no date says something about one batch only. Among dated rows, a dateless no is harmless."""
    undated = f"SELECT key FROM loaded WHERE day ISNULL {'AND outcome > 0' * dated}"
    shared = f"SELECT list(DISTINCT batch) AS ids FROM people WHERE key IN ({undated}) GROUP BY key"
    if ids := {id for (id,) in db.rows(f"SELECT DISTINCT unnest(ids) FROM ({shared}) WHERE len(ids) > 1")}:
        names = listing((t.label for t in reversed(targets) if t.entry.id in ids), most=4)
        raise UserError(
            f"Some keys of “{name}” are in several batches ({names}). Name the batch that these outcomes belong to, "
            "or a column with each one’s date."
        )


def _refuse_other_batch(
    db: Db, project: Project, follower: Follower, target: _Target, key: str, name: str
) -> None:
    """Outcomes of which most are not the named batch's may be another month's."""
    keys, own = db.row(
        "SELECT count(DISTINCT key), count(DISTINCT key) FILTER (key IN (SELECT key FROM people)) FROM loaded"
    )
    for id, label in reversed(project.monitoring.labels.items()) if 2 * own < keys else ():
        batch = project.monitoring.batch(id).body
        if (batch.inputs or batch.scored) and (cell := follower.key(batch, key)):
            theirs = f"SELECT {cell} FROM {project.monitoring.rows(batch).sql}"
            found = db.value(f"SELECT count(DISTINCT key) FROM loaded WHERE key IN ({theirs})")
            if found >= _ANOTHERS * keys and not db.value("SELECT count(day) FROM loaded"):
                raise UserError(
                    f"Of the {count(keys, 'key')} in “{name}”, {own:,} are in “{target.label}” and {found:,} in "
                    f"“{label}”. Name that batch, or load outcomes of this one alone."
                )


def _joined(
    follower: Follower, target: _Target, reading: Reading, timing: Timing, remarks: list[str]
) -> Batch:
    batch, files, task = (
        target.entry.body,
        follower.files,
        follower.batches.scorer(target.entry.body).design.task,
    )
    before = None if reading.afresh else batch.followed
    margin = 1.0 if reading.margin is None else reading.margin
    query = f"SELECT * REPLACE (amount * {margin} AS amount) FROM {target.matched}"
    if before and before.events:
        query += f" UNION ALL {overlaid(files.table(before.events).sql, target.matched)}"
    kept = Table.write(follower.db, query, Path(mkdtemp(dir=follower.folder), "events.parquet"), EVENT)

    several = "last(outcome ORDER BY day)" if isinstance(task, ManyClasses) else "max(outcome)"
    people = f"""SELECT key, {several if task.classes else "sum(outcome)"} AS outcome,
                        sum(amount) FILTER (outcome > 0 OR amount < 0) AS amount
                 FROM {kept.sql} WHERE {in_window(target.days[0], target.end)} GROUP BY key"""
    rows = f"(SELECT {ROW}, {target.key} AS key FROM {follower.batches.rows(batch).sql})"
    layers = [f"(SELECT outcome, amount FROM {rows} LEFT JOIN ({people}) USING (key) ORDER BY {ROW})"]
    # Earlier events are among those kept, so only what came with the rows lies beneath them.
    layers += [files.table(before.table).sql] if before and not before.events else follower.own(batch)
    closed = timing.final or (reading.through and reading.through >= target.end)
    followed = replace(
        follower.layered(batch, target.days, layers),
        absent=reading.absent,
        late=True,
        events=files.keep_table("batches", kept),
        window=target.window,
        open_until=None if closed else target.end,
        remarks=tuple(remarks),
    )
    days = target.days if timing.start else batch.days
    return replace(batch, first=origin(target.entry), followed=followed, days=days)
