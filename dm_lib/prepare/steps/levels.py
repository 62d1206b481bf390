"""Matching and counting the levels of a category, whatever their letter case and outer spaces."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce

from dm_lib.core import sql
from dm_lib.core.expr import Const, Expr, If, Lookup, Ref, call, to_sql
from dm_lib.core.table import Column
from dm_lib.prepare.step import Training

MOST_LEVELS = 10_000

Key = str | float | None
"""A level as it is matched. A gap is the empty text in a text column, and None in a numeric one."""


@dataclass(frozen=True)
class Level:
    key: Key
    usual: str | float | None
    """Its commonest spelling; None for the gaps."""
    rows: int


@dataclass(frozen=True)
class Levels:
    commonest: Sequence[Level]
    distinct: int

    @property
    def present(self) -> list[Level]:
        return [level for level in self.commonest if level.usual is not None]


def matched(column: Column, ignore_case: bool = True) -> Expr:
    """The value that is held against keys."""
    if column.type != "text":
        return Ref(column.name)
    return call("coalesce", call("tidy", Ref(column.name)) if ignore_case else Ref(column.name), Const(""))


def tidied(training: Training, texts: Sequence[str]) -> list[str]:
    """Typed levels as `matched` would give them. Python folds a few letters differently."""
    cells = ", ".join(to_sql(call("tidy", Const(text))) for text in texts)
    return list(training.db.value(f"SELECT [{cells}]"))


def among(value: Expr, keys: Sequence[Key]) -> Expr:
    """Whether the value is one of the keys."""
    known = tuple(dict.fromkeys(key for key in keys if key is not None))
    tests = [call("equals", value, Const(key)) for key in known]
    if len(tests) > 4:
        tests = [call("equals", Lookup(value, known, (1.0,) * len(known), 0.0), Const(1.0))]
    if None in keys:
        tests.append(call("is_null", value))
    return reduce(partial(call, "or"), tests) if tests else Const(False)


def translated(value: Expr, table: Sequence[tuple[Key, str | float]], default: str | float | None) -> Expr:
    """What stands beside the value's key in the table."""
    known = {key: result for key, result in table if key is not None}
    expr = Lookup(value, tuple(known), tuple(known.values()), default)
    for_gaps = [result for key, result in table if key is None]
    return If(call("is_null", value), Const(for_gaps[0]), expr) if for_gaps else expr


def count_levels(
    training: Training, columns: Sequence[Column], most: int, ignore_case: bool = True
) -> list[Levels]:
    """The `most` commonest levels of each column, from one pass for each type. The smallest wins a tie."""
    found: dict[Column, Levels] = {}
    for type in {column.type for column in columns}:
        alike = [column for column in columns if column.type == type]
        # Spellings are counted first, so that only the distinct ones have to be tidied.
        counts = f"""
            SELECT position, spelling, count(*) AS n FROM (
                SELECT unnest(range({len(alike)})) AS position,
                       unnest([{", ".join(sql.name(column.name) for column in alike)}]) AS spelling
                FROM {training.rows.sql})
            GROUP BY position, spelling"""
        levels = f"SELECT position, spelling + 0 AS level, n, level AS usual FROM ({counts})"  # −0 is 0
        if type == "text":
            levels = f"""
                SELECT position, {to_sql(matched(Column("spelling", type), ignore_case))} AS level,
                       sum(n)::BIGINT AS n, arg_min(spelling, (-n, spelling)) AS usual
                FROM ({counts}) GROUP BY position, level"""
        for position, distinct, commonest in training.db.rows(
            f"SELECT position, count(*), min((-n, level, usual), {most}) FROM ({levels}) GROUP BY position"
        ):
            listed = [Level(key, None if key == "" else usual, -rows) for rows, key, usual in commonest]
            found[alike[position]] = Levels(listed, distinct)
    return [found[column] for column in columns]


def spell(key: Key) -> str:
    return f"{key:.15g}" if isinstance(key, float) else key or "(missing)"
