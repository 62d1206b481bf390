"""Saving one person's changes to a brief without undoing another's."""

from typing import Any

from msgspec.structs import asdict, replace

from dm_lib.core.params import Settings, declared


def merged(stored: Any, seen: Any, mine: Any) -> Any:
    """What is stored now, with the changes that turned `seen` into `mine`: by field, or by row."""
    if stored == seen:
        return mine
    if all(isinstance(each, Settings) for each in (stored, seen, mine)):
        kind: type[Settings] = type(mine)
        long = {field.name for field in declared(kind) if field.param.long}
        changes = {name: value for name, value in asdict(mine).items() if value != getattr(seen, name)}
        for name in long & changes.keys():  # two people's prose is kept side by side
            if (theirs := getattr(stored, name)) not in (getattr(seen, name), changes[name]):
                changes[name] = f"{changes[name]}\n\n{theirs}".strip()
        return replace(stored, **changes)
    if isinstance(mine, tuple):
        kept = [row for row in mine if row in stored or row not in seen]
        return (*kept, *(row for row in stored if row not in seen and row not in kept))
    return stored if mine == seen else mine
