"""Tables that are built from other tables. To the rest of a project they are tables like any other."""

from collections.abc import Mapping

from dm_lib.core import sql
from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.table import Table
from dm_lib.core.versions import before_last
from dm_lib.core.words import listing
from dm_lib.ingest.options import ColumnReading, ReadOptions
from dm_lib.ingest.report import BUILT, CollectionReport
from dm_lib.prepare.dataset import Dataset, assemble, in_order
from dm_lib.prepare.replay import Lineage
from dm_lib.prepare.table_step import Setting
from dm_lib.project.tables import Tables
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.records import Build, Source
from dm_lib.store.snapshots import Snapshots


class Building:
    def __init__(self, catalog: Catalog, files: Snapshots, tables: Tables) -> None:
        self._catalog, self._files, self._tables = catalog, files, tables

    @property
    def built(self) -> dict[str, Build]:
        return {name: entry.body.build for name, entry in self._tables.sources.items() if entry.body.build}

    def outdated(self, source: Source) -> list[str]:
        """The tables behind a built one that have had a newer version since."""
        names = []
        for name, id in source.build.inputs.items() if source.build else ():
            newer = self._tables.source(name).id != id
            names += [name] if newer else self.outdated(self._catalog.get(Source, id).body)
        return list(dict.fromkeys(names))

    def previous(self, name: str) -> Dataset | None:
        """The definition that undoing would bring back."""
        sources = (entry.body for entry in self._catalog.all(Source))
        return before_last([each.build.dataset for each in sources if each.name == name and each.build])

    def lineage(self, source: Source) -> Lineage:
        """The definitions behind this very version, whatever has been edited since."""
        if not source.build:
            return Lineage(source.name, source.table.columns)
        parents = {
            name: self.lineage(self._catalog.get(Source, id).body) for name, id in source.build.inputs.items()
        }
        return Lineage(source.name, source.table.columns, source.build.dataset, source.build.effects, parents)

    def imported(self, source: Source) -> dict[str, Source]:
        """The versions of the imported tables that a table was made from."""
        if not source.build:
            return {source.name: source}
        parents = (self._catalog.get(Source, id).body for id in source.build.inputs.values())
        return {name: each for parent in parents for name, each in self.imported(parent).items()}

    def build(self, name: str, dataset: Dataset, progress: Progress = silent) -> Entry[Source]:
        """Make the table, or its next version, from the latest version of each table that it reads."""
        name = self._tables.spelled(name)
        self._check_name(name, dataset)
        for parent in dataset.sources:
            source = self._tables.source(parent).body
            if source.build and self.outdated(source):
                self.build(source.name, source.build.dataset)
        inputs = {parent: self._tables.source(parent) for parent in dataset.sources}
        with connect() as db, self._files.scratch() as folder:
            assembly = assemble(dataset, self._setting(db), part(progress, 0, 0.8))
            build = Build(
                assembly.dataset, {parent: entry.id for parent, entry in inputs.items()}, assembly.effects
            )
            if (known := self._tables.sources.get(name)) and known.body.build == build:
                return known
            progress(0.8, "Storing the table")
            path = folder / "built.parquet"
            table = Table.write(db, in_order(assembly.rows), path, assembly.rows.columns)
            report = _report(db, table, inputs)
            stored = self._files.keep_table("tables", table)
        return self._catalog.add(Source(name=name, table=stored, report=report, misfits=None, build=build))

    def check(self, dataset: Dataset) -> None:
        """Refuse what `build` would refuse of these steps, and store nothing."""
        with connect() as db:
            assemble(dataset, self._setting(db))

    def _setting(self, db: Db) -> Setting:
        return Setting(db, lambda table: self._tables.table(table).numbered)

    def _check_name(self, name: str, dataset: Dataset) -> None:
        known = self._tables.sources.get(name)
        if known and not known.body.build:
            raise UserError(
                f"“{name}” is an imported table, which stays as it is. Give the new one another name."
            )
        for parent in dataset.sources:
            if name in (each.name for each in self.lineage(self._tables.source(parent).body).family()):
                raise UserError(f"“{name}” cannot read “{parent}”, since it would be built from itself.")


def _report(db: Db, table: Table, inputs: Mapping[str, Entry[Source]]) -> CollectionReport:
    filled = db.row(
        f"SELECT {', '.join(f'count({sql.name(name)})' for name in table.names)} FROM {table.sql}"
    )
    readings = (
        ColumnReading(c.name, c.type, missing=table.rows - n)
        for c, n in zip(table.columns, filled, strict=True)
    )
    return CollectionReport(
        source=listing(inputs), format=BUILT, options=ReadOptions(), columns=tuple(readings), rows=table.rows
    )
