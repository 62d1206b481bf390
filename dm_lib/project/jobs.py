"""Long work in a worker process, so that it outlives a click, a reload and a restart of the app.

A job's state is a small file, since progress changes too often for the catalog. The worker holds a lock
for as long as it lives, so a job whose worker was killed is never shown as running.
"""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from filelock import FileLock, Timeout

from dm_lib.access.actor import Actor
from dm_lib.core.errors import UserError
from dm_lib.core.files import replacing
from dm_lib.core.resources import PACKAGE

State = Literal["starting", "running", "done", "failed", "cancelled"]

_START_SECONDS = 60
_KILLED = (
    "The work stopped before it finished, perhaps for lack of memory. Nothing was changed; start it again."
)


class Status(msgspec.Struct, frozen=True):
    title: str
    started: float
    state: State = "starting"
    share: float = 0.0
    message: str = "Starting"
    ended: float = 0.0

    @property
    def active(self) -> bool:
        return self.state in ("starting", "running")


class Job:
    """The latest job of one kind in a project. Each kind runs one at a time."""

    def __init__(self, project: Path, kind: str, actor: Actor) -> None:
        self.project, self.kind, self.actor = project, kind, actor
        self.folder = project / "jobs" / kind
        self.alive = FileLock(self.folder / "alive.lock")
        self.log = self.folder / "log.txt"
        self._status, self._cancel = self.folder / "status.json", self.folder / "cancel"

    @property
    def status(self) -> Status | None:
        status = self._read()
        if not status or not status.active:
            return status
        if status.state == "starting" and time.time() - status.started < _START_SECONDS:
            return status
        try:
            with self.alive.acquire(timeout=0):
                status = self._read()  # the worker may have finished since the first look
        except Timeout:
            return status
        return (
            msgspec.structs.replace(status, state="failed", message=_KILLED)
            if status and status.active
            else status
        )

    @property
    def active(self) -> bool:
        return bool((status := self.status) and status.active)

    @property
    def cancelled(self) -> bool:
        return self._cancel.exists()

    def cancel(self) -> None:
        self.actor.require_analyst("cancel work")
        self._cancel.touch()

    def dismiss(self) -> None:
        """Forget a job that has ended."""
        self.actor.require_analyst("dismiss work")
        if not self.active:
            self._status.unlink(missing_ok=True)

    def report(self, status: Status) -> None:
        with replacing(self._status) as draft:
            draft.write_bytes(msgspec.json.encode(status))

    def start(self, title: str, request: bytes) -> None:
        """Hand the actor and the request to a new worker through a pipe, so that no password touches a disk."""
        self.actor.require_analyst("start work")
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "start.lock"):
            if self.active:
                raise UserError("Work of this kind is already running. Wait for it to end, or cancel it.")
            self._cancel.unlink(missing_ok=True)
            self.report(Status(title, time.time()))
        # The app may run from a checkout that was never installed.
        path = os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")]))
        with self.log.open("wb") as log:
            worker = subprocess.Popen(
                [sys.executable, "-P", "-m", "dm_lib.project.worker", str(self.project), self.kind],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=os.environ | {"PYTHONPATH": path},
                start_new_session=True,
            )
        lines = msgspec.json.encode(self.actor) + b"\n" + request
        threading.Thread(target=worker.communicate, args=[lines], daemon=True).start()

    def _read(self) -> Status | None:
        # Windows refuses to open a file in the instant that it is being replaced.
        for _ in range(10):
            try:
                return msgspec.json.decode(self._status.read_bytes(), type=Status)
            except FileNotFoundError:
                break
            except PermissionError:
                time.sleep(0.01)
        return None


class Jobs:
    def __init__(self, project: Path, actor: Actor) -> None:
        self._project, self._actor = project, actor

    def __getitem__(self, kind: str) -> Job:
        return Job(self._project, kind, self._actor)

    def running(self) -> list[Status]:
        with suppress(FileNotFoundError):
            statuses = [self[folder.name].status for folder in (self._project / "jobs").iterdir()]
            return [status for status in statuses if status and status.active]
        return []
