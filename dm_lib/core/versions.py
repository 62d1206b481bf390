"""Undo, over a history that is only ever added to."""

from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def before_last(versions: Iterable[T]) -> T | None:
    """The version that undoing brings back. An undo is a version too, so undoing twice goes back two."""
    trail: list[T] = []
    for version in versions:
        if trail[-2:-1] == [version]:
            trail.pop()
        elif trail[-1:] != [version]:
            trail.append(version)
    return trail[-2] if len(trail) > 1 else None
