"""A folder into which batches are dropped. Each file is taken once, and none is moved or changed."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dm_lib.core.errors import UserError
from dm_lib.project.project import Project
from dm_lib.store.batches import Taken
from dm_lib.store.catalog import Entry

_UNFINISHED = (".crdownload", ".filepart", ".part", ".partial", ".tmp")
_QUIET_SECONDS = 2


def taken(project: Project, deployment: str) -> list[Entry[Taken]]:
    return [entry for entry in project.catalog.all(Taken) if entry.body.deployment == deployment]


def new_files(project: Project, deployment: str, folder: Path) -> list[Path]:
    """Those that have not been taken as they are now, the oldest first. One that is still growing waits its turn."""
    before = [entry.body for entry in taken(project, deployment)]
    if before and (last := before[-1]).refusal and last.stamp and not (folder / last.file).exists():
        # Removing a file that was refused ends the trouble.
        project.catalog.add(Taken(deployment=deployment, file=last.file, stamp=""))
    known = {(each.file, each.stamp) for each in before}
    stamps = {path: _stamp(path) for path in folder.iterdir() if _is_batch(path)}
    new = [path for path, stamp in stamps.items() if (path.name, stamp) not in known]
    if new:
        time.sleep(
            min(_QUIET_SECONDS, max(0, max(p.stat().st_mtime for p in new) + _QUIET_SECONDS - time.time()))
        )
    return sorted((p for p in new if _stamp(p) == stamps[p]), key=lambda p: (p.stat().st_mtime, p.name))


@contextmanager
def taking(project: Project, deployment: str, path: Path) -> Iterator[None]:
    """Put the file on record once the block has checked it, or has refused it. A refusal is raised again."""
    stamp = _stamp(path)
    try:
        yield
    except UserError as refusal:
        project.catalog.add(Taken(deployment=deployment, file=path.name, stamp=stamp, refusal=str(refusal)))
        raise
    project.catalog.add(Taken(deployment=deployment, file=path.name, stamp=stamp))


def note_refusal(project: Project, deployment: str, name: str, refusal: str) -> None:
    """Make a delivery that was refused a broken feed, as a folder's file would be."""
    project.catalog.add(Taken(deployment=deployment, file=name, stamp="", refusal=refusal))


def _is_batch(path: Path) -> bool:
    return (
        path.is_file()
        and not path.name.startswith((".", "~", "_"))
        and path.suffix.lower() not in _UNFINISHED
    )


def _stamp(path: Path) -> str:
    return f"{(stat := path.stat()).st_size} {stat.st_mtime_ns}"
