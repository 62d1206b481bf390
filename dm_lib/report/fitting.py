"""Making text and tables fit a page or a slide, which cannot scroll. Lengths are in ems of Arial."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from dm_lib.report.cells import cell_text, is_numeric, plain_lines
from dm_lib.report.section import Figure, Grid, Heading

LONG_WORD = 30
"""A longer word may be broken, after every `LONG_WORD // 2` characters."""
PADDING = 1.1
"""What a cell takes besides its text."""

_AMOUNT = re.compile(r"[−+]?([^\w\s]|[A-Z]{3} )?\d[\d,.]*%?")
_BOLD = 1.08
_LEAST_PROSE = 13
_MOST_LINES = 5
_DRAWN = {"spark": 7.0, "bar": 8.5}
_WIDTHS = {0.28: " ijlftI.,:;!|/'’[]", 0.36: 'r-()“”"*', 0.5: "cksvxyz", 0.9: "mwMW%@…—"}


@dataclass(frozen=True)
class Fitted:
    """Some or all of a grid's columns, with their widths."""

    grid: Grid
    widths: Sequence[float]


def shortened(text: str, most: int) -> str:
    """Cut between words where it can be, since half of a number would mislead."""
    if len(text) <= most:
        return text
    space = text.rfind(" ", most // 2, most)
    return f"{text[: space if space > 0 else most - 1]}…"


def text_width(text: str, bold: bool = False) -> float:
    """A slight overestimate."""
    return sum(map(_letter_width, text)) * (_BOLD if bold else 1)


@cache
def _letter_width(letter: str) -> float:
    if unicodedata.east_asian_width(letter) in "WF":
        return 1.05
    usual = 0.74 if letter.isupper() else 0.57 if letter.isascii() else 0.68
    return next((width for width, letters in _WIDTHS.items() if letter in letters), usual)


def line_count(text: str, width: float, bold: bool = False) -> int:
    """How many lines the text takes when it is wrapped at spaces."""
    lines = 0
    for paragraph in text.split("\n"):
        used = math.inf
        for word in paragraph.split(" "):
            length = text_width(f" {word}", bold)
            if used + length > width:
                more, used = divmod(text_width(word, bold), width)
                lines += 1 + int(more)
            else:
                used += length
    return lines


def card_rows(figures: Sequence[Figure], most: int) -> list[Sequence[Figure]]:
    """As few rows as can be, of even length."""
    length = math.ceil(len(figures) / math.ceil(len(figures) / most))
    return [figures[n : n + length] for n in range(0, len(figures), length)]


def texts(grid: Grid) -> list[list[str]]:
    styles = [heading.style for heading in grid.headings]
    return [[plain_lines(cell_text(*cell)) for cell in zip(row, styles, strict=True)] for row in grid.rows]


def is_figure(grid: Grid, column: int) -> bool:
    """Whether a column lines up on the right, as amounts of money do although they come as text."""
    cells = [row[column] for row in grid.rows if row[column]]
    amounts = all(isinstance(cell, str) and _AMOUNT.fullmatch(cell) for cell in cells)
    return is_numeric(grid.headings[column].style) or bool(column and cells and amounts)


def fit(grid: Grid, room: float) -> list[Fitted]:
    """The grid across `room`. One that is too wide comes in parts, which each repeat its first column."""
    columns = list(zip(*texts(grid), strict=True)) or [()] * len(grid.headings)
    needs = [_needs(heading, cells, room / 2) for heading, cells in zip(grid.headings, columns, strict=True)]
    return [
        Fitted(_only(grid, part), _shared([needs[n] for n in part], room))
        for part in _parts([least for least, _ in needs], room)
    ]


def _only(grid: Grid, columns: Sequence[int]) -> Grid:
    return Grid(
        [grid.headings[n] for n in columns], [[row[n] for n in columns] for row in grid.rows], grid.title
    )


def without_sparks(grid: Grid) -> Grid:
    """For a medium whose cells hold no drawings. The first column stays, since it names the rows."""
    return _only(grid, [n for n, heading in enumerate(grid.headings) if heading.style != "spark" or not n])


def _needs(heading: Heading, cells: Sequence[str], limit: float) -> tuple[float, float]:
    """The least width that reads well, and the width at which nothing wraps."""
    title = plain_lines(heading.title)
    if drawn := _DRAWN.get(heading.style):
        least = most = drawn
    else:
        most = max(map(text_width, cells), default=0)
        least = max([min(most, _LEAST_PROSE), most / _MOST_LINES, *map(_longest_word, cells)])
    least = min(max(least, _longest_word(title) * _BOLD) + PADDING, limit)
    return least, max(least, max(most, text_width(title, bold=True)) + PADDING)


def _longest_word(text: str) -> float:
    return max((text_width(w) if len(w) <= LONG_WORD else LONG_WORD // 2 for w in text.split()), default=0)


def _parts(least: Sequence[float], room: float) -> Iterator[list[int]]:
    part = [0]
    for n in range(1, len(least)):
        if len(part) > 1 and sum(least[each] for each in part) + least[n] > room:
            yield part
            part = [0]
        part.append(n)
    yield part


def _shared(needs: Sequence[tuple[float, float]], room: float) -> list[float]:
    """Spare room goes first to the columns that need little more, and most of it to the longest text."""
    if (total := sum(most for _, most in needs)) <= room:
        return [most * room / total for _, most in needs]
    widths, claims = [least for least, _ in needs], [math.sqrt(most) for _, most in needs]
    order = sorted(range(len(needs)), key=lambda n: (needs[n][1] - needs[n][0]) / claims[n])
    for served, n in enumerate(order):
        share = claims[n] / sum(claims[other] for other in order[served:])
        widths[n] = min(needs[n][1], widths[n] + share * (room - sum(widths)))
    return widths
