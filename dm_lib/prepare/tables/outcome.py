"""A target from the transactions after each record's cut-off."""

import datetime as dt
from typing import Annotated

from msgspec.structs import replace

from dm_lib.core import sql
from dm_lib.core.errors import UserError
from dm_lib.core.params import Param
from dm_lib.core.table import Column, Relation
from dm_lib.core.words import count, percent
from dm_lib.prepare.table_step import Applied, Setting, TableStep
from dm_lib.prepare.tables.ledger import CONDITION, CUTOFF, DATE, FIXED, KEY, TABLE, TO, line_up
from dm_lib.prepare.tables.queries import Cell, check_new_name, stored
from dm_lib.prepare.tables.timeline import AS_OF, MAX_DAYS, USUAL_WINDOW


class Outcome(TableStep, frozen=True, tag="outcome"):
    title = "Outcome"
    purpose = "Build a target: 1 if there is a transaction in the days from the cut-off, otherwise 0."
    replays = False

    name: Annotated[str, Param("Name of the target", "Such as buys_again.")]
    table: Annotated[str, TABLE]
    key: Annotated[str, KEY]
    date: Annotated[str, DATE]
    cutoff: Annotated[str | None, CUTOFF] = AS_OF
    days: Annotated[int, Param("Within (days)", "The cut-off day is the first.", low=1, high=MAX_DAYS)] = (
        USUAL_WINDOW
    )
    condition: Annotated[str, CONDITION] = ""
    fixed: Annotated[dt.date | None, FIXED] = None
    to: Annotated[str | None, TO] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_new_name(self.name)

    @property
    def tables(self) -> tuple[str, ...]:
        return (self.table,)

    @property
    def keeps_rows(self) -> bool:
        return True

    def describe(self) -> str:
        start = self.fixed or f"“{self.cutoff}”"
        return f"Make “{self.name}”: a transaction in “{self.table}” in the {count(self.days, 'day')} from {start}"

    def apply(self, rows: Relation, setting: Setting) -> Applied:
        if rows.find(self.name):
            raise UserError(f"There is already a column “{self.name}”. Give the target another name.")
        ledger = line_up(self, rows, setting)
        timeline = ledger.timeline
        latest = timeline.end - dt.timedelta(self.days)
        hits = f"SELECT id FROM {ledger.pairs(f'day >= cutoff AND day - cutoff < {self.days}')}"
        # An early purchase in an unfinished window stays unknown too, or such rows would all be 1.
        findings = stored(
            setting.db,
            f"SELECT id, CASE WHEN cutoff <= {sql.literal(latest)} THEN (id IN ({hits}))::BIGINT END AS outcome "
            f"FROM {ledger.moments}",
        )
        records, usable, known, ones = setting.db.row(
            "SELECT count(*), count(id), count(outcome), coalesce(sum(outcome), 0) "
            f"FROM {ledger.records} LEFT JOIN {findings} USING (id)"
        )
        ends = f"“{self.table}” ends on {timeline.last}"
        if usable and not known:
            raise UserError(
                f"{ends}, before any row's {self.days:,}-day window does, so no outcome is known. "
                f"Use a cut-off of {latest} or earlier, or fewer days."
            )
        if records and not usable:
            raise UserError(f"No row has both “{self.key}” and a cut-off. Choose columns that are filled in.")
        notes = [
            f"“{self.name}” is 1 in {ones:,} of {count(known, 'row')} ({percent(ones / max(known, 1))})."
        ]
        if known < usable:
            notes.append(
                f"It is missing in {count(usable - known, 'row')} whose window is still open when {ends}."
            )
        if usable < records:
            notes.append(
                f"It is missing in {count(records - usable, 'row')} with no “{self.key}” or no cut-off."
            )
        result = ledger.extended([Cell(Column(self.name.strip(), "integer"), "f.outcome")], findings)
        settled = replace(self, cutoff=None) if self.fixed else None
        return Applied(result, (*notes, *timeline.notes), ledger.warnings, settled)
