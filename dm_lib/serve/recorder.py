"""The process that makes batches of a spool's sealed files: `python -m dm_lib.serve.recorder SPOOL`."""

import os
import sys
import traceback
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from filelock import FileLock

from dm_lib.core.errors import explain
from dm_lib.ingest.limits import MAX_ROW_CHARACTERS
from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
from dm_lib.project.watch.work import announce
from dm_lib.serve.spool import Heap, Spool
from dm_lib.store.records import Deployment


def record(project: Project, sealed: Path) -> None:
    """Doing it twice, as after a kill, still gives one batch."""
    heap = Heap.at(sealed)
    served = project.catalog.get(Deployment, heap.record)
    name = f"Requests from {datetime.fromtimestamp(heap.since, UTC):%Y-%m-%d %H:%M} UTC"
    with project.files.scratch() as folder:
        rows = folder / "requests.jsonl"
        with sealed.open("rb") as lines, rows.open("wb") as out:
            out.writelines(line for line in lines if _is_whole(line))
        project.on(served.body.name).monitoring.check(
            Delivery(str(rows), assembled=True), name, version=served
        )
    announce(project.on(served.body.name))


def record_all(spool: Spool) -> bool:
    """Whether all went well. A file that fails stays for another try, and its cause is printed."""
    well = True
    with FileLock(spool.folder / "recorder.lock"):
        for sealed in spool.sealed:
            try:
                record(Project(spool.folder.parents[1]), sealed)
                spool.remove(sealed)
            except Exception as error:
                print(explain(error) or traceback.format_exc(), file=sys.stderr)
                well = False
    return well


def _is_whole(line: bytes) -> bool:
    try:
        return len(line) < MAX_ROW_CHARACTERS and isinstance(msgspec.json.decode(line), dict)
    except ValueError:
        return False


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(10)
    sys.exit(not record_all(Spool(Path(sys.argv[1]))))
