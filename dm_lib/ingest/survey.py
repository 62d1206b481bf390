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


class Survey:
    """Tallies of the text expressions in `texts`, by column.

    Naming a cell's form takes many patterns. So in a large table the first rows suggest a usual form and
    one cheap test for each column, and only columns with a cell that fails it get the full treatment.
    """

    def __init__(self, db: Db, cells: Cells, texts: Mapping[int, str]) -> None:
        self._db, self._cells, self._texts = db, cells, texts
        rows = max(_SAMPLE_ROWS, _SAMPLE_CELLS // max(1, len(texts)))
        samples = _tally(db, f"(FROM {cells.sql} LIMIT {rows})", texts) if cells.rows > _LARGE * rows else {}
        self._usual = {i: usual for i, sample in samples.items() if (usual := _usual(texts[i], sample))}

    def presumed(self) -> tuple[dict[int, Tally], str] | None:
        """If all columns begin plainly: token tallies, and SQL for the cells that fails if one goes on otherwise.

        Checking while writing saves a pass over the file.
        """
        if not self._usual or len(self._usual) < len(self._texts):
            return None
        checks = " ".join(f"WHEN NOT ({test}) THEN error('unusual cell')" for _, test in self._usual.values())
        tallies = {index: Tally(Counter({form: 1})) for index, (form, _) in self._usual.items()}
        return tallies, f"(FROM {self._cells.sql} WHERE CASE {checks} ELSE true END)"

    def counted(self) -> dict[int, Tally]:
        """Tallies of all rows."""
        tallies = self._confirmed() if self._usual else {}
        rest = {index: text for index, text in self._texts.items() if index not in tallies}
        tallies |= _tally(self._db, self._cells.sql, rest)
        if any(tally.forms.total() != self._cells.rows for tally in tallies.values()):
            raise MiscountError
        return dict(sorted(tallies.items()))

    def _confirmed(self) -> dict[int, Tally]:
        """The tallies of the columns that go on as they began."""
        usual = self._usual.items()
        counts = (
            f"count({self._texts[index]}), count(CASE WHEN {test} THEN 1 END)" for index, (_, test) in usual
        )
        rows, *found = self._db.row(f"SELECT count(*), {', '.join(counts)} FROM {self._cells.sql}")
        return {
            index: Tally(+Counter({form: filled, EMPTY: rows - filled}))
            for (index, (form, _)), filled, passed in zip(usual, found[::2], found[1::2], strict=True)
            if passed == filled
        }


def _tally(db: Db, source: str, texts: Mapping[int, str]) -> dict[int, Tally]:
    tallies = {index: Tally() for index in texts}
    if not texts:
        return tallies
    amounts = [n for n, f in enumerate(FORMS) if f.kind == "number" and not f.plain]
    unit = f"CASE WHEN form IN {tuple(amounts)} THEN upper({spellings.extract('cell', spellings.UNIT)}) END"
    long = f"SELECT unnest({list(texts)}) AS col, unnest([{', '.join(texts.values())}]) AS cell FROM {source}"
    named = f"SELECT col, cell, {_form_number('cell')} AS form FROM ({long})"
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


def _form_number(cell: str) -> str:
    """The position in `FORMS` of the cell's form. Most text is settled before the long list of patterns."""
    cases = [f"WHEN {matches(cell, form.pattern)} THEN {n}" for n, form in enumerate(FORMS)]
    telling = "|".join((spellings.SPACES, spellings.MARK, spellings.NUMBER, spellings.DATE))
    text = f"CASE {cases[FORMS.index(spellings.WORD)]} ELSE {len(FORMS) - 1} END"
    shortcuts = f"WHEN {cell} IS NULL THEN 0 {cases[1]} WHEN NOT {matches(cell, telling)} THEN {text}"
    return f"CASE {shortcuts} {' '.join(cases[2:])} END"


def _usual(text: str, sample: Tally) -> tuple[Form, str] | None:
    """The form that would stand for the whole column, and a test for cells that cannot change that."""
    if sample.count("word", "other") == sample.filled > 0:
        return spellings.WORD, f"{text} BETWEEN 'A' AND '{{'"
    plain = [form for form, _ in sample.forms.most_common() if form.plain and form is not EMPTY]
    for form in plain:
        if form.fine and form.shows:
            return form, matches(text, spellings.plain_decimal(form.shows))
    for form in plain:
        if form.kind == "date":
            # The pattern alone would pass the 30th of February.
            exists = f"({text} IS NULL OR TRY_CAST(left({text}, 10) AS DATE) IS NOT NULL)"
            return form, f"{matches(text, form.pattern)} AND {exists}"
        if not (form.shows or form.open):
            return form, matches(text, form.pattern)
    return None
