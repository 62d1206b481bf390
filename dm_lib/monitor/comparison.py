"""The verdict on two files. No model says which columns matter, so any that has changed calls for action."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from dm_lib.core.words import count, listing, series
from dm_lib.monitor.drift import MIN_ROWS, ColumnDrift, Drift
from dm_lib.monitor.reference import Reference
from dm_lib.monitor.verdict import feed_faults

FileLevel = Literal["fine", "watch", "drifted", "fix the feed"]


@dataclass(frozen=True, kw_only=True)
class Comparison:
    reference: Reference
    drift: Drift
    unreadable: Mapping[str, int]
    untested: Mapping[str, str]
    """Why, for each column of the reference that the current file has but that was left out."""
    extra: tuple[str, ...]
    """The columns that only the current file has."""
    remarks: tuple[str, ...] = ()

    @property
    def columns(self) -> list[ColumnDrift]:
        """The changed ones first, and each kind by PSI."""
        return sorted(self.drift.columns, key=lambda column: (not self.changed(column), -column.psi))

    @cached_property
    def faults(self) -> dict[str, str]:
        return feed_faults(self.drift, self.unreadable)

    def changed(self, column: ColumnDrift) -> bool:
        return column.changed or column.name in self.faults

    @property
    def level(self) -> FileLevel:
        if self.faults or self.drift.absent:
            return "fix the feed"
        if self._moved:
            return "drifted"
        return "watch" if self.too_small else "fine"

    @property
    def too_small(self) -> bool:
        return self._fewer < MIN_ROWS

    @property
    def needs_action(self) -> bool:
        return self.level not in ("fine", "watch")

    @property
    def sentence(self) -> str:
        if self.level == "fine":
            return f"No column has drifted from the reference, of {len(self.drift.columns):,} tested."
        if self.level == "watch":
            return (
                f"A file of {count(self._fewer, 'row')} is too small to judge. Each needs {MIN_ROWS} or more."
            )
        faults = [f"it lacks {listing(self.drift.absent)}"] * bool(self.drift.absent) + [
            *self.faults.values()
        ]
        broken = [f"The current file looks broken: {series(faults, most=4)}."] * bool(faults)
        return " ".join([*broken, *self._moved])

    @property
    def _fewer(self) -> int:
        return min(self.reference.rows, self.drift.rows)

    @property
    def _moved(self) -> list[str]:
        """Sentences on what has changed without looking broken."""
        names = [column.name for column in self.columns if column.changed and column.name not in self.faults]
        verb = "has" if len(names) == 1 else "have"
        alone = f"{listing(names)} {verb} drifted from the reference." if names else ""
        return [*filter(None, [alone, self.drift.together])]
