"""Removing repeated rows."""

from typing import Annotated, Literal

from dm_lib.core import sql
from dm_lib.core.params import Param
from dm_lib.core.table import ROW, Relation
from dm_lib.core.words import count, listing
from dm_lib.prepare.table_step import Applied, Setting, TableStep
from dm_lib.prepare.tables.keys import present
from dm_lib.prepare.tables.queries import carried, numbered, select, stored


class Deduplicate(TableStep, frozen=True, tag="deduplicate"):
    title = "Remove duplicates"
    purpose = "Keep one of each set of rows that are the same."

    columns: Annotated[
        tuple[str, ...], Param("The same in", "Leave empty to compare every column.", pick="column")
    ] = ()
    keep: Annotated[Literal["first", "last"], Param("Keep")] = "first"

    def describe(self) -> str:
        same = f"the same {listing(self.columns)}" if self.columns else "the same values"
        return f"Keep the {self.keep} of rows with {same}"

    def apply(self, rows: Relation, setting: Setting) -> Applied:
        chosen = [rows.column(name) for name in self.columns]
        groups = [sql.name(column.name) for column in chosen or rows.columns]
        if chosen:  # two customers who both lack a number are not the same customer
            groups.append(f"CASE WHEN {' AND '.join(f'{present(c)} IS NULL' for c in chosen)} THEN {ROW} END")
        pick = "min" if self.keep == "first" else "max"
        kept = stored(
            setting.db, f"SELECT {pick}({ROW}) AS {ROW} FROM {rows.sql} GROUP BY {', '.join(groups)}"
        )
        before, after = setting.db.row(f"SELECT (SELECT count(*) FROM {rows.sql}), count(*) FROM {kept}")
        places = f"(SELECT {ROW} AS old, {numbered(ROW)} AS new FROM {kept})"
        result = select(
            carried(rows.columns, "l"), f"{rows.sql} l JOIN {places} r ON l.{ROW} = r.old", "r.new"
        )
        return Applied(
            result, (f"{count(before - after, 'duplicate')} removed from {count(before, 'row')}.",)
        )
