"""Logging scored rows for monitoring. A request only leaves a note; a thread and a process do the rest."""

import logging
import math
import os
import subprocess
import sys
import threading
import time
from collections import defaultdict
from dataclasses import dataclass

import msgspec

from dm_lib.core.resources import PACKAGE
from dm_lib.core.table import fold
from dm_lib.ingest.values import spell
from dm_lib.monitor.drift import MIN_ROWS
from dm_lib.serve.contract import Contract
from dm_lib.serve.live import Follower, Served
from dm_lib.serve.reading import Read
from dm_lib.serve.spool import FOLDER, Heap, Spool

_log = logging.getLogger(__name__)

_WRITE_SECONDS = 0.5
_RETRY_SECONDS = 300
_MOST_UNWRITTEN = 100_000
_NOT_RECORDED = "Logged requests could not be recorded as a batch, and are kept. The server’s log says why."


@dataclass(frozen=True)
class Batching:
    """A batch is made of this many rows, or when its first is this old."""

    rows: int
    hours: float


class Logbook:
    def __init__(self, follower: Follower, batching: Batching) -> None:
        self._follower, self._batching = follower, batching
        self._lock = threading.Lock()
        self._notes: dict[Served, list[tuple[Read, int]]] = defaultdict(list)
        self._unwritten = 0
        self._recorder: subprocess.Popen[bytes] | None = None
        self._failed = -math.inf
        self._disk_problem: str | None = None
        self.dropped = 0
        """Rows that were scored but could not be logged."""

    @property
    def problem(self) -> str | None:
        return self._disk_problem or (_NOT_RECORDED if self._failed > -math.inf else None)

    def note(self, served: Served, read: Read, eligible: int) -> None:
        """Never waits for the disk. A model that is not deployed has no batches."""
        if served.record is None:
            return
        with self._lock:
            if self._unwritten + len(read.rows) > _MOST_UNWRITTEN:
                self.dropped += len(read.rows)
            else:
                self._unwritten += len(read.rows)
                self._notes[served].append((read, eligible))

    def keep(self, stop: threading.Event) -> None:
        """Record what an earlier server left, then log until stopped, then record what has gathered."""
        self._turn(everything=True)
        while not stop.wait(_WRITE_SECONDS):
            self._turn(everything=False)
        self._write()
        self._collect(wait=True)
        self._turn(everything=True)
        self._collect(wait=True)

    def _turn(self, everything: bool) -> None:
        self._write()
        self._collect(wait=False)
        served = self._follower.served
        if served.record is None:
            return
        spool = self._spool(served)
        try:
            spool.seal(lambda heap: self._is_due(heap, everything or heap.record != served.record))
            rested = everything or time.monotonic() - self._failed > _RETRY_SECONDS
            if spool.sealed and rested and not self._recorder:
                self._recorder = _start_recorder(spool)
        except OSError as error:
            self._complain(error)

    def _is_due(self, heap: Heap, ended: bool) -> bool:
        """Rows that are too few to judge wait for more, however long that takes."""
        old = time.time() - heap.since >= 3600 * self._batching.hours
        return heap.eligible >= MIN_ROWS and (ended or old or heap.rows >= self._batching.rows)

    def _write(self) -> None:
        with self._lock:
            notes, self._notes, self._unwritten = self._notes, defaultdict(list), 0
        for served, own in notes.items():
            assert served.record is not None
            lines = b"".join(_lines(served.contract, read) for read, _ in own)
            rows = sum(len(read.rows) for read, _ in own)
            try:
                self._spool(served).append(served.record, lines, rows, sum(eligible for _, eligible in own))
                self._disk_problem = None
            except OSError as error:
                with self._lock:
                    self.dropped += rows
                self._complain(error)

    def _collect(self, wait: bool) -> None:
        """Learn how the recorder has fared, if it has ended."""
        if (
            self._recorder
            and (status := self._recorder.wait() if wait else self._recorder.poll()) is not None
        ):
            self._recorder, self._failed = None, time.monotonic() if status else -math.inf

    def _complain(self, error: OSError) -> None:
        problem = f"Requests are not being logged ({error}). Check the folder’s permissions and free space."
        if not self._disk_problem:
            _log.error(problem)
        self._disk_problem = problem

    def _spool(self, served: Served) -> Spool:
        return Spool(self._follower.folder / FOLDER / str(served.line))


def _lines(contract: Contract, read: Read) -> bytes:
    """The inputs as they were read, so that callers' spellings cannot clash, and the key. Nothing else."""
    names = [column.name for column in contract.inputs]
    rows = [dict(zip(names, row, strict=True)) for row in read.rows]
    if contract.key and fold(contract.key) not in map(fold, names):
        for row, key in zip(rows, read.keys, strict=True):
            if isinstance(key, str | int | float):
                row[contract.key] = spell([key])[0].encode(errors="replace").decode()
    return msgspec.json.Encoder().encode_lines(rows)


def _start_recorder(spool: Spool) -> "subprocess.Popen[bytes]":
    """In a session of its own, so that it finishes even if the server is interrupted."""
    path = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "dm_lib.serve.recorder", str(spool.folder)],
        stdin=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": path},
        start_new_session=True,
    )
