"""The errors that users see. Anything else is a bug, and keeps its traceback in the log."""

from collections.abc import Iterable
from difflib import get_close_matches

import duckdb

from dm_lib.core.words import listing


class UserError(Exception):
    """A refusal. The message is plain text that names the cause, then the remedy."""


def explain(error: BaseException) -> str | None:
    """The message for a refusal or for a limit of the machine; None for a bug."""
    match error:
        case UserError():
            return str(error)
        case MemoryError() | duckdb.OutOfMemoryException():
            return "The machine ran out of memory. Close other programs, or use fewer rows or columns."
        case FileNotFoundError(filename=name) if name:
            return f"There is no file or folder for “{name}”. Check the path."
        case OSError() | duckdb.IOException():
            return f"A file could not be used ({error}). Check its path, its permissions and the free space."
    return None


def unknown(what: str, name: str, known: Iterable[str]) -> UserError:
    """The refusal of a name that is not among `known`, with the nearest match if there is one."""
    names = list(known)
    if close := get_close_matches(name, names, n=1):
        remedy = f"Did you mean “{close[0]}”?"
    elif names:
        remedy = f"Choose from {listing(names, last='or', most=12)}."
    else:
        remedy = "There are none yet."
    return UserError(f"There is no {what} “{name}”. {remedy}")
