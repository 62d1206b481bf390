"""The study of a task's target, in a project's training rows or in a file that has no project."""

from dm_lib.core.db import Db
from dm_lib.core.progress import Progress, silent
from dm_lib.core.table import DRAW, OUTCOME, ROW, Relation, Table
from dm_lib.model.task import Task
from dm_lib.profile.summary import Profile
from dm_lib.profile.target import TargetStudy, study_target


def study_task(
    db: Db, rows: Relation, described: Profile, task: Task, weight: str = "1", progress: Progress = silent
) -> TargetStudy:
    positive = task.classes.index(task.positive) if task.positive is not None else 1
    return study_target(db, rows, described, task.classes, positive, weight, progress)


def survey_target(db: Db, table: Table, described: Profile, task: Task) -> TargetStudy:
    """On every row that has an outcome, since there is no stored split."""
    working = f"{ROW}, {task.outcome(table)} AS {OUTCOME}, (hash({ROW}) >> 32)::BIGINT AS {DRAW}"
    predictors = tuple(column for column in table.columns if column.name != task.target)
    return study_task(db, Relation(f"(SELECT *, {working} FROM {table.sql})", predictors), described, task)
