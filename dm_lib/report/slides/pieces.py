"""Blocks measured for a slide. Lengths and type sizes are in points."""

from collections.abc import Sequence
from dataclasses import dataclass

from dm_lib.core.words import count, series
from dm_lib.report.cells import plain_lines, printable
from dm_lib.report.fitting import (
    PADDING,
    card_rows,
    fit,
    is_figure,
    line_count,
    shortened,
    text_width,
    texts,
    without_sparks,
)
from dm_lib.report.pictures import Picture, picture
from dm_lib.report.section import Answer, Chart, Figure, Figures, Findings, Grid, Heading, Text, Tone

LEADING = 1.2
INSET = 9
CELL_INSET = 3.5
CARD_GAP = 10
STACK_GAP = 4
SMALLEST_CHART = 0.65
MOST_ROWS = 12

_LONGEST_TEXT = 700
_LONGEST_CELL = 240
_MOST_CARDS = 7
_FLATTEST, _TALLEST = 200, 350


@dataclass(frozen=True)
class Words:
    """A text box. With a tone, it is a tinted panel."""

    text: str
    size: float
    width: float
    bold: bool = False
    quiet: bool = False
    tone: Tone | None = None

    @property
    def height(self) -> float:
        inset = 2 * INSET if self.tone else 0
        return (
            line_count(self.text, (self.width - inset) / self.size, self.bold) * self.size * LEADING + inset
        )


@dataclass(frozen=True)
class Cards:
    """Headline numbers, each as its value over its label."""

    items: list[tuple[Words, Words]]

    @property
    def height(self) -> float:
        return max(value.height + label.height for value, label in self.items) + 2 * INSET


@dataclass(frozen=True)
class Table:
    """The first row is the header."""

    rows: list[list[str]]
    right: list[bool]
    widths: list[float]
    heights: list[float]
    size: float

    @property
    def height(self) -> float:
        return sum(self.heights)


@dataclass(frozen=True)
class Image:
    picture: Picture
    description: str
    height: float


Piece = Words | Cards | Table | Image
Stack = list[Piece]
"""Pieces that stay together, one below another."""


def height_of(stack: Stack) -> float:
    return sum(piece.height + STACK_GAP for piece in stack) - STACK_GAP


def words(block: Answer | Text, size: float, width: float) -> Stack:
    lines = plain_lines(block.text).split("\n")
    text = shortened(("\n" if len(lines) <= 8 else " ").join(filter(None, lines)), _LONGEST_TEXT)
    if isinstance(block, Answer):
        return [Words(text, size + 2, width, tone=block.tone)]
    return [Words(text, size - 3 if block.quiet else size, width, quiet=block.quiet)]


def cards(block: Figures, size: float, width: float) -> Stack:
    return [_cards(figures, size, width) for figures in card_rows(block.items, _MOST_CARDS)]


def _cards(figures: Sequence[Figure], size: float, width: float) -> Cards:
    inner = (width + CARD_GAP) / len(figures) - CARD_GAP - 2 * INSET
    values = [shortened(printable(figure.value), 40) for figure in figures]
    longest = max(text_width(value, bold=True) for value in values)
    large = max(size - 2, min(size + 10, int(inner / (longest + 0.2))))
    labels = [
        Words(shortened(printable(figure.title), 60), size - 2, inner, quiet=True) for figure in figures
    ]
    return Cards(
        [(Words(value, large, inner, bold=True), label) for value, label in zip(values, labels, strict=True)]
    )


def chart(block: Chart, size: float, width: float, room: float) -> tuple[Stack, float]:
    """The chart within `room`, and the share of its full size that it keeps."""
    above, below = _title(block.title, size, width), _note(block.caption, size, width)
    room -= height_of([*above, *below]) + STACK_GAP
    if room < SMALLEST_CHART * _FLATTEST:  # not worth the time to draw
        return [], 0
    drawn = picture(block, round(width), int(min(max(room, _FLATTEST), _TALLEST)))
    full = drawn.height * min(1, width / drawn.width)
    height = min(full, room)
    if SMALLEST_CHART * full <= height < full:  # drawn wider, it still spans the slide once it is shrunk
        drawn = picture(block, round(width * full / height), round(drawn.height))
        height = min(height, drawn.height * width / drawn.width)
    return [*above, Image(drawn, printable(block.title), height), *below], height / full


def table(block: Grid | Findings, size: float, width: float, room: float) -> tuple[Stack, float]:
    """As many rows as `room` holds, and the share that they are of what a slide may show."""
    whole = _as_grid(block)
    grid, small = _for_slide(whole), size - 2
    part, *rest = fit(grid, width / small)
    if rest:
        part, *rest = fit(grid, width / (small := size - 4))
    rows = [[printable(heading.title) for heading in part.grid.headings], *texts(part.grid)]
    heights = [
        max(line_count(text, w - PADDING + 0.05, not n) for text, w in zip(row, part.widths, strict=True))
        * small
        * LEADING
        + 2 * CELL_INSET
        for n, row in enumerate(rows)
    ]
    right = [is_figure(part.grid, n) for n in range(len(part.widths))]
    above, hidden = _title(whole.title, size, width), len(grid.headings) - len(part.widths)
    for shown in reversed(range(len(rows))):
        more = {"more row": len(whole.rows) - shown, "more column": hidden}
        left_out = series(count(n, noun) for noun, n in more.items() if n)
        below = _note(left_out and f"The written report has {left_out}.", size, width)
        drawn = Table(rows[: shown + 1], right, [w * small for w in part.widths], heights[: shown + 1], small)
        if height_of(stack := [*above, drawn, *below]) <= room:
            return stack, shown / len(grid.rows)
    return stack, 0


def _as_grid(block: Grid | Findings) -> Grid:
    if isinstance(block, Grid):
        return block
    rows = [(finding.severity.capitalize(), finding.message) for finding in block.items]
    return Grid([Heading("Severity"), Heading("Finding")], rows)


def _for_slide(grid: Grid) -> Grid:
    """Its first rows, without tiny charts or long passages."""
    kept = without_sparks(Grid(grid.headings, grid.rows[:MOST_ROWS]))
    headings = [
        Heading(shortened(h.title, 60), "percent" if h.style == "bar" else h.style) for h in kept.headings
    ]
    rows = [[shortened(" ".join(text.split()), _LONGEST_CELL) for text in row] for row in texts(kept)]
    return Grid(headings, rows)


def _title(text: str, size: float, width: float) -> Stack:
    return [Words(shortened(printable(text), 120), size, width, bold=True)] if text else []


def _note(text: str, size: float, width: float) -> Stack:
    return words(Text(shortened(text, 300), quiet=True), size, width) if text else []
