"""Matching and counting the levels of a category, whatever their letter case and outer spaces."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce

from dm_lib.core import sql
from dm_lib.core.expr import Const, Expr, If, Lookup, Ref, call, to_sql
from dm_lib.core.table import Column
from dm_lib.prepare.step import Training
from dm_lib.prepare.steps.figures import as_number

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
    """The `most` commonest levels of each column, from one pass. The smallest wins a tie."""
    if not columns:
        return []
    # Spellings are counted first, so that only the distinct ones have to be tidied.
    found = training.db.rows(f"""
        SELECT position, count(*), min((-n, TRY_CAST(level AS DOUBLE), level, usual), {most}) FROM (
            SELECT position, {to_sql(matched(Column("spelling", "text"), ignore_case))} AS level,
                   sum(n)::BIGINT AS n, arg_min(spelling, (-n::BIGINT, spelling)) AS usual
            FROM (SELECT position, unnest(map_keys(counts)) AS spelling, unnest(map_values(counts)) AS n
                  FROM (SELECT unnest(range({len(columns)})) AS position, unnest(every) AS counts
                        FROM (SELECT [{", ".join(map(_spellings, columns))}] AS every FROM {training.rows.sql})))
            GROUP BY position, level)
        GROUP BY position ORDER BY position""")
    return [
        Levels([_level(column, key, usual, -rows) for rows, _, key, usual in commonest], distinct)
        for column, (_, distinct, commonest) in zip(columns, found, strict=True)
    ]


def _spellings(column: Column) -> str:
    name = sql.name(column.name)
    if column.numeric:  # no value is infinite here, and adding zero turns −0 into 0
        return f"histogram(coalesce({name} + 0, 'inf'::DOUBLE))::MAP(VARCHAR, UBIGINT)"
    return f"histogram(coalesce({name}, ''))"


def _level(column: Column, key: str, usual: str, rows: int) -> Level:
    if column.numeric:
        return Level(as_number(key), as_number(key), rows)
    return Level(key, usual if key else None, rows)


def spell(key: Key) -> str:
    return f"{key:.15g}" if isinstance(key, float) else key or "(missing)"
