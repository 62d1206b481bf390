"""Scored rows on disk, until they make a batch.

A deployment's folder has an open file of JSON lines for each version, which is sealed when it is due. All
that is known about a file is in its name, and it changes only under a lock, so servers can share a folder.
"""

import os
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock

FOLDER = "requests"
MOST_BYTES = 2_000_000_000

_PATIENCE_SECONDS = 30


@dataclass(frozen=True)
class Heap:
    """One file: rows that the version with this record scored, from the second `since`."""

    record: int
    since: int
    rows: int = 0
    eligible: int = 0

    @classmethod
    def at(cls, path: Path) -> "Heap":
        return cls(*map(int, path.name.partition(".")[0].split("-")))

    @property
    def stem(self) -> str:
        return f"{self.record}-{self.since}-{self.rows}-{self.eligible}"


class Spool:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @property
    def sealed(self) -> list[Path]:
        return sorted(self.folder.glob("[0-9]*.sealed"), key=lambda path: Heap.at(path).since)

    def append(self, record: int, lines: bytes, rows: int, eligible: int) -> None:
        with self._lock():
            if sum(path.stat().st_size for path in self.folder.glob("[0-9]*")) + len(lines) > MOST_BYTES:
                raise OSError(f"“{self.folder}” has reached its limit of {MOST_BYTES // 10**9} GB")
            fresh = self.folder / f"{Heap(record, int(time.time())).stem}.open"
            path = next(self.folder.glob(f"{record}-*.open"), fresh)
            with path.open("ab") as file:
                file.write(b"\n" + lines)  # a kill may have left half a line
                file.flush()
                os.fsync(file.fileno())
            heap = Heap.at(path)
            path.rename(
                path.with_stem(replace(heap, rows=heap.rows + rows, eligible=heap.eligible + eligible).stem)
            )

    def seal(self, due: Callable[[Heap], bool]) -> None:
        for path in self.folder.glob("[0-9]*.open"):
            if due(Heap.at(path)):
                with self._lock():
                    if path.exists():
                        path.rename(path.with_suffix(f".{uuid.uuid4().hex[:8]}.sealed"))

    def remove(self, sealed: Path) -> None:
        with self._lock():
            sealed.unlink()

    def _lock(self) -> FileLock:
        self.folder.parent.mkdir(exist_ok=True)  # and no parents, lest it bring back a deleted project
        self.folder.mkdir(exist_ok=True)
        return FileLock(self.folder / "spool.lock", _PATIENCE_SECONDS)
