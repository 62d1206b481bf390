"""Rows of text, and a rough look at their cells that is enough to tell names and notes from data."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Literal, NamedTuple

from dm_lib.ingest import spellings

Look = Literal["blank", "word", "year", "number", "date"]
_LOOKS: tuple[tuple[Look, str], ...] = (
    ("blank", rf"\s*|{spellings.MARK}"),
    ("year", r"\s*(?:19|20)\d\d\s*"),
    ("number", spellings.NUMBER),
    ("date", spellings.DATE),
)
_ANY_LOOK = re.compile("|".join(f"({pattern})" for _, pattern in _LOOKS), re.IGNORECASE)
_LONGEST_FIGURE = 60
_TELLING_COLUMNS = 200
_TELLING_ROWS = 40


class Record(NamedTuple):
    """The cells of one row, which spans the lines from `line` to `end`."""

    line: int
    end: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, map(str.strip, self.cells)))

    def stands_apart(self, above: "Record") -> bool:
        """Whether empty lines lie between the two."""
        return self.line > above.end + 1

    def fits(self, names: Sequence[str]) -> bool:
        """Whether it has a field for each name, apart from empty ones at the end of either."""
        return not any(map(str.strip, chain(self.cells[len(names) :], names[len(self.cells) :])))


def look(cell: str) -> Look:
    match = _ANY_LOOK.fullmatch(cell) if len(cell) <= _LONGEST_FIGURE else None
    return _LOOKS[match.lastindex - 1][0] if match and match.lastindex else "word"


class Head:
    """The first records that are not empty, and what is usual among them."""

    def __init__(self, records: list[Record]) -> None:
        self.records = records
        widths = Counter(len(record.cells) for record in records)
        self.width = max(widths, key=lambda width: (widths[width] * (width > 1), width))
        self.filled = sorted(record.filled for record in records)[len(records) * 3 // 4]
        # The columns that mostly hold numbers, years or dates.
        self.figures: dict[int, Look] = {}
        rows = [record.cells for record in records[1:] if len(record.cells) == self.width][-_TELLING_ROWS:]
        for index in range(min(self.width, _TELLING_COLUMNS)):
            seen = Counter(seen for row in rows if (seen := look(row[index])) != "blank")
            if seen.pop("word", 0) <= seen.total() > 0:
                self.figures[index] = seen.most_common(1)[0][0]

    def compare(self, record: Record) -> tuple[int, int]:
        """In the columns of figures, how many of the record's cells look like labels, and like values."""
        labels = values = years = 0
        for index, usual in self.figures.items():
            found = look(record.cells[index]) if index < len(record.cells) else "blank"
            if found == usual or (found, usual) == ("number", "year"):
                values += 1
            elif (found, usual) == ("year", "number"):
                years += 1
            elif found != "blank":
                labels += 1
        # Years can head columns of numbers, but among other numbers they are values.
        return (labels, values + years) if values else (labels + years, 0)
