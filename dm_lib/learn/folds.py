"""Dealing training rows into folds or periods, and refusing a split that no model could be judged on."""

from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.table import FOLD, OUTCOME
from dm_lib.core.words import count
from dm_lib.model.task import ManyClasses, Task

ROWS_PER_FOLD = 2  # the fewest amounts that have a variance


def stratified(rows: str, task: Task, folds: int) -> str:
    """A `fold` for each `digest` among the rows, dealt in turn in order of class or amount."""
    order = f"max({OUTCOME})" if task.classes else f"median({OUTCOME})"
    if isinstance(task, ManyClasses):  # rows that share a key go by the rarest of their classes
        rows = f"{rows} JOIN (SELECT {OUTCOME}, count(*) AS size FROM {rows} GROUP BY 1) USING ({OUTCOME})"
        order = f"min((size, {OUTCOME}))"
    return f"""
        SELECT digest, row_number() OVER (ORDER BY {order}, digest) % {folds} AS fold
        FROM {rows} GROUP BY digest"""


def periods(rows: str, folds: int, window: int) -> str:
    """A `fold` for each `moment` among the rows: `folds + 1` periods from 0, as even as the times allow.

    The first is longer by the outcome window, or the second would have no known outcomes to learn from.
    """
    first = f"(SELECT min(moment) FROM {rows})"
    waiting = f"moment < {first} + INTERVAL {window} DAY" if window else "false"
    return f"""
        WITH times AS (
            SELECT moment, {waiting} OR moment = {first} AS opening, if({waiting}, 0, count(*)) AS n
            FROM {rows} GROUP BY moment),
        slots AS (
            SELECT moment, CASE
                WHEN opening THEN 0
                WHEN count_if(NOT opening) OVER () <= {folds} THEN row_number() OVER (ORDER BY moment)
                ELSE floor((sum(n) OVER (ORDER BY moment) - n / 2) * {folds + 1} / sum(n) OVER ()) END AS slot
            FROM times)
        SELECT moment, dense_rank() OVER (ORDER BY slot) - 1 AS fold FROM slots"""


def check_stratified(db: Db, training: str, task: Task, folds: int) -> None:
    """Whichever fold is left out, the rest must have something to learn from."""
    if not task.classes:
        spread = db.value(f"SELECT count(DISTINCT {FOLD}) FROM {training}")
        found = {"its values": spread}
    else:
        query = f"SELECT {OUTCOME}, count(*), count(DISTINCT {FOLD}) FROM {training} GROUP BY 1"
        sizes = {task.classes[int(place)]: (rows, spread) for place, rows, spread in db.rows(query)}
        for name in reversed(task.classes):
            _check_class(task, name, sizes.get(name, (0, 0))[0], folds)
        found = {f"“{name}”": spread for name, (_, spread) in sizes.items()}
    for what, spread in found.items():
        if spread < 2:
            raise UserError(
                f"The key has too few values to spread {what} over the folds. Choose a key that tells "
                "one customer from another, or none."
            )


def _check_class(task: Task, name: str, rows: int, folds: int) -> None:
    said = f"“{task.target}” is “{name}” in only {count(rows, 'training row')}"
    if len(task.classes) == 2 and rows < folds:
        raise UserError(
            f"{said}, and each of the {folds} folds needs one. Add rows, or use fewer folds or a smaller holdout."
        )
    if rows < 2:
        raise UserError(
            f"{said}, too few both to learn from and to validate on. "
            "Add rows, merge it with another class, or use a smaller holdout."
        )


def check_amounts(db: Db, training: str, task: Task, folds: int) -> None:
    rows, varies = db.row(f"SELECT count(*), min({OUTCOME}) < max({OUTCOME}) FROM {training}")
    if rows < ROWS_PER_FOLD * folds:
        raise UserError(
            f"“{task.target}” has a value in only {count(rows, 'training row')}, and each of the {folds} "
            f"folds needs {ROWS_PER_FOLD}. Add rows, or use fewer folds or a smaller holdout."
        )
    if not varies:
        raise UserError(
            f"“{task.target}” is the same in every training row. Add rows, or pick the holdout another way."
        )


def check_periods(db: Db, training: str, task: Task) -> None:
    """The first period is all that the second is predicted from."""
    if not db.value(f"SELECT max({FOLD}) FROM {training}"):
        raise UserError(
            "The training rows make only one period, so there is no later one to predict. "
            "Add earlier rows, shorten the outcome window, or use stratified folds."
        )
    some = f"SELECT DISTINCT {OUTCOME} FROM {training} WHERE {FOLD} = 0 LIMIT {max(2, len(task.classes))}"
    seen = {outcome for (outcome,) in db.rows(some)}
    absent = [name for place, name in enumerate(task.classes) if place not in seen]
    if absent or len(seen) < 2:
        fault = f"is never “{absent[0]}”" if absent else "never varies"
        raise UserError(
            f"In the first period “{task.target}” {fault}, so the second cannot be predicted from it. "
            "Use fewer folds, or stratified ones."
        )
