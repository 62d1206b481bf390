"""Reading new rows the way a model's training rows were read and assembled."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from dm_lib.core.db import Db
from dm_lib.core.errors import UserError, unknown
from dm_lib.core.progress import Progress
from dm_lib.core.table import Column, Relation, Table, fold
from dm_lib.core.words import listing
from dm_lib.ingest.database import read_database
from dm_lib.ingest.options import ColumnReading, ReadOptions
from dm_lib.ingest.plan import agreed
from dm_lib.ingest.read import Imported, read_file
from dm_lib.model.given import MOST_UNREADABLE, misfit_remark
from dm_lib.prepare.dataset import in_order
from dm_lib.prepare.replay import Lineage, Link, regroups, replay
from dm_lib.project.tables import Tables
from dm_lib.store.records import Source

_WORTH_A_REMARK = ("ambiguous-dates", "ambiguous-decimal", "closing-rows", "malformed-rows", "other-sheets")
_HABITS = {".": "with decimal points", ",": "with decimal commas", "dmy": "day first", "mdy": "month first"}


class Query(Struct, frozen=True):
    """A table of a database, or a query on it."""

    address: str
    table: str | None
    sql: str | None
    password: str | None = None

    def read(self, url: str, folder: Path, options: ReadOptions, **more: Any) -> Imported:
        """`url` is what the address stands for, to whoever asks."""
        return read_database(
            url, folder, table=self.table, query=self.sql, password=self.password, options=options, **more
        )


class Delivery(Struct, frozen=True):
    """New rows to score: a file, a query, a table of the project, or with none of these its latest tables.

    `fresh` files stand in for the other tables that the model's table steps read.
    """

    path: str | None
    options: ReadOptions = ReadOptions()
    fresh: dict[str, str] = field(default_factory=dict)
    as_of: date | None = None
    query: Query | None = None
    table: str | None = None
    assembled: bool = False
    """Whether the rows are known to need no table steps."""

    @property
    def name(self) -> str:
        source = Path(self.path).name if self.path else self.table or "The project’s tables"
        source = (self.query.table or "A query") if self.query else source
        return f"{source} as of {self.as_of}" if self.as_of else source

    @property
    def files(self) -> list[Path]:
        return [Path(path) for path in (self.path, *self.fresh.values()) if path]


@dataclass(frozen=True)
class Intake:
    """New rows as the model needs them, and as they should be handed back: as spelled, and with types."""

    rows: Table
    spelled: Relation
    typed: Relation
    absent: tuple[str, ...]
    unreadable: dict[str, int]
    """For each column, how many more values did not parse than its training rows would lead one to expect."""
    remarks: tuple[str, ...]
    refusal: UserError | None
    """Why the rows cannot be scored, if so."""


@dataclass(frozen=True)
class Schema:
    """What a model knows about its input: how its table came about, and the columns that it reads."""

    lineage: Lineage
    imported: Mapping[str, Source]
    target: str
    inputs: tuple[Column, ...]
    also: tuple[str, ...] = ()
    """Further columns that the table steps should make."""
    optional: tuple[str, ...] = ()
    """Columns that are made likewise, and read if they are there."""
    pooled: bool = False
    """Whether the rows are summed up and not scored one by one, so that steps which drop rows replay too."""

    @property
    def read(self) -> set[str]:
        """The folded names of the columns whose values matter."""
        return {fold(name) for name in (*(column.name for column in self.inputs), *self.optional)}

    @property
    def readings(self) -> dict[str, tuple[ColumnReading, int]]:
        """How each column was read, with its table's rows. Where names clash, the root table's counts."""
        known = {fold(c.name): (ColumnReading(c.name, c.type), 1) for c in self.lineage.columns}
        root = self.imported[self.lineage.root.name]
        for source in (*self.imported.values(), root):
            for reading in source.report.columns:
                built = known.get(fold(reading.name))
                if source is root or (built and built[0].type == reading.type):
                    known[fold(reading.name)] = (reading, max(1, source.report.rows))
        return known

    @property
    def plan(self) -> list[Link]:
        """The table steps that make the model's inputs from its root table."""
        return self.lineage.plan(self.target, [*self.read, *self.also])

    @property
    def sources(self) -> list[str]:
        """The imported tables that those steps read."""
        known = self.lineage.by_name
        read = (known[name] for _, step, _ in self.plan for name in step.tables)
        return list(dict.fromkeys(each.name for table in read for each in table.family() if not each.dataset))

    def is_assembled(self, rows: Relation) -> bool:
        """Whether the rows are the model's table already, as shown by a column that only its steps add."""
        original = Relation("", self.lineage.root.columns)
        added = [c.name for c in self.lineage.columns if c.name != self.target and not original.find(c.name)]
        return not self.plan or any(map(rows.find, added))


def take_in(
    db: Db, schema: Schema, delivery: Delivery, folder: Path, tables: Tables, progress: Progress
) -> Intake:
    """Read the rows. Unless they are assembled already, they stand for the root table, and the steps replay."""
    root, read = schema.lineage.root.name, list[Imported]()
    for name in delivery.fresh.keys() - schema.imported.keys():
        raise unknown("source table", name, schema.imported)

    @cache
    def imported(name: str) -> Table:
        place = Path(mkdtemp(dir=folder))
        own = replace(delivery.options, expected=tuple(reading for reading, _ in schema.readings.values()))
        if name == root and delivery.query:
            read.append(
                delivery.query.read(tables.address(delivery.query.address), place, own, progress=progress)
            )
        elif name == root and (delivery.path or delivery.table):
            path = (
                tables.table(delivery.table).path
                if delivery.table
                else tables.permitted(Path(delivery.path or ""))
            )
            read.append(read_file(path, place, own, progress))
        elif name in delivery.fresh:
            options = ReadOptions(expected=schema.imported[name].report.columns)
            read.append(read_file(tables.permitted(Path(delivery.fresh[name])), place, options, progress))
        else:
            return tables.table(name)
        return read[-1].table

    rows = given = imported(root)
    spelled, typed = (
        (read[0].original, read[0].original if read[0].misfits else given) if read else (given, given)
    )
    warnings: tuple[str, ...] = ()
    if not (delivery.assembled or schema.is_assembled(given)):
        plan = schema.plan
        made, warnings = replay(
            db, schema.lineage, plan, lambda name: imported(name).numbered, delivery.as_of, schema.pooled
        )
        # Outcomes that a join brings in belong to the past, not to this batch.
        own = given.find(schema.target) and not regroups(plan)
        made = Relation(made.sql, tuple(c for c in made.columns if own or c.name != schema.target))
        path = folder / "assembled.parquet"
        rows = Table.write(db, in_order(made), path, made.columns)
        if regroups(plan) or schema.pooled:
            spelled = typed = rows
    elif delivery.as_of or delivery.fresh.keys() - {root}:
        raise UserError("These rows need no table steps, so a date or a source has no use. Leave those out.")

    absent = tuple(column.name for column in schema.inputs if not rows.find(column.name))
    unreadable, remarks, refusal = _legibility(schema, read, replayed=rows is not given)
    remarks += _habit_remarks(schema, read, delivery.options, replayed=rows is not given)
    if absent:
        what = "file" if delivery.path else "table"
        refusal = UserError(
            f"The {what} lacks {listing(absent)}, which the model needs. Add what is missing."
        )
    return Intake(rows, spelled, typed, absent, unreadable, (*remarks, *warnings), refusal)


def _legibility(
    schema: Schema, files: list[Imported], replayed: bool
) -> tuple[dict[str, int], list[str], UserError | None]:
    """The unreadable values that matter. Table steps may read any column, so after a replay all do."""
    unreadable, remarks, refusal = {}, [], None
    readings, needed = schema.readings, schema.read
    for report in (file.report for file in files):
        remarks += [finding.message for finding in report.findings if finding.code in _WORTH_A_REMARK]
        for column in report.columns:
            name = fold(column.name)
            if not column.misfits or not (name in needed or replayed) or name == fold(schema.target):
                continue
            before, trained_on = readings.get(name, (ColumnReading(name, column.type), 1))
            unreadable[name] = max(0, column.misfits - round(before.misfits / trained_on * report.rows))
            remarks.append(misfit_remark(column))
            order = ", or set the date order" * (column.type in ("date", "timestamp"))
            if unreadable[name] > MOST_UNREADABLE * report.rows:
                refusal = refusal or UserError(f"{remarks.pop()} Correct the file{order}.")
    return unreadable, remarks, refusal


def _habit_remarks(schema: Schema, files: list[Imported], chosen: ReadOptions, replayed: bool) -> list[str]:
    """Where a file's own values overrode training's decimal mark or date order, unasked."""
    past = {name: reading for name, (reading, _) in schema.readings.items()}
    needed, remarks = past.keys() if replayed else schema.read, []
    for column in (c for file in files for c in file.report.columns if fold(c.name) in needed):
        for setting, words in (("decimal", "decimal mark"), ("date_order", "date order")):
            usual = agreed(getattr(reading, setting) for reading in past.values())
            then, now = getattr(past.get(fold(column.name)), setting, None) or usual, getattr(column, setting)
            if then and now and now not in (then, getattr(chosen, setting)):
                remarks.append(
                    f"All of “{column.name}” was read {_HABITS[now]}, as some of the file’s values require, "
                    f"though training was read {_HABITS[then]}. If that is wrong, correct them or set the {words}."
                )
    return remarks
