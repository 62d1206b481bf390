"""Files with one basket on each line, which become a table with a row for each item in each basket."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from msgspec import structs

from dm_lib.core.errors import UserError
from dm_lib.core.table import fold
from dm_lib.ingest.cells import Cells, Field, stage
from dm_lib.ingest.ledger import Ledger
from dm_lib.ingest.options import ReadOptions
from dm_lib.ingest.records import Record

BASKET, ITEM = "basket", "item"

_HEAD = 200
_TITLES = 5
_PLACES = 5
_JOINT = "\x1f"  # between the items of a staged line
_PLACE = re.compile(
    r"(?:(?:item|product|article|column)s?[ _.]?\d+|items?|item\(s\)|products)", re.IGNORECASE
)
_NUMBERING = re.compile(r"item\(s\)|(?:basket|transaction|order|t)?[ _]?(?:id|no)|basket|transaction|order")


def usual_separator(options: ReadOptions) -> str:
    """What split the baskets of an earlier file that this one should resemble, if it had any."""
    return next((column.listed for column in options.expected if column.listed), "")


def wanted(options: ReadOptions, start: Iterable[Sequence[str]]) -> bool:
    """Whether to read baskets: as asked, or as before unless these first rows name the table's columns."""
    if options.baskets or not usual_separator(options):
        return options.baskets
    return not any({BASKET, ITEM} <= set(map(fold, cells)) for cells in start)


def guess_separator(lines: Iterable[str], candidates: str, options: ReadOptions) -> str:
    """The candidate that splits the most lines. If none splits any, the usual one, or else a space."""
    bare = (re.sub('"[^"]*"', "", line) if '"' in line else line for line in lines)
    split = list(islice(filter(re.compile(f"[{re.escape(candidates)}]").search, bare), _HEAD))
    if not split:
        return usual_separator(options) or " "
    return max(candidates, key=lambda one: sum(one in line for line in split))


def basket_cells(
    records: Iterator[Record], options: ReadOptions, folder: Path, most_rows: int | None, ledger: Ledger
) -> Cells:
    """Baskets are numbered from 1. Items are trimmed, and empty cells dropped."""
    filled = ledger.not_empty(records)
    head = list(islice(filled, _HEAD + (options.header_line or 0)))
    top = _top(head, options.header_line)
    header = head[top - 1] if top and (options.header_line or _is_header(head[top - 1])) else None
    for record in head[: top - bool(header)]:
        ledger.set_aside(record, "title")
    first = int(bool(header and _NUMBERING.fullmatch(fold(header.cells[0]))))
    rest, rows = chain(head[top:], filled), 0

    def lines() -> Iterator[tuple[str, str]]:
        nonlocal rows
        for number, record in enumerate(rest, 1):
            if items := _JOINT.join(filter(None, map(str.strip, record.cells[first:]))):
                rows += items.count(_JOINT) + 1
                yield str(number), items
            ledger.data_lines += record.end - record.line + 1
            if most_rows and rows >= most_rows:
                return

    staged, _ = stage(lines(), 2, folder)
    if not rows:
        raise UserError("There are no baskets in the file. Check that it was saved whole.")
    set_aside, counted = ledger.account(header)
    return Cells(
        sql=f"(SELECT c0::BIGINT AS c0, unnest(string_split(c1, chr({ord(_JOINT)}))) AS c1 FROM {staged})",
        fields=(Field(BASKET, "integer"), Field(ITEM, "text", listed=options.separator or ",")),
        rows=rows,
        format="one basket a line",
        options=structs.replace(options, baskets=True, header_line=header.line if header else 0),
        set_aside=set_aside,
        lines=counted,
        partial=next(rest, None) is not None,
    )


def _top(head: list[Record], header_line: int | None) -> int:
    """How many records come before the first basket."""
    if header_line is not None:
        return sum(record.line <= header_line for record in head)
    for place, record in enumerate(head[:_TITLES], 1):
        if _is_header(record):
            return place
    # A title, or a detail such as “Author, Ann”, stands above the only gap and is nobody's purchase.
    gaps = [place for place in range(1, len(head)) if head[place].stands_apart(head[place - 1])]
    if not gaps or gaps[0] > _TITLES or len(gaps) > 1:
        return 0
    bought = {cell.strip() for record in head[gaps[0] :] for cell in record.cells}
    titles = (
        record.filled <= 2 and bought.isdisjoint(filter(None, map(str.strip, record.cells)))
        for record in head[: gaps[0]]
    )
    return gaps[0] * all(titles)


def _is_header(record: Record) -> bool:
    """Such as “Item 1, Item 2, …”, as a spreadsheet's columns are headed, or “Items” alone."""
    names = [cell for cell in map(fold, record.cells) if cell]
    places = names[1:] if _NUMBERING.fullmatch(names[0]) else names
    # Baskets can hold products with such names too, but seldom in a long run from the first.
    numbers = [int(digits) for name in places for digits in re.findall(r"\d{1,9}", name)]
    in_order = not numbers or numbers == list(range(1, max(len(places), _PLACES) + 1))
    return bool(places) and in_order and all(map(_PLACE.fullmatch, places))


def resembles_baskets(records: Sequence[Record]) -> bool:
    """Whether lines have many lengths and no holes, and the values that start them also turn up further on."""
    rows = [[cell.strip() for cell in record.cells] for record in records]
    if all(len(row) == 1 for row in rows):
        rows = [row[0].split() for row in rows]
        return len(set(map(len, rows))) > 3 and all(word.isdigit() for row in rows for word in row)
    lengths = Counter(sum(map(bool, row)) for row in rows)
    if len(lengths) < 3 or any("" in row[: sum(map(bool, row))] for row in rows):
        return False
    places = defaultdict(set)
    for row in rows:
        for place, cell in enumerate(row):
            places[cell].add(place)
    return sum(len(places[row[0]]) > 1 for row in rows) > len(rows) / 4 < len(rows) - max(lengths.values())
