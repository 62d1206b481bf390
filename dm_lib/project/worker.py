"""The process that carries out one job: `python -m dm_lib.project.worker PROJECT KIND`.

Standard input holds a line each for the actor and for the module that defines KIND, and then the request.
"""

import os
import sys
import threading
import time
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import msgspec
from msgspec.structs import replace

from dm_lib.access.actor import Actor
from dm_lib.core.errors import explain
from dm_lib.project.jobs import Job, Status
from dm_lib.project.project import Project
from dm_lib.project.work import Work

_REPORT_SECONDS = 0.2
_GRACE_SECONDS = 2


class CancelledError(BaseException):
    """Not an Exception, so that no library on the way up takes it for its own failure."""


def work(job: Job, request: Work) -> None:
    status = Status(request.title, time.time(), "running")
    reported, finished = 0.0, threading.Event()

    def progress(share: float, doing: str) -> None:
        nonlocal reported
        if job.cancelled:
            raise CancelledError
        if time.monotonic() - reported > _REPORT_SECONDS:
            reported = time.monotonic()
            with suppress(PermissionError):  # on Windows, while a page is reading the last report
                job.report(replace(status, share=share, message=doing))

    def stop_if_stuck() -> None:
        """One long query reports no progress. Ending the process is as safe as a kill, which is safe."""
        while not job.cancelled:
            time.sleep(_REPORT_SECONDS)
        time.sleep(_GRACE_SECONDS)
        if not finished.is_set():
            job.report(replace(status, state="cancelled", message="Cancelled.", ended=time.time()))
            os._exit(1)

    with job.alive:
        job.report(status)
        threading.Thread(target=stop_if_stuck, daemon=True).start()
        try:
            request.run(Project(job.project, job.actor, request.deployment), progress)
            end = replace(status, state="done", share=1.0, message="Done")
        except CancelledError:
            end = replace(status, state="cancelled", message="Cancelled.")
        except Exception as error:
            if not (message := explain(error)):
                traceback.print_exc()
                message = f"DM Workbench has met a fault of its own. Please report it, with “{job.log}”."
            end = replace(status, state="failed", message=message)
        finished.set()
        job.report(replace(end, ended=time.time()))


if __name__ == "__main__":
    actor = msgspec.json.decode(sys.stdin.buffer.readline(), type=Actor)
    kind = getattr(import_module(sys.stdin.buffer.readline().decode().strip()), sys.argv[2])
    asked = msgspec.json.decode(sys.stdin.buffer.read(), type=kind)
    work(Job(Path(sys.argv[1]), sys.argv[2], actor), asked)
