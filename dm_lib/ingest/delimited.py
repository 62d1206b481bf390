"""CSV and its relatives.

Python's parser defines how a file is read, and its rows are staged for DuckDB. A large UTF-8 file with
exactly one good row on every line needs no staging: DuckDB reads it in place, several times as fast.
"""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TextIO

import chardet
from msgspec import structs

from dm_lib.core import sql
from dm_lib.core.errors import UserError
from dm_lib.core.finding import Finding
from dm_lib.core.progress import Progress
from dm_lib.ingest import baskets, spellings
from dm_lib.ingest.cells import Cells, Field, csv_sql, stage
from dm_lib.ingest.findings import finding
from dm_lib.ingest.layout import HEAD, TAIL, Layout
from dm_lib.ingest.ledger import Ledger
from dm_lib.ingest.limits import MAX_ROW_CHARACTERS, row_too_long
from dm_lib.ingest.options import ReadOptions
from dm_lib.ingest.records import Record

SEPARATORS = "\t;|,"  # of two that fit equally well, the comma is the likelier to be part of a value
IN_PLACE_BYTES = 500_000
_BLOCK = 1 << 18
_PREVIEW_CHARACTERS = 300_000
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(
        "cp1252",
        "cp1250",
        "cp1251",
        "cp1253",
        "cp1254",
        "cp1255",
        "cp1256",
        "cp932",
        "cp949",
        "gb18030",
        "big5",
    ),
)
_NOT_TEXT = "The file is not a table in any format that can be imported. Save it as CSV, Excel or Parquet."

csv.field_size_limit(MAX_ROW_CHARACTERS)


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str
    spaced: bool = False  # a space follows each separator
    hinted: bool = False  # the first line is Excel's `sep=;`

    def records(self, lines: Iterable[str]) -> Iterator[Record]:
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=self.spaced,
            strict=True,
        )
        end = 0
        try:
            for cells in reader:
                yield Record(end + 1, end := reader.line_num, cells)
        except csv.Error as error:
            raise UserError(
                f"The row that starts on line {end + 1:,} has a quotation mark that is not closed at the end "
                "of its field. Check that the file is whole and correct the row, or set the quote to none."
            ) from error

    def sample(self, lines: list[str]) -> list[list[str]]:
        """The records that are not empty, up to the first that cannot be read."""
        rows: list[list[str]] = []
        with suppress(UserError):
            rows.extend(record.cells for record in self.records(lines) if any(map(str.strip, record.cells)))
        return rows


class TextFile:
    """A delimited file whose encoding and dialect are known."""

    def __init__(self, path: Path, options: ReadOptions, *, preview: bool = False) -> None:
        self._path, self._options = path, options
        self._encoding = options.encoding or _guess_encoding(path, preview)
        with self._open() as file:
            start = list(islice(self._lines(file), (options.header_line or 0) + 2 * HEAD))
        if re.match(r"\s*<(?:!doctype|html|\?xml|table)|[^\n]*\0", "".join(start[:1]), re.IGNORECASE):
            raise UserError(_NOT_TEXT)
        self._dialect = _guess_dialect(start, options)
        self._baskets = baskets.wanted(options, self._dialect.sample(start))
        if self._baskets and not (options.separator or self._dialect.hinted):
            with self._open() as file:
                separator = baskets.guess_separator(self._lines(file), SEPARATORS, options)
            self._dialect = _dialect(separator, start, options.quote)
        self._line_length = max(map(len, start), default=1)
        self._crlf = "".join(start[:1]).endswith("\r\n")

    def staged(self, folder: Path, progress: Progress, most_rows: int | None = None) -> Cells:
        with self._open() as file:
            records = self._dialect.records(self._lines(file, progress))
            if self._baskets:
                ledger = self._ledger(records)
                cells = baskets.basket_cells(records, self._understood(), folder, most_rows, ledger)
                return replace(cells, findings=self._findings())
            more = False
            if most_rows:
                rows = max(HEAD // 4, min(most_rows, _PREVIEW_CHARACTERS // self._line_length))
                start = list(islice(records, (self._options.header_line or 1) + rows))
                more, records = next(records, None) is not None, iter(start)
            layout = self._layout(records, partial=more)
            source, rows = stage((record.cells for record in layout.data()), len(layout.names), folder)
        return replace(self._cells(layout, source, rows), partial=more)

    def in_place(self) -> Cells | None:
        """The cells, if both ends of the file are regular. Reading them fails if the middle is not."""
        dialect = self._dialect
        simple = self._encoding == "utf-8" and not dialect.spaced and dialect.separator.isascii()
        if self._baskets or not simple or self._path.stat().st_size < IN_PLACE_BYTES:
            return None
        with self._open() as file:
            layout = self._layout(dialect.records(self._lines(file)))
        aside, lines = layout.account()
        skip, width = lines.total, len(layout.names)
        total = _count_lines(self._path)
        if any(item.last_line > skip for item in aside) or not self._ends_plainly(layout, total):
            return None
        empty = spellings.matches(f"coalesce({', '.join(f'c{i}' for i in range(width))}, '')", r"[\s\pZ]*")
        header = f"c1 = {sql.literal(layout.names[1])}" if width > 1 else "false"
        cells = csv_sql(self._path, width, dialect.separator, dialect.quote, skip, crlf=self._crlf)
        source = (
            f"(FROM {cells} WHERE CASE WHEN {empty} OR {header} THEN error('irregular row') ELSE true END)"
        )
        rows = total - skip
        return replace(self._cells(layout, source, rows), lines=layout.account(rows)[1])

    def _ends_plainly(self, layout: Layout, total: int) -> bool:
        with self._path.open("rb") as file:
            file.seek(max(0, self._path.stat().st_size - _BLOCK))
            lines = [line.decode(errors="replace") for line in file][1:][-TAIL:]
        rows = self._dialect.sample(lines)
        last = [Record(n, n, cells) for n, cells in enumerate(rows, total - len(rows) + 1)]
        return len(rows) == len(lines) > 1 and not layout.closing(last)

    def _ledger(self, records: Iterator[Record]) -> Ledger:
        """A new account of lines, which takes Excel's separator line from the records."""
        ledger = Ledger()
        if self._dialect.hinted:
            hint = next(records)._replace(cells=[f"sep={self._dialect.separator}"])
            ledger.set_aside(hint, "separator line")
        return ledger

    def _layout(self, records: Iterator[Record], *, partial: bool = False) -> Layout:
        return Layout(records, self._options, self._ledger(records), partial=partial)

    def _understood(self) -> ReadOptions:
        dialect = self._dialect
        return structs.replace(
            self._options, encoding=self._encoding, separator=dialect.separator, quote=dialect.quote
        )

    def _findings(self) -> tuple[Finding, ...]:
        if self._options.encoding or self._encoding.startswith("utf"):
            return ()
        return (finding("guessed-encoding", f"The file is not UTF-8, and was read as {self._encoding}."),)

    def _cells(self, layout: Layout, source: str, rows: int) -> Cells:
        separator = self._dialect.separator
        set_aside, lines = layout.account()
        return Cells(
            sql=source,
            fields=tuple(map(Field, layout.names)),
            rows=rows,
            format="TSV" if separator == "\t" else "CSV",
            options=structs.replace(self._understood(), header_line=layout.header_line),
            usual_decimal="," if separator == ";" else ".",
            set_aside=set_aside,
            lines=lines,
            findings=layout.findings() + self._findings(),
        )

    def _open(self) -> io.TextIOWrapper:
        # Bytes that cannot be decoded are let through, so that `_lines` can say where they are.
        encoding = "utf-8-sig" if self._encoding == "utf-8" else self._encoding
        return io.TextIOWrapper(self._path.open("rb"), encoding, errors="surrogateescape", newline="")

    def _lines(self, file: TextIO, progress: Progress | None = None) -> Iterator[str]:
        size, number = self._path.stat().st_size, 0
        try:
            for number, line in enumerate(iter(partial(file.readline, MAX_ROW_CHARACTERS + 1), ""), 1):
                if len(line) > MAX_ROW_CHARACTERS:
                    raise row_too_long(f"Line {number:,}")
                if not line.isascii():
                    line.encode()
                if progress and not number % 50_000:
                    progress(file.buffer.tell() / size, "Reading the file")
                yield line
        except UnicodeError as error:
            raise UserError(
                f"Near line {max(1, number):,}, the file is not {self._encoding} text. "
                "Set its encoding, or save it again as CSV in UTF-8."
            ) from error


def _blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, _BLOCK), b"")


def _count_lines(path: Path) -> int:
    lines, block = 0, b""
    for block in _blocks(path):
        lines += block.count(b"\n")
    return lines + (not block.endswith(b"\n"))


def encoding_name(encoding: str) -> str:
    """Python's name for the encoding. ASCII and UTF-8 with a byte-order mark count as UTF-8."""
    try:
        "".encode(encoding)
    except LookupError:
        raise UserError(f"There is no encoding “{encoding}”. Try “utf-8” or “windows-1252”.") from None
    name = codecs.lookup(encoding).name
    return "utf-8" if name in ("ascii", "utf-8-sig") else name


def _guess_encoding(path: Path, preview: bool) -> str:
    """Only bytes beyond ASCII tell encodings apart, and the first of them may come late in the file."""
    blocks = _blocks(path)
    sample = next(blocks, b"")
    if sample.isascii() and b"\0" not in sample:
        later = next((block for block in islice(blocks, 8 if preview else None) if not block.isascii()), b"")
        sample = b"".join(line for line in later.splitlines(keepends=True) if not line.isascii())
    return encoding_name(chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] or "utf-8")


def _guess_dialect(lines: list[str], options: ReadOptions) -> Dialect:
    separator = "\t" if options.separator in (r"\t", "tab") else options.separator
    for what, value in (("separator", separator), ("quote", options.quote or None)):
        if value is not None and (len(value) != 1 or value in "\r\n"):
            raise UserError(f"The {what} cannot be “{value}”. Give one character.")
    hint = re.match(r'"?sep=([^\r\n"])"?[\s,;]*$', "".join(lines[:1]), re.IGNORECASE)
    lines = lines[max((options.header_line or 1) - 1, bool(hint)) :] or lines
    candidates = [
        _dialect(one, lines, options.quote) for one in separator or (hint[1] if hint else SEPARATORS)
    ]
    best = max(candidates, key=lambda dialect: _agreement(dialect.sample(lines)))
    if len(candidates) > 1 and not _is_table(best, lines):
        # One column: any separator will do that splits nothing.
        whole = (one for one in reversed(candidates) if all(len(row) == 1 for row in one.sample(lines)))
        best = next(whole, best)
    return replace(best, hinted=bool(hint))


def _dialect(separator: str, lines: list[str], quote: str | None) -> Dialect:
    """The quote and spacing that go with this separator."""
    text = "".join(lines)
    if quote is None:
        quote = _guess_quote(separator, text, len(lines))
    if separator == quote:
        raise UserError(f"The separator and the quote are both “{quote}”. Change one of them.")
    # The spaces belong to the separator only if they are everywhere, among the names too.
    bare = [
        line for line in re.sub(f'{re.escape(separator)}?"[^"]*"', "", text).splitlines() if separator in line
    ]
    tight = re.compile(rf"{re.escape(separator)}(?! |$)")
    return Dialect(separator, quote, separator == " " or (bool(bare) and not any(map(tight.search, bare))))


def _guess_quote(separator: str, text: str, lines: int) -> str:
    split = re.escape(separator)

    def opened(mark: str) -> int:
        return len(re.findall(rf"(?m)(?:^|{split}){mark}", text))

    def wrapped(mark: str) -> int:
        return len(
            re.findall(rf"(?m)(?:^|{split}){mark}(?:[^{mark}]|{mark}{mark})*+{mark}(?={split}|\r|$)", text)
        )

    words = len(re.findall(rf"(?m)(?:^|{split})'\w", text))
    if not opened('"') and wrapped("'") == opened("'") and words >= max(2, lines / 2):
        return "'"
    # Many writers of tab-separated files quote nothing, so a value can start with a quotation mark.
    return "" if separator == "\t" and wrapped('"') < opened('"') / 2 else '"'


def _agreement(rows: list[list[str]]) -> int:
    """How many rows have the commonest number of fields above one."""
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _is_table(dialect: Dialect, lines: list[str]) -> bool:
    rows = dialect.sample(lines)
    if not rows or len(rows[0]) > 1:
        return True
    decimals = len(rows) > 1 and all(
        re.fullmatch(r"-?[\d.]+(?:,\d+)?\s*", line) for line in lines[1:] if line.strip()
    )
    return _agreement(rows) > len(rows) / 2 - 1 and _agreement(rows) > 0 and not decimals
