"""Scoring a few rows at a time, quickly.

Planning a recipe's SQL takes far longer than running it on a row, so it is planned once, with the rows as
its parameter. A run costs much the same for one row as for dozens, so requests that wait share the next.
"""

import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future

import msgspec
import numpy as np

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.table import Column, Relation
from dm_lib.model.model import Model
from dm_lib.prepare.population import eligible
from dm_lib.serve.contract import Row

_PIECE = 250  # rows of a batch that are scored in one run, so that single rows get their turn in between
_ELIGIBLE = '" eligible"'  # import trims names, so no input has this one

_Waiting = tuple[Sequence[Row], Future[np.ndarray]]


class Engine:
    """Gives what `Model.score` gives. It needs `db` to itself, and threads may share it."""

    def __init__(self, db: Db, model: Model, inputs: Sequence[Column]) -> None:
        self._db, self._model = db, model
        self._fields = [f"c{n}" for n in range(len(inputs))]
        self._waiting: deque[_Waiting] = deque()
        self._turn = threading.Lock()
        raw = self._parameter(inputs)
        marked = f"(SELECT *, {eligible(model.population, raw)} AS {_ELIGIBLE} FROM {raw.sql})"
        features = model.recipe.apply(Relation(marked, raw.columns), (_ELIGIBLE,))
        cells = ", ".join(f"{cell}::DOUBLE" for cell in (_ELIGIBLE, *map(sql.name, features.names)))
        db.run(f"SET threads = 1; PREPARE features AS SELECT [{cells}] FROM {features.sql}")

    def score(self, rows: Sequence[Row]) -> np.ndarray:
        return np.concatenate([self._join(rows[n : n + _PIECE]) for n in range(0, len(rows), _PIECE)])

    def _parameter(self, inputs: Sequence[Column]) -> Relation:
        """Rows from JSON text. DuckDB would plan a statement that reads a table anew for every run."""
        columns = tuple(column if column.type == "boolean" else column.plain for column in inputs)
        shape = [{field: column.sql_type for field, column in zip(self._fields, columns, strict=True)}]
        parsed = f"from_json($1::VARCHAR, {sql.literal(msgspec.json.encode(shape).decode())})"
        names = ", ".join(sql.name(column.name) for column in columns)
        return Relation(
            f"(FROM (SELECT unnest(r) FROM (SELECT unnest({parsed}) AS r)) AS t({names}))", columns
        )

    def _join(self, rows: Sequence[Row]) -> np.ndarray:
        """Whoever gets the turn scores for all who are waiting."""
        mine: Future[np.ndarray] = Future()
        self._waiting.append((rows, mine))
        with self._turn:
            if not mine.done():
                self._answer([self._waiting.popleft() for _ in range(len(self._waiting))])
        return mine.result()

    def _answer(self, waiting: Sequence[_Waiting]) -> None:
        try:
            scores = self._run([row for rows, _ in waiting for row in rows])
        except Exception as error:
            if len(waiting) == 1:
                waiting[0][1].set_exception(error)
                return
            for each in waiting:  # so that one request's fault fails no other
                self._answer([each])
            return
        for rows, future in waiting:
            future.set_result(scores[: len(rows)])
            scores = scores[len(rows) :]

    def _run(self, rows: Sequence[Row]) -> np.ndarray:
        text = msgspec.json.encode([dict(zip(self._fields, row, strict=True)) for row in rows]).decode()
        cells = np.array([row for (row,) in self._db.rows(f"EXECUTE features({sql.literal(text)})")], float)
        scores = self._model.task.scores(self._model.margin(cells[:, 1:]))
        scores[cells[:, 0] == 0] = np.nan
        return scores
