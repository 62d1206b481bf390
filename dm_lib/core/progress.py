"""How long work reports to whoever started it."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the share done and what is happening now. It raises to cancel the work."""


def silent(share: float, doing: str) -> None:
    """The progress of work that nobody watches."""


def part(progress: Progress, start: float, end: float) -> Progress:
    """The progress of one stage, which spans `start` to `end` of the whole."""
    return lambda share, doing: progress(start + share * (end - start), doing)
