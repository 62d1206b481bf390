"""The rules that find the header among titles, and the total and footnotes below a table."""

import re
from collections.abc import Sequence
from itertools import pairwise

from dm_lib.core.table import fold
from dm_lib.ingest.options import ColumnReading
from dm_lib.ingest.records import Head, Record, look
from dm_lib.ingest.report import Reason

_FULL_TITLES = 10
_TOTAL = r"(?:(?:grand |sub-?)?totals?|sum|summe|gesamt(?:summe|ergebnis)?|totaal|totale|total général)"
_NOTE = re.compile(r"\s*(?:[*†©]|(?:sources?|notes?)\s*:)", re.IGNORECASE)


def find_top(head: Head, expected: Sequence[ColumnReading]) -> tuple[Record, bool]:
    """The first record of the table, and whether it holds names."""
    names = {fold(column.name) for column in expected}
    known = {record.line: len(names.intersection(map(fold, record.cells))) for record in head.records}
    top = max(head.records, key=lambda record: known[record.line])
    if names and known[top.line] > min(len(names), head.filled) / 2:
        return top, True
    top = _below_titles(head)
    if names and all(re.fullmatch(r"column_\d+", name) for name in names):
        return top, False
    labels, values = head.compare(top)
    return top, bool(labels) or not values or _counts_up(top)


def _below_titles(head: Head) -> Record:
    """The first full record, unless a better row of labels follows it before the data starts."""
    top = next(record for record in head.records if _is_full(record, head))
    # Above two columns, a detail such as “Rows, 100” looks like data, so it takes two such rows.
    patience = 2 if head.width == 2 else 1
    for above, record in pairwise(head.records[head.records.index(top) :][:_FULL_TITLES]):
        labels, values = head.compare(record)
        apart = record.stands_apart(above)
        patience -= bool(values) and len(record.cells) == len(top.cells)
        if not patience:
            break
        if values or not _is_full(record, head) or not (labels or apart):
            continue
        fits_better = len(top.cells) != head.width == len(record.cells)
        # And a detail such as “Author, Ann” fills a row as well as the names do.
        after_details = head.width == 2 and labels and apart and record.cells != top.cells
        if record.filled > top.filled or fits_better or after_details:
            top = record
    return top


def _is_full(record: Record, head: Head) -> bool:
    unnamed_index = len(record.cells) == 2 and not record.cells[0]
    return record.filled + unnamed_index > head.filled / 2


def _counts_up(record: Record) -> bool:
    """Whether its numbers run 0, 1, … or 1, 2, 3, …, as columns are numbered."""
    numbers = [cell.strip() for cell in record.cells if look(cell) == "number"]
    return any(numbers == [str(first + n) for n in range(max(len(numbers), first + 2))] for first in (0, 1))


def gives_units(record: Record, head: Head) -> bool:
    """Whether it has only words over columns of figures, and nothing over the others."""
    said = [index for index, cell in enumerate(record.cells) if look(cell) != "blank"]
    return (
        head.width > 1
        and bool(said)
        and all(index in head.figures and not re.match(r"\W*\d", record.cells[index]) for index in said)
        and not head.compare(record)[1]
    )


def find_closing(last: Sequence[Record], head: Head, names: Sequence[str]) -> dict[int, Reason]:
    """The total and the footnotes among the last records, by line. The first record always stays."""
    run: list[tuple[Record, bool, bool]] = []
    for above, record in reversed(list(pairwise(last))):
        total, apart = _is_total(record, head), record.stands_apart(above)
        if not (total or _may_be_note(record, head, names, apart)):
            break
        run.insert(0, (record, total, apart))
    # A row of data can be sparse too, so the notes start only at a sign. Remarks strewn across the
    # columns are a sign for the whole run.
    strewn = any(not record.cells[0] and _is_remark(record, head) for record, _, _ in run)
    found: dict[int, Reason] = {}
    for record, total, apart in run:
        if found or strewn or total or apart or _is_remark(record, head):
            found[record.line] = "total" if total else "footnote"
    return found


def _rows_above(record: Record, head: Head) -> list[list[str]]:
    return [row.cells for row in head.records if row.line < record.line and _is_full(row, head)]


def _is_total(record: Record, head: Head) -> bool:
    """Whether it has figures and one label, which names a total and is not a value of its column."""
    words = [(index, cell) for index, cell in enumerate(record.cells) if look(cell) == "word"]
    if len(words) != 1 or record.filled < 2:
        return False
    (index, label), rows = words[0], _rows_above(record, head)
    if any(row[index : index + 1] == [label] for row in rows[1:]):
        return False
    if re.fullmatch(rf"\W*{_TOTAL}\W*", label, re.IGNORECASE):
        return True
    # “Total sales” could also be a name, so the row must differ from data in another way too.
    blanks = [n for n, cell in enumerate(record.cells) if not cell]
    unlike = index in head.figures or any(all("".join(row[n : n + 1]) for row in rows) for n in blanks)
    return unlike and bool(re.search(rf"\b{_TOTAL}\b", label, re.IGNORECASE))


def _may_be_note(record: Record, head: Head, names: Sequence[str], apart: bool) -> bool:
    only_words = all(look(cell) in ("blank", "word") for cell in record.cells)
    if only_words and record.filled <= len(names) / 2:
        return True
    # A sentence with commas in it splits into any number of fields.
    announced = bool(_NOTE.match(record.cells[0])) or (apart and not record.fits(names))
    return announced and not head.compare(record)[1] and (only_words or not record.fits(names))


def _is_remark(record: Record, head: Head) -> bool:
    """Whether it is a lone field, or starts like a note, where figures belong, or with unusual length."""
    index, first = next((index, cell) for index, cell in enumerate(record.cells) if cell.strip())
    if len(record.cells) == 1 or _NOTE.match(first) or (index in head.figures and look(first) == "word"):
        return True
    longest = max(
        (len("".join(row[index : index + 1]).split()) for row in _rows_above(record, head)), default=0
    )
    return len(first.split()) > longest + 2
