"""The model that is being served, and following the project to the next one."""

import logging
import threading
import time
import weakref
from contextlib import ExitStack, suppress
from pathlib import Path

from dm_lib.core.db import connect
from dm_lib.core.errors import UserError, explain
from dm_lib.project.portable import habits_of
from dm_lib.project.project import Project
from dm_lib.serve.contract import Contract
from dm_lib.serve.engine import Engine
from dm_lib.serve.reading import Reader
from dm_lib.store.catalog import FILE_NAME

_log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.25
_RETRY_SECONDS = 5


class Served:
    """A model, warm and wholly in memory. Its connections close when its last request lets go of it."""

    def __init__(self, project: Project) -> None:
        self.contract = contract = Contract.of(project)
        line = project.deployments.line
        self.record = line.champion.id if line.champion else None
        """The id of the version's record."""
        self.line = line.versions[0].id if line.versions else None
        """That of its deployment's first version, which stands for the deployment."""
        connections = ExitStack()
        weakref.finalize(self, connections.close)
        habits = habits_of(project, project.deployments.scorer)
        self.reader = Reader(connections.enter_context(connect()), contract.inputs, contract.key, habits)
        self.engine = Engine(connections.enter_context(connect()), contract.model, contract.inputs)
        self._warm_up()

    def _warm_up(self) -> None:
        """Have imports and compilation happen now, and a broken model fail now."""
        example = self.contract.example
        rows = self.reader.read([example, dict.fromkeys(example)]).rows
        self.contract.results(rows, self.engine.score(rows))
        with suppress(UserError):  # a mixture of types takes the long way through the reader
            self.reader.read([example | {next(iter(example)): value} for value in ("text", 0.5)])


class Follower:
    """Keeps `served` the champion. Only `follow` opens the catalog, and only once its file has changed."""

    def __init__(self, project: Project) -> None:
        self.folder, self._wanted = project.folder, project.deployments.wanted
        self.served = Served(project)
        self.problem: str | None = None
        """Why what is served may not be the champion."""

    def follow(self, stop: threading.Event) -> None:
        seen, tried = None, 0.0
        while not stop.wait(_LOOK_SECONDS):
            stamp = _stamp(self.folder)
            if stamp != seen or (self.problem and time.monotonic() - tried > _RETRY_SECONDS):
                self.refresh()
                seen, tried = stamp, time.monotonic()

    def refresh(self) -> None:
        try:
            project = Project(self.folder, deployment=self._wanted)
            live, served = project.deployments.live, self.served
            if (live and live.id, project.deployments.scorer.name) != (served.record, served.contract.name):
                self.served = Served(project)
                _log.info("Now serving %s.", self.served.contract.label)
            self.problem = None
        except Exception as error:
            cause = explain(error)
            problem = (
                f"Still serving {self.served.contract.label}, because the project’s latest state cannot be "
                f"loaded. {cause or 'The server’s log has the details.'}"
            )
            if problem != self.problem:
                _log.error(problem, exc_info=not cause)
            self.problem = problem


def _stamp(folder: Path) -> list[tuple[int, int]]:
    """Changes with the catalog, and with the write-ahead log that a killed writer leaves beside it."""
    stamp = []
    for name in (FILE_NAME, f"{FILE_NAME}.wal"):
        with suppress(OSError):
            status = (folder / name).stat()
            stamp.append((status.st_mtime_ns, status.st_size))
    return stamp
