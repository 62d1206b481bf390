"""Comparing keys from two tables that may differ in type or spelling."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dm_lib.core.db import Db
from dm_lib.core.table import Column, Relation
from dm_lib.prepare.tables.queries import as_text, as_whole

TELLING_BATCH = 20  # fewer rows than this may all be newcomers, so that no match at all proves nothing

_DIGITS = r"regexp_replace(trim({}), '^\+?(-?)0*(\d+)(?:\.0*|(\.\d*[1-9])0*)?$', '\1\2\3')"


@dataclass(frozen=True)
class Comparison:
    """`of` gives the SQL for either column in the form in which equal keys are equal. A blank key is NULL."""

    of: Callable[[Column], str]
    strict: bool = False
    """Whether some differences of spelling must count, since they are all that tells two keys apart."""


def present(column: Column) -> str:
    """The key itself, or NULL where it is blank."""
    return (
        f"(CASE WHEN trim({column.sql}) <> '' THEN {column.sql} END)" if column.type == "text" else column.sql
    )


def comparison(db: Db, ours: Column, theirs: Column, apart: Sequence[tuple[Relation, Column]]) -> Comparison:
    """The most forgiving comparison that merges no two keys within any of the tables in `apart`."""
    if ours.temporal and theirs.temporal:
        return Comparison(lambda column: column.plain_sql)
    if ours.type == theirs.type != "text":
        return Comparison(present)
    if ours.numeric and theirs.numeric:
        return Comparison(as_whole)
    forms = [_DIGITS, "trim({})"] if ours.numeric or theirs.numeric else ["lower(trim({}))", "trim({})"]
    for form in forms:
        if not any(_merges(db, form, rows, column) for rows, column in apart if column.type == "text"):
            return Comparison(_spelled(form), strict=form != forms[0])
    return Comparison(
        lambda column: present(column) if column.type == "text" else as_text(column), strict=True
    )


def _spelled(form: str) -> Callable[[Column], str]:
    return lambda column: (
        f"nullif({form.format(column.sql)}, '')" if column.type == "text" else as_text(column)
    )


def _merges(db: Db, form: str, rows: Relation, column: Column) -> bool:
    keys = f"(SELECT DISTINCT {column.sql} FROM {rows.sql})"
    key = _spelled(form)(column)
    return bool(db.value(f"SELECT count({key}) > count(DISTINCT {key}) FROM {keys}"))
