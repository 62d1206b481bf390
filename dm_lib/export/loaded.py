"""A model file, loaded and ready to score. docs/portable.md says what of this later releases keep."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
import pyarrow as pa

from dm_lib.core import sql
from dm_lib.core.errors import UserError
from dm_lib.core.table import Relation
from dm_lib.export import soundness
from dm_lib.export.outputs import beside_outputs, outputs_for, sealed
from dm_lib.export.portable import damaged, from_file, holds_rows
from dm_lib.ingest.options import DateOrder, DecimalMark, ReadOptions
from dm_lib.model.given import from_pandas, places, typed_rows
from dm_lib.model.scored import score_columns

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import DataFrame


class LoadedModel:
    """Scores rows as its project would. Threads may share one, and it can be pickled to other processes."""

    def __init__(self, data: bytes, name: str = "model") -> None:
        content = from_file(data, name)
        self.model, self.habits = content.model, content.habits
        try:
            soundness.check(self.model)
            self._outputs = self._trial()
        except (ValueError, LookupError, TypeError, RecursionError, duckdb.Error, UserError) as error:
            raise damaged(name, str(error).partition("\n")[0]) from None

    @classmethod
    def at(cls, path: str | os.PathLike[str]) -> LoadedModel:
        try:
            return cls(Path(path).read_bytes(), Path(path).name)
        except OSError as error:
            raise UserError(f"“{path}” cannot be read: {error.strerror}. Check the path.") from None

    @property
    def inputs(self) -> dict[str, str]:
        """The columns that `score` needs, each with the type that it was learned in."""
        return {column.name: column.type for column in self.model.inputs}

    @property
    def outputs(self) -> dict[str, str]:
        """The columns that `score` gives, each with its type."""
        return dict(self._outputs)

    @property
    def target(self) -> str:
        return self.model.task.target

    @property
    def holds_rows(self) -> bool:
        """Whether training rows could be read back from the file."""
        return holds_rows(self.model) is not None

    def __repr__(self) -> str:
        return f"<{self.model.provenance.learner} model of {self.model.task.describe()}>"

    def score(
        self,
        rows: pd.DataFrame | pa.Table | str | os.PathLike[str],
        *,
        date_order: DateOrder | None = None,
        decimal: DecimalMark | None = None,
    ) -> Any:
        """The outputs for each row, in order: an Arrow table for one, and otherwise a pandas frame.

        A frame keeps its index. `date_order` and `decimal` say how to read text, if not as in training.
        """
        options = reading(date_order, decimal)
        if isinstance(rows, str | os.PathLike):
            return self._score_file(Path(rows), options).to_pandas()
        if isinstance(rows, pa.Table | pa.RecordBatch):
            return self._score_table(pa.table(rows), options)
        import pandas as pd

        if not isinstance(rows, pd.DataFrame):
            raise UserError(
                f"A {type(rows).__name__} cannot be scored. Give a pandas frame, an Arrow table or a path."
            )
        return (
            self._score_table(from_pandas(rows, self.model.inputs), options).to_pandas().set_axis(rows.index)
        )

    def score_spark(
        self, frame: DataFrame, *, date_order: DateOrder | None = None, decimal: DecimalMark | None = None
    ) -> DataFrame:
        """The Spark frame with the outputs added, which its executors work out when an action needs them."""
        from dm_lib.export.spark import Job

        job = Job(self.model, self.habits, frame, reading(date_order, decimal))
        if job.reads_text:
            job.survey()
        return job.scored()

    def _score_table(self, table: pa.Table, options: ReadOptions) -> pa.Table:
        with sealed() as db:
            given = typed_rows(db, table, self.model.inputs, self.habits, options)
            self.habits.refuse_unreadable(given.readings, len(table))
            return outputs_for(db, self.model, given.rows)

    def _score_file(self, path: Path, options: ReadOptions) -> pa.Table:
        from dm_lib.ingest.read import read_file

        with tempfile.TemporaryDirectory(prefix="dm-score-") as folder:
            read = read_file(path, Path(folder), self.habits.options(self.model.inputs, options))
            needed = [read.report.columns[place] for place in places(read.table.names, self.model.inputs)]
            self.habits.refuse_unreadable(needed, read.table.rows)
            with sealed(read.table.path) as db:
                return outputs_for(db, self.model, self.habits.restored(db, read.table))

    def _trial(self) -> dict[str, str]:
        """Score a row of gaps, which puts every expression and every array to use. Gives the outputs."""
        inputs = self.model.inputs
        gaps = ", ".join(f"NULL::{column.sql_type} AS {sql.name(column.name)}" for column in inputs)
        with sealed() as db:
            scores = self.model.score(db, Relation(f"(SELECT {gaps})", inputs))
            if scores.shape[0] != 1 or scores.size != len(score_columns(self.model.task)):
                raise ValueError("its scores do not fit its target")
            return {column.name: column.type for column in beside_outputs(db, self.model, [])[1]}


def reading(date_order: DateOrder | None, decimal: DecimalMark | None) -> ReadOptions:
    """A caller's choices, checked."""
    if date_order not in (None, "dmy", "mdy"):
        raise UserError(f"“{date_order}” is no date order. Give “dmy” or “mdy”.")
    if decimal not in (None, ".", ","):
        raise UserError(f"“{decimal}” is no decimal mark. Give “.” or “,”.")
    return ReadOptions(date_order=date_order, decimal=decimal)
