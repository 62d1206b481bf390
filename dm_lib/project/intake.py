"""Reading new rows the way a model's training rows were read and assembled."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from dm_lib.core.db import Db
from dm_lib.core.errors import UserError, unknown
from dm_lib.core.progress import Progress
from dm_lib.core.table import Column, Relation, Table, fold, write_parquet
from dm_lib.core.words import count, listing, percent
from dm_lib.ingest.options import ColumnReading, ReadOptions
from dm_lib.ingest.read import Imported, read_file
from dm_lib.prepare.dataset import Dataset
from dm_lib.store.records import Source

MOST_UNREADABLE = 0.05
"""A column no longer parses when this share of its values fails, beyond the share that did in training."""

_WORTH_A_REMARK = ("ambiguous-dates", "ambiguous-decimal", "closing-rows", "malformed-rows", "other-sheets")


class Delivery(Struct, frozen=True):
    """A file of new rows, how to read it, and any fresh files that stand in for joined tables."""

    path: str
    options: ReadOptions = ReadOptions()
    fresh: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return Path(self.path).name


@dataclass(frozen=True)
class Intake:
    """A file of new rows, as given and as the model needs them."""

    imported: Imported
    rows: Table
    absent: tuple[str, ...]
    unreadable: dict[str, int]
    """For each input, how many more values did not parse than its training rows would lead one to expect."""
    remarks: tuple[str, ...]

    @property
    def refusal(self) -> UserError | None:
        """Why the rows cannot be scored, if so."""
        if self.absent:
            return UserError(
                f"The file lacks {listing(self.absent)}, which the model needs. Add what is missing."
            )
        for reading in self.imported.report.columns:
            if self.unreadable.get(fold(reading.name), 0) > MOST_UNREADABLE * self.rows.rows:
                return UserError(
                    f"“{reading.name}” has {count(reading.misfits, 'value')} that cannot be read as "
                    f"{reading.type}s, such as {listing(reading.examples, most=3)}. Correct the file."
                )
        return None

    @property
    def typed(self) -> Relation:
        """The rows as given, with types, unless converting them lost any value."""
        return self.imported.original if self.imported.misfits else self.imported.table


@dataclass(frozen=True)
class Schema:
    """What a model knows about its input: the tables that it came from, and the columns that it reads."""

    dataset: Dataset
    sources: Mapping[str, Source]
    inputs: tuple[Column, ...]

    @property
    def readings(self) -> dict[str, tuple[ColumnReading, int]]:
        """How each source column was read, with its table's rows. The base table's reading comes first."""
        columns = [
            (c, self.sources[t].report.rows)
            for t in self.dataset.sources
            for c in self.sources[t].report.columns
        ]
        return {fold(reading.name): (reading, rows) for reading, rows in reversed(columns)}


def take_in(
    db: Db, schema: Schema, delivery: Delivery, folder: Path, tables: Mapping[str, Table], progress: Progress
) -> Intake:
    """Read the file, and replay the table steps if it lacks inputs that they add.

    Those steps read the fresh files, where given, and otherwise the project's `tables`.
    """
    readings, fresh = schema.readings, delivery.fresh
    options = ReadOptions(expected=tuple(reading for reading, _ in readings.values()))
    own = replace(delivery.options, expected=options.expected)
    imported = read_file(Path(delivery.path), _subfolder(folder), own, progress)
    rows = imported.table
    remarks = [finding.message for finding in imported.report.findings if finding.code in _WORTH_A_REMARK]
    joined = schema.dataset.sources[1:]
    for name in fresh:
        if name not in joined:
            raise unknown("joined table", name, joined)
    if _replayable(schema, rows):
        read = {
            name: read_file(Path(file), _subfolder(folder), options).table for name, file in fresh.items()
        }
        assembly = schema.dataset.assemble(db, rows, {**tables, **read})
        file = folder / "assembled.parquet"
        rows = Table.at(file, assembly.rows.columns, write_parquet(db, assembly.query, file))
        for step, share in zip(schema.dataset.steps, assembly.matched, strict=True):
            if share < 1:
                remarks.append(f"{percent(1 - share)} of the rows have no match in “{step.table}”.")

    unreadable, needed = {}, {fold(column.name) for column in schema.inputs}
    for reading in imported.report.columns:
        if reading.misfits and (name := fold(reading.name)) in needed:
            before, trained_on = readings.get(name, (ColumnReading(name, reading.type), 1))
            unreadable[name] = max(0, reading.misfits - round(before.misfits / trained_on * rows.rows))
            remarks.append(f"{count(reading.misfits, 'value')} of “{reading.name}” could not be read.")
    absent = tuple(column.name for column in schema.inputs if not rows.find(column.name))
    return Intake(imported, rows, absent, unreadable, tuple(remarks))


def _replayable(schema: Schema, rows: Table) -> bool:
    """Whether the rows lack an input that the base table never had, and can be joined to get it."""
    base = {fold(column.name) for column in schema.sources[schema.dataset.base].table.columns}
    added = [column.name for column in schema.inputs if fold(column.name) not in base]
    return bool(rows.rows and not all(map(rows.find, added)) and rows.find(schema.dataset.steps[0].on))


def _subfolder(folder: Path) -> Path:
    path = folder / str(len(list(folder.iterdir())))
    path.mkdir()
    return path
