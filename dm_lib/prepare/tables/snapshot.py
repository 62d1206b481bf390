"""From transactions to the customers who were known on given dates."""

import datetime as dt
from typing import Annotated

from msgspec.structs import replace

from dm_lib.core import sql
from dm_lib.core.errors import UserError
from dm_lib.core.params import Param
from dm_lib.core.table import Column, Relation, fold
from dm_lib.core.words import count, series
from dm_lib.prepare.table_step import Applied, Setting, TableStep
from dm_lib.prepare.tables.keys import present
from dm_lib.prepare.tables.queries import Cell, numbered, select, stored
from dm_lib.prepare.tables.timeline import AS_OF, MAX_DAYS, USUAL_WINDOW, Timeline, day_of


class Snapshot(TableStep, frozen=True, tag="snapshot"):
    title = "Customers as of a date"
    purpose = "Turn transactions into one row for each customer and cut-off date."

    key: Annotated[
        str, Param("Customer column", "Or whatever else each row should stand for.", pick="column")
    ]
    date: Annotated[str, Param("Date of the transaction", pick="date column")]
    cutoffs: Annotated[
        tuple[dt.date, ...],
        Param(
            "Cut-off dates",
            f"The days to predict from. Leave empty for {USUAL_WINDOW} days before the data ends.",
        ),
    ] = ()
    active_days: Annotated[
        int | None,
        Param(
            "Active in the last (days)",
            "Leave empty for everyone seen before the cut-off.",
            low=1,
            high=MAX_DAYS,
        ),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if fold(self.key) == AS_OF:
            raise UserError(f"“{AS_OF}” is the name of the cut-off column. Choose another customer column.")

    def describe(self) -> str:
        when = series(map(str, self.cutoffs)) or f"{USUAL_WINDOW} days before the data ends"
        return f"Make one row for each “{self.key}” as of {when}"

    def apply(self, rows: Relation, setting: Setting) -> Applied:
        db, key, date = setting.db, rows.column(self.key), rows.column(self.date)
        timeline = Timeline.of(setting, rows, date, "the base table")
        if setting.scoring:
            cutoff, warnings = timeline.scoring_date(setting)
            cutoffs = [cutoff]
        else:
            cutoffs, warnings = sorted(set(self.cutoffs)) or [timeline.end - dt.timedelta(USUAL_WINDOW)], []
        warnings += timeline.check_reaches(cutoffs[-1], setting)

        seen = f"SELECT {present(key)} AS key, {day_of(date)} AS day FROM {rows.sql}"
        if not self.active_days:
            seen = f"SELECT key, min(day) AS day FROM ({seen}) GROUP BY key"
        recent = f"AND cutoff - day <= {self.active_days}" if self.active_days else ""
        pairs = stored(
            db,
            f"SELECT DISTINCT key, cutoff FROM ({seen}), unnest([{', '.join(map(sql.literal, cutoffs))}]) c(cutoff) "
            f"WHERE key IS NOT NULL AND day < cutoff {recent}",
        )
        sizes = dict(db.rows(f"SELECT cutoff, count(*) FROM {pairs} GROUP BY 1"))
        if empty := [cutoff for cutoff in cutoffs if cutoff not in sizes]:
            raise self._nobody(empty[0], timeline)
        notes = [series(f"{count(sizes[day], 'row')} as of {day}" for day in cutoffs) + ".", *timeline.notes]
        if keyless := db.value(f"SELECT count(*) - count({present(key)}) FROM {rows.sql}"):
            notes.append(f"Left out for want of “{key.name}”: {count(keyless, 'transaction')}.")
        result = select(
            [Cell(key, "key"), Cell(Column(AS_OF, "date"), "cutoff")], pairs, numbered("cutoff", "key")
        )
        settled = None if setting.scoring else replace(self, cutoffs=tuple(cutoffs))
        return Applied(result, tuple(notes), tuple(warnings), settled)

    def _nobody(self, cutoff: dt.date, timeline: Timeline) -> UserError:
        within = f"in the {count(self.active_days, 'day')} " if self.active_days else ""
        return UserError(
            f"No “{self.key}” has a transaction {within}before {cutoff}. "
            f"They run from {timeline.days[0]} to {timeline.last}: choose a cut-off in that period."
        )
