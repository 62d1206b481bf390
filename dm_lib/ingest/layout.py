"""Finding the table among the lines of a file or the rows of a sheet, and accounting for the others."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import Literal, NamedTuple

from dm_lib.core.errors import UserError
from dm_lib.core.finding import Finding
from dm_lib.core.table import fold
from dm_lib.core.words import count, series
from dm_lib.ingest import spellings
from dm_lib.ingest.findings import finding
from dm_lib.ingest.limits import check_width
from dm_lib.ingest.options import ReadOptions
from dm_lib.ingest.report import LineCount, Reason, SetAside

HEAD = 100  # the records in which the header is sought
TAIL = 30  # the records in which a total and footnotes are sought
_TELLING_COLUMNS = 60
_LISTED = 1_000

Look = Literal["blank", "word", "year", "number", "date"]
_LOOKS: tuple[tuple[Look, str], ...] = (
    ("blank", rf"\s*|{spellings.MARK}"),
    ("year", r"\s*(?:19|20)\d\d\s*"),
    ("number", spellings.NUMBER),
    ("date", spellings.DATE),
)
_ANY_LOOK = re.compile("|".join(f"({pattern})" for _, pattern in _LOOKS), re.IGNORECASE)
_TOTAL = r"(?:grand |sub-?)?totals?|sum|summe|gesamt(?:summe|ergebnis)?|totaal|totale|total général"
_NOTE = re.compile(r"\s*(?:[*†©]|(?:sources?|notes?)\s*:)", re.IGNORECASE)


class Record(NamedTuple):
    """The cells of one row, which spans `line` to `end`."""

    line: int
    end: int
    cells: list[str]


class Layout:
    """The header of a stream of records, then its data rows, then where every line went."""

    def __init__(self, records: Iterable[Record], options: ReadOptions, *, partial: bool = False) -> None:
        self._options = options
        self._keep_trailing = options.keep_trailing or partial
        self._aside: list[SetAside] = []
        self._malformed: list[str] = []
        self._lines: Counter[str] = Counter()
        self._rest = self._not_empty(records)
        head = self._head()
        self._looks = _column_looks(head)
        self.header = self._header(head)
        self._start = [record for record in head if not self.header or record.line > self.header.line]
        if options.header_line != 0 and not self.header:
            first = _first_full(head)
            self._start = [record for record in head if record.line >= first.line]
        for record in head:
            if record.line < (self.header or self._start[0]).line:
                self.set_aside(record, "title")
        self.names = self.header.cells if self.header else [""] * _usual_width(self._start)
        check_width(len(self.names))
        if self.header:
            self._lines["header"] = self.header.end - self.header.line + 1
            if len(self._start) > 1 and self._gives_units(self._start[0]):
                self.set_aside(self._start.pop(0), "units")

    # Reading

    def data(self) -> Iterator[Record]:
        """The data rows, each as wide as the header. It can be read once."""
        held: deque[Record] = deque()
        for record in chain(self._start, self._rest):
            held.append(record)
            if len(held) > TAIL + 1 and (fitted := self._fit(held.popleft())):
                yield fitted
        closing = self.closing(list(held))
        for record in held:
            if record.line in closing:
                self.set_aside(record, closing[record.line])
            elif fitted := self._fit(record):
                yield fitted
        if self._malformed and not self._options.skip_malformed:
            raise self._refusal()

    def set_aside(self, record: Record, reason: Reason) -> None:
        self._lines["set aside"] += record.end - record.line + 1
        self._lines[f"rows {reason}"] += 1
        last = self._aside[-1] if self._aside else None
        if last and last.reason == reason == "empty" and last.last_line + 1 == record.line:
            self._aside[-1] = SetAside(last.first_line, record.end, reason)
        elif self._lines[f"rows {reason}"] <= _LISTED:
            text = " | ".join(cell.strip() for cell in record.cells if cell.strip())
            self._aside.append(SetAside(record.line, record.end, reason, text[:300]))

    def account(self, unread: int = 0) -> tuple[tuple[SetAside, ...], LineCount]:
        """What was set aside and the count of lines, to which the caller may add data lines it read."""
        lines = self._lines
        header, data, aside = lines["header"], lines["data"] + unread, lines["set aside"]
        listed = tuple(sorted(self._aside, key=lambda item: item.first_line))
        return listed, LineCount(total=header + data + aside, header=header, data=data, set_aside=aside)

    def findings(self) -> tuple[Finding, ...]:
        if self.header or self._options.header_line == 0:
            return ()
        return (finding("no-header", "The first row looks like data, so the columns were numbered."),)

    def _not_empty(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            if any(map(str.strip, record.cells)):
                yield record
            else:
                self.set_aside(record, "empty")

    def _fit(self, record: Record) -> Record | None:
        cells, width = record.cells, len(self.names)
        if len(cells) != width:
            if not _same_width(cells, self.names) or (not self.header and len(cells) < width):
                if len(self._malformed) < _LISTED:
                    self._malformed.append(f"line {record.line:,} has {len(cells):,}")
                self.set_aside(record, "malformed")
                return None
            record = record._replace(cells=(cells + [""] * width)[:width])
        elif width > 1 and cells[-1] == self.names[-1] and _unmarked(cells) == self.names:
            self.set_aside(record, "repeated header")
            return None
        self._lines["data"] += record.end - record.line + 1
        return record

    def _refusal(self) -> UserError:
        rows = self._lines["rows malformed"]
        model = f"The header on line {self.header.line:,} has" if self.header else "Most rows have"
        more = [f"{count(rows - 5, 'more row')} differ too"] if rows > 6 else self._malformed[5:]
        return UserError(
            f"{model} {count(len(self.names), 'field')}, but {series(self._malformed[:5] + more)}. "
            "Correct the file, check the separator and the header line, or choose to skip malformed rows."
        )

    # The top of the table

    def _head(self) -> list[Record]:
        line, head = self._options.header_line, list[Record]()
        for record in self._rest:
            if line and record.end < line:
                self.set_aside(record, "title")
            else:
                head = [record, *islice(self._rest, HEAD - 1)]
                break
        if line and (not head or not head[0].line <= line <= head[0].end):
            raise UserError(f"There are no names on line {line:,}. Choose another header line.")
        if not head:
            raise UserError("There is nothing in the file but empty lines. Check that it was saved whole.")
        return head

    def _header(self, head: list[Record]) -> Record | None:
        if self._options.header_line is not None:
            return head[0] if self._options.header_line else None
        if expected := {fold(column.name) for column in self._options.expected}:
            hits = [len(expected.intersection(map(fold, record.cells))) for record in head]
            if max(hits) > min(len(expected), _usual_width(head)) / 2:
                return head[hits.index(max(hits))]
            if all(re.fullmatch(r"column_\d+", name) for name in expected):
                return None
        header = _first_full(head)
        width = _usual_width(head)
        # A title can fill a row too. It yields to a row of labels that is fuller or fits the table better.
        for above, record in islice(pairwise(head[head.index(header) :]), 10):
            labels, values = self._compare(record)
            apart = record.line > above.end + 1
            better = _filled(record) > _filled(header) or len(header.cells) != width == len(record.cells)
            if not values and _is_full(record, head) and (labels or apart):
                if better or (labels and apart and width == 2 and record.cells != header.cells):
                    header = record
            elif values and width > 2 and len(record.cells) == len(header.cells):
                break
        labels, values = self._compare(header)
        return None if values and not labels and not _counts_up(header) and len(head) > 1 else header

    def _compare(self, record: Record) -> tuple[int, int]:
        """Over columns of numbers or dates: how many of its cells are unlike them, and how many alike."""
        pairs = [(_look(record.cells[i]), usual) for i, usual in self._looks.items() if i < len(record.cells)]
        alike = [
            look == usual or (look, usual) == ("number", "year") for look, usual in pairs if look != "blank"
        ]
        years = sum(pair == ("year", "number") for pair in pairs)
        # Years head columns of numbers, unless they stand among other numbers.
        labels = alike.count(False) - (years if any(alike) else 0)
        return labels, sum(alike)

    def _gives_units(self, record: Record) -> bool:
        labels, values = self._compare(record)
        others = [
            cell for i, cell in enumerate(record.cells) if i not in self._looks and _look(cell) != "blank"
        ]
        words = not any(re.match(r"\W*\d", cell) for cell in record.cells)
        return bool(labels) and words and not values and not others and len(self.names) > 1

    # The end of the table

    def closing(self, last: Sequence[Record]) -> dict[int, Reason]:
        """The total and the footnotes among the last records, by line. The first record always stays."""
        found: dict[int, Reason] = {}
        if self._keep_trailing or len(self.names) == 1:
            return found
        end = len(last)
        for start in range(len(last) - 1, 0, -1):
            record, apart = last[start], last[start].line > last[start - 1].end + 1
            if self._is_total(record):
                end = start
                found[record.line] = "total"
            elif not self._is_sparse(record, apart):
                break
            elif apart or any(self._is_remark(row) for row in last[start:end]):
                # Under a remark's protection, only a row that cannot be data goes with it.
                if not (apart or self._is_remark(record) or self._fills_less(record)):
                    break
                found |= {row.line: "footnote" for row in last[start:end]}
                end = start if apart else end
        return found

    def _above(self, record: Record) -> list[Record]:
        return [row for row in self._start if row.line < record.line]

    def _is_total(self, record: Record) -> bool:
        words = [(index, cell.strip()) for index, cell in enumerate(record.cells) if _look(cell) == "word"]
        if len(words) != 1 or _filled(record) < 2:
            return False
        index, label = words[0]
        if any(row.cells[index : index + 1] == [record.cells[index]] for row in self._above(record)):
            return False
        if re.fullmatch(rf"(?:{_TOTAL})\W*", label, re.IGNORECASE):
            return True
        # “Total sales” could also be a name, so the row must differ from data in another way too.
        unlike = index in self._looks or self._fills_less(record)
        return unlike and bool(re.search(rf"\b(?:{_TOTAL})\b", label, re.IGNORECASE))

    def _is_sparse(self, record: Record, apart: bool) -> bool:
        few = _filled(record) <= (len(self.names) / 2 if len(self.names) > 3 else 1)
        short = apart and not _same_width(record.cells, self.names)
        split = (
            self._is_remark(record) and len(record.cells) != len(self.names) and not self._compare(record)[1]
        )
        return short or split or (few and all(_look(cell) in ("blank", "word") for cell in record.cells))

    def _fills_less(self, record: Record) -> bool:
        """Whether it leaves blank a column that every full row at the top of the table fills."""
        full = [row.cells for row in self._above(record) if _filled(row) > len(self.names) / 2]
        blank = [index for index, cell in enumerate(record.cells) if not cell.strip()]
        return any(all(row[index : index + 1] != [""] for row in full) for index in blank)

    def _is_remark(self, record: Record) -> bool:
        """Whether it is a lone field, has words where numbers belong, or is wordier than any value."""
        if len(record.cells) == 1 or self._compare(record)[0] or _NOTE.match(record.cells[0]):
            return True
        longest = max((len(row.cells[0].split()) for row in self._above(record)), default=0)
        return len(record.cells[0].split()) > longest + 2


def _look(cell: str) -> Look:
    match = _ANY_LOOK.fullmatch(cell) if len(cell) < 60 else None
    return _LOOKS[match.lastindex - 1][0] if match and match.lastindex else "word"


def _column_looks(head: Sequence[Record]) -> dict[int, Look]:
    """The columns that mostly hold numbers, years or dates."""
    width = _usual_width(head)
    rows = [record.cells for record in head[1:] if len(record.cells) == width][-40:]
    looks: dict[int, Look] = {}
    for index in range(min(width, _TELLING_COLUMNS)):
        seen = Counter(look for row in rows if (look := _look(row[index])) != "blank")
        if seen and seen["word"] <= seen.total() / 2:
            del seen["word"]
            looks[index] = seen.most_common(1)[0][0]
    return looks


def _usual_width(records: Sequence[Record]) -> int:
    widths = Counter(len(record.cells) for record in records)
    return max(widths, key=lambda width: (widths[width] * (width > 1), width))


def _filled(record: Record) -> int:
    return sum(map(bool, map(str.strip, record.cells)))


def _is_full(record: Record, head: Sequence[Record]) -> bool:
    """Whether it fills more than half as much as the rows do. An index column often has no name."""
    usual = sorted(_filled(row) for row in head)[len(head) * 3 // 4]
    unnamed_index = len(record.cells) == 2 and not record.cells[0]
    return _filled(record) + unnamed_index > usual / 2


def _first_full(head: Sequence[Record]) -> Record:
    return next(record for record in head if _is_full(record, head))


def _counts_up(record: Record) -> bool:
    """Whether its numbers run 0, 1, … or 1, 2, 3, …, as columns are numbered."""
    numbers = [cell.strip() for cell in record.cells if _look(cell) == "number"]
    runs = ([str(n) for n in range(first, first + max(len(numbers), first + 2))] for first in (0, 1))
    return numbers in runs


def _same_width(cells: Sequence[str], names: Sequence[str]) -> bool:
    """Whether the two differ only by empty fields at the end of the longer."""
    return not any(map(str.strip, chain(cells[len(names) :], names[len(cells) :])))


def _unmarked(cells: list[str]) -> list[str]:
    """Files joined end to end keep their byte-order marks."""
    return [cells[0].removeprefix("\ufeff"), *cells[1:]]
