"""Telling from a target column which task it sets."""

import re
from collections.abc import Mapping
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
FEWEST_ROWS = 5  # a rarer value is a slip, or a class that cannot be both learned and tested
_MOST_STRAY_SHARE = 0.05
_MOST_NUMBERED_CLASSES = 10
_THIN_END = 10  # rows
_ENOUGH_TO_RANK = 30  # rows
_MOSTLY = 0.9
_UNKNOWN = ("", "?", "-", "na", "n/a", "#n/a", "nan", "null", "unknown")


def task_of(
    db: Db, relation: Relation, target: str, positive: str | None = None, aim: Aim | None = None
) -> Task:
    """The task for a target column. Numbers are amounts, unless they are a few whole ones or `aim` says so."""
    column = relation.column(target)
    sizes = _values(db, relation, column)
    if len(sizes) < 2:
        held = f"only {listing(sizes)}" if sizes else "no values"
        raise UserError(f"“{column.name}” holds {held}. Choose a target that varies.")
    numbers = aim != "classification" and holds_numbers(db, relation, column)
    if aim == "regression" and not numbers:
        raise UserError(f"“{column.name}” does not hold numbers. Predict its classes, or choose another.")
    if aim == "regression" or (numbers and positive is None and not _are_codes(sizes)):
        return Regression(column.name)
    if len(sizes) > MOST_CLASSES:
        remedy = "Predict it as an amount" if column.numeric else "Merge some of them"
        raise UserError(
            f"“{column.name}” holds more than {MOST_CLASSES} values, among them {listing(list(sizes)[:3])}, "
            f"which is too many classes. {remedy}, or choose another target."
        )
    classes = _without_strays(sizes, positive)
    chosen = _asked(column, classes, positive) if positive is not None else _likely_positive(classes, sizes)
    if len(classes) == 2:
        return TwoClasses(column.name, chosen, classes[classes[0] == chosen])
    return ManyClasses(
        column.name, chosen, tuple(sorted(classes, key=float if column.numeric else str.lower))
    )


def aim_of(task: Task) -> Aim:
    return "classification" if task.classes else "regression"


def two_classes(db: Db, relation: Relation, target: str, positive: str | None = None) -> TwoClasses:
    task = task_of(db, relation, target, positive, "classification")
    if not isinstance(task, TwoClasses):
        raise UserError(
            f"“{task.target}” holds more than two values, among them {listing(task.classes)}. "
            "Choose a yes/no column, or recode this one to two values."
        )
    return task


def holds_numbers(db: Db, relation: Relation, column: Column) -> bool:
    """Also of text that is numbers but for a few words. A leading zero shows a code."""
    if column.type != "text":
        return column.numeric
    label = class_label(column)
    share, padded = db.row(f"""
        SELECT avg((TRY_CAST({label} AS DOUBLE) IS NOT NULL)::INT), bool_or(regexp_matches({label}, '^0\\d'))
        FROM {relation.sql} WHERE {_known(label)}""")
    return bool(share and share >= _MOSTLY and not padded)


def _are_codes(sizes: Mapping[str, int]) -> bool:
    """Two values, or a few whole ones; but a run of those that thins out at an end is a count or a scale."""
    whole = {int(name): rows for name, rows in sizes.items() if re.fullmatch(r"-?\d+", name)}
    words = [name for name in sizes if not re.search(r"\d", name)]
    if len(sizes) - len(words) <= 2:
        return True
    if len(whole) + len(words) < len(sizes) or len(whole) > _MOST_NUMBERED_CLASSES:
        return False
    if sum(rows >= FEWEST_ROWS for rows in whole.values()) == 2 and len(whole) == 3:
        return True  # such as 0 and 1, and a slip
    low, high = min(whole), max(whole)
    return high - low >= 2 * len(whole) or min(whole[low], whole[high]) >= _THIN_END


def _without_strays(sizes: Mapping[str, int], positive: str | None) -> list[str]:
    """Strays stay if they are not few beside the classes, or if one is asked for. The split then says so."""
    asked = _wanted(positive or "")
    kept = [name for name, rows in sizes.items() if rows >= FEWEST_ROWS or name.lower() == asked]
    few = sum(sizes[name] for name in kept) >= (1 - _MOST_STRAY_SHARE) * sum(sizes.values())
    return kept if few and len(kept) >= 2 else list(sizes)


def _wanted(positive: str) -> str:
    return positive.strip().lower().removesuffix(".0")


def _likely_positive(classes: list[str], sizes: Mapping[str, int]) -> str:
    """A word like “yes”, or else the rarest class; of many, the rarest that has enough rows for lift."""
    if len(classes) == 2:
        numbered = set(classes) == {"1", "2"}  # where 1 means “no” as often as “yes”
        return next((name for name in classes if name.lower() in YES and not numbered), classes[-1])
    solid = [name for name in classes if sizes[name] >= _ENOUGH_TO_RANK] or classes[:1]
    return next((name for name in classes if name.lower() in YES and len(name) > 1), solid[-1])


def _asked(column: Column, classes: list[str], positive: str) -> str:
    wanted = _wanted(positive)
    chosen = [name for name in classes if name.lower() == wanted]
    if not (chosen := chosen or [name for name in classes if name.lower() in synonyms(wanted)]):
        raise UserError(f"“{column.name}” never holds “{positive}”. Choose {listing(classes, last='or')}.")
    return chosen[0]


def _known(label: str) -> str:
    return f"lower({label}) NOT IN ({', '.join(map(sql.literal, _UNKNOWN))})"


def _values(db: Db, relation: Relation, column: Column) -> dict[str, int]:
    """The rows of each value in its usual spelling, the most frequent first. Marks for “not known” are none."""
    sizes: dict[str, int] = dict(
        db.rows(f"""
        SELECT first(label ORDER BY n DESC, label), sum(n) FROM (
            SELECT {class_label(column)} AS label, count(*) AS n FROM {relation.sql} GROUP BY 1)
        WHERE {_known("label")} OR label = 'NA'
        GROUP BY lower(label) ORDER BY sum(n) DESC, lower(label) LIMIT {MOST_CLASSES + 2}""")
    )
    # Among codes such as EU, APAC and MEA, NA is a place. Beside GOOD and BAD it is not.
    if len(sizes) < 4 or not all(
        re.fullmatch("[A-Z]{2,5}", name) and synonyms(name) not in (YES, NO) for name in sizes
    ):
        sizes.pop("NA", None)
    meanings = {synonyms(name) for name, rows in sizes.items() if rows >= FEWEST_ROWS}
    if {YES, NO} not in (meanings, set(map(synonyms, sizes))):
        return sizes
    usual = {synonyms(name): name for name in reversed(sizes)}  # such as Y beside yes
    merged = dict.fromkeys((name for name in sizes if name in usual.values()), 0)
    for name, rows in sizes.items():
        merged[usual[synonyms(name)]] += rows
    return merged
