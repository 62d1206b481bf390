"""Figures about many columns at once, which do not depend on how threads shared the rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dm_lib.core import sql
from dm_lib.core.errors import UserError
from dm_lib.core.expr import Expr, to_sql
from dm_lib.core.table import Column
from dm_lib.prepare.step import Training

GRAIN = 2**60
"""A parallel sum of floats varies in its last digits. Fractions are summed as whole multiples of 1/GRAIN."""


@dataclass(frozen=True)
class Moments:
    mean: float
    deviation: float
    """Divides by n, as scikit-learn's scaler does."""


def measure(training: Training, aggregates: Sequence[Sequence[str]]) -> list[tuple[Any, ...]]:
    """The values of the aggregates, grouped as they were given, from one pass over the rows."""
    cells = [cell for group in aggregates for cell in group]
    values = iter(training.db.row(f"SELECT {', '.join(cells)} FROM {training.rows.sql}") if cells else ())
    return [tuple(next(values) for _ in group) for group in aggregates]


def rows_where(test: Expr) -> str:
    """An aggregate that counts the rows in which the test holds."""
    return f"count(CASE WHEN {to_sql(test)} THEN 1 END)"


def gaps(column: Column) -> str:
    return f"count(*) - count({sql.name(column.name)})"


def changed(column: Column, expr: Expr) -> str:
    """An aggregate that counts the rows in which the expression differs from the column."""
    return f"count(CASE WHEN {to_sql(expr)} IS DISTINCT FROM {sql.name(column.name)} THEN 1 END)"


def ranges(training: Training, columns: Sequence[Column]) -> list[tuple[float, float] | None]:
    """The least and the greatest value. Here and below, a column with no values gives None."""
    found = measure(training, [[f"{end}({sql.name(c.name)})" for end in ("min", "max")] for c in columns])
    return [None if low is None else (low, high) for low, high in found]


def quantiles(
    training: Training, columns: Sequence[Column], shares: Sequence[float]
) -> list[list[float] | None]:
    wanted = ", ".join(map(sql.literal, shares))
    found = measure(training, [[f"quantile_cont({sql.name(c.name)}, [{wanted}])"] for c in columns])
    return [values and [storable(c, v) for v in values] for c, (values,) in zip(columns, found, strict=True)]


def moments(training: Training, columns: Sequence[Column]) -> list[Moments | None]:
    frames = [_frame(*(ends or (0.0, 0.0))) for ends in ranges(training, columns)]
    aggregates = []
    for column, (scale, origin) in zip(columns, frames, strict=True):
        part = f"({sql.name(column.name)} * {sql.literal(scale)} - {sql.literal(origin)})"
        aggregates.append([f"count({sql.name(column.name)})", grains(part), grains(f"{part} * {part}")])
    found: list[Moments | None] = []
    for (scale, origin), (n, total, squares) in zip(frames, measure(training, aggregates), strict=True):
        if n:
            variance = max(0, squares * GRAIN * n - total**2) / (GRAIN * n) ** 2
            found.append(Moments((origin + total / (GRAIN * n)) / scale, math.sqrt(variance) / scale))
        else:
            found.append(None)
    return found


def grains(fraction: str) -> str:
    """An aggregate that sums values between −1 and 1 exactly, in units of 1/GRAIN."""
    return f"sum(({fraction} * {sql.literal(float(GRAIN))})::BIGINT)"


def shrinking(size: float) -> float:
    """A power of two, and so a factor that loses no digit, which brings `size` below 1."""
    return 2.0 ** -max(math.frexp(size)[1], -1000)


def _frame(low: float, high: float) -> tuple[float, float]:
    """The scale and origin that put every value between 0 and 1."""
    scale = shrinking(high / 2 - low / 2) / 2
    return scale, low * scale


def storable(column: Column, value: float) -> float:
    """The value, unless working it out overflowed."""
    if not math.isfinite(value):
        raise UserError(f"“{column.name}” holds numbers too large to work with. Cap its outliers first.")
    return value


def as_number(text: str) -> float | None:
    try:
        return float(text) if math.isfinite(float(text)) else None
    except ValueError:
        return None
