"""What a table step is: settings that turn whole tables into another, the same way each time."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Annotated, ClassVar

from dm_lib.core.db import Db
from dm_lib.core.params import Param, Settings
from dm_lib.core.table import Relation


@dataclass(frozen=True)
class Setting:
    """What a step can reach besides its rows."""

    db: Db
    table: Callable[[str], Relation]
    """Another table by name. It carries ROW."""
    scoring: bool = False
    as_of: date | None = None
    """When scoring, the cut-off date that replaces the one used for training."""


@dataclass(frozen=True)
class Applied:
    rows: Relation
    """They carry ROW, which numbers them from 0 in their intended order. The query itself may be unordered."""
    notes: tuple[str, ...] = ()
    """What happened, in sentences with figures, such as the share of rows that found a match."""
    warnings: tuple[str, ...] = ()
    """What somebody who is scoring should hear about too."""
    settled: "TableStep | None" = None
    """The step with what it found in the data filled in, so that a replay makes the same columns."""


class TableStep(Settings, frozen=True, kw_only=True):
    """The base of every step in a dataset definition."""

    title: ClassVar[str]
    purpose: ClassVar[str]
    replays: ClassVar[bool] = True
    """False for a step that never runs at scoring, such as one that builds the target."""

    reason: Annotated[str, Param("Reason", "Why this step is here, for whoever reviews it.")] = ""
    enabled: bool = True

    @property
    def tables(self) -> tuple[str, ...]:
        """The other tables that the step reads."""
        return ()

    @property
    def keeps_rows(self) -> bool:
        """Whether it gives one row for each row, with the same ROW."""
        return False

    def describe(self) -> str:
        """What these settings do, as a phrase."""
        raise NotImplementedError

    def apply(self, rows: Relation, setting: Setting) -> Applied:
        """`rows` carries ROW, and its columns have their stored types."""
        raise NotImplementedError
