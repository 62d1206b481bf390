"""When a transaction table's rows happened, and what that means for a cut-off.

Everything counts in whole days. A cut-off is the midnight at which its day starts.
"""

from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from statistics import median

from dm_lib.core.errors import UserError
from dm_lib.core.table import Column, Relation
from dm_lib.core.words import count
from dm_lib.prepare.table_step import Setting

AS_OF = "as_of"
MAX_DAYS = 36_500
USUAL_WINDOW = 90

_QUIET_DAYS = 3  # a long weekend without transactions needs no remark
_LEAST_PATIENCE, _MOST_PATIENCE = 7, 45
_STRAY_GAP, _STRAY_SHARE = 366, 0.01


def day_of(column: Column) -> str:
    """The column's day. Placeholders for “never”, such as 9999-12-31, read as missing."""
    if not column.temporal:
        raise UserError(f"“{column.name}” does not hold dates. Choose a date column, or import it as one.")
    day = f"{column.sql}::DATE"
    return f"(CASE WHEN {day} BETWEEN DATE '1000-01-01' AND DATE '9000-01-01' THEN {day} END)"


@dataclass(frozen=True)
class Timeline:
    """`what` names the table in a sentence. `days` are those with a transaction, in order."""

    what: str
    days: tuple[date, ...]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, setting: Setting, rows: Relation, column: Column, what: str) -> "Timeline":
        counts = dict(
            setting.db.rows(f"SELECT {day_of(column)}, count(*) FROM {rows.sql} GROUP BY 1 ORDER BY 1")
        )
        undated = counts.pop(None, 0)
        if not counts:
            raise UserError(
                f"No row of {what} has a date in “{column.name}”. Use a table that holds transactions."
            )
        days = _without_strays(counts)
        notes = [f"Left out for want of a date in “{column.name}”: {count(undated, 'transaction')}."] * bool(
            undated
        )
        if strays := sum(n for day, n in counts.items() if day > days[-1]):
            notes.append(
                f"The data is taken to end on {days[-1]}, despite {count(strays, 'transaction')} over a year later."
            )
        return cls(what, days, tuple(notes))

    @property
    def last(self) -> date:
        return self.days[-1]

    @property
    def end(self) -> date:
        """The first day that the table knows nothing about."""
        return self.last + timedelta(1)

    def scoring_date(self, setting: Setting) -> tuple[date, list[str]]:
        """The cut-off to score at, with a warning if nobody chose it."""
        if setting.as_of:
            return setting.as_of, []
        return self.end, [
            f"No date was given, so scores are as of {self.end}, the day after the last transaction in {self.what}."
        ]

    def check_reaches(self, cutoff: date, setting: Setting) -> list[str]:
        """A table that stops early makes everybody look lapsed. That is a warning, or at worst a refusal."""
        silence = (cutoff - self.end).days
        if silence <= _QUIET_DAYS:
            return []
        fact = (
            f"The last transaction in {self.what} is on {self.last}, {silence + 1:,} days before the cut-off"
        )
        if setting.scoring and silence > self._patience():
            raise UserError(
                f"{fact} of {cutoff}, so recency and recent activity would be wrong. "
                f"Give a fresh source table that reaches the cut-off, or score as of {self.end}."
            )
        return [f"{fact} of {cutoff}. If later ones are missing, recency and recent activity are wrong."]

    def _patience(self) -> float:
        """The longest silence that is ordinary: a week for daily sales, longer for monthly bills."""
        gaps = [(later - earlier).days for earlier, later in pairwise(self.days[-30:])]
        return min(max(3 * median(gaps or [0]), _LEAST_PATIENCE), _MOST_PATIENCE)


def _without_strays(counts: dict[date, int]) -> tuple[date, ...]:
    """A mistyped year must not pass for the end of the data."""
    days = list(counts)
    allowance, end = _STRAY_SHARE * sum(counts.values()), len(days)
    for n in range(len(days) - 1, 0, -1):
        allowance -= counts[days[n]]
        if allowance < 0:
            break
        if (days[n] - days[n - 1]).days > _STRAY_GAP:
            end = n
    return tuple(days[:end])
