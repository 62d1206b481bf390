"""Lining records, each with its key and cut-off, up with another table's transactions."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from dm_lib.core import sql
from dm_lib.core.errors import UserError
from dm_lib.core.formula import parser
from dm_lib.core.params import Param
from dm_lib.core.table import ROW, Column, Relation
from dm_lib.prepare.table_step import Setting
from dm_lib.prepare.tables.keys import TELLING_BATCH, comparison
from dm_lib.prepare.tables.queries import Cell, beside, carried, column_of, select, stored, with_cell
from dm_lib.prepare.tables.timeline import Timeline, day_of

TABLE = Param("Transactions", pick="table")
KEY = Param("Customer column", "The column of these rows that transactions are matched on.", pick="column")
TO = Param(
    "Its name in the transactions", "Leave empty if it is the same.", pick="column", of="table", advanced=True
)
DATE = Param("Date of the transaction", pick="date column", of="table")
CUTOFF = Param("Cut-off column", "The day from which each row predicts.", pick="date column")
FIXED = Param(
    "Or one cut-off date", "The same for every row, in place of the column. Scoring never reuses it."
)
CONDITION = Param("Only transactions where", "Such as Quantity > 0. Leave empty for all.", formula=True)

_TELLING_SCORED = 1000  # nobody in a smaller batch need be in a sparse table, such as one of complaints


class Reading(Protocol):
    """The settings that say how a step reads transactions."""

    @property
    def table(self) -> str: ...
    @property
    def key(self) -> str: ...
    @property
    def to(self) -> str | None: ...
    @property
    def date(self) -> str: ...
    @property
    def cutoff(self) -> str | None: ...
    @property
    def fixed(self) -> dt.date | None: ...
    @property
    def condition(self) -> str: ...


@dataclass(frozen=True)
class Ledger:
    """A moment is a key and a cut-off, with an `id`. Records that agree in both share one."""

    rows: Relation
    other: Relation
    timeline: Timeline
    records: str
    """A table of ROW and `id`, which is NULL for a record that lacks a key or a cut-off."""
    moments: str
    """A query of `id`, `key` and `cutoff`."""
    latest: dt.date | None
    """The last of the cut-offs."""
    warnings: tuple[str, ...]
    _key: str
    _day: str
    _condition: str

    def pairs(self, where: str, **cells: str) -> str:
        """Moments beside their transactions, as `id`, `age` and the cells. The day before the cut-off has age 1."""
        more = "".join(f", {value} AS {name}" for name, value in cells.items())
        events = f"SELECT {self._key} AS key, {self._day} AS day{more} FROM {self.other.sql} WHERE {self._condition}"
        kept = ", ".join(["id", "cutoff - day AS age", *cells])
        return f"(SELECT {kept} FROM ({events}) JOIN {self.moments} USING (key) WHERE {where})"

    def extended(self, cells: Sequence[Cell], findings: str) -> Relation:
        """The records with cells over `f`, the table of findings, which has a row for each moment."""
        source = f"{self.rows.sql} l JOIN {self.records} r ON l.{ROW} = r.{ROW} LEFT JOIN {findings} f ON r.id = f.id"
        return select(beside(carried(self.rows.columns, "l"), cells), source, f"l.{ROW}")


def line_up(step: Reading, rows: Relation, setting: Setting) -> Ledger:
    db, other = setting.db, setting.table(step.table)
    ours, theirs = rows.column(step.key), column_of(other, step.table, step.to or step.key)
    date = column_of(other, step.table, step.date)
    test = (
        parser.over(other, parser.condition(step.condition, other.columns))
        if step.condition.strip()
        else "true"
    )
    timeline = Timeline.of(setting, other, date, f"“{step.table}”")
    rows, cutoff, warnings = _cutoff(step, rows, timeline, setting)
    total, earliest, latest = db.row(f"SELECT count(*), min({cutoff}), max({cutoff}) FROM {rows.sql}")

    # Not even the spelling of a later transaction may sway a record's features.
    past = other.where(f"{day_of(date)} < {sql.literal(earliest)}")
    keys = comparison(db, ours, theirs, [(rows, ours), (past, theirs)])
    if keys.strict:
        warnings.append(
            f"Some values of “{step.key}” differ only in letter case, spaces or zeros, and count as different "
            "customers. If they are the same, spell them alike."
        )
    records = stored(
        db,
        "SELECT *, CASE WHEN key IS NOT NULL AND cutoff IS NOT NULL "
        f"THEN min({ROW}) OVER (PARTITION BY key, cutoff) END AS id "
        f"FROM (SELECT {ROW}, {keys.of(ours)} AS key, {cutoff} AS cutoff FROM {rows.sql})",
    )
    known = f"SELECT 1 FROM {other.sql} WHERE {keys.of(theirs)} IN (SELECT key FROM {records}) LIMIT 1"
    if total >= (_TELLING_SCORED if setting.scoring else TELLING_BATCH) and not db.rows(known):
        raise UserError(
            f"No value of “{step.key}” is also in “{step.table}”. Check that both spell it the same way."
        )
    moments = f"(SELECT id, key, cutoff FROM {records} WHERE id = {ROW})"
    return Ledger(
        rows, other, timeline, records, moments, latest, tuple(warnings), keys.of(theirs), day_of(date), test
    )


def _cutoff(
    step: Reading, rows: Relation, timeline: Timeline, setting: Setting
) -> tuple[Relation, str, list[str]]:
    """The rows, the SQL for their cut-off day, and any warnings."""
    name = None if step.fixed else step.cutoff
    column = rows.find(name) if name else None
    if setting.scoring and (setting.as_of or not column):
        day, warnings = timeline.scoring_date(setting)
        if name:  # later steps and the model must see the date that was used
            rows = with_cell(rows, Cell(Column(column.name if column else name, "date"), sql.literal(day)))
        return rows, sql.literal(day), warnings
    if step.fixed:
        return rows, sql.literal(step.fixed), []
    if not column:
        lack = f"There is no column “{name}” to give the cut-off" if name else "There is no cut-off"
        raise UserError(f"{lack}. Choose a date column, or give one cut-off date for every row.")
    return rows, day_of(column), []
