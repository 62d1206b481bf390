"""What the goals that compare rows with one another share."""

from collections.abc import Mapping
from typing import Any

from dm_lib.core.errors import UserError
from dm_lib.discover.space import MOST_COLUMNS, Comparison, Space
from dm_lib.profile.kinds import is_code, name_words, names_a_person
from dm_lib.profile.summary import ColumnProfile
from dm_lib.project.goals.goal import Described

MANY_LEVELS = 100
_PERIODS = {"year", "yr", "season", "quarter", "qtr", "month", "mnth", "mo", "week"}
_CYCLES = {  # by their first and last values
    (1, 4): {"season", "quarter", "qtr"},
    (1, 12): {"month", "mnth", "mo"},
    **{ends: {"weekday", "dow", "dayofweek", "day"} for ends in [(0, 6), (1, 7)]},
    **{ends: {"hour", "hr"} for ends in [(0, 23), (1, 24)]},
}
_COUNTING = {"per", "last", "this"}  # as in “visits_per_month”


def comparable(table: Described) -> list[ColumnProfile]:
    """The usable columns, less those that say whose row it is or restate its date, and so differ in every batch."""
    dated = any(column.type in ("date", "timestamp") and not column.dull for column in table.columns)
    return [
        c for c in table.usable if not (_is_key(c) or (dated and "".join(name_words(c.name)) in _PERIODS))
    ]


def amounts(table: Described) -> list[str]:
    return [column.name for column in comparable(table) if column.numeric and not _is_label(column)]


def suggested(table: Described, given: Mapping[str, Any]) -> Comparison:
    if not (names := given.get("columns") or [column.name for column in comparable(table)]):
        raise UserError(
            "The table has no numbers or categories that vary, so its rows cannot be compared. Use another."
        )
    used = {*names, *given.get("describe", ()), *(column.name for column in comparable(table))}
    labels = (
        c.name for c in table.usable if c.name in used and c.numeric and c.distinct > 2 and _is_label(c)
    )
    return Comparison(columns=tuple(names[:MOST_COLUMNS]), categories=tuple(labels))


def weights(space: Space, importance: Mapping[str, float] = {}) -> dict[str, float]:
    """Shares that sum to 1, for the columns that can drift. A column that is not given weighs 1."""
    found = {
        a.column.name: importance.get(a.column.name, 1) + 1e-9 for a in space.axes if not a.column.temporal
    }
    return {name: weight / sum(found.values()) for name, weight in found.items()}


def _is_key(column: ColumnProfile) -> bool:
    """The number of a customer or an invoice may repeat, and so pass for a category."""
    return names_a_person(column.name) or (is_code(column.name) and column.distinct > MANY_LEVELS)


def _is_label(column: ColumnProfile) -> bool:
    """A number that goes round is one too: December is no larger than January, and lies next to it."""
    words = set(name_words(column.name))
    cyclic = any(
        ends == (column.minimum, column.maximum) and words & names for ends, names in _CYCLES.items()
    )
    return column.kind == "nominal" or (cyclic and column.kind == "discrete" and not words & _COUNTING)
