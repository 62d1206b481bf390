"""What the goals that compare rows with one another share."""

from collections.abc import Mapping
from typing import Any

from dm_lib.core.errors import UserError
from dm_lib.discover.space import MOST_COLUMNS, Comparison, Space
from dm_lib.project.goals.goal import Described


def suggested(table: Described, given: Mapping[str, Any]) -> Comparison:
    usable = [column.name for column in table.usable]
    if not (usable or given.get("columns")):
        raise UserError(
            "The table has no numbers or categories that vary, so its rows cannot be compared. Use another."
        )
    return Comparison(
        columns=tuple(usable[:MOST_COLUMNS]),
        categories=tuple(
            c.name for c in table.usable if c.numeric and c.kind == "nominal" and c.distinct > 2
        ),
    )


def weights(space: Space, importance: Mapping[str, float] = {}) -> dict[str, float]:
    """Shares that sum to 1, for the columns that can drift. A column that is not given weighs 1."""
    found = {
        a.column.name: importance.get(a.column.name, 1) + 1e-9 for a in space.axes if not a.column.temporal
    }
    return {name: weight / sum(found.values()) for name, weight in found.items()}
