"""A dataset definition: the table steps that assemble a model's input from named source tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from msgspec import Struct

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError, unknown
from dm_lib.core.params import Param, Settings
from dm_lib.core.table import RESERVED_NAMES, ROW, Column, Relation, Table, unique_names
from dm_lib.core.words import count


@dataclass(frozen=True)
class Assembly:
    """Rows that carry ROW, their position in the base table, with the share that each step matched."""

    rows: Relation
    matched: tuple[float, ...] = ()

    @property
    def query(self) -> str:
        """The rows in the base table's order."""
        return f"SELECT * EXCLUDE ({ROW}) FROM {self.rows.sql} ORDER BY {ROW}"


class Join(Settings, frozen=True, tag="join"):
    """Add another table's columns to each row. A row with no match stays, with gaps."""

    table: Annotated[str, Param("Table to add", pick="table")]
    on: Annotated[str, Param("Matching column", "A column of this name must be in both.", pick="column")]

    def describe(self) -> str:
        return f"Add the columns of “{self.table}”, matched on “{self.on}”"

    def apply(self, db: Db, left: Relation, right: Relation) -> tuple[Relation, float]:
        """The joined rows, and the share of them that found a match."""
        ours, theirs = left.column(self.on), right.column(self.on)
        cast = "" if ours.type == theirs.type or (ours.numeric and theirs.numeric) else "::VARCHAR"
        our_key, their_key = f"l.{sql.name(ours.name)}{cast}", f"r.{sql.name(theirs.name)}{cast}"
        if repeats := db.value(f"SELECT count({their_key}) - count(DISTINCT {their_key}) FROM {right.sql} r"):
            raise UserError(
                f"“{self.table}” repeats a value of “{self.on}” in {count(repeats, 'row')}, so the join "
                f"would multiply rows. Use a table with one row for each “{self.on}”."
            )
        added = [column for column in right.columns if column != theirs]
        names = unique_names([column.name for column in added], left.names + RESERVED_NAMES)
        cells = [f"r.{sql.name(c.name)} AS {sql.name(n)}" for c, n in zip(added, names, strict=True)]
        joined = f"{left.sql} l LEFT JOIN {right.sql} r ON {our_key} = {their_key}"
        columns = left.columns + tuple(Column(n, c.type) for c, n in zip(added, names, strict=True))
        matched = db.value(f"SELECT count({their_key}) / greatest(count(*), 1) FROM {joined}")
        if not matched:
            raise UserError(
                f"No value of “{self.on}” is also in “{self.table}”. Check that both spell it the same way."
            )
        return Relation(f"(SELECT {', '.join(['l.*', *cells])} FROM {joined})", columns), matched


class Dataset(Struct, frozen=True):
    """A base table, which sets the rows and their order, and the steps that add to it."""

    base: str
    steps: tuple[Join, ...] = ()

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([self.base, *(step.table for step in self.steps)]))

    def assemble(self, db: Db, base: Table, tables: Mapping[str, Table]) -> Assembly:
        """Run the steps on `base`, which is the base table or a new batch in its place."""
        rows, matched = Relation(f"(SELECT *, {ROW} FROM {base.sql})", base.columns), []
        for step in self.steps:
            if step.table not in tables:
                raise unknown("table", step.table, tables)
            rows, share = step.apply(db, rows, tables[step.table])
            matched.append(share)
        return Assembly(rows, tuple(matched))
