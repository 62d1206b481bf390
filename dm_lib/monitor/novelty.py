"""Counting what a model met in new rows for the first time: gaps, and levels that training did not have."""

from collections.abc import Sequence

from msgspec import Struct

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.expr import tidy_sql
from dm_lib.core.table import Relation
from dm_lib.core.words import series
from dm_lib.monitor.counting import aggregate, level_counts
from dm_lib.monitor.reference import MISSING, Reference


class Novelty(Struct, frozen=True):
    """Rows in which a column is missing, and in which it has a new level."""

    column: str
    missing: int
    new: int


def novelties(db: Db, reference: Reference, rows: Relation, ignore_case: bool) -> tuple[Novelty, ...]:
    """For each of the rows' columns that has any."""
    frozen = {column.name: column for column in reference.columns if not column.numeric}
    gaps = aggregate(db, rows, [c.sql for c in rows.columns], [["count(*) - count({x})"]] * len(rows.columns))
    found = []
    for column, (missing,) in zip(rows.columns, gaps, strict=True):
        new = 0
        if known := frozen.get(column.name):
            # Spellings are counted first, so that only the distinct ones have to be tidied.
            level = tidy_sql("level") if ignore_case else "level"
            levels = ", ".join(map(sql.literal, (*known.levels, *known.rare_levels)))
            unseen = f"level NOTNULL AND {level} NOT IN (SELECT unnest([{levels}]::VARCHAR[]))"
            new = db.value(f"SELECT coalesce(sum(n), 0) FROM {level_counts(rows, column)} WHERE {unseen}")
        found += [Novelty(column.name, missing, new)] * bool(missing or new)
    return tuple(found)


def novelty_remarks(found: Sequence[Novelty], reference: Reference) -> list[str]:
    """Gaps are worth a remark only in a column that had none in training."""
    whole = {column.name for column in reference.columns if not column.counts[MISSING]}
    kinds = {
        "Rows with a level that is new to the model": {each.column: each.new for each in found if each.new},
        "Rows with a gap where training had none": {
            e.column: e.missing for e in found if e.missing and e.column in whole
        },
    }
    return [f"{kind} were scored too: {_most_first(rows)}." for kind, rows in kinds.items() if rows]


def _most_first(rows: dict[str, int]) -> str:
    return series(f"{rows[name]:,} in “{name}”" for name in sorted(rows, key=lambda name: -rows[name]))
