"""A folder in the layout that `evidently ui` reads.

Evidently's own writer draws random ids and writes in place. Here ids follow from names, so that a revised
batch replaces its snapshot, and each file is renamed in from outside, which a running server sees as new.
"""

import json
import os
import shlex
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from dm_lib.core.files import flush
from dm_lib.monitor.evidence.text import inert

_NAMESPACE = uuid.UUID("5d0c7a0e-3f4b-4c1e-9a55-6b1f0d2e8c47")


@dataclass(frozen=True)
class Workspace:
    folder: Path
    drafts: Path
    """An empty folder on the same disk, outside the workspace."""

    def add_project(self, name: str, description: str, dashboard: Callable[[], str]) -> None:
        """What is there already stays, since users can edit it in Evidently's app."""
        id = uuid.uuid5(_NAMESPACE, name)
        place = self.folder / str(id)
        (place / "snapshots").mkdir(parents=True, exist_ok=True)
        if not (place / "dashboard.json").exists():
            self._put(place / "dashboard.json", dashboard().encode())
        if not (place / "metadata.json").exists():
            about = {"id": str(id), "name": inert(name), "description": inert(description), "version": "2"}
            self._put(place / "metadata.json", json.dumps(about).encode())

    def add_snapshots(self, project: str, snapshots: Mapping[str, Path]) -> None:
        """Each replaces any that had its name. Those that users have added stay."""
        id = uuid.uuid5(_NAMESPACE, project)
        for name, file in snapshots.items():
            place, content = self.folder / f"{id}/snapshots/{uuid.uuid5(id, name)}.json", file.read_bytes()
            if not (place.exists() and place.read_bytes() == content):
                self._put(place, content)

    def _put(self, place: Path, content: bytes) -> None:
        draft = self.drafts / "draft"
        draft.write_bytes(content)
        flush(draft)
        draft.replace(place)


def stock_command(folder: Path) -> str:
    if os.name == "posix":
        return f"DO_NOT_TRACK=1 evidently ui --workspace {shlex.quote(str(folder))}"
    return f'set DO_NOT_TRACK=1 && evidently ui --workspace "{folder}"'
