"""Guessing which column says whose row it is."""

from collections.abc import Iterable

from dm_lib.profile.kinds import name_words, names_a_person
from dm_lib.profile.summary import ColumnProfile

FEWEST_PEOPLE = 20
FEWEST_UNNAMED = 200  # values of a column whose name does not say that it is a key
MOST_ROWS_EACH = 60


def likely_key(columns: Iterable[ColumnProfile]) -> str | None:
    """A person's number comes before a row's, since one person's rows must not sit on both sides of a split."""
    filled = [column for column in columns if column.present > column.missing]
    people = [c for c in filled if names_a_person(c.name) and c.distinct >= FEWEST_PEOPLE]
    people.sort(key=lambda column: column.distinct == column.present)
    identifiers = [column for column in filled if column.kind == "identifier"]
    return next((c.name for c in (*people, *filter(_repeats_like_a_key, filled), *identifiers)), None)


def _repeats_like_a_key(column: ColumnProfile) -> bool:
    """Many values with a few rows each, and none much commoner, as a customer has in snapshots."""
    if column.kind not in ("nominal", "identifier") or not column.frequent:
        return False
    words, each = name_words(column.name), column.present / column.distinct
    named = words[-1:] == ["id"]
    if each < 1.5 or column.distinct < (FEWEST_PEOPLE if words == ["id"] else FEWEST_UNNAMED):
        return False
    even = column.frequent[0].rows <= min(MOST_ROWS_EACH, 1.5 * each)
    return words == ["id"] or (even and (named or column.type == "text"))
