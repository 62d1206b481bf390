"""What a recipe does to some training rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from dm_lib.core.db import Db
from dm_lib.core.table import DRAW, OUTCOME, ROW, Relation
from dm_lib.prepare.recipe import FINISHING, conform, fit_recipe
from dm_lib.prepare.step import Fit, Step

if TYPE_CHECKING:
    import pyarrow as pa

MOST_ROWS = 50_000
MOST_CELLS = 2_000_000
SHOWN_ROWS = 100


@dataclass(frozen=True)
class Preview:
    fitted_on: int
    fits: tuple[Fit, ...]
    """One for each step, then one for each finishing step."""
    before: pa.Table
    after: pa.Table


def preview(db: Db, steps: Sequence[Step], training: Relation, rows: int) -> Preview:
    """Fit the steps on `training`, or on a repeatable sample if its `rows` are many."""
    wanted = min(MOST_ROWS, MOST_CELLS // max(1, len(training.columns)))
    drawn = conform(
        training.where(f"{DRAW} <= {int(2**32 * wanted / rows)}"), training.columns, (ROW, OUTCOME, DRAW)
    )
    db.run(f"CREATE TEMP TABLE sample AS FROM {drawn.sql}")
    prepared = fit_recipe(db, [*steps, *FINISHING], Relation("sample", training.columns))
    first = Relation(f"(FROM sample LIMIT {SHOWN_ROWS})", training.columns)
    return Preview(
        fitted_on=db.value("SELECT count(*) FROM sample"),
        fits=tuple(each.fit for each in prepared.steps),
        before=db.arrow(f"FROM {conform(first, prepared.recipe.inputs).sql}"),
        after=db.arrow(f"FROM {prepared.recipe.apply(first).sql}"),
    )
