"""Putting another table's rows below."""

from typing import Annotated

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.params import Param
from dm_lib.core.table import ROW, Column, ColumnType, Relation, fold
from dm_lib.core.words import count, listing
from dm_lib.prepare.table_step import Applied, Setting, TableStep
from dm_lib.prepare.tables.queries import (
    Cell,
    as_text,
    check_new_name,
    column_of,
    select,
    uniquely_named,
    with_cell,
)

_WIDER: dict[frozenset[ColumnType], ColumnType] = {
    frozenset(["integer", "number"]): "number",
    frozenset(["boolean", "number"]): "number",
    frozenset(["boolean", "integer"]): "integer",
    frozenset(["date", "timestamp"]): "timestamp",
}


class Append(TableStep, frozen=True, tag="append"):
    title = "Append"
    purpose = "Put another table's rows below these, for training only."
    replays = False

    table: Annotated[str, Param("Table to append", pick="table")]
    names: Annotated[
        str, Param("Columns named differently", "One on each line, as: their name = our name", long=True)
    ] = ""
    source: Annotated[
        str | None, Param("Column for the source", "A new column that says which table each row came from.")
    ] = None
    label: Annotated[str, Param("What it calls the rows already here", advanced=True)] = "base"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.source:
            check_new_name(self.source)

    @property
    def tables(self) -> tuple[str, ...]:
        return (self.table,)

    def describe(self) -> str:
        return f"Append the rows of “{self.table}”"

    def apply(self, rows: Relation, setting: Setting) -> Applied:
        db, other = setting.db, setting.table(self.table)
        partners = self._partners(rows, other)
        if self.source:
            rows, other, partners = self._with_source(self.source.strip(), rows, other, partners)
        extra = [column for column in other.columns if column not in partners.values()]
        top, bottom = [], []
        for ours in rows.columns:
            theirs = partners.get(ours)
            both = Column(
                ours.name, _common_type(db, [(rows, ours), (other, theirs)]) if theirs else ours.type
            )
            top.append(_converted(ours, both))
            bottom.append(_converted(theirs, both))
        top += [Cell(column, "NULL") for column in extra]
        bottom += [_converted(column, column) for column in extra]

        here, there = db.row(f"SELECT (SELECT count(*) FROM {rows.sql}), (SELECT count(*) FROM {other.sql})")
        above = select(uniquely_named(top), rows.sql)
        below = select(uniquely_named(bottom), other.sql, f"{ROW} + {here}")
        result = Relation(f"(FROM {above.sql} UNION ALL FROM {below.sql})", above.columns)
        notes = [
            f"{count(there, 'row')} added below {here:,}, with {count(len(partners), 'column')} in common."
        ]
        if absent := [column.name for column in rows.columns if column not in partners]:
            notes.append(f"The added rows have no {listing(absent, last='or')}.")
        if extra:
            notes.append(f"Only the added rows have {listing(column.name for column in extra)}.")
        mixed = [ours.name for ours, theirs in partners.items() if ours.type != theirs.type]
        texts = [name for name in mixed if result.column(name).type == "text"]
        warning = f"The tables give {listing(texts)} different types, so text holds both."
        return Applied(result, tuple(notes), (warning,) if texts else ())

    def _partners(self, rows: Relation, other: Relation) -> dict[Column, Column]:
        """For each of our columns, the one of theirs that goes below it."""
        partners: dict[Column, Column] = {}
        for line in filter(str.strip, self.names.splitlines()):
            theirs, ours = self._pair(line, rows, other)
            if ours in partners or theirs in partners.values():
                raise UserError(
                    f"“{line.strip()}” names a column that an earlier line has paired. Remove one."
                )
            partners[ours] = theirs
        for theirs in other.columns:
            if theirs not in partners.values() and (namesake := rows.find(theirs.name)):
                partners.setdefault(namesake, theirs)
        if not partners:
            raise UserError(
                f"“{self.table}” has none of these columns. Pair them in lines of: their name = our name"
            )
        return partners

    def _pair(self, line: str, rows: Relation, other: Relation) -> tuple[Column, Column]:
        splits = [
            (line[:n], line[n + 1 :]) for n, sign in enumerate(line) if sign == "="
        ]  # a name may hold one
        if not splits:
            raise UserError(f"“{line.strip()}” has no equals sign. Write it as: their name = our name")
        theirs, ours = next(((a, b) for a, b in splits if other.find(a) and rows.find(b)), splits[0])
        return column_of(other, self.table, theirs.strip()), rows.column(ours.strip())

    def _with_source(
        self, name: str, rows: Relation, other: Relation, partners: dict[Column, Column]
    ) -> tuple[Relation, Relation, dict[Column, Column]]:
        """Our rows keep a source column that an earlier Append gave them."""
        ours = rows.find(name) or Column(name, "text")
        if ours.type != "text" or ours in partners or fold(name) in map(fold, other.names):
            raise UserError(f"There is already a column “{name}”. Give the source column another name.")
        if ours not in rows.columns:
            rows = with_cell(rows, Cell(ours, sql.literal(self.label)))
        return rows, with_cell(other, Cell(ours, sql.literal(self.table))), partners | {ours: ours}


def _common_type(db: Db, sides: list[tuple[Relation, Column]]) -> ColumnType:
    """The narrowest type that holds every value of both. An empty column has no say."""

    def some(rows: Relation, test: str) -> bool:
        return bool(db.rows(f"SELECT 1 FROM {rows.sql} WHERE {test} LIMIT 1"))

    types = {column.type for _, column in sides}
    if len(types) > 1:
        types = {column.type for rows, column in sides if some(rows, f"{column.sql} IS NOT NULL")}
    if len(types) < 2:
        return next(iter(types), sides[0][1].type)
    wider = _WIDER.get(frozenset(types), "text")
    rounded = wider == "number" and any(
        some(rows, f"{column.sql} NOT BETWEEN {-(2**53)} AND {2**53}")
        for rows, column in sides
        if column.type == "integer"
    )
    return "text" if rounded else wider


def _converted(column: Column | None, to: Column) -> Cell:
    """A cast can fail only for a column with no values, which becomes the other's type whatever that is."""
    if not column:
        return Cell(to, "NULL")
    if column.type == to.type:
        return Cell(to, sql.name(column.name))
    return Cell(to, as_text(column) if to.type == "text" else f"TRY_CAST({column.sql} AS {to.sql_type})")
