"""The blocks that results are made of. All text is plain: each renderer escapes it for its medium."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from dm_lib.core.finding import Finding

if TYPE_CHECKING:
    from altair import TopLevelMixin

Tone = Literal["good", "neutral", "warning", "bad"]
Style = Literal["text", "integer", "number", "decimal", "ratio", "percent", "bar", "spark"]
"""`decimal` has three places and `ratio` two; `bar` draws a share; `spark` draws a list of counts."""


@dataclass(frozen=True)
class Answer:
    """The sentence that a section opens with."""

    text: str
    tone: Tone = "neutral"


@dataclass(frozen=True)
class Text:
    text: str
    quiet: bool = False


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    help: str = ""
    beside: str = ""
    """What to hold the value against, such as “promised 3.10”."""

    @property
    def title(self) -> str:
        return f"{self.label} ({self.beside})" if self.beside else self.label


@dataclass(frozen=True)
class Figures:
    """A row of headline numbers."""

    items: Sequence[Figure]


@dataclass(frozen=True)
class Heading:
    """The title and style of one column of a `Grid`."""

    title: str
    style: Style = "text"
    help: str = ""


@dataclass(frozen=True)
class Grid:
    """A table of results. `None` is an empty cell."""

    headings: Sequence[Heading]
    rows: Sequence[Sequence[object]]
    title: str = ""


@dataclass(frozen=True)
class Chart:
    """An Altair chart. Its fields have fixed names, since Vega misreads `a.b`; users' names go in titles."""

    title: str
    chart: TopLevelMixin
    caption: str = ""


@dataclass(frozen=True)
class Charts:
    """Charts that belong side by side."""

    items: Sequence[Chart]


@dataclass(frozen=True)
class Findings:
    items: Sequence[Finding]


Block = Answer | Text | Figures | Grid | Chart | Charts | Findings


@dataclass(frozen=True)
class Section:
    """The output of one CRISP-DM task."""

    title: str
    blocks: Sequence[Block]


_MISSING = "Missing: "


def missing(what: str, remedy: str) -> Answer:
    """What a report shows in place of a part that nobody has made yet."""
    return Answer(f"{_MISSING}{what}. {remedy}", "warning")


def is_missing(block: Block) -> bool:
    return isinstance(block, Answer | Text) and block.text.startswith(_MISSING)
