"""Scores made elsewhere, matched to the rows of a design's table. Nothing here reads an outcome."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError
from dm_lib.core.table import ROW, Column, Relation, Table, parquet, write_parquet
from dm_lib.core.words import count
from dm_lib.evaluate.predictions import Predictions
from dm_lib.ingest.options import ColumnReading, ReadOptions
from dm_lib.ingest.read import read_file
from dm_lib.model.task import ManyClasses, TwoClasses, class_label
from dm_lib.project.tables import Tables
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.evaluations import OutsideScores
from dm_lib.store.records import Design
from dm_lib.store.snapshots import Snapshots

_LONGEST_NAME = 60


class Outside:
    def __init__(self, catalog: Catalog, files: Snapshots) -> None:
        self._catalog, self._files = catalog, files

    def entries(self, design: Design) -> dict[str, Entry[OutsideScores]]:
        """By name, for the design's table and target."""
        own = (design.source, design.task.target)
        last = {
            e.body.name: e for e in self._catalog.all(OutsideScores) if (e.body.source, e.body.target) == own
        }
        return {name: entry for name, entry in last.items() if entry.body.scores_file}

    def add_column(self, design: Design, name: str, column: str, lowest_first: bool = False) -> int:
        """Take the scores from a column of the table itself. Gives the number of rows that have one."""
        self._catalog.actor.require_analyst("change the project")
        table = self._files.table(design.table)
        score = _numbers(table, column)
        if score.name == design.task.target:
            raise UserError(f"“{score.name}” is the target itself. Choose a column of scores.")
        with connect() as db:
            return self._keep(db, design, name, f"SELECT {ROW}, {score.sql} FROM {table.sql}", lowest_first)

    def add_file(
        self, design: Design, name: str, path: Path, score: str, key: str | None, lowest_first: bool = False
    ) -> int:
        """Match a file's scores by its `key` column, or with none by row order. Gives the rows matched."""
        path = Tables(self._catalog, self._files).permitted(path)
        table = self._files.table(design.table)
        if key and not design.key:
            raise UserError(
                "The table has no key to match by. Choose one on the Data page, or match by order."
            )
        expected = [ColumnReading(score, "number")]
        expected += [ColumnReading(key, table.column(design.key).type)] if key and design.key else []
        with connect() as db, self._files.scratch() as folder:
            given = read_file(path, folder, ReadOptions(expected=tuple(expected))).table
            scores = _numbers(given, score)
            if key and design.key:
                query = _by_key(db, table, table.column(design.key), given, given.column(key), scores)
            elif given.rows == table.rows:
                query = f"SELECT {ROW}, {scores.sql} FROM {given.sql}"
            else:
                raise UserError(
                    f"The file has {count(given.rows, 'row')} and the table {table.rows:,}, so they cannot be "
                    "matched by order. Match by key, or give a score for every row."
                )
            return self._keep(db, design, name, query, lowest_first)

    def remove(self, design: Design, name: str) -> None:
        self._catalog.add(OutsideScores(name, design.source, design.task.target, None))

    def beside(self, scores: OutsideScores, own: Predictions) -> Predictions:
        """The scores for those of a model's rows that have one."""
        assert scores.scores_file
        return _beside(self._files.path(scores.scores_file), own)

    def _keep(self, db: Db, design: Design, name: str, query: str, lowest_first: bool) -> int:
        if not 0 < len(name := name.strip()) <= _LONGEST_NAME:
            raise UserError(f"The scores need a name of up to {_LONGEST_NAME} letters. Give one.")
        scored = f"""SELECT position, {"-" * lowest_first}score::DOUBLE AS score FROM ({query}) AS t(position, score)
                     WHERE score IS NOT NULL ORDER BY position"""
        with self._files.scratch() as folder:
            if not (rows := write_parquet(db, scored, folder / "outside.parquet")):
                raise UserError("No row of the table got a score. Check the key and the score column.")
            file = self._files.keep("models", folder / "outside.parquet")
        self._catalog.add(OutsideScores(name, design.source, design.task.target, file))
        return rows


def _numbers(rows: Relation, name: str) -> Column:
    if not (column := rows.column(name)).numeric:
        raise UserError(f"“{column.name}” does not hold numbers, so it cannot rank. Choose another column.")
    return column


def _by_key(db: Db, table: Table, own_key: Column, given: Table, key: Column, score: Column) -> str:
    keyed = f"""(SELECT {class_label(key)} AS key, min({score.sql}) AS score, max({score.sql}) AS highest
                 FROM {given.sql} WHERE {key.sql} IS NOT NULL GROUP BY 1)"""
    if torn := db.value(f"SELECT count(*) FROM {keyed} WHERE score < highest"):
        raise UserError(
            f"The file gives different scores to the same “{key.name}”, for {count(torn, 'key')}. "
            "Keep one score for each, or match by order."
        )
    own = f"(SELECT {ROW}, {class_label(own_key)} AS key FROM {table.sql})"
    return f"SELECT {ROW}, score FROM {own} JOIN {keyed} USING (key)"


@lru_cache(maxsize=16)
def _beside(path: Path, own: Predictions) -> Predictions:
    with connect() as db:
        position, scores = db.arrays(f"SELECT position, score FROM {parquet(path)}")
    _, theirs, ours = np.intersect1d(position, own.position, assume_unique=True, return_indices=True)
    rows, task = own.rows(ours), own.task
    if isinstance(task, ManyClasses):  # one score can only be about the class that campaigns are about
        rows = replace(rows, task=TwoClasses(task.target, task.positive, ""), outcome=rows.hits)
    return replace(rows, scores=scores[theirs])
