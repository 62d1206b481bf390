"""Saving one person's changes to a brief without undoing another's."""

from typing import Any

from msgspec.structs import asdict, replace

from dm_lib.core.params import Settings


def merged(stored: Any, seen: Any, mine: Any) -> Any:
    """What is stored now, with the changes that turned `seen` into `mine`: by field, or by row."""
    if stored == seen:
        return mine
    if all(isinstance(each, Settings) for each in (stored, seen, mine)):
        return replace(stored, **{name: v for name, v in asdict(mine).items() if v != getattr(seen, name)})
    if isinstance(mine, tuple):
        kept = [row for row in mine if row in stored or row not in seen]
        return (*kept, *(row for row in stored if row not in seen and row not in kept))
    return stored if mine == seen else mine
