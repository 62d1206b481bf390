"""Sorting the lines of a file, or the rows of a sheet, into header, data and what is set aside."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from dm_lib.core.errors import UserError
from dm_lib.core.finding import Finding
from dm_lib.core.words import count, series
from dm_lib.ingest import margins
from dm_lib.ingest.baskets import resembles_baskets
from dm_lib.ingest.findings import AS_BASKETS, finding
from dm_lib.ingest.ledger import Ledger
from dm_lib.ingest.limits import check_width
from dm_lib.ingest.options import ReadOptions
from dm_lib.ingest.records import Head, Record
from dm_lib.ingest.report import LineCount, Reason, SetAside

HEAD = 100  # the records in which the header is sought
TAIL = 30  # the records in which a total and footnotes are sought
_NAMED = 5


class Layout:
    """The header of a stream of records, then its data rows, then where every line went."""

    def __init__(
        self,
        records: Iterable[Record],
        options: ReadOptions,
        ledger: Ledger | None = None,
        *,
        partial: bool = False,
    ) -> None:
        self._options = options
        self._keep_trailing = options.keep_trailing or partial
        self._ledger = ledger or Ledger()
        self._malformed: list[str] = []
        self._rest = self._ledger.not_empty(records)
        self._head = head = self._read_head()
        if options.header_line is None:
            top, named = margins.find_top(head, options.expected)
        else:
            top, named = head.records[0], options.header_line > 0
        titles = head.records.index(top)
        for record in head.records[:titles]:
            self._ledger.set_aside(record, "title")
        self._header = top if named else None
        self._start = head.records[titles + named :]
        if named and len(self._start) > 1 and margins.gives_units(self._start[0], head):
            self._ledger.set_aside(self._start.pop(0), "units")
        self.names = top.cells if named else [""] * head.width
        self.header_line = top.line if named else 0

    def data(self) -> Iterator[Record]:
        """The data rows, each as wide as the header. They can be read once."""
        held: deque[Record] = deque()
        for record in chain(self._start, self._rest):
            held.append(record)
            if len(held) > TAIL and (fitted := self._fit(held.popleft())):
                yield fitted
        closing = self.closing(list(held))
        for record in held:
            if record.line in closing:
                self._ledger.set_aside(record, closing[record.line])
            elif fitted := self._fit(record):
                yield fitted
        if self._malformed and not self._options.skip_malformed:
            raise self._refusal()

    def closing(self, last: Sequence[Record]) -> dict[int, Reason]:
        if self._keep_trailing or len(self.names) == 1:
            return {}
        return margins.find_closing(last, self._head, self.names)

    def account(self, unread: int = 0) -> tuple[tuple[SetAside, ...], LineCount]:
        return self._ledger.account(self._header, unread)

    def findings(self) -> tuple[Finding, ...]:
        if resembles_baskets(self._head.records):
            return (finding("baskets", "Each line looks like a basket of items, and not a row of a table."),)
        if self._header or self._options.header_line == 0:
            return ()
        return (finding("no-header", "The first row looks like data, so the columns were numbered."),)

    def _read_head(self) -> Head:
        line = self._options.header_line or 0
        while (first := next(self._rest, None)) and first.end < line:
            self._ledger.set_aside(first, "title")
        if line and (not first or first.line > line):
            raise UserError(f"There are no names on line {line:,}. Choose another header line.")
        if not first:
            raise UserError("There is nothing in the file but empty lines. Check that it was saved whole.")
        records = []
        for record in chain([first], islice(self._rest, HEAD - 1)):
            check_width(len(record.cells))
            records.append(record)
        return Head(records)

    def _fit(self, record: Record) -> Record | None:
        cells, names = record.cells, self.names
        if len(cells) != len(names):
            if not record.fits(names) or (not self._header and len(cells) < len(names)):
                if len(self._malformed) < _NAMED:
                    self._malformed.append(f"line {record.line:,} has {len(cells):,}")
                self._ledger.set_aside(record, "malformed")
                return None
            record = record._replace(cells=(cells + [""] * len(names))[: len(names)])
        # Files joined end to end repeat their headers, and their byte-order marks.
        elif cells[-1] == names[-1] and len(names) > 1 and [cells[0].lstrip("\ufeff"), *cells[1:]] == names:
            self._ledger.set_aside(record, "repeated header")
            return None
        self._ledger.data_lines += record.end - record.line + 1
        return record

    def _refusal(self) -> UserError:
        model = f"The header on line {self.header_line:,} has" if self._header else "Most rows have"
        rows = self._ledger.reasons["malformed"]
        in_all = f" In all, {rows:,} rows differ." if rows > _NAMED else ""
        remedy = (
            "Correct the file, check the separator and the header line, or choose to skip malformed rows."
        )
        if resembles_baskets(self._head.records):
            remedy = f"The lines look like baskets of items. {AS_BASKETS}"
        return UserError(
            f"{model} {count(len(self.names), 'field')}, but {series(self._malformed)}.{in_all} {remedy}"
        )
