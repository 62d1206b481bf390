"""The test design: which rows are held out, and which fold each of the others validates in."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Struct

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.params import Param, Settings
from dm_lib.core.table import DRAW, FOLD, OUTCOME, ROW, Relation, Table, parquet, write_parquet
from dm_lib.core.words import count
from dm_lib.model.task import Task

HOLDOUT = -1
TRAINING = f"{FOLD} >= 0"
HELD_OUT = f"{FOLD} = {HOLDOUT}"


class SplitSettings(Settings, frozen=True):
    holdout: Annotated[
        float,
        Param("Holdout", "Rows set aside until Evaluation. No model learns from them.", 0, 0.5, share=True),
    ] = 0.2
    pick: Annotated[
        Literal["at random", "the latest"],
        Param("Rows held out", "The latest rows show how a model fares on a period it has not seen."),
    ] = "at random"
    time: Annotated[
        str | None,
        Param("Time column", "With one, the latest are held out; without, row order is time.", pick="column"),
    ] = None
    folds: Annotated[int, Param("Validation folds", low=2, high=20, advanced=True)] = 5
    seed: Annotated[
        int, Param("Seed", "The same seed gives the same split.", 0, 2**31 - 1, advanced=True)
    ] = 1

    @property
    def by_time(self) -> bool:
        return self.pick == "the latest" or self.time is not None


class SplitCounts(Struct, frozen=True):
    training: int
    training_positives: int
    holdout: int
    unlabelled: int

    @property
    def labelled(self) -> int:
        return self.training + self.holdout


def make_split(
    db: Db, table: Table, task: Task, key: str | None, settings: SplitSettings, path: Path
) -> SplitCounts:
    """Write OUTCOME, FOLD and DRAW for each of the table's rows, in order. Unlabelled rows get no fold.

    A row's side follows from the seed and its key alone, so re-sorting or adding rows moves none. Rows
    that share a key share a fold, and the folds are stratified.
    """
    identity = f"'row ' || {ROW}"
    if key is not None:
        identity = f"coalesce({table.column(key).sql}::VARCHAR, {identity})"
    # DuckDB's hash() may change between releases; md5 will not.
    digest = f"md5_number_lower('{settings.seed}:' || {identity})"
    drawn = f"""(SELECT {ROW}, {task.outcome(table)} AS {OUTCOME}, {digest} AS digest,
                        {time_order(table, settings.time)} AS moment FROM {table.sql})"""
    db.run(f"CREATE OR REPLACE TEMP TABLE drawn AS FROM {drawn}")

    held = f"digest % 10000 < {round(settings.holdout * 10000)}"
    if settings.by_time:
        share = sql.literal(1.0 - settings.holdout)
        last = f"SELECT quantile_disc(moment, {share}) FROM drawn WHERE {OUTCOME} IS NOT NULL"
        held = f"coalesce(moment > ({last}), false)"
    write_parquet(
        db,
        f"""WITH sided AS (SELECT *, {held} AS held FROM drawn),
            folds AS (
                SELECT digest, row_number() OVER (ORDER BY max({OUTCOME}), digest) % {settings.folds} AS fold
                FROM sided WHERE NOT held AND {OUTCOME} IS NOT NULL GROUP BY digest)
            SELECT {OUTCOME}, (digest >> 32)::BIGINT AS {DRAW},
                   (CASE WHEN {OUTCOME} IS NULL THEN NULL WHEN held THEN {HOLDOUT} ELSE fold END)::INTEGER
                       AS {FOLD}
            FROM sided LEFT JOIN folds USING (digest) ORDER BY {ROW}""",
        path,
    )
    db.run("DROP TABLE drawn")
    return _checked_counts(db, parquet(path), task, settings)


def with_split(table: Table, split: Path) -> Relation:
    """The table's rows, carrying ROW and the stored split's working columns."""
    own = f"(SELECT *, {ROW} FROM {table.sql})"
    return Relation(f"(SELECT * FROM {own} POSITIONAL JOIN {parquet(split)})", table.columns)


def time_order(relation: Relation, column: str | None) -> str:
    """SQL that sorts rows by time: the named column, or else their position."""
    if column is None:
        return ROW
    time = relation.column(column)
    if not (time.temporal or time.numeric):
        raise UserError(f"“{time.name}” holds text, which has no order in time. Choose a date or a number.")
    return time.sql


def _checked_counts(db: Db, split: str, task: Task, settings: SplitSettings) -> SplitCounts:
    training, positives, holdout, unlabelled, held_classes, *folds_with = db.row(f"""
        SELECT count(*) FILTER ({TRAINING}), count(*) FILTER ({TRAINING} AND {OUTCOME} = 1),
               count(*) FILTER ({HELD_OUT}), count(*) FILTER ({FOLD} IS NULL),
               count(DISTINCT {OUTCOME}) FILTER ({HELD_OUT}),
               count(DISTINCT {FOLD}) FILTER ({TRAINING} AND {OUTCOME} = 1),
               count(DISTINCT {FOLD}) FILTER ({TRAINING} AND {OUTCOME} = 0)
        FROM {split}""")
    sides = zip((task.positive, task.negative), (positives, training - positives), folds_with, strict=True)
    for name, rows, folds in sides:
        if rows < settings.folds:
            raise UserError(
                f"“{task.target}” is “{name}” in only {count(rows, 'training row')}, and each of the "
                f"{settings.folds} folds needs one. Add rows, or use fewer folds or a smaller holdout."
            )
        if folds < 2:
            raise UserError(
                f"The key has too few values to spread “{name}” over the folds. Choose a key that tells "
                "one customer from another, or none."
            )
    if settings.holdout and held_classes < 2:
        cause = "the latest rows all share one time" if settings.time and not holdout else "it is too small"
        if holdout > 1 and settings.by_time:
            cause = "the latest rows all have the same one"
        raise UserError(
            f"The holdout would not have both outcomes, since {cause}. Hold out a larger share, "
            "pick the rows another way, or set the holdout to 0."
        )
    return SplitCounts(training, positives, holdout, unlabelled)
