"""A stored batch, row by row: its scores beside its outcomes, and the rows that a model could learn from."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.table import OUTCOME, ROW, Column, Relation, Table, fold
from dm_lib.evaluate.policy import Policy
from dm_lib.evaluate.predictions import (
    Predictions,
    as_cases,
)
from dm_lib.learn.split import TRAINING, with_split
from dm_lib.model.scored import ranked_column, score_columns
from dm_lib.model.task import Task
from dm_lib.project.modeling import Candidate
from dm_lib.project.watch.batches import Batches
from dm_lib.store.records import Batch, Design
from dm_lib.store.snapshots import Snapshots

_TELLING = 0.98  # of the rows must differ, or like rows may just be like people
_MUCH = 0.1
_SAME_OUTCOMES = 0.95  # as a correlation


@dataclass(frozen=True)
class Ledger:
    files: Snapshots
    batches: Batches

    def predictions(self, db: Db, batch: Batch) -> Predictions:
        """The eligible rows, weighted as in training. An outcome is NaN if it is unknown or tells nothing."""
        candidate, rows = self.batches.scorer(batch), self.batches.rows(batch)
        task, economics = candidate.design.task, self.batches.deployment(batch).policy.economics
        scores = stored_scores(db, task, self.batches.scored(batch))
        outcome = amount = np.full(batch.rows, np.nan)
        if batch.followed:
            query = f"SELECT if(contacted, NULL, {OUTCOME}) AS o, amount FROM {self.outcomes(batch)}"
            outcome, amount = db.arrays(query)
        weight = numbers(db, rows, candidate.design.settings.weight, 1.0)
        found = Predictions.of(task, outcome, scores, as_cases(np.nan_to_num(weight)))
        if economics and task.classes:
            found = replace(found, value=self._values(db, batch, amount))
        return found.rows(~np.isnan(task.ranked(scores)) & (weight > 0))

    def outcomes(self, batch: Batch, by_list: bool = False) -> str:
        """Text that can follow FROM: each row's OUTCOME by the rule for absent keys, `amount` and `contacted`.

        That is by a campaign; or `by_list`, by the policy.
        """
        assert batch.followed
        table = self.files.table(batch.followed.table).numbered.sql
        outcome = "outcome" if batch.followed.absent == "unknown" else "coalesce(outcome, 0)"
        listed = f"({ROW} IN (SELECT {ROW} FROM {self.batches.contacts(batch).sql}))"
        if batch.followed.absent == "no if contacted":
            # Where only the yeses of the others are known, counting them would give a rate of 100%.
            approves = self.batches.deployment(batch).policy.approves
            outcome = f"CASE WHEN {listed} <> {approves} THEN {outcome} END"
        cells = f"{outcome}::DOUBLE AS {OUTCOME}, amount, {listed if by_list else 'contacted'} AS contacted"
        return f"(SELECT {cells} FROM {table} ORDER BY {ROW})"

    def labelled(self, db: Db, batch: Batch) -> Relation | None:
        """The rows that a model could learn from, with the target filled in; None if there are none.

        They are eligible, from a sound feed, and have an outcome whose window has closed. Where acting has changed
        the outcomes, they are those that the scores are about: for a response the contacted, else the rest.
        """
        followed, deployment = batch.followed, self.batches.deployment(batch)
        if not (batch.inputs and batch.scored and followed) or followed.open_until or batch.verdict.broken:
            return None
        task, rows = self.batches.scorer(batch).design.task, self.batches.rows(batch)
        cells = {c: f"r.{sql.name(c.name)}" for c in rows.columns if fold(c.name) != fold(task.target)}
        classes = ", ".join(map(sql.literal, task.classes))
        target = Column(task.target, "text" if classes else "number")
        cells[target] = f"[{classes}][o.{OUTCOME}::INT + 1]" if classes else f"o.{OUTCOME}"
        economics = deployment.policy.economics
        if realised := economics and task.classes and economics.realised_column:
            own = rows.find(realised)
            given = f"TRY_CAST({cells.pop(own)} AS DOUBLE)" if own else "NULL"
            cells[Column(realised, "number")] = f"coalesce(o.amount, {given})"
        treated = bool(batch.delivered and batch.delivered.treatment)
        wanted = (treated or bool(followed.campaign)) and predicts_response(deployment.policy)
        scores = f"(SELECT {ranked_column(task).sql} AS score FROM {self.batches.scored(batch).sql})"
        found = f"""(SELECT {", ".join(f"{cell} AS {sql.name(c.name)}" for c, cell in cells.items())}
            FROM {rows.sql} r POSITIONAL JOIN {self.outcomes(batch, treated)} o POSITIONAL JOIN {scores} s
            WHERE o.{OUTCOME} NOTNULL AND s.score NOTNULL AND o.contacted = {wanted})"""
        return Relation(found, tuple(cells)) if db.rows(f"FROM {found} LIMIT 1") else None

    def trained_on(self, db: Db, batch: Batch, candidate: Candidate) -> np.ndarray:
        """Whether each row is among the model's training rows, by its key and inputs."""
        design, rows = candidate.design, self.batches.rows(batch)
        names = [name for name in (design.key, *candidate.result.inputs) if name and rows.find(name)]

        # Text is slow to make, so only a column whose type has changed, such as a key, is compared as that.
        kinds = {column.name: column.plain.type for column in design.table.columns}
        casts = {name: "::VARCHAR" * (rows.column(name).plain.type != kinds[name]) for name in names}

        def hashed(side: Relation) -> str:
            return f"hash({', '.join(side.column(name).plain_sql + casts[name] for name in names) or 'NULL'})"

        came_after = not batch.first or candidate.run.id < batch.first
        if came_after and not (batch.followed and self._repeats_training(db, batch, design, hashed)):
            return np.zeros(batch.rows, bool)
        training = with_split(self.files.table(design.table), self.files.path(design.split_file)).where(
            TRAINING
        )
        theirs = f"SELECT {hashed(training)} FROM {training.sql}"
        return db.arrays(f"SELECT {hashed(rows)} IN ({theirs}) FROM {rows.sql} ORDER BY {ROW}")[0]

    def _repeats_training(
        self, db: Db, batch: Batch, design: Design, hashed: Callable[[Relation], str]
    ) -> bool:
        """Whether the batch has much of a sample of the training rows, with the outcomes that they had then."""
        sample, rows = self.files.table(design.sample), self.batches.rows(batch)
        then = f"(SELECT {hashed(sample)} AS h, {design.task.outcome(sample)} AS before FROM {sample.sql})"
        now = f"(FROM (SELECT {hashed(rows)} AS h FROM {rows.sql}) POSITIONAL JOIN {self.outcomes(batch)})"
        if db.value(f"SELECT count(DISTINCT h) FROM {then}") < _TELLING * sample.rows:
            return False
        found, agreement = db.row(
            f"SELECT count(DISTINCT h), {sql.finite(f'corr(before, {OUTCOME})')} FROM {now} JOIN {then} USING (h)"
        )
        expected = sample.rows * min(1, rows.rows / design.counts.training)
        return bool(found >= _MUCH * expected and (agreement or 0) >= _SAME_OUTCOMES)

    def _values(self, db: Db, batch: Batch, amount: np.ndarray) -> np.ndarray | None:
        """What a hit in each row is worth, in the unit that the economics multiply it by."""
        economics, given = self.batches.deployment(batch).policy.economics, not np.isnan(amount).all()
        assert economics
        if not economics.value_column:
            return amount / economics.usual_value if given and economics.usual_value else None
        value = numbers(db, self.batches.rows(batch), economics.value_column, np.nan)
        if economics.realised_column:
            value = np.where(np.isnan(amount), value, amount)
        return value


def numbers(db: Db, rows: Table, name: str | None, otherwise: float) -> np.ndarray:
    """The named column, with NaN in its gaps; or one number throughout, if the rows do not have it."""
    if not (column := rows.find(name) if name else None):
        return np.full(rows.rows, otherwise)
    return db.arrays(f"SELECT {sql.finite(f'TRY_CAST({column.sql} AS DOUBLE)')} FROM {rows.sql}")[0]


def stored_scores(db: Db, task: Task, table: Table) -> np.ndarray:
    columns = db.arrays(f"SELECT {', '.join(sql.name(c.name) for c in score_columns(task))} FROM {table.sql}")
    return np.column_stack(columns) if len(columns) > 1 else columns[0]


def predicts_response(policy: Policy) -> bool:
    """Whether the scores are about what happens to a row that is acted on, and not to one that is left alone."""
    return not policy.economics or policy.economics.kind == "response"
