"""The values of a category that become columns. They are found once, so that a replay makes the same ones."""

from collections.abc import Sequence

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.table import Column, fold
from dm_lib.prepare.table_step import Setting
from dm_lib.prepare.tables.queries import as_text

BLANK = "(blank)"


def level_of(column: Column) -> str:
    """A row's level, which ignores letter case and outer spaces as formulas do."""
    return _tidy(as_text(column))


def position(level: str, levels: Sequence[str]) -> str:
    """Where the level stands among `levels`, from 1, or NULL."""
    listed = ", ".join(_tidy(sql.literal(each)) for each in levels)
    return f"list_position([{listed}]::VARCHAR[], {level})"


def commonest(db: Db, level: str, source: str, most: int) -> tuple[str, ...]:
    query = f"SELECT {level} FROM {source} GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT {most}"
    return tuple(each for (each,) in db.rows(query))


def still_hold(levels: Sequence[str], found_in: str, column: str, setting: Setting) -> bool:
    """Whether to keep these levels: they were typed in, or found in the column that is still the chosen one."""
    same_column = fold(found_in) == fold(column)
    return (same_column or not found_in) if levels else same_column and setting.scoring


def check_levels(levels: Sequence[str], most: int) -> None:
    if len(levels) > most:
        raise UserError(f"{len(levels):,} values are listed. Keep {most:,} at most.")
    if len({level.strip(" ").lower() for level in levels}) < len(levels):
        raise UserError("A value is listed twice. Remove one.")


def _tidy(text: str) -> str:
    return f"coalesce(nullif(lower(trim({text})), ''), '{BLANK}')"
