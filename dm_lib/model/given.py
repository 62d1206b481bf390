"""Rows that a program hands over, read as import would read them, without a file or a project."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import pyarrow as pa
from msgspec import Struct, structs

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.table import Column, ColumnType, Relation, fold
from dm_lib.core.words import count, listing
from dm_lib.ingest import spellings
from dm_lib.ingest.cells import Cells, Field
from dm_lib.ingest.columnar import plain_field
from dm_lib.ingest.options import ColumnReading, ReadOptions
from dm_lib.ingest.plan import ORDERS, Plan, Planner, agreed, as_text
from dm_lib.ingest.survey import Survey
from dm_lib.ingest.values import spell
from dm_lib.model.codes import are_codes, respelled, respellings

if TYPE_CHECKING:
    import pandas as pd

MOST_UNREADABLE = 0.05
"""A column no longer parses when this share of its values fails, beyond the share that did in training."""

GUESS = ReadOptions()
_EXAMPLES = 3


class Habits(Struct, frozen=True):
    """How the training table spelled its values, which settles what new rows leave open."""

    readings: tuple[ColumnReading, ...] = ()
    unreadable: dict[str, float] = {}
    """For each column that had any, the share of its values that did not parse."""
    codes: dict[str, tuple[str, ...]] = {}
    """The levels of each text input that holds numbers, or yes and no."""

    @classmethod
    def of(cls, readings: Sequence[tuple[ColumnReading, int]], levels: Mapping[str, Sequence[str]]) -> Habits:
        """From each column's reading with its table's rows, and each text input's levels."""
        return cls(
            tuple(
                ColumnReading(r.name, r.type, r.decimal, r.date_order, booleans=r.booleans)
                for r, _ in readings
            ),
            {fold(r.name): r.misfits / rows for r, rows in readings if r.misfits},
            {name: tuple(known) for name, known in levels.items() if are_codes(known)},
        )

    def options(self, inputs: Iterable[Column], chosen: ReadOptions) -> ReadOptions:
        """The user's choices, and what to expect of each column."""
        known = {fold(column.name): ColumnReading(column.name, column.type) for column in inputs}
        known |= {fold(reading.name): reading for reading in self.readings}
        return structs.replace(chosen, expected=tuple(known.values()))

    def restored(self, db: Db, rows: Relation) -> Relation:
        """The rows with their codes spelled as in training."""
        changes = respellings(db, self.codes, rows)
        return Relation(f"({respelled(rows, changes)})", rows.columns) if changes else rows

    def surplus(self, reading: ColumnReading, rows: int) -> int:
        """How many more of a column's values did not parse than training would lead one to expect."""
        return max(0, reading.misfits - round(self.unreadable.get(fold(reading.name), 0) * rows))

    def refuse_unreadable(self, readings: Iterable[ColumnReading], rows: int) -> None:
        for reading in readings:
            if self.surplus(reading, rows) > MOST_UNREADABLE * rows:
                raise UserError(f"{misfit_remark(reading)} Correct the column.")


NO_HABITS = Habits()


@dataclass(frozen=True)
class Given:
    """A model's inputs, in order, and how each was read. A value that did not parse is missing."""

    rows: Relation
    readings: tuple[ColumnReading, ...]


def misfit_remark(reading: ColumnReading) -> str:
    values = f"{count(reading.misfits, 'value')} that cannot be read as {reading.type}s"
    return f"“{reading.name}” has {values}, such as {listing(reading.examples[:_EXAMPLES])}."


def places(names: Sequence[object], inputs: Sequence[Column]) -> list[int]:
    """Where each input is among the names, whatever its letter case and outer spaces. The first counts."""
    found = {fold(str(name)): place for place, name in reversed(list(enumerate(names)))}
    if absent := [column.name for column in inputs if fold(column.name) not in found]:
        raise UserError(f"The rows lack {listing(absent)}, which the model needs. Add what is missing.")
    return [found[fold(column.name)] for column in inputs]


def from_pandas(frame: pd.DataFrame, inputs: Sequence[Column]) -> pa.Table:
    """The frame's inputs. Its other columns may hold anything."""
    columns = [as_array(frame.iloc[:, place]) for place in places(list(frame.columns), inputs)]
    return pa.table(columns, names=[column.name for column in inputs])


def as_array(values: Sequence[object] | pd.Series) -> pa.Array:
    """Values of one plain type keep it. A mixture becomes text, and so do pandas' periods and intervals."""
    with suppress(pa.ArrowException, OverflowError, TypeError, UnicodeError):
        array = pa.array(values, from_pandas=True)
        if not isinstance(getattr(array.type, "value_type", array.type), pa.ExtensionType | pa.StructType):
            return array
    import pandas as pd

    mixed = pd.Series(values, dtype=object)
    texts = [text.encode(errors="replace") for text in spell(mixed)]
    return pa.array(texts, pa.string(), mask=mixed.isna().to_numpy())


def typed_rows(
    db: Db,
    table: pa.Table,
    inputs: Sequence[Column],
    habits: Habits = NO_HABITS,
    options: ReadOptions = GUESS,
    singly: bool = False,
) -> Given:
    """The table's inputs with the types that the model learned, valid until `db` is given another table.

    An absent input is refused. For values that do not parse, see `Habits.refuse_unreadable`. Only a column
    that comes in another type than it was learned in is searched, so the others cost next to nothing.
    With `singly`, no value has a say in how another is read.
    """
    cells = _cells(db, table, inputs, habits.options(inputs, options))
    wanted = [_wanted(field, column) for field, column in zip(cells.fields, inputs, strict=True)]
    texts = {n: text for n, field in enumerate(cells.fields) if (text := as_text(n, field, wanted[n]))}
    planner = Planner(cells, [column.name for column in inputs], Survey(db, cells, texts).counted())
    plans = {column.name: planner.plan(n, wanted[n]) for n, column in enumerate(inputs)}
    if singly:
        plans |= {inputs[n].name: _singly(plans[inputs[n].name], inputs[n], habits) for n in texts}

    values, names = ", ".join(plan.sql for plan in plans.values()), ", ".join(map(sql.name, plans))
    # The names are given outside, so that an input called c1 cannot shadow a cell.
    query = f"FROM (SELECT {values} FROM {cells.sql}) AS t({names})"
    if texts:
        db.run(f"CREATE OR REPLACE TEMP TABLE typed_rows AS {query}")
    columns = tuple(Column(name, plan.type) for name, plan in plans.items())
    rows = Relation("typed_rows" if texts else f"({query})", columns)
    return Given(habits.restored(db, rows), tuple(_reading(db, cells, *each) for each in plans.items()))


def _singly(plan: Plan, column: Column, habits: Habits) -> Plan:
    """Each value as training would have read it, or failing that in the only way that it can be read."""
    own = [reading for reading in habits.readings if fold(reading.name) == fold(column.name)]
    if column.numeric:
        mark = agreed(r.decimal for r in own) or agreed(r.decimal for r in habits.readings) or "."
        numbers = (spellings.read_number(plan.text, each) for each in (mark, "," if mark == "." else "."))
        return replace(plan, type="number", sql=f"coalesce({', '.join(numbers)})")
    if not column.temporal:
        return plan
    order = agreed(r.date_order for r in own) or agreed(r.date_order for r in habits.readings)
    first, second = (
        f"TRY_CAST({spellings.read_moment(plan.text, each, timed=True)} AS TIMESTAMP)"
        for each in (ORDERS[::-1] if order == "mdy" else ORDERS)
    )
    either = f"coalesce({first}, {second})"
    return replace(
        plan,
        type="timestamp",
        sql=either if order else f"CASE WHEN {first} <> {second} THEN NULL ELSE {either} END",
    )


def _cells(db: Db, table: pa.Table, inputs: Sequence[Column], options: ReadOptions) -> Cells:
    chosen = (table.column(place) for place in places(table.column_names, inputs))
    # DuckDB has no half precision.
    widened = (column.cast(pa.float64()) if column.type == pa.float16() else column for column in chosen)
    db.register("given_rows", pa.table({f"p{n}": column for n, column in enumerate(widened)}))
    stored = [kind for _, kind, *_ in db.rows("DESCRIBE given_rows")]
    narrowed = [plain_field(f"p{n}", column.name, stored[n]) for n, column in enumerate(inputs)]
    values = ", ".join(f"{value} AS c{n}" for n, (_, value) in enumerate(narrowed))
    fields = tuple(field for field, _ in narrowed)
    source = f"(SELECT {values} FROM given_rows)"
    return Cells(sql=source, fields=fields, rows=len(table), format="Arrow", options=options)


def _wanted(field: Field, column: Column) -> ColumnType:
    """Whole and other numbers serve alike, and so do dates and timestamps."""
    alike = field.type and Column(column.name, field.type).plain == column.plain
    return field.type if field.type and alike and (column.numeric or column.temporal) else column.type


def _reading(db: Db, cells: Cells, name: str, plan: Plan) -> ColumnReading:
    misfits, examples = 0, None
    if plan.tally.filled and plan.type != "text":
        blank = spellings.matches("text", f"{spellings.SPACES}|{spellings.MARK}")
        lost = f"SELECT {plan.text} AS text FROM {cells.sql} WHERE ({plan.sql}) IS NULL"
        counts = f"SELECT left(text, 80) AS start, count(*) AS n FROM ({lost}) WHERE NOT {blank} GROUP BY 1"
        misfits, examples = db.row(f"SELECT sum(n), min_by(start, (-n, start), {_EXAMPLES}) FROM ({counts})")
    return ColumnReading(
        name, plan.type, plan.decimal, plan.date_order, misfits=misfits or 0, examples=tuple(examples or ())
    )
