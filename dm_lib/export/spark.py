"""Scoring on Spark. Each executor runs the code that one machine does, on a chunk of rows at a time."""

from __future__ import annotations

import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

import pyarrow as pa
from msgspec import structs
from pyspark import TaskContext
from pyspark.sql import DataFrame, types

import dm_lib
from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError
from dm_lib.core.table import Column, Relation
from dm_lib.export.outputs import beside_outputs, outputs_for, sealed
from dm_lib.ingest.options import ColumnReading, ReadOptions
from dm_lib.model.given import Given, Habits, places, typed_rows
from dm_lib.model.model import Model

T = TypeVar("T")

_CHUNK_ROWS = 250_000
_CHUNK_BYTES = 100_000_000
_MOMENTS = (types.DateType, types.TimestampType, types.TimestampNTZType)


@dataclass(frozen=True)
class Surveyed(Generic[T]):
    rows: int
    readings: Sequence[ColumnReading]
    found: Sequence[T]
    """One result for each chunk."""


@dataclass(frozen=True)
class _Reader:
    """What travels to the executors. `release` is the driver's."""

    model: Model
    habits: Habits
    options: ReadOptions
    release: str

    @contextmanager
    def read(self, inputs: pa.Table) -> Iterator[tuple[Db, Given]]:
        if self.release != dm_lib.__version__:
            raise UserError(
                f"An executor has DM Workbench {dm_lib.__version__}. Install {self.release} on it."
            )
        task, wanted = TaskContext.get(), self.model.inputs
        named = inputs.rename_columns([column.name for column in wanted])
        with sealed(threads=max(1, int(task.cpus())) if task else None) as db:
            yield db, typed_rows(db, named, wanted, self.habits, self.options)


class Job:
    """A model and a frame. An absent input is refused at once."""

    def __init__(self, model: Model, habits: Habits, frame: DataFrame, options: ReadOptions) -> None:
        self._reader = _Reader(model, habits, options, dm_lib.__version__)
        self._names, self._places = frame.columns, places(frame.columns, model.inputs)
        # Spark would take a dot or a backtick in a name for syntax.
        self._frame = frame.toDF(*(f"c{place}" for place in range(len(self._names))))

    @property
    def reads_text(self) -> bool:
        """Whether some input has to be parsed, which only `survey` can show to be safe."""
        stored = (self._frame.schema[place].dataType for place in self._places)
        return not all(map(_holds, stored, self._reader.model.inputs))

    def survey(self, look: Callable[[Db, Relation], T] | None = None) -> Surveyed[T]:
        """Read every row, and refuse a column that does not parse. Only what `look` gives comes back."""
        reader = self._reader

        def work(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for chunk in _chunks(batches):
                with reader.read(chunk) as (db, given):
                    result = len(chunk), given.readings, look(db, given.rows) if look else None
                yield pa.record_batch({"result": [pickle.dumps(result)]})

        inputs = self._frame.select(*(f"c{place}" for place in self._places))
        results = [pickle.loads(row.result) for row in inputs.mapInArrow(work, "result binary").collect()]
        rows = sum(size for size, _, _ in results)
        readings = [_merged(column) for column in zip(*(each for _, each, _ in results), strict=True)]
        reader.habits.refuse_unreadable(readings, rows)
        return Surveyed(rows, readings, [found for _, _, found in results if look])

    def scored(self) -> DataFrame:
        """Every row and column, plus the outputs. Nothing runs until an action needs it."""
        reader, chosen = self._reader, self._places
        with connect() as db:
            kept, added = beside_outputs(db, reader.model, self._names)
        kinds = [types.DoubleType() if column.numeric else types.StringType() for column in added]
        outputs = [types.StructField(f"s{n}", kind) for n, kind in enumerate(kinds)]

        def work(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for chunk in _chunks(batches):
                with reader.read(chunk.select(chosen)) as (db, given):
                    scores = outputs_for(db, reader.model, given.rows)
                for output, column in zip(outputs, scores.columns, strict=True):
                    chunk = chunk.append_column(output.name, column)
                yield from chunk.to_batches()

        scored = self._frame.mapInArrow(work, types.StructType([*self._frame.schema, *outputs]))
        return scored.toDF(*kept, *(column.name for column in added))


def _holds(stored: types.DataType, column: Column) -> bool:
    if column.type == "text":
        return True
    return isinstance(
        stored, types.NumericType if column.numeric else _MOMENTS if column.temporal else types.BooleanType
    )


def _chunks(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Spark's batches are too small to repay the planning of a query."""
    held: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in batches:
        held.append(batch)
        rows, size = rows + len(batch), size + batch.nbytes
        if rows >= _CHUNK_ROWS or size >= _CHUNK_BYTES:
            yield pa.Table.from_batches(held)
            held, rows, size = [], 0, 0
    if rows:
        yield pa.Table.from_batches(held)


def _merged(chunks: Sequence[ColumnReading]) -> ColumnReading:
    """One column's readings as one. Chunks that read it differently cannot all be right."""
    for setting, words in (("date_order", "date order"), ("decimal", "decimal mark")):
        if len({getattr(each, setting) for each in chunks} - {None}) > 1:
            raise UserError(f"Parts of “{chunks[0].name}” suggest different {words}s. Say which is meant.")
    examples = Counter(example for each in chunks for example in each.examples)
    misfits = sum(each.misfits for each in chunks)
    return structs.replace(chunks[0], misfits=misfits, examples=tuple(e for e, _ in examples.most_common()))
