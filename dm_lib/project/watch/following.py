"""Giving each row of a batch its outcome, from the batch's own column, an earlier load, or events by key."""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from tempfile import mkdtemp

from msgspec.structs import replace

from dm_lib.campaign.keys import plain_key
from dm_lib.campaign.selection import Group
from dm_lib.core.db import Db
from dm_lib.core.table import ROW, Column, Table
from dm_lib.model.task import Task
from dm_lib.project.watch.batches import Batches
from dm_lib.project.watch.oddities import strays
from dm_lib.project.watch.sameness import Likeness
from dm_lib.store.batches import Followed
from dm_lib.store.campaigns import Campaign, Withdrawal
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.records import Batch, Deployment
from dm_lib.store.snapshots import Snapshots

_COLUMNS = Column("outcome", "number"), Column("amount", "number"), Column("contacted", "boolean")


@dataclass(frozen=True)
class Follower:
    catalog: Catalog
    files: Snapshots
    batches: Batches
    db: Db
    folder: Path

    def with_rows(self, batch: Batch, earlier: Entry[Batch] | None, likeness: Likeness) -> Followed | None:
        """The outcomes that came with the rows, over those that were loaded for the same batch before."""
        rows, layers = self.batches.rows(batch), self.own(batch)
        before = earlier.body.followed if earlier else None
        if earlier and before:
            table = self.files.table(before.table).numbered.sql
            pairs = likeness.pairs(rows, self.batches.rows(earlier.body), by_key=True)
            layers.append(
                f"(SELECT outcome, amount FROM {pairs} LEFT JOIN {table} ON before = {ROW} ORDER BY now)"
            )
        if not layers:
            return None
        window, days = self.window(batch), batch.days or (date.today(), date.today())
        followed = self.layered(batch, days, layers)
        if before and before.events:
            return replace(before, table=followed.table, campaign=followed.campaign)
        late = before.late if before else bool(earlier and not earlier.body.verdict.broken)
        return replace(followed, window=window, open_until=self.open_until(batch), late=late)

    def own(self, batch: Batch) -> list[str]:
        """The layer of the batch's own target column, if that has any outcome."""
        rows, task = self.batches.rows(batch), self.batches.scorer(batch).design.task
        if not has_outcomes(self.db, rows, task):
            return []
        return [f"(SELECT {task.outcome(rows)} AS outcome, NULL::DOUBLE AS amount FROM {rows.sql})"]

    def window(self, batch: Batch) -> int:
        """The response window that the monitoring plan or the test design states; or 0."""
        plan = self.batches.plan
        return plan.window if plan and plan.window else self.batches.scorer(batch).design.settings.window

    def open_until(self, batch: Batch) -> date | None:
        """Outcomes that come with the rows count as final, unless the rows' own dates say that they cannot be."""
        if not (batch.days and (window := self.window(batch))):
            return None
        return end if (end := window_end(batch.days, window)) >= date.today() else None

    def layered(self, batch: Batch, days: tuple[date, date], layers: list[str]) -> Followed:
        """Each layer has `outcome` and `amount` for every row, in order. The first to have a value gives it."""
        rows, names = self.batches.rows(batch), [f"l{n}" for n in range(len(layers))]
        campaign, contacted = self._campaign(batch, days)
        cells = [
            f"coalesce({', '.join(f'{name}.{c.name}' for name in names)}) AS {c.name}" for c in _COLUMNS[:2]
        ]
        joins = " ".join(f"POSITIONAL JOIN {layer} {name}" for layer, name in zip(layers, names, strict=True))
        query = f"SELECT {', '.join(cells)}, contacted FROM (SELECT {contacted} AS contacted FROM {rows.sql}) {joins}"
        table = Table.write(self.db, query, Path(mkdtemp(dir=self.folder), "outcomes.parquet"), _COLUMNS)
        return Followed(table=self.files.keep_table("batches", table), campaign=campaign)

    def key(self, batch: Batch, name: str | None = None) -> str | None:
        """SQL for the plain key of the batch's rows, if they have the named column, or else the model's key."""
        name = name or self.batches.scorer(batch).design.key
        return plain_key(column.sql) if name and (column := self.batches.rows(batch).find(name)) else None

    def _campaign(self, batch: Batch, days: tuple[date, date]) -> tuple[str | None, str]:
        """The campaign with a control group that ran on these rows at the time, and SQL for whom it contacted."""
        line, key, rows = self.batches.deployment(batch).name, self.key(batch), self.batches.rows(batch)
        withdrawn = {entry.body.campaign for entry in self.catalog.all(Withdrawal)}
        for entry in reversed(self.catalog.all(Campaign)):
            made = entry.body
            ours = (
                self.catalog.get(Deployment, made.deployment).body.name == line and entry.id not in withdrawn
            )
            if key and ours and made.counts[Group.CONTROL] and made.start <= days[1] and days[0] <= made.end:
                arms = f"arm IN ({Group.CONTACT:d}, {Group.SAMPLE:d})"
                listed = f"(SELECT key FROM {self.files.table(made.people).sql} WHERE {arms})"
                contacted = f"coalesce({key} IN {listed}, false)"
                if self.db.value(f"SELECT bool_or({contacted}) FROM {rows.sql}"):
                    return made.name, contacted
        return None, "false"


def has_outcomes(db: Db, rows: Table, task: Task) -> bool:
    """One class beside values that cannot be read is no outcome at all, since those may be the other class."""
    if not rows.find(task.target):
        return False
    low, high = db.row(f"SELECT min({task.outcome(rows)}), max({task.outcome(rows)}) FROM {rows.sql}")
    return low is not None and (low < high or not strays(db, rows, task))


def window_end(days: tuple[date, date], window: int) -> date:
    return days[1] + timedelta(window - 1)
