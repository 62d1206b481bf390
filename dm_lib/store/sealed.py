"""A project's files as a reviewer has them."""

from pathlib import Path

from dm_lib.access.actor import Actor
from dm_lib.store.snapshots import Shelf, Snapshots


class ReadOnly(Snapshots):
    """No file can be added."""

    def __init__(self, folder: Path, actor: Actor) -> None:
        super().__init__(folder)
        self._actor = actor

    def _new_name(self, shelf: Shelf, suffix: str) -> str:
        self._actor.require_analyst("change the project")
        return super()._new_name(shelf, suffix)


class Sealed(ReadOnly):
    """Stored results can be read, and rows cannot.

    Every way to rows starts at `path`, so a method that is added later is closed without a line of its own.
    """

    def path(self, file: str) -> Path:
        if not file.endswith(".json"):
            self._actor.require_analyst("see rows of data")
        return super().path(file)

    def new_scratch(self) -> Path:
        self._actor.require_analyst("change the project")
        return super().new_scratch()
