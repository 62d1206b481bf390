"""The test design: which rows are held out, and which fold each of the others validates in."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Struct, structs

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.params import Param, Settings
from dm_lib.core.table import DRAW, FOLD, OUTCOME, ROW, Relation, Table, parquet, write_parquet
from dm_lib.core.words import count
from dm_lib.learn import folds
from dm_lib.learn.supplied import overlap
from dm_lib.model.task import Task, class_label
from dm_lib.prepare.population import Population, eligible

HOLDOUT = -1
TRAINING = f"{FOLD} >= 0"
HELD_OUT = f"{FOLD} = {HOLDOUT}"

_LABELLED = f"eligible AND {OUTCOME} IS NOT NULL"
_STRAYS_NAMED = 5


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
    test_table: Annotated[
        str | None,
        Param(
            "Test table",
            "Its rows are the holdout, in place of a share of these.",
            pick="table",
            advanced=True,
        ),
    ] = None

    @property
    def in_order(self) -> bool:
        return self.validation == "in time order"

    @property
    def by_time(self) -> bool:
        return self.pick == "the latest" or self.time is not None or self.in_order


class SplitCounts(Struct, frozen=True):
    training: int
    training_positives: int
    holdout: int
    unlabelled: int
    ineligible: int
    too_recent: int
    weighted: float | None = None
    """The labelled rows' weights added up, if there is a weight column."""
    weightless: int = 0
    strays: tuple[str, ...] = ()
    """The commonest values of the target among the unlabelled rows."""
    periods: int = 0
    grouped: bool = False
    """Whether some training rows share a key."""
    shared_keys: int = 0
    shared_rows: int = 0

    @property
    def labelled(self) -> int:
        return self.training + self.too_recent + self.holdout

    @property
    def population(self) -> int:
        """How many cases the labelled rows stand for. Weights that average under 1 are shares, not counts."""
        return max(self.labelled, round(self.weighted or 0))


def make_split(
    db: Db,
    table: Table,
    task: Task,
    key: str | None,
    population: Population | None,
    settings: SplitSettings,
    path: Path,
    test_start: int | None = None,
    waiting: int = 0,
) -> SplitCounts:
    """Write OUTCOME, FOLD and DRAW for each of the table's rows, in order. Rows that go unused get no fold.

    A row's side follows from the seed and its key alone, so re-sorting or adding rows moves none. Rows
    that share a key share a stratified fold. The rows from `test_start` on are a supplied holdout, and
    the `waiting` rows before those are too recent to learn from.
    """
    _check_roles(table, task, key, settings)
    own = table if test_start is None else table.numbered.where(f"{ROW} < {test_start}")
    identity = f"'row ' || {ROW}"
    if key is not None:
        identity = f"coalesce({table.column(key).sql}::VARCHAR, {identity})"
    elif cells := _cells_if_copied(db, own, task):
        identity = f"({cells})::VARCHAR"
    # DuckDB's hash() may change between releases; md5 will not.
    db.run(f"""
        CREATE OR REPLACE TEMP TABLE drawn AS
        SELECT {ROW}, {task.outcome(table)} AS {OUTCOME}, md5_number_lower('{settings.seed}:' || {identity}) AS digest,
               {time_order(table, settings.time)} AS moment, {eligible(population, table)} AS eligible,
               {row_weight(table, settings)} AS weight
        FROM {table.sql}""")
    if population and not db.value("SELECT bool_or(eligible) FROM drawn"):
        raise UserError(f"No row meets “{population.formula}”. Loosen the population filter.")
    _check_cells(db, settings, test_start or table.rows)
    sided = _sided(settings, test_start, waiting)
    _write(db, sided, task, settings, path)
    counts = _counts(db, sided, parquet(path), task, settings, key)
    db.run("DROP TABLE drawn")
    _check_sides(db, parquet(path), task, settings, counts)
    shared = (0, 0) if test_start is None else overlap(db, table, test_start, key)
    strays = _strays(db, table, task, population) if counts.unlabelled else ()
    return structs.replace(counts, strays=strays, shared_keys=shared[0], shared_rows=shared[1])


def _check_roles(table: Table, task: Task, key: str | None, settings: SplitSettings) -> None:
    if settings.window and not (settings.time and table.column(settings.time).temporal):
        raise UserError(
            "An outcome window needs a date as the time column. Choose one, or set the window to 0."
        )
    if settings.weight and not table.column(settings.weight).numeric:
        raise UserError(f"“{settings.weight}” does not hold numbers. Choose another weight column, or none.")
    roles: dict[str, str] = {}
    named = {
        "target": task.target,
        "key": key,
        "time column": settings.time,
        "weight column": settings.weight,
    }
    for role, name in named.items():
        first = roles.setdefault(table.column(name).name, role) if name else role
        if first != role and (first, role) != ("key", "time column"):
            raise UserError(
                f"“{name}” cannot be both the {first} and the {role}. Choose another {role}, or none."
            )


def _check_cells(db: Db, settings: SplitSettings, own_rows: int) -> None:
    unweighed, undated = db.row(f"""
        SELECT count(*) FILTER (weight IS NULL OR weight < 0),
               count(*) FILTER (moment IS NULL AND {ROW} < {own_rows})
        FROM drawn WHERE {_LABELLED}""")
    remedy = "Correct them, or leave them out with a population filter."
    if unweighed:
        raise UserError(
            f"The weight “{settings.weight}” is missing or negative in {count(unweighed, 'row')}. {remedy}"
        )
    if undated and settings.in_order:
        raise UserError(
            f"“{settings.time}” is missing in {count(undated, 'row')}, which so have no period. {remedy}"
        )


def _sided(settings: SplitSettings, test_start: int | None, waiting: int) -> str:
    """The drawn rows, with the `period` that `period_of` describes, or none if they are of no use."""
    usable = f"{_LABELLED} AND weight > 0"
    if test_start is not None:
        period = (
            f"if({ROW} >= {test_start}, 'later', if({ROW} >= {test_start - waiting}, 'between', 'earlier'))"
        )
    elif settings.by_time:
        period = period_of(f"(FROM drawn WHERE {usable})", "moment", settings.holdout, settings.window)
    else:
        period = f"if(digest % 10000 < {round(settings.holdout * 10000)}, 'later', 'earlier')"
    return f"(SELECT *, CASE WHEN {usable} THEN {period} END AS period FROM drawn)"


def _write(db: Db, sided: str, task: Task, settings: SplitSettings, path: Path) -> None:
    training = "(FROM sided WHERE period = 'earlier')"
    if settings.in_order:
        dealt, by = folds.periods(training, settings.folds, settings.window), "moment"
    else:
        dealt, by = folds.stratified(training, task, settings.folds), "digest"
    write_parquet(
        db,
        f"""WITH sided AS {sided}
            SELECT {OUTCOME}, (digest >> 32)::BIGINT AS {DRAW},
                   (CASE period WHEN 'later' THEN {HOLDOUT} WHEN 'earlier' THEN fold END)::INTEGER AS {FOLD}
            FROM sided LEFT JOIN ({dealt}) USING ({by}) ORDER BY {ROW}""",
        path,
    )


def _counts(
    db: Db, sided: str, split: str, task: Task, settings: SplitSettings, key: str | None
) -> SplitCounts:
    training = "period = 'earlier'"
    wanted = {
        "training": training,
        "training_positives": f"{training} AND {task.hit(OUTCOME)} = 1" if task.classes else "false",
        "holdout": "period = 'later'",
        "unlabelled": f"eligible AND {OUTCOME} IS NULL",
        "ineligible": "NOT eligible",
        "too_recent": "period = 'between'",
        "weightless": f"{_LABELLED} AND weight = 0",
    }
    cells = {name: f"count(*) FILTER ({test})" for name, test in wanted.items()}
    if settings.weight:
        cells["weighted"] = f"fsum(weight) FILTER ({_LABELLED})"
    if settings.in_order:
        cells["periods"] = f"(SELECT max({FOLD}) + 1 FROM {split})"
    elif key:
        cells["grouped"] = f"count(DISTINCT digest) FILTER ({training}) < count(*) FILTER ({training})"
    return SplitCounts(
        **dict(zip(cells, db.row(f"SELECT {', '.join(cells.values())} FROM {sided}"), strict=True))
    )


def _strays(db: Db, table: Table, task: Task, population: Population | None) -> tuple[str, ...]:
    found = db.rows(f"""
        SELECT {class_label(table.column(task.target))} FROM {table.sql}
        WHERE {eligible(population, table)} AND {task.outcome(table)} IS NULL
        GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT {_STRAYS_NAMED}""")
    return tuple(label[:40] for (label,) in found if label)


def _cells_if_copied(db: Db, table: Relation, task: Task) -> str | None:
    """With no key, copies of a row would sit on both sides and flatter the model, so the row is its own key.

    Not where copies are too few to matter, or so many that they are just different cases which look alike.
    """
    cells = f"row({', '.join(sql.name(name) for name in table.names if name != task.target)})"
    if len(table.columns) < 2:
        return None
    rows, distinct = db.row(f"SELECT count(*), count(DISTINCT hash({cells})) FROM {table.sql}")
    return cells if max(200, 0.1 * rows) <= distinct <= 0.99 * rows else None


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


def _check_sides(db: Db, split: str, task: Task, settings: SplitSettings, counts: SplitCounts) -> None:
    training = f"(FROM {split} WHERE {TRAINING})"
    if counts.weightless and not counts.training:
        raise UserError(
            f"The weight “{settings.weight}” is zero in every training row. Choose another, or none."
        )
    if not task.classes:
        folds.check_amounts(db, training, task, settings.folds)
    if settings.in_order:
        folds.check_periods(db, training, task)
    else:
        folds.check_stratified(db, training, task, settings.folds)

    hit = task.hit(OUTCOME)
    if not (settings.holdout or settings.test_table) or db.value(
        f"SELECT min({hit}) < max({hit}) FROM {split} WHERE {HELD_OUT}"
    ):
        return
    lacking = {0: "two different amounts", 2: "both outcomes"}.get(
        len(task.classes), f"both “{task.positive}” and another class"
    )
    if settings.test_table:
        raise UserError(
            f"The test table “{settings.test_table}” does not have {lacking} in “{task.target}”. "
            "Check that it holds the outcomes, spelled as they are for training."
        )
    cause = (
        "the latest rows all share one time" if settings.time and not counts.holdout else "it is too small"
    )
    if counts.holdout > 1 and settings.by_time:
        cause = "the latest rows are all alike in that"
    raise UserError(
        f"The holdout would not have {lacking}, since {cause}. Hold out a larger share, "
        "pick the rows another way, or set the holdout to 0."
    )
