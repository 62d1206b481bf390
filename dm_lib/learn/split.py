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
from dm_lib.model.task import Task, TwoClasses
from dm_lib.prepare.population import Population, eligible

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
    window: Annotated[
        int,
        Param(
            "Outcome window (days)",
            "With a date as the time column: rows whose outcome is not known by the holdout’s start are left out.",
            0,
            3650,
            advanced=True,
        ),
    ] = 0
    validation: Annotated[
        Literal["stratified", "in time order"],
        Param(
            "Folds are", "In time order, each period is predicted from the earlier ones only.", advanced=True
        ),
    ] = "stratified"
    weight: Annotated[
        str | None,
        Param("Weight column", "How many cases each row stands for.", pick="numeric column", advanced=True),
    ] = None
    test_table: str | None = None
    """Another table of the project, whose rows are the holdout."""

    @property
    def in_order(self) -> bool:
        return self.validation == "in time order"

    @property
    def by_time(self) -> bool:
        return self.pick == "the latest" or self.time is not None


class SplitCounts(Struct, frozen=True):
    training: int
    training_positives: int
    holdout: int
    unlabelled: int
    ineligible: int
    too_recent: int
    weighted: float | None = None
    """The labelled rows' weights added up, if there is a weight column."""

    @property
    def labelled(self) -> int:
        return self.training + self.too_recent + self.holdout

    @property
    def population(self) -> int:
        """How many cases the labelled rows stand for."""
        return self.labelled if self.weighted is None else max(1, round(self.weighted))


def make_split(
    db: Db,
    table: Table,
    task: Task,
    key: str | None,
    population: Population | None,
    settings: SplitSettings,
    path: Path,
) -> SplitCounts:
    """Write OUTCOME, FOLD and DRAW for each of the table's rows, in order. Rows that go unused get no fold.

    A row's side follows from the seed and its key alone, so re-sorting or adding rows moves none. Rows
    that share a key share a fold, and the folds are stratified.
    """
    if settings.window and not (settings.time and table.column(settings.time).temporal):
        raise UserError(
            "An outcome window needs a date as the time column. Choose one, or set the window to 0."
        )
    identity = f"'row ' || {ROW}"
    if key is not None:
        identity = f"coalesce({table.column(key).sql}::VARCHAR, {identity})"
    elif cells := _cells_if_copied(db, table, task):
        identity = f"({cells})::VARCHAR"
    # DuckDB's hash() may change between releases; md5 will not.
    db.run(f"""
        CREATE OR REPLACE TEMP TABLE drawn AS
        SELECT {ROW}, {task.outcome(table)} AS {OUTCOME}, md5_number_lower('{settings.seed}:' || {identity}) AS digest,
               {time_order(table, settings.time)} AS moment, {eligible(population, table)} AS eligible
        FROM {table.sql}""")
    usable = f"eligible AND {OUTCOME} IS NOT NULL"
    period = f"CASE WHEN digest % 10000 < {round(settings.holdout * 10000)} THEN 'later' ELSE 'earlier' END"
    if settings.by_time:
        period = period_of(f"(FROM drawn WHERE {usable})", "moment", settings.holdout, settings.window)
    sided = f"SELECT *, CASE WHEN {usable} THEN {period} END AS period FROM drawn"
    write_parquet(
        db,
        f"""WITH sided AS ({sided}),
            folds AS (
                SELECT digest, row_number() OVER (ORDER BY max({OUTCOME}), digest) % {settings.folds} AS fold
                FROM sided WHERE period = 'earlier' GROUP BY digest)
            SELECT {OUTCOME}, (digest >> 32)::BIGINT AS {DRAW},
                   (CASE period WHEN 'later' THEN {HOLDOUT} WHEN 'earlier' THEN fold END)::INTEGER AS {FOLD}
            FROM sided LEFT JOIN folds USING (digest) ORDER BY {ROW}""",
        path,
    )
    unused = db.row(f"""
        SELECT count(*) FILTER (eligible AND period IS NULL), count(*) FILTER (NOT eligible),
               count(*) FILTER (period = 'between') FROM ({sided})""")
    db.run("DROP TABLE drawn")
    if population and unused[1] == table.rows:
        raise UserError(f"No row meets “{population.formula}”. Loosen the population filter.")
    return SplitCounts(*_checked_counts(db, parquet(path), task, settings), *unused)


def _cells_if_copied(db: Db, table: Table, task: Task) -> str | None:
    """With no key, copies of a row would sit on both sides and flatter the model, so the row is its own key.

    Not where copies are too few to matter, or so many that they are just different cases which look alike.
    """
    cells = f"row({', '.join(sql.name(name) for name in table.names if name != task.target)})"
    distinct = (
        db.value(f"SELECT count(DISTINCT hash({cells})) FROM {table.sql}") if len(table.columns) > 1 else 0
    )
    return cells if max(200, 0.1 * table.rows) <= distinct <= 0.99 * table.rows else None


def period_of(source: str, time: str, share: float, window: int) -> str:
    """SQL that calls a row of `source` 'later' if it is in the latest share, and else 'earlier'.

    Rows of one time stay together. Those whose outcome window reaches into the later ones are 'between'.
    """
    if not share:
        return "'earlier'"
    # If the last time alone holds more than the share, it is still the later period.
    before_the_end = f"max({time}) FILTER ({time} < (SELECT max({time}) FROM {source}))"
    last = f"least(quantile_disc({time}, {sql.literal(1.0 - share)}), {before_the_end})"
    start = f"(SELECT min({time}) FROM {source} WHERE {time} > (SELECT {last} FROM {source}))"
    between = f"WHEN {time} + INTERVAL {window} DAY > {start} THEN 'between'" if window else ""
    return f"CASE WHEN {time} >= {start} THEN 'later' {between} ELSE 'earlier' END"


def with_split(table: Table, split: Path) -> Relation:
    """The table's rows, carrying ROW and the stored split's working columns."""
    return Relation(f"(SELECT * FROM {table.numbered.sql} POSITIONAL JOIN {parquet(split)})", table.columns)


def row_weight(relation: Relation, settings: SplitSettings) -> str:
    """SQL for a row's weight."""
    return relation.column(settings.weight).sql if settings.weight else "1"


def time_order(relation: Relation, column: str | None) -> str:
    """SQL that sorts rows by time: the named column, or else their position."""
    if column is None:
        return ROW
    time = relation.column(column)
    if not (time.temporal or time.numeric):
        raise UserError(f"“{time.name}” holds text, which has no order in time. Choose a date or a number.")
    return time.sql


def _checked_counts(db: Db, split: str, task: Task, settings: SplitSettings) -> tuple[int, int, int]:
    training, positives, holdout, held_classes, *folds_with = db.row(f"""
        SELECT count(*) FILTER ({TRAINING}), count(*) FILTER ({TRAINING} AND {OUTCOME} = 1),
               count(*) FILTER ({HELD_OUT}),
               count(DISTINCT {OUTCOME}) FILTER ({HELD_OUT}),
               count(DISTINCT {FOLD}) FILTER ({TRAINING} AND {OUTCOME} = 1),
               count(DISTINCT {FOLD}) FILTER ({TRAINING} AND {OUTCOME} = 0)
        FROM {split}""")
    if not isinstance(task, TwoClasses):
        return training, positives, holdout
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
    return training, positives, holdout
