"""Counting the forms of every cell of a column."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from dm_lib.core.db import Db
from dm_lib.ingest import spellings
from dm_lib.ingest.cells import Cells, MiscountError
from dm_lib.ingest.spellings import EMPTY, FORMS, Form, Kind, matches

_SAMPLE_CELLS = 30_000
_SAMPLE_ROWS = 50
_LARGE = 5  # times the sample


@dataclass
class Tally:
    """How often each form occurs in one column, with an example of each, and the units met."""

    forms: Counter[Form] = field(default_factory=Counter)
    examples: dict[Form, str] = field(default_factory=dict)
    units: Counter[str] = field(default_factory=Counter)

    def count(self, *kinds: Kind) -> int:
        return sum(n for form, n in self.forms.items() if form.kind in kinds)

    def showing(self, reading: str) -> int:
        return sum(n for form, n in self.forms.items() if form.shows == reading)

    def open(self, *over: str) -> int:
        return sum(n for form, n in self.forms.items() if form.open in over)

    def quote(self, *kinds: Kind) -> list[str]:
        return [self.examples[form] for form in FORMS if form.kind in kinds and form in self.examples]

    @property
    def filled(self) -> int:
        """Cells that are neither blank nor a mark for a missing value."""
        return self.forms.total() - self.count("blank", "mark")


def survey(db: Db, cells: Cells, texts: Mapping[int, str]) -> dict[int, Tally]:
    """A tally of each expression in `texts`, over all rows.

    Naming a cell's form takes many patterns. So in a large table the first rows suggest one cheap test
    for each column, and only the columns with a cell that fails it get the full treatment.
    """
    sample = max(_SAMPLE_ROWS, _SAMPLE_CELLS // max(1, len(texts)))
    tallies = {}
    if cells.rows > _LARGE * sample:
        tallies = _confirm(db, cells.sql, texts, _tally(db, f"(FROM {cells.sql} LIMIT {sample})", texts))
    tallies |= _tally(db, cells.sql, {index: text for index, text in texts.items() if index not in tallies})
    if any(tally.forms.total() != cells.rows for tally in tallies.values()):
        raise MiscountError
    return tallies


def _tally(db: Db, source: str, texts: Mapping[int, str]) -> dict[int, Tally]:
    tallies = {index: Tally() for index in texts}
    if not texts:
        return tallies
    form = " ".join(f"WHEN {matches('cell', f.pattern)} THEN {n}" for n, f in enumerate(FORMS) if n)
    amounts = [n for n, f in enumerate(FORMS) if f.kind == "number" and not f.plain]
    unit = f"CASE WHEN form IN {tuple(amounts)} THEN upper({spellings.extract('cell', spellings.UNIT)}) END"
    long = f"SELECT unnest({list(texts)}) AS col, unnest([{', '.join(texts.values())}]) AS cell FROM {source}"
    named = f"SELECT col, cell, CASE WHEN cell IS NULL THEN 0 {form} END AS form FROM ({long})"
    query = (
        f"SELECT col, form, {unit}, count(*), left(min(cell), 80) FROM ({named}) GROUP BY ALL ORDER BY ALL"
    )
    for index, number, symbol, cells, example in db.rows(query):
        tally = tallies[index]
        tally.forms[FORMS[number]] += cells
        tally.examples[FORMS[number]] = example
        if symbol:
            tally.units[symbol] += cells
    return tallies


def _confirm(db: Db, source: str, texts: Mapping[int, str], samples: dict[int, Tally]) -> dict[int, Tally]:
    """The tallies of the columns that go on as they began."""
    usual = {index: guess for index, text in texts.items() if (guess := _usual(text, samples[index]))}
    if not usual:
        return {}
    counts = (f"count({texts[i]}), count(CASE WHEN {test} THEN 1 END)" for i, (_, test) in usual.items())
    rows, *found = db.row(f"SELECT count(*), {', '.join(counts)} FROM {source}")
    return {
        index: Tally(+Counter({form: filled, EMPTY: rows - filled}))
        for (index, (form, _)), filled, passed in zip(usual.items(), found[::2], found[1::2], strict=True)
        if passed == filled
    }


def _usual(text: str, sample: Tally) -> tuple[Form, str] | None:
    """The form that would stand for the whole column, and a test for cells that cannot change that."""
    if sample.count("word", "other") == sample.filled > 0:
        return spellings.WORD, f"{text} BETWEEN 'A' AND '{{'"
    plain = [form for form, _ in sample.forms.most_common() if form.plain and form is not EMPTY]
    for form in plain:
        if form.fine and form.shows:
            return form, matches(text, spellings.plain_decimal(form.shows))
    return next(
        ((form, matches(text, form.pattern)) for form in plain if not (form.shows or form.open)), None
    )
