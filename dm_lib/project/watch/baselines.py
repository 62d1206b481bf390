"""Freezing what a deployment's batches are held against."""

from collections.abc import Mapping

from msgspec.structs import replace

from dm_lib.core.db import Db
from dm_lib.core.table import Relation
from dm_lib.model.scored import SCORE
from dm_lib.monitor.reference import SCORE_COLUMN, ColumnReference, Reference, freeze
from dm_lib.monitor.watching import draw_sample
from dm_lib.store.batches import Baseline
from dm_lib.store.snapshots import Snapshots


def keep_baseline(
    db: Db,
    files: Snapshots,
    seen: Relation,
    importance: Mapping[str, float],
    name: str = "training",
    trained: Reference | None = None,
) -> Baseline:
    """`seen` has the watched inputs, and carries ROW and the score.

    A level that the model was `trained` on is no new code, though these rows may lack it.
    """

    def widened(column: ColumnReference) -> ColumnReference:
        own = {*column.levels, *column.rare_levels}
        more = (level for level in known.get(column.name, ()) if level not in own)
        return replace(column, rare_levels=(*column.rare_levels, *more))

    known = trained.levels if trained else {}
    scores = Relation(f'(SELECT "{SCORE_COLUMN}" AS score FROM {seen.sql})', (SCORE,))
    frozen = freeze(db, seen, scores, importance)
    reference = replace(frozen, name=name, columns=tuple(map(widened, frozen.columns)))
    with files.scratch() as folder:
        return Baseline(
            files.save("models", reference), files.keep_table("models", draw_sample(db, seen, folder))
        )
