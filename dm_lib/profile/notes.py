"""What the user says about a column, which overrides what the profile guessed."""

from msgspec import Struct, structs

from dm_lib.profile.summary import ColumnProfile, Kind


class ColumnNote(Struct, frozen=True):
    column: str
    kind: Kind | None = None
    order: tuple[str, ...] = ()
    description: str = ""


def noted(column: ColumnProfile, note: ColumnNote | None) -> ColumnProfile:
    """The column with the user's kind and order. An order alone makes it ordinal."""
    if note is None:
        return column
    kind = note.kind or ("ordinal" if note.order else column.kind)
    return structs.replace(column, kind=kind, order=(note.order or column.order) if kind == "ordinal" else ())
