"""Cutting one table into batches, by date or by a number of rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from tempfile import mkdtemp
from typing import Annotated, Literal

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.params import Param, Settings
from dm_lib.core.table import ROW, Column, Relation, Table
from dm_lib.core.words import listing
from dm_lib.project.intake import Intake

MOST_BATCHES = 400
_PERIOD, _PLACE = '" period"', '" place"'


class Cut(Settings, frozen=True):
    every: Annotated[Literal["day", "week", "month", "number of rows"], Param("One batch for each")] = "month"
    by: Annotated[
        str | None,
        Param(
            "Date column",
            "Empty: the model’s time column, or the only date.",
            when=("every", "day", "week", "month"),
        ),
    ] = None
    rows: Annotated[int, Param("Rows in a batch", low=1, when=("every", "number of rows"))] = 5000


@dataclass(frozen=True)
class Piece:
    """The rows of one batch. `period` is the same for a piece that has since grown, and empty for an uncut table."""

    name: str
    intake: Intake
    days: tuple[date, date] | None = None
    period: str = ""


def pieces(db: Db, intake: Intake, cut: Cut, time: str | None, folder: Path) -> tuple[int, Iterator[Piece]]:
    """How many there are, and each in time order. Rows with no date come first, as a batch of their own."""
    rows, day = intake.rows, "NULL::DATE"
    if cut.every == "number of rows":
        period = f"{ROW} // {cut.rows}"
    else:
        day = f"{_date_column(rows, cut.by, time).sql}::DATE"
        period = f"date_trunc('{cut.every}', {day})::DATE"
    found = db.rows(f"""SELECT {period}, min({day}), max({day}), count(*) FROM {rows.sql}
                        GROUP BY 1 ORDER BY 1 NULLS FIRST LIMIT {MOST_BATCHES + 1}""")
    if len(found) > MOST_BATCHES:
        raise UserError(
            f"That would make over {MOST_BATCHES} batches. Cut by a longer period, or load fewer rows."
        )
    # Sorted once, so that each piece is read without a pass over the whole table.
    places = f"(SELECT {period} AS {_PERIOD}, {ROW} AS {_PLACE} FROM {rows.sql})"
    for name, given in (("cut_rows", rows), ("cut_spelled", intake.spelled)):
        db.run(f"""CREATE TEMP TABLE {name} AS
                   FROM ({given.query}) POSITIONAL JOIN {places} ORDER BY {_PERIOD}, {_PLACE}""")

    def piece(start: date | int | None, first: date | None, last: date, size: int) -> Piece:
        own = f"{_PERIOD} ISNULL" if start is None else f"{_PERIOD} = {sql.literal(start)}"
        path = Path(mkdtemp(dir=folder), "rows.parquet")
        table = Table.write(db, Relation("cut_rows", rows.columns).where(own).query, path, rows.columns)
        spelled = Relation("cut_spelled", intake.spelled.columns).where(own)
        # What could not be read is counted for the whole table; in a piece it shows as missing values.
        part = replace(intake, rows=table, spelled=spelled, typed=table, unreadable={})
        return Piece(_name(cut, start, size), part, (first, last) if first else None, f"{cut.every} {start}")

    return len(found), (piece(*each) for each in found)


def _date_column(rows: Relation, named: str | None, time: str | None) -> Column:
    dates = [column for column in rows.columns if column.temporal]
    usual = rows.find(time) if time else None
    column = (
        rows.column(named) if named else usual if usual in dates else dates[0] if len(dates) == 1 else None
    )
    if column and column.temporal:
        return column
    cause = f"“{column.name}” does not hold dates." if column else "Cutting by date needs a date column."
    choose = f"Name {listing((c.name for c in dates), 'or')}" if dates else "Add one"
    raise UserError(f"{cause} {choose}, or cut by a number of rows.")


def _name(cut: Cut, start: date | int | None, size: int) -> str:
    if isinstance(start, int):
        return f"Rows {start * cut.rows + 1:,} to {start * cut.rows + size:,}"
    if start is None:
        return "No date"
    return {"day": f"{start}", "week": f"Week of {start}", "month": f"{start:%B %Y}"}[cut.every]
