"""A first set-up, from a table's profile alone."""

import re
from collections.abc import Sequence

from dm_lib.core.errors import UserError
from dm_lib.discover.forecasts.periods import is_spelled, lacks_order
from dm_lib.profile.summary import ColumnProfile

_AMOUNTS = re.compile(
    r"sales|revenue|demand|amount|quantity|qty|units|volume|total|count$|^(cnt|value|y)$", re.I
)
_PERIODS = re.compile(r"year|yr|month|quarter|week|date|period|time|day|jahr|ann[ée]e|año|^ds$", re.I)


def date_column(columns: Sequence[ColumnProfile]) -> str:
    """Real dates first, then text such as `1949-01`, and then numbers such as years."""

    def spelled(column: ColumnProfile) -> bool:
        shown = [each.value for each in column.frequent[:3]] or [str(column.minimum)]
        return any(is_spelled(str(value)) for value in shown)

    def numbered(column: ColumnProfile) -> bool:
        return all(is_spelled(str(end).removesuffix(".0")) for end in (column.minimum, column.maximum))

    varied = [column for column in columns if column.distinct > 1]
    found = [
        *(c for c in varied if c.type in ("date", "timestamp")),
        *(c for c in varied if c.type == "text" and spelled(c)),
        *(c for c in varied if c.type == "text" and c.frequent and lacks_order(str(c.frequent[0].value))),
        *(c for c in varied if c.numeric and numbered(c) and (_PERIODS.search(c.name) or c is columns[0])),
    ]
    if not found:
        raise UserError(
            "A forecast needs a column of dates, or of periods such as 2024-01, 2024 Q1 or 2024, and this table seems"
            " to have none. Load one that has, or build such a column."
        )
    return found[0].name


def amount_column(columns: Sequence[ColumnProfile], taken: Sequence[str]) -> str | None:
    """The last number that is named like an amount, or else the last that is no identifier."""
    numbers = [column for column in columns if column.numeric and column.present and column.name not in taken]
    named = [column for column in numbers if _AMOUNTS.search(column.name)]
    plain = [column for column in numbers if column.kind != "identifier"]
    # A steadily rising amount can pass for an identifier, so a lone number is taken unless it is named as one.
    lone = [
        column for column in numbers if len(numbers) == 1 and not re.search(r"(id|no)$", column.name, re.I)
    ]
    return found[-1].name if (found := named or plain or lone) else None
