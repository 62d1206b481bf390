"""The immutable files beside the catalog. Records name them by relative path, so a project can move."""

import shutil
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from dm_lib.core.errors import UserError
from dm_lib.core.files import flush, replacing
from dm_lib.core.table import Column, Table

Shelf = Literal["tables", "designs", "models", "batches"]
S = TypeVar("S", bound=msgspec.Struct)

_ABANDONED_SECONDS = 2 * 24 * 3600


class StoredTable(msgspec.Struct, frozen=True):
    file: str
    columns: tuple[Column, ...]
    rows: int


class Snapshots:
    """Files are complete before they get their name, and have it before any record mentions them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, file: str) -> Path:
        path = self.folder / file
        if not path.is_file():
            raise UserError(f"The project's file “{path}” is gone. Restore it from a copy of the project.")
        return path

    def keep(self, shelf: Shelf, scratch_file: Path) -> str:
        """Move a finished file out of a scratch folder, and return its lasting name."""
        file = self._new_name(shelf, scratch_file.suffix)
        flush(scratch_file)
        scratch_file.replace(self.folder / file)
        return file

    def keep_table(self, shelf: Shelf, table: Table) -> StoredTable:
        return StoredTable(self.keep(shelf, table.path), table.columns, table.rows)

    def table(self, stored: StoredTable) -> Table:
        return Table.at(self.path(stored.file), stored.columns, stored.rows)

    def save(self, shelf: Shelf, value: msgspec.Struct) -> str:
        file = self._new_name(shelf, ".json")
        with replacing(self.folder / file) as draft:
            draft.write_bytes(msgspec.json.encode(value))
        return file

    def load(self, file: str, kind: type[S]) -> S:
        value: S = _decode(self.path(file), kind)
        return value

    def new_scratch(self) -> Path:
        """An empty folder on the project's own disk. What a killed process leaves is swept up later."""
        root = self.folder / "scratch"
        root.mkdir(exist_ok=True)
        for old in root.iterdir():
            with suppress(FileNotFoundError):
                if time.time() - old.stat().st_mtime > _ABANDONED_SECONDS:
                    shutil.rmtree(old, ignore_errors=True)
        return Path(tempfile.mkdtemp(dir=root))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        folder = self.new_scratch()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def discard(self, path: Path) -> None:
        """Remove an upload that was put in a scratch folder. Any other file is the user's, and stays."""
        if path.parent.parent == self.folder / "scratch":
            shutil.rmtree(path.parent, ignore_errors=True)

    def _new_name(self, shelf: Shelf, suffix: str) -> str:
        (self.folder / shelf).mkdir(exist_ok=True)
        return f"{shelf}/{uuid.uuid4().hex[:16]}{suffix}"


@lru_cache(maxsize=64)
def _decode(path: Path, kind: type[msgspec.Struct]) -> Any:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except msgspec.DecodeError as error:
        raise UserError(
            f"The project's file “{path}” is damaged ({error}). Restore it from a copy."
        ) from None
