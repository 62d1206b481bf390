"""The catalog: an append-only journal of typed records in `project.duckdb`.

Nothing is updated or deleted. The current recipe is the latest recipe record, older ones are its
versions, and the journal as a whole is the project's history.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Generic, TypeVar

import duckdb
import msgspec
from filelock import FileLock, Timeout

from dm_lib.access.actor import Actor, local
from dm_lib.core import sql
from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError
from dm_lib.core.files import replacing
from dm_lib.store import migrations

FILE_NAME = "project.duckdb"
_PATIENCE_SECONDS = 30

_Row = tuple[Any, ...]  # id, kind, recorded, author, body
R = TypeVar("R", bound=msgspec.Struct)
R_co = TypeVar("R_co", bound=msgspec.Struct, covariant=True)


class Opinion(msgspec.Struct, frozen=True):
    """The only kind of record that a reviewer may add."""


@dataclass(frozen=True)
class Entry(Generic[R_co]):
    """A record with its place in the journal. Records refer to each other by `id`."""

    id: int
    at: datetime
    author: str
    body: R_co


class Catalog:
    """The journal as of the last read or write, so that one page or command sees one state."""

    def __init__(self, folder: Path, actor: Actor | None = None) -> None:
        self._file, self.actor = folder / FILE_NAME, actor or local()
        self._rows: list[_Row] = []
        self._decoded: dict[int, Entry[Any]] = {}
        with self._open() as db:
            current = migrations.is_current(db)
            if current:
                self._catch_up(db)
        if not current:
            with self._open(write=True) as db:
                migrations.migrate(db, folder)
                self._catch_up(db)

    @staticmethod
    def create(folder: Path) -> None:
        """Give the folder an empty catalog, unless it has one."""
        with _locked(folder):
            if not (folder / FILE_NAME).exists():
                with replacing(folder / FILE_NAME) as draft, connect(draft) as db:
                    db.run(migrations.SCHEMA)

    @property
    def empty(self) -> bool:
        return not self._rows

    def all(self, kind: type[R]) -> list[Entry[R]]:
        """Every record of a kind, oldest first."""
        return [self.get(kind, id) for id in self._ids(kind)]

    def outline(self) -> list[tuple[int, str, datetime, str]]:
        """The id, kind, time and author of every record, oldest first, even of a kind that this release lacks."""
        return [(id, kind, at.replace(tzinfo=UTC), author) for id, kind, at, author, _ in self._rows]

    def latest(self, kind: type[R]) -> Entry[R] | None:
        ids = self._ids(kind)
        return self.get(kind, ids[-1]) if ids else None

    def get(self, kind: type[R], id: int) -> Entry[R]:
        if id not in self._decoded:
            _, _, at, author, body = self._rows[id - 1]
            self._decoded[id] = Entry(
                id, at.replace(tzinfo=UTC), author, msgspec.json.decode(body, type=kind)
            )
        return self._decoded[id]

    def add(self, record: R) -> Entry[R]:
        with self.transaction() as records:
            records.append(record)
        return self.get(type(record), len(self._rows))

    @contextmanager
    def transaction(self) -> Iterator[list[msgspec.Struct]]:
        """Catch up with other writers and hold them off; then add what the block put in the list, or nothing."""
        with self._open(write=True) as db:
            self._catch_up(db)
            records: list[msgspec.Struct] = []
            yield records
            if not all(isinstance(record, Opinion) for record in records):
                self.actor.require_analyst("change the project")
            now = datetime.now(UTC).replace(tzinfo=None)
            rows: list[_Row] = [
                (id, _kind(type(record)), now, self.actor.name, msgspec.json.encode(record).decode())
                for id, record in enumerate(records, len(self._rows) + 1)
            ]
            if rows:
                values = ", ".join(f"({', '.join(map(sql.literal, row))})" for row in rows)
                db.run(f"INSERT INTO journal VALUES {values}")
                self._rows += rows

    def _ids(self, kind: type[msgspec.Struct]) -> list[int]:
        return [row[0] for row in self._rows if row[1] == _kind(kind)]

    def _catch_up(self, db: Db) -> None:
        self._rows += db.rows(f"FROM journal WHERE id > {len(self._rows)} ORDER BY id")

    @contextmanager
    def _open(self, write: bool = False) -> Iterator[Db]:
        # DuckDB lets in one process at a time and makes the others fail, so they queue on a lock instead.
        with _locked(self._file.parent):
            try:
                with connect(self._file, read_only=not write) as db:
                    yield db
            except (duckdb.IOException, duckdb.CatalogException, duckdb.SerializationException) as error:
                raise UserError(
                    f"The catalog “{self._file}” cannot be used. Close any other program that has it open, "
                    f"or restore it from a copy. {error}"
                ) from None


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        with FileLock(folder / "project.lock").acquire(_PATIENCE_SECONDS, poll_interval=0.005):
            yield
    except Timeout:
        raise UserError(f"The project has been busy for {_PATIENCE_SECONDS} seconds. Try again.") from None


def _kind(record: type[msgspec.Struct]) -> str:
    return str(record.__struct_config__.tag)
