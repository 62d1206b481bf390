"""Reading scores and outcomes from any file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from dm_lib.core import sql
from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress
from dm_lib.core.table import Relation
from dm_lib.core.words import count, listing
from dm_lib.evaluate.predictions import Predictions, as_cases
from dm_lib.ingest.options import ColumnReading, ReadOptions
from dm_lib.ingest.read import open_file, read_file
from dm_lib.model.targets import MOST_CLASSES, Aim, task_of
from dm_lib.model.task import ManyClasses, Regression, Task, TwoClasses


@dataclass(frozen=True)
class Columns:
    score: str
    actual: str
    positive: str | None = None
    aim: Aim | None = None
    weight: str | None = None


def read_scored(
    path: Path, folder: Path, columns: Columns, options: ReadOptions, progress: Progress
) -> tuple[Predictions, list[str]]:
    """The rows that have a score, an outcome and a weight, with remarks on the others."""
    numbers = [name for name in (columns.score, columns.weight) if name]
    rows, remarks = _with_numbers(path, folder, numbers, options, progress)
    with connect() as db:
        task = _task(db, rows, columns)
        if isinstance(task, ManyClasses) and columns.positive is None:
            raise UserError(
                f"“{task.target}” holds more than two values, among them {listing(task.classes)}. Name the "
                "class that the score is for with --positive, or for amounts give --task regression."
            )
        wanted = [_hit(db, rows, task), *(rows.column(name).sql for name in numbers)]
        cells = ", ".join(f"({cell})::DOUBLE AS c{n}" for n, cell in enumerate(wanted))
        arrays = db.arrays(f"SELECT {cells} FROM {rows.sql}")
    usable = ~np.isnan(arrays[0] + arrays[1])
    if columns.weight:
        if (arrays[2] < 0).any():
            raise UserError(f"“{columns.weight}” has negative values, so it cannot weigh rows. Correct them.")
        usable &= arrays[2] > 0
    if skipped := int(np.count_nonzero(~usable)):
        lacking = "no score, no outcome or no weight" if columns.weight else "no score or no outcome"
        remarks.append(f"Left out {count(skipped, 'row')} with {lacking}.")
        arrays = [each[usable] for each in arrays]
    if not (len(arrays[0]) and np.ptp(arrays[0])):
        raise UserError(
            f"The rows with a score do not have both outcomes of “{task.target}”. Check the two columns."
        )
    if isinstance(task, ManyClasses):
        task = TwoClasses(task.target, task.positive, "")
    return Predictions.of(
        task, arrays[0], arrays[1], as_cases(arrays[2]) if columns.weight else None
    ), remarks


def _task(db: Db, rows: Relation, columns: Columns) -> Task:
    """The first rows can show an amount, which spares counting millions of values."""
    actual = rows.column(columns.actual)
    if actual.numeric and columns.positive is None and columns.aim != "classification":
        first = f"(SELECT {actual.sql} AS cell FROM {rows.sql} LIMIT 100_000)"
        if db.value(f"SELECT count(DISTINCT cell) FROM {first}") > MOST_CLASSES:
            return Regression(actual.name)
    return task_of(db, rows, actual.name, columns.positive, columns.aim)


def _hit(db: Db, rows: Relation, task: Task) -> str:
    """The task's own SQL for a hit, with each spelling of a class worked out once and not for every row."""
    hit, cell = task.hit(task.outcome(rows)), sql.name(task.target)
    if not task.classes:
        return hit
    spellings = db.rows(f"SELECT {cell}, {hit} FROM (SELECT DISTINCT {cell} FROM {rows.sql})")
    return f"CASE {cell} {' '.join(f'WHEN {sql.literal(a)} THEN {sql.literal(b)}' for a, b in spellings)} END"


def _with_numbers(
    path: Path, folder: Path, numbers: list[str], options: ReadOptions, progress: Progress
) -> tuple[Relation, list[str]]:
    """The file, with these columns read as numbers. Parquet that has them so needs no import."""
    if path.suffix.lower() == ".parquet":
        (first := folder / "as it lies").mkdir()
        rows = open_file(path, first, options, progress)
        if all(rows.column(name).numeric for name in numbers):
            return rows, []
    expected = tuple(ColumnReading(name, "number") for name in numbers)
    imported, remarks = read_file(path, folder, replace(options, expected=expected), progress), []
    for column in map(imported.table.column, numbers):
        unread = next(each for each in imported.report.columns if each.name == column.name)
        words = (
            f"“{column.name}” has {count(unread.misfits, 'value')} such as {listing(unread.examples, most=3)}"
        )
        if unread.misfits > imported.table.rows / 2:
            raise UserError(f"{words}, so it cannot rank or weigh rows. Choose a column of numbers.")
        if not column.numeric:
            raise UserError(f"“{column.name}” does not hold numbers. Choose a column that does.")
        remarks += [f"{words} among its numbers."] * bool(unread.misfits)
    return imported.table, remarks
