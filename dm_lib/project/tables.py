"""A project's imported tables: their versions, their profiles and what users note about them."""

import filecmp
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from dm_lib.access.actor import real_path
from dm_lib.core.db import connect
from dm_lib.core.errors import UserError, unknown
from dm_lib.core.progress import Progress, silent
from dm_lib.core.table import Table, fold
from dm_lib.ingest.database import read_database
from dm_lib.ingest.options import ReadOptions
from dm_lib.ingest.read import Imported, read_file
from dm_lib.ingest.writeback import Destination, write_database
from dm_lib.profile.describe import profile
from dm_lib.profile.summary import Profile
from dm_lib.store.campaigns import CAMPAIGN, Written
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.records import Annotations, Profiled, Source
from dm_lib.store.snapshots import Snapshots


def table_name(path: Path) -> str:
    """A name that SQL takes with no quotes: `Bank list (2).csv.gz` gives `bank_list_2`."""
    return sql_name(Path(path.stem).stem if path.suffix.lower() in (".gz", ".zip") else path.stem)


def sql_name(text: str) -> str:
    name = re.sub(r"\W+", "_", text.lower()).strip("_")
    return name if name[:1].isalpha() else f"table_{name}".rstrip("_")


class Tables:
    def __init__(self, catalog: Catalog, files: Snapshots) -> None:
        self._catalog, self._files = catalog, files

    @property
    def sources(self) -> dict[str, Entry[Source]]:
        """The latest version of each table, by name."""
        return {entry.body.name: entry for entry in self._catalog.all(Source)}

    def source(self, name: str) -> Entry[Source]:
        if found := self.sources.get(self.spelled(name)):
            return found
        raise unknown("table", name, self.sources)

    def table(self, name: str) -> Table:
        return self._files.table(self.source(name).body.table)

    def all(self) -> dict[str, Table]:
        return {name: self._files.table(entry.body.table) for name, entry in self.sources.items()}

    def import_file(
        self,
        path: Path,
        name: str | None = None,
        options: ReadOptions | None = None,
        progress: Progress = silent,
    ) -> Entry[Source]:
        """Read a file into a new table, or into the next version of the table with this name."""
        chosen = table_name(path) if name is None else name
        path = self.permitted(path)
        return self._add(chosen, lambda folder: read_file(path, folder, options or ReadOptions(), progress))

    def permitted(self, path: Path) -> Path:
        """The file to read for this path, if it is an upload or within the actor's reach."""
        uploaded = real_path(path).is_relative_to(self._files.folder / "scratch")
        return path if uploaded else self._catalog.actor.file(path)

    def address(self, given: str) -> str:
        """The database to connect to for this address or name, if it is within the actor's reach."""
        return self._catalog.actor.database(given)

    def import_database(
        self,
        address: str,
        name: str | None,
        table: str | None,
        query: str | None,
        password: str | None = None,
        options: ReadOptions | None = None,
        progress: Progress = silent,
    ) -> Entry[Source]:
        """Read a database's table or query. The password is used, and never stored."""
        address = self.address(address)
        read = partial(read_database, address, table=table, query=query, password=password, progress=progress)
        return self._add(name or table or "query", partial(read, options=options or ReadOptions()))

    def write(self, name: str, to: Destination, progress: Progress = silent) -> int:
        """Write a table to a database, and count its rows. The password is used, and never stored."""
        self._catalog.actor.require_analyst("write to a database")
        source = self.source(name)
        write_database(self._files.table(source.body.table), self.address(to.address), to, progress)
        self._catalog.add(Written(source.id, to.table.strip(), to.existing))
        return source.body.table.rows

    def _add(self, name: str, read: Callable[[Path], Imported]) -> Entry[Source]:
        """Keep what `read` makes in the scratch folder that it is given."""
        name = self.spelled(name)
        if (known := self.sources.get(name)) and known.body.build:
            raise UserError(f"“{name}” is built from other tables. Give the import another name.")
        if known and known.body.report.format == CAMPAIGN:
            raise UserError(f"“{name}” belongs to a campaign. Give the import another name.")
        with self._files.scratch() as folder:
            imported = read(folder)
            if known and self._unchanged(known.body, imported):
                return known
            table = self._files.keep_table("tables", imported.table)
            misfits = self._files.keep_table("tables", imported.misfits) if imported.misfits else None
        source = Source(name=name, table=table, report=imported.report, misfits=misfits)
        return self._catalog.add(source)

    def misfits(self, name: str) -> Table | None:
        """The original text of each value that did not fit its column."""
        stored = self.source(name).body.misfits
        return self._files.table(stored) if stored else None

    def profile(self, name: str) -> Profile | None:
        """The stored profile, if `describe` has made one for this version of the table."""
        source = self.source(name).id
        files = [
            entry.body.profile_file for entry in self._catalog.all(Profiled) if entry.body.source == source
        ]
        return self._files.load(files[-1], Profile) if files else None

    def describe(self, name: str, progress: Progress = silent) -> None:
        """Profile the table, unless that has been done."""
        if self.profile(name):
            return
        source = self.source(name)
        with connect() as db:
            described = profile(db, self._files.table(source.body.table), progress)
        self._catalog.add(Profiled(source.id, self._files.save("tables", described)))

    def annotations(self, name: str) -> Annotations:
        made = [entry.body for entry in self._catalog.all(Annotations) if entry.body.table == name]
        return made[-1] if made else Annotations(name)

    def annotate(self, name: str, **parts: Any) -> None:
        """Replace these parts of a table's annotations."""
        with self._catalog.transaction() as records:
            records.append(replace(self.annotations(name), **parts))

    def _unchanged(self, known: Source, imported: Imported) -> bool:
        """Importing the same file again must not make every later result stale."""
        stored = self._files.path(known.table.file)
        return known.report == imported.report and filecmp.cmp(stored, imported.table.path, shallow=False)

    def spelled(self, name: str) -> str:
        """SQL ignores letter case, so `Orders` is the table `orders` if there is one."""
        if not name.strip():
            raise UserError("The table has no name. Give it one.")
        return next((known for known in self.sources if fold(known) == fold(name)), name.strip())
