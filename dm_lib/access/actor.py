"""The person on whose behalf a project is open."""

import getpass
import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct

from dm_lib.core.errors import UserError

Role = Literal["analyst", "reviewer"]


class Reach(Struct, frozen=True):
    """What a shared server lets its users read: the files in one folder, and databases by name."""

    folder: str | None
    databases: dict[str, str]


class Actor(Struct, frozen=True):
    """With no `reach`, the actor is at their own machine, and may read whatever it can."""

    name: str
    role: Role = "analyst"
    reach: Reach | None = None

    @property
    def may_edit(self) -> bool:
        return self.role == "analyst"

    def require_analyst(self, action: str) -> None:
        if not self.may_edit:
            raise UserError(f"A reviewer can read, comment and sign off, but not {action}. Ask an analyst.")

    def file(self, path: Path) -> Path:
        """The file to read for a path that the actor gave. The refusal does not say whether it exists."""
        self.require_analyst("load data")
        if not self.reach:
            return path
        if not self.reach.folder:
            raise UserError("This server reads no files by path. Upload the file.")
        folder = Path(self.reach.folder).resolve()
        real = real_path(folder / path)
        if not real.is_relative_to(folder):
            raise UserError(f"“{path}” leads outside “{folder}”. Put the file in that folder, or upload it.")
        return real

    def database(self, address: str) -> str:
        """The address to connect to. On a shared server, users give only a configured database's name."""
        self.require_analyst("load data")
        if not self.reach:
            return address
        if address not in self.reach.databases:
            raise UserError(
                "This server connects only to the databases in its settings. Choose one of those."
            )
        return self.reach.databases[address]


def real_path(path: Path) -> Path:
    """The path with every link followed. Unlike `Path.resolve`, it does not fail on a loop of links."""
    return Path(os.path.realpath(path))


def local() -> Actor:
    """Whoever runs this process, as an analyst."""
    with suppress(OSError, KeyError):  # a container's user may have no name
        return Actor(getpass.getuser())
    return Actor("")
