"""Telling from a target column which task it sets."""

from typing import Literal

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.table import Column, Relation
from dm_lib.core.truth import NO, YES, synonyms
from dm_lib.core.words import listing
from dm_lib.model.task import ManyClasses, Regression, Task, TwoClasses, class_label

Aim = Literal["classification", "regression"]

MOST_CLASSES = 50
_MOST_NUMBERED_CLASSES = 10
_UNKNOWN = ("", "?", "-", "na", "n/a", "#n/a", "nan", "null", "unknown")


def task_of(
    db: Db, relation: Relation, target: str, positive: str | None = None, aim: Aim | None = None
) -> Task:
    """The task for a target column. Numbers are amounts, unless they are a few whole ones or `aim` says so."""
    column = relation.column(target)
    classes = _classes(db, relation, column)
    if len(classes) < 2:
        held = f"only “{classes[0]}”" if classes else "no values"
        raise UserError(f"“{column.name}” holds {held}. Choose a target that varies.")
    codes = len(classes) == 2 or (column.type == "integer" and len(classes) <= _MOST_NUMBERED_CLASSES)
    if aim == "regression" or (not aim and column.numeric and not codes and positive is None):
        if not column.numeric:
            raise UserError(f"“{column.name}” does not hold numbers. Predict its classes, or choose another.")
        return Regression(column.name)
    if len(classes) > MOST_CLASSES:
        raise UserError(
            f"“{column.name}” holds more than {MOST_CLASSES} values, among them {listing(classes, most=3)}. "
            "Merge some of them, or choose another target."
        )
    chosen = _positive(column, classes, positive)
    if len(classes) == 2:
        return TwoClasses(column.name, chosen, classes[classes[0] == chosen])
    return ManyClasses(
        column.name, chosen, tuple(sorted(classes, key=float if column.numeric else str.lower))
    )


def two_classes(db: Db, relation: Relation, target: str, positive: str | None = None) -> TwoClasses:
    task = task_of(db, relation, target, positive, "classification")
    if not isinstance(task, TwoClasses):
        raise UserError(
            f"“{task.target}” holds more than two values, among them {listing(task.classes)}. "
            "Choose a yes/no column, or recode this one to two values."
        )
    return task


def _positive(column: Column, classes: list[str], positive: str | None) -> str:
    """The class that was asked for; by default a word like “yes”, or else the rarest."""
    if positive is None:
        return next((name for name in classes if name.lower() in YES), classes[-1])
    wanted = positive.strip().lower().removesuffix(".0")
    chosen = [name for name in classes if name.lower() == wanted]
    if not (chosen := chosen or [name for name in classes if name.lower() in synonyms(wanted)]):
        raise UserError(f"“{column.name}” never holds “{positive}”. Choose {listing(classes, last='or')}.")
    return chosen[0]


def _classes(db: Db, relation: Relation, column: Column) -> list[str]:
    """The most frequent values first, each in its usual spelling. Marks for “not known” are no class."""
    rows = db.rows(f"""
        SELECT first(label ORDER BY n DESC, label) FROM (
            SELECT {class_label(column)} AS label, count(*) AS n FROM {relation.sql} GROUP BY 1)
        WHERE lower(label) NOT IN ({", ".join(map(sql.literal, _UNKNOWN))})
        GROUP BY lower(label) ORDER BY sum(n) DESC, lower(label) LIMIT {MOST_CLASSES + 1}""")
    classes = [name for (name,) in rows]
    if len(classes) > 2 and {synonyms(name) for name in classes} == {YES, NO}:  # such as Y beside yes
        return sorted({synonyms(name): name for name in reversed(classes)}.values(), key=classes.index)
    return classes
