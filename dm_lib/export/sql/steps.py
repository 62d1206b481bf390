"""A query under construction: named values, which fall into as few common table expressions as they can."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from dm_lib.core.errors import UserError
from dm_lib.core.table import unique_names
from dm_lib.export.sql.dialects import Dialect

_NAME = re.compile(r"\b[a-z][a-z0-9_]*_\d+\b")
_LONGEST_STEM = 40
_FEW_COLUMNS, _MANY_COLUMNS = 4, 300


@dataclass(frozen=True)
class _Value:
    sql: str
    reads: frozenset[str]
    level: int


class Steps:
    """Users' column names are met only in the first step and the last. Those between are made here, in
    lower-case ASCII with a number at the end, so they need no quotes and clash with nothing.
    """

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._values: dict[str, _Value] = {}
        self._names: dict[str, str] = {}
        self._stems = defaultdict[str, int](int)
        self._stages = {0: "inputs"}

    def begin(self, stage: str) -> None:
        """What is defined from now on comes after all that has been, in steps of this name."""
        self._stages[1 + max((value.level for value in self._values.values()), default=0)] = stage

    def read(self, hint: str, sql: str) -> str:
        """Name an expression over the user's table, which is `t`."""
        return self._add(hint, _Value(sql, frozenset(), 0))

    def define(self, hint: str, sql: str) -> str:
        """Name an expression over earlier names."""
        if sql in self._values:
            return sql
        if sql not in self._names:
            reads = self._reads(sql)
            level = max([1, *self._stages, *(self._values[name].level + 1 for name in reads)])
            self._names[sql] = self._add(hint, _Value(sql, reads, level))
        return self._names[sql]

    def select(self, table: str, taken: Iterable[str], outputs: Mapping[str, str]) -> str:
        """The query, without the values that no output rests on. No step is called by a name in `taken`."""
        levels = [*self._levels(self._reads(" ".join(outputs.values())))][::-1]
        stages = (self._stages[max(n for n in self._stages if n <= level)] for level, _, _ in levels)
        source, width, steps = f"{table} AS t", 0, []
        for name, (_, made, carried) in zip(unique_names(stages, taken), levels, strict=True):
            everything = len(carried) > _FEW_COLUMNS and width + len(made) <= _MANY_COLUMNS
            width = len(made) + (width if everything else len(carried))
            self._check(width)
            cells = [*(["*"] if everything else carried), *(f"{self._values[n].sql} AS {n}" for n in made)]
            body = ",\n    ".join(cells or ["1 AS one"])
            steps.append(f"{name} AS (\n  SELECT\n    {body}\n  FROM {source} {self.dialect.fence}".rstrip())
            source = name
        final = ",\n  ".join(f"{sql} AS {self.dialect.name(name)}" for name, sql in outputs.items())
        return "WITH " + "\n),\n".join(steps) + f"\n)\nSELECT\n  {final}\nFROM {source}"

    def _levels(self, live: frozenset[str]) -> Iterator[tuple[int, list[str], list[str]]]:
        """From the last step back: its level, the names that it makes and those that it only passes on."""
        for level in sorted({0, *(value.level for value in self._values.values())}, reverse=True):
            needed = [name for name in self._values if name in live]
            made = [name for name in needed if self._values[name].level == level]
            if made or not level:
                carried = [name for name in needed if self._values[name].level < level]
                yield level, made, carried
                live = frozenset(carried).union(*(self._values[name].reads for name in made))

    def _reads(self, sql: str) -> frozenset[str]:
        """A string that happens to spell a name only keeps that column a little longer."""
        return frozenset(self._values.keys() & set(_NAME.findall(sql)))

    def _add(self, hint: str, value: _Value) -> str:
        plain = unicodedata.normalize("NFKD", hint).encode("ascii", "ignore").decode().lower()
        stem = "_".join(re.findall("[a-z0-9]+", plain))[:_LONGEST_STEM]
        stem = stem if stem[:1].isalpha() else f"c{stem}"
        self._stems[stem] += 1
        name = f"{stem}_{self._stems[stem]}"
        self._values[name] = value
        return name

    def _check(self, width: int) -> None:
        if width > self.dialect.most_columns:
            raise UserError(
                f"The query needs {width:,} columns at once, and {self.dialect.label} allows "
                f"{self.dialect.most_columns:,}. Train on fewer columns, or choose another dialect."
            )


def case(branches: Iterable[tuple[str, str]], otherwise: str = "NULL", of: str = "") -> str:
    """A CASE, with a line for each branch if they are many."""
    lines = [f"WHEN {test} THEN {result}" for test, result in branches]
    if not lines:
        return otherwise
    gap = "\n      " if len(lines) > 3 else " "
    return gap.join(
        [f"CASE {of}".rstrip(), *lines, "END" if otherwise == "NULL" else f"ELSE {otherwise} END"]
    )
