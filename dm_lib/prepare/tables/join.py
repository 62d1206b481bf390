"""Adding another table's columns."""

from typing import Annotated, Literal

from msgspec.structs import replace

from dm_lib.core import sql
from dm_lib.core.errors import UserError
from dm_lib.core.params import Param
from dm_lib.core.table import ROW, Column, Relation, fold, unique_names
from dm_lib.core.words import count, percent, series
from dm_lib.prepare.table_step import Applied, Setting, TableStep
from dm_lib.prepare.tables.keys import TELLING_BATCH, comparison
from dm_lib.prepare.tables.queries import (
    Cell,
    as_text,
    beside,
    carried,
    column_of,
    numbered,
    select,
    uniquely_named,
)

MAX_ROWS = 200_000_000


class Join(TableStep, frozen=True, tag="join"):
    title = "Join"
    purpose = "Add another table's columns to each row, by a key that both have."

    table: Annotated[str, Param("Table to add", pick="table")]
    on: Annotated[str, Param("Matching column", pick="column")]
    to: Annotated[
        str | None,
        Param("Its name in the other table", "Leave empty if it is the same.", pick="column", of="table"),
    ] = None
    keep: Annotated[
        Literal["all rows", "only matches"], Param("Keep", "A row that stays without a match gets gaps.")
    ] = "all rows"
    multiply: Annotated[bool, Param("Repeat a row for each of its matches", advanced=True)] = False
    renamed: tuple[tuple[str, str], ...] | None = None
    """The other table's columns whose names were taken in training, each with the name that it got."""

    @property
    def tables(self) -> tuple[str, ...]:
        return (self.table,)

    @property
    def keeps_rows(self) -> bool:
        return self.keep == "all rows" and not self.multiply

    def describe(self) -> str:
        key = f"“{self.on}” to “{self.to}”" if self.to else f"on “{self.on}”"
        only = ", keeping only matches" if self.keep == "only matches" else ""
        return f"Add the columns of “{self.table}”, matched {key}{only}"

    def apply(self, rows: Relation, setting: Setting) -> Applied:
        other = setting.table(self.table)
        ours, theirs = rows.column(self.on), column_of(other, self.table, self.to or self.on)
        key = comparison(setting.db, ours, theirs, [(other, theirs)]).of
        notes, warnings = self._matches(setting, rows, other, key(ours), key(theirs))

        wanted = [column for column in other.columns if column != theirs]
        added = self._named(wanted, rows, setting)
        renamed = tuple((a.name, b.column.name) for a, b in zip(wanted, added, strict=True) if a != b.column)
        if renamed:
            notes.append(f"Names that were taken changed: {series(f'“{a}” to “{b}”' for a, b in renamed)}.")
        k = sql.name(unique_names(["key"], rows.names + other.names)[0])
        source = (
            f"(SELECT *, {key(ours)} AS {k} FROM {rows.sql}) l {'LEFT' * (self.keep == 'all rows')} JOIN "
            f"(SELECT *, {key(theirs)} AS {k} FROM {other.sql}) r ON l.{k} = r.{k}"
        )
        row = f"l.{ROW}" if self.keeps_rows else numbered(f"l.{ROW}", f"r.{ROW}")
        joined = select(beside(carried(rows.columns, "l"), added), source, row)
        return Applied(joined, tuple(notes), tuple(warnings), replace(self, renamed=renamed))

    def _named(self, columns: list[Column], rows: Relation, setting: Setting) -> list[Cell]:
        """A batch need not have the training rows' columns, so it has no say in the names."""
        cells = carried(columns, "r")
        if not setting.scoring or self.renamed is None:
            return uniquely_named(cells, rows.names)
        names = {fold(old): new for old, new in self.renamed}
        return uniquely_named(
            [Cell(Column(names.get(fold(c.name), c.name), c.type), cell) for c, cell in cells]
        )

    def _matches(
        self, setting: Setting, rows: Relation, other: Relation, ours: str, theirs: str
    ) -> tuple[list[str], list[str]]:
        """Count the matches without making them, and refuse a join that would do harm."""
        total, matched, made, repeated, stray = setting.db.row(
            "SELECT count(*), count(n), coalesce(sum(n), 0), min(shown) FILTER (n > 1), min(shown) FILTER (n IS NULL) "
            f"FROM (SELECT {ours} AS key, {as_text(rows.column(self.on))} AS shown FROM {rows.sql}) "
            f"LEFT JOIN (SELECT {theirs} AS key, count(*) AS n FROM {other.sql} GROUP BY 1) USING (key)"
        )
        after = made + (total - matched) * (self.keep == "all rows")
        if made > matched and not self.multiply:
            raise UserError(
                f"“{self.table}” repeats values of “{self.to or self.on}”, such as “{repeated}”, so the join "
                f"would multiply rows, from {total:,} to {after:,}. Use a table with one row for each, "
                "summarise it with a History step, or choose to repeat rows."
            )
        if after > max(MAX_ROWS, total):
            raise UserError(
                f"The join would make {after:,} rows, past the limit of {MAX_ROWS:,}. Check the keys."
            )
        if not matched and total >= (TELLING_BATCH if setting.scoring else 1):
            raise UserError(
                f"No value of “{self.on}” is also in “{self.table}”. Check that both spell it the same way."
            )
        notes = [f"{matched:,} of {count(total, 'row')} ({percent(matched / max(total, 1))}) found a match."]
        if made > matched:
            notes.append(f"Repeating rows for their matches makes {count(after, 'row')}.")
        if matched == total:
            return notes, []
        example = f", such as “{stray}”" if stray else ""
        fate = "Its columns are missing there." if self.keep == "all rows" else "Such rows are left out."
        unmatched = f"{count(total - matched, 'row')} ({percent(1 - matched / total)})"
        return notes, [f"{unmatched} found no match in “{self.table}”{example}. {fate}"]
