"""The registry: each named deployment's versions, and which of them is its champion."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from dm_lib.core.errors import UserError
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.records import Deployment
from dm_lib.store.registry import Move

Role = Literal["champion", "challenger", "retired"]
Version = Entry[Deployment]


@dataclass
class Line:
    """One named deployment, as its history leaves it."""

    name: str
    history: list[Version | Entry[Move]] = field(default_factory=list)
    versions: list[Version] = field(default_factory=list)
    challengers: list[Version] = field(default_factory=list)
    reigns: list[Version] = field(default_factory=list)
    """The champions so far, less those that were rolled back."""
    reigned: set[int] = field(default_factory=set)
    """The ids of all that have ever been live."""
    since: datetime = datetime.min
    """When the champion went live."""
    approvals: dict[int, int | None] = field(default_factory=dict)
    """For each version, the sign-off under which it last went live, or was added."""

    @property
    def champion(self) -> Version | None:
        return self.reigns[-1] if self.reigns else None

    @property
    def previous(self) -> Version | None:
        """The version that rolling back would bring back."""
        return self.reigns[-2] if len(self.reigns) > 1 else None

    def number(self, version: Version) -> int:
        return [each.id for each in self.versions].index(version.id) + 1

    def version(self, number: int) -> Version:
        if not 1 <= number <= len(self.versions):
            raise UserError(f"“{self.name}” has no version {number}. Choose 1 to {len(self.versions)}.")
        return self.versions[number - 1]

    def role(self, version: Version) -> Role:
        return (
            "champion"
            if version == self.champion
            else "challenger"
            if version in self.challengers
            else "retired"
        )

    def _add(self, version: Version) -> None:
        self.history.append(version)
        self.versions.append(version)
        self.approvals[version.id] = version.body.approval
        if version.body.challenger:
            self.challengers.append(version)
        else:
            self.reigns.append(version)
            self._crown(version, version.at)

    def _move(self, move: Entry[Move], version: Version) -> None:
        self.history.append(move)
        self.challengers = [each for each in self.challengers if each != version]
        if move.body.action != "retire":
            self.reigns = [*self.reigns, version] if move.body.action == "promote" else self.reigns[:-1]
            self.approvals[version.id] = move.body.approval
            self._crown(version, move.at)

    def _crown(self, version: Version, at: datetime) -> None:
        self.reigned.add(version.id)
        self.since = at


def lines(catalog: Catalog) -> dict[str, Line]:
    """By name, the oldest first."""
    found: dict[str, Line] = {}
    versions, moves = (
        {entry.id: entry for entry in catalog.all(Deployment)},
        {e.id: e for e in catalog.all(Move)},
    )
    for id in sorted([*versions, *moves]):
        if id in versions:
            name = versions[id].body.name
            found.setdefault(name, Line(name))._add(versions[id])
        else:
            version = versions[moves[id].body.version]
            found[version.body.name]._move(moves[id], version)
    return found
