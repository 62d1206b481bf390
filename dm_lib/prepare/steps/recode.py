"""Replacing values by a list that the user writes."""

import re
from collections.abc import Sequence
from typing import Annotated

from dm_lib.core.errors import UserError
from dm_lib.core.expr import Const, Expr, If, Ref, call
from dm_lib.core.params import Param
from dm_lib.core.table import Column
from dm_lib.core.words import count, listing
from dm_lib.prepare.step import Fit, Stage, Step, Training
from dm_lib.prepare.steps.changes import Change, gather, made, need_columns, scope
from dm_lib.prepare.steps.figures import as_number
from dm_lib.prepare.steps.levels import (
    MOST_LEVELS,
    Key,
    Levels,
    among,
    count_levels,
    matched,
    spell,
    tidied,
    translated,
)

MOST_LINES = 5_000

_QUOTED = '"(?:[^"]|"")*"'
_SPACED = re.compile(rf"({_QUOTED}|(?!\").*?)(?:^|\s)=(?:\s|$)(.*)")  # so that <=50K needs no quotes
_TIGHT = re.compile(rf"({_QUOTED}\s*|[^=]*)=(\s*{_QUOTED}|[^=]*)")


class Recode(Step, frozen=True, tag="recode"):
    title = "Recode"
    purpose = "Replace values by others, to correct them or to group them. The rest stay as they are."
    group = "Clean"
    stage = Stage.CLEAN

    columns: Annotated[tuple[str, ...], Param("Columns", pick="column")] = ()
    lines: Annotated[
        str,
        Param(
            "Replacements",
            "One on each line, written as old = new. An empty side stands for a missing value.",
            long=True,
        ),
    ] = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        need_columns(self.columns)
        if not 0 < len(_pairs(self.lines)) <= MOST_LINES:
            raise UserError(f"Write between 1 and {MOST_LINES:,} replacements, such as N. East = North East.")

    def describe(self) -> str:
        return f"Recode {count(len(_pairs(self.lines)), 'value')} in {scope(self.columns, 'column')}"

    def fit(self, training: Training) -> Fit:
        columns = training.pick(self.columns, lambda column: not column.temporal)
        olds, news = zip(*_pairs(self.lines), strict=True)
        pairs = list(zip(tidied(training, olds), news, strict=True))
        found = zip(columns, count_levels(training, columns, MOST_LEVELS), strict=True)
        return gather(training, (_change(column, _table(column, pairs), levels) for column, levels in found))


def line(old: str, new: str) -> str:
    """A replacement as the user would write it."""
    return " = ".join('"' + s.replace('"', '""') + '"' if "=" in s or '"' in s else s for s in (old, new))


def _pairs(lines: str) -> list[tuple[str, str]]:
    pairs = []
    for text in filter(None, map(str.strip, re.split("[\r\n]", lines))):
        if not (sides := _SPACED.fullmatch(text) or _TIGHT.fullmatch(text)):
            raise UserError(
                f"“{text}” is not a replacement. Write it as old = new, with spaces round the sign."
            )
        pairs.append((_unquoted(sides[1].strip()), _unquoted(sides[2].strip())))
    return pairs


def _unquoted(side: str) -> str:
    return side[1:-1].replace('""', '"') if re.fullmatch(_QUOTED, side) else side


def _table(column: Column, pairs: Sequence[tuple[str, str]]) -> dict[Key, str]:
    table: dict[Key, str] = {}
    for old, new in pairs:
        key = as_number(old) if column.numeric else old
        if old and key is None:
            raise UserError(f"“{column.name}” holds numbers, and “{old}” is not one. Correct that line.")
        if table.setdefault(key, new) != new:
            raise UserError(f"“{old}” becomes both “{table[key]}” and “{new}”. Remove one of those lines.")
    return table


def _change(column: Column, table: dict[Key, str], levels: Levels) -> Change:
    """A numeric column stays one unless it is given words."""
    numeric = column.numeric and all(as_number(new) is not None for new in table.values() if new)
    rest = call("text", Ref(column.name)) if column.numeric and not numeric else Ref(column.name)
    news = [(key, float(new) if numeric else new) for key, new in table.items() if new]
    expr: Expr = call("coalesce", translated(matched(column), news, None), rest)
    if blanked := [key for key, new in table.items() if not new]:
        expr = If(among(matched(column), blanked), Const(None), expr)
    rows = {level.key: level.rows for level in levels.commonest}
    learned = f"{count(sum(rows.get(key, 0) for key in table), 'value')} matched"
    if levels.distinct > len(rows):
        learned = f"At least {learned}"
    elif absent := [spell(key) for key in table if key not in rows]:
        learned += f"; no training row has {listing(absent, 'or', 3)}"
    return Change(column, learned, [made(column.name, expr, "number" if numeric else "text")])
