"""Deciding each column's type, decimal mark and date order from the tallies of its cells."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

from dm_lib.core import sql
from dm_lib.core.table import SQL_TYPES, ColumnType, fold
from dm_lib.ingest import spellings
from dm_lib.ingest.cells import Cells, Field
from dm_lib.ingest.options import ColumnReading, DateOrder, DecimalMark
from dm_lib.ingest.spellings import EMPTY, SPACED, Kind
from dm_lib.ingest.survey import Tally

# The share of a column's values that may be misfits. One that holds digits, such as C536379 or 5+, is
# likely to carry meaning, so far fewer of those are allowed among numbers.
STRAYS = 0.05
STRAYS_WITH_DIGITS = 0.001

MARKS: tuple[DecimalMark, DecimalMark] = (".", ",")
ORDERS: tuple[DateOrder, DateOrder] = ("dmy", "mdy")
Reading = TypeVar("Reading", DecimalMark, DateOrder)
Doubt = Literal["decimal", "date order", "units", "codes", "mixed"]


@dataclass(frozen=True)
class Plan:
    """How to read one column. `sql` gives its values from the cells, and `text` their spelling."""

    type: ColumnType
    sql: str
    text: str
    tally: Tally
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    doubt: Doubt | None = None


def as_text(index: int, field: Field, wanted: ColumnType | None) -> str | None:
    """The column as text to interpret, or None if it already has the type wanted."""
    cell = f"c{index}"
    if field.type is None:
        return cell
    if wanted in (None, field.type):
        return None
    if field.type == "number":
        return rf"regexp_replace({cell}::VARCHAR, '\.0$', '')"
    if field.type == "boolean" and wanted != "text":
        return f"{cell}::INTEGER::VARCHAR"
    return f"{cell}::VARCHAR"


class Planner:
    """What the options, the other columns and the expected columns say about reading any one column."""

    def __init__(self, cells: Cells, names: Sequence[str], tallies: Mapping[int, Tally]) -> None:
        self._cells, self._names, self._tallies = cells, names, tallies
        self._options = cells.options
        self._expected = {fold(column.name): column for column in cells.options.expected}
        self._chosen = {fold(name) for name in cells.options.types}
        spelled = [tally for index, tally in tallies.items() if not cells.fields[index].typed]
        self._file_mark = agreed(_shown(t, MARKS) for t in spelled if _mostly(t, "number", 1 - STRAYS))
        self._file_order = agreed(_shown(t, ORDERS) for t in spelled if _mostly(t, "date", 1 - STRAYS))
        self._past_mark = agreed(column.decimal for column in cells.options.expected)
        self._past_order = agreed(column.date_order for column in cells.options.expected)

    def plan(self, index: int, wanted: ColumnType | None) -> Plan:
        """The plan that gives the wanted type, or else the one that the cells suggest."""
        field = self._cells.fields[index]
        text = as_text(index, field, wanted)
        if text is None:
            assert field.type is not None
            value = spellings.read_text(f"c{index}") if field.type == "text" else f"c{index}"
            return Plan(field.type, value, f"c{index}::VARCHAR", Tally())
        tally = self._tallies[index]
        if field.type == "boolean" and wanted == "text" and (words := self._past(index).booleans):
            false, true = map(sql.literal, words)
            return Plan(
                wanted, f"CASE c{index} WHEN TRUE THEN {true} WHEN FALSE THEN {false} END", text, tally
            )
        if wanted == "boolean":
            return Plan(wanted, spellings.read_boolean(text), text, tally)
        if wanted in ("integer", "number") or (not wanted and _mostly(tally, "number", 0.5)):
            return self._numbers(index, text, wanted)
        if wanted in ("date", "timestamp") or (not wanted and _mostly(tally, "date", 0.5)):
            return self._dates(index, text, wanted)
        return _keep_text(text, tally)

    def _past(self, index: int) -> ColumnReading:
        return self._expected.get(fold(self._names[index]), ColumnReading("", "text"))

    def _may_widen(self, index: int) -> bool:
        return fold(self._names[index]) not in self._chosen

    def _mark(self, index: int) -> tuple[DecimalMark, bool]:
        """The decimal mark, and whether the value of any cell rests on a mere guess at it."""
        tally = self._tallies[index]
        if self._cells.fields[index].typed and (tally.showing(".") or tally.open(".")):
            return ".", False
        if mark := _settle(tally, MARKS, self._options.decimal):
            return mark, False
        known = self._file_mark or self._past(index).decimal or self._past_mark
        if known:
            return known, False
        usual = self._cells.usual_decimal
        # 1.234 is taken at face value, though with a warning where decimal commas are usual.
        return (usual, True) if tally.open(",") else (".", usual == "," and tally.open(".") > 0)

    def _numbers(self, index: int, text: str, wanted: ColumnType | None) -> Plan:
        tally = self._tallies[index]
        mark, guessed = self._mark(index)
        fitting = [form for form in tally.forms if form.kind == "number" and form.shows in (None, mark)]
        fine = "%" in tally.units or any(form.fine or form.open == mark for form in fitting)
        if not wanted and (doubt := _against_numbers(tally, mark, fine)):
            return _keep_text(text, tally, doubt)
        kind = wanted or "integer"
        if fine and self._may_widen(index):
            kind = "number"
        one_mark = all((form.shows or form.open or mark) == mark for form in tally.forms)
        if _plain(tally, "number", "blank", "mark", "word") and one_mark and (kind == "number" or not fine):
            value = spellings.read_plain(text, mark, SQL_TYPES[kind], alone=_plain(tally, "number"))
        else:
            value = (spellings.read_number if kind == "number" else spellings.read_integer)(text, mark)
        spelled = mark == "," or not self._cells.fields[index].typed or tally.open(",")
        matters = spelled and (tally.showing(mark) or tally.open(*MARKS))
        doubt = "decimal" if guessed else None
        return Plan(kind, value, text, tally, decimal=mark if matters else None, doubt=doubt)

    def _dates(self, index: int, text: str, wanted: ColumnType | None) -> Plan:
        tally = self._tallies[index]
        order = _settle(tally, ORDERS, self._options.date_order)
        order = order or self._file_order or self._past(index).date_order or self._past_order
        doubt: Doubt | None = "date order" if tally.open("date") and not order else None
        fitting = [form for form in tally.forms if form.kind == "date" and form.shows in (None, order)]
        if not wanted and sum(tally.forms[form] for form in fitting) < (1 - STRAYS) * tally.filled:
            return _keep_text(text, tally, "mixed")
        if not wanted and doubt:
            return _keep_text(text, tally, doubt)
        kind = wanted or "date"
        if any(form.fine for form in fitting) and self._may_widen(index):
            kind = "timestamp"
        moment = spellings.read_moment(text, order, timed=kind != "date")
        if _plain(tally, "date"):
            # DuckDB moves the cast of a bare column into its CSV reader, where 2024-02-30 is an error.
            moment = f"left({text}, 26)"
        matters = any(form.open or form.shows for form in fitting)
        value = f"TRY_CAST({moment} AS {SQL_TYPES[kind]})"
        return Plan(kind, value, text, tally, date_order=order if matters else None, doubt=doubt)


def agreed(readings: Iterable[Reading | None]) -> Reading | None:
    """The one reading given, if there is only one."""
    given = {reading for reading in readings if reading}
    return given.pop() if len(given) == 1 else None


def _keep_text(text: str, tally: Tally, doubt: Doubt | None = None) -> Plan:
    # A typed column turned to text can hold empty strings, which its tally counts as spaces.
    return Plan(
        "text", spellings.read_text(text) if SPACED in tally.forms else text, text, tally, doubt=doubt
    )


def _mostly(tally: Tally, kind: Kind, share: float) -> bool:
    count = tally.count(kind, "code", "long") if kind == "number" else tally.count(kind)
    return count > 0 and count >= share * tally.filled


def _plain(tally: Tally, kind: Kind, *besides: Kind) -> bool:
    """Whether a bare cast reads every cell, apart from those of the kinds `besides`."""
    return all(
        form is EMPTY or (form.plain and form.kind == kind) or form.kind in besides for form in tally.forms
    )


def _shown(tally: Tally, readings: tuple[Reading, Reading]) -> Reading | None:
    """The reading that most of the telling cells need."""
    best = max(readings, key=tally.showing)
    return best if tally.showing(best) else None


def _settle(tally: Tally, readings: tuple[Reading, Reading], chosen: Reading | None) -> Reading | None:
    """The user's choice holds for the whole file, so it yields in a column that mostly contradicts it."""
    shown = _shown(tally, readings)
    if chosen and (
        not shown or tally.showing(shown) <= tally.showing(chosen) + tally.open("date", *readings)
    ):
        return chosen
    return shown


def _against_numbers(tally: Tally, mark: DecimalMark, fine: bool) -> Doubt | None:
    """Why a column that is mostly numbers should stay text, if it should."""
    with_digits = tally.count("other", "date") + tally.showing("," if mark == "." else ".")
    if tally.count("code") or (tally.count("long") and not fine):
        return "codes"
    if with_digits > STRAYS_WITH_DIGITS * tally.filled:
        return "mixed"
    if with_digits + tally.count("word") > STRAYS * tally.filled:
        return "mixed"
    return "units" if len(tally.units) > 1 else None
