"""New rows that a model has scored, their order, and the columns that can be added to them."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress
from dm_lib.core.table import ROW, Column, Relation, Table, parquet
from dm_lib.evaluate.policy import Policy
from dm_lib.model.model import Model
from dm_lib.model.scored import with_scores
from dm_lib.project.intake import Intake

Extra = Literal["rank", "decile", "decision", "reasons"]

_REASONS = tuple(Column(f"reason_{n}", "text") for n in (1, 2, 3))


@dataclass(frozen=True)
class Scores:
    """`values` has an entry for each of `intake.rows`, which is NaN for a row that is not eligible."""

    intake: Intake
    model: Model
    key: str | None
    values: np.ndarray

    @property
    def ranked(self) -> np.ndarray:
        return self.model.task.ranked(self.values)

    @property
    def eligible(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.ranked)))

    def worth(self, db: Db, policy: Policy) -> np.ndarray | None:
        """Each row's own value, if the policy ranks by expected value."""
        if not policy.value_column:
            return None
        rows = self.intake.rows
        if not ((column := rows.find(policy.value_column)) and column.numeric):
            raise UserError(
                f"Rows are ranked by expected value, which needs numbers in “{policy.value_column}”. Add them."
            )
        return db.arrays(f"SELECT {column.sql}::DOUBLE FROM {rows.sql}")[0]

    def ranks(self, db: Db, priority: np.ndarray) -> np.ndarray:
        """Each row's place, from 1 for the highest priority; NaN where it has none."""
        rows = self.intake.rows
        db.register("priorities", {"priority": np.ascontiguousarray(priority)})
        ties = f"(SELECT {ROW}, {tie_break(rows, self.key)} AS tie FROM {rows.sql})"
        ranked = f"{ties} POSITIONAL JOIN priorities WHERE priority NOTNULL"
        (order,) = db.arrays(f"SELECT {ROW} FROM {ranked} ORDER BY priority DESC, tie, {ROW}")
        ranks = np.full(len(priority), np.nan)
        ranks[order] = np.arange(1, len(order) + 1)
        return ranks

    def beside(self, db: Db, given: Relation, *more: Relation) -> Relation:
        """The rows as they were given, plus the model's outputs and the columns of `more`."""
        return with_scores(db, given, self.model.task, self.values, self.model.population, more)

    def standing(self, db: Db, policy: Policy, extras: Collection[Extra]) -> Relation:
        """Those of rank, decile and decision that are asked for."""
        if (
            "decision" in extras
            and policy.cutoff is None
            and not (self.model.task.classes or policy.economics)
        ):
            raise UserError(
                "A decision about an amount needs economics. State them on the Business page, and deploy again."
            )
        priority, acted = policy.apply(self.ranked, self.worth(db, policy))
        ranks = self.ranks(db, priority)
        db.register("ranks", {"place": ranks})
        act, leave = map(sql.literal, policy.terms.decisions)
        cells = {
            Column("rank", "integer"): "place::BIGINT",
            Column(
                "decile", "integer"
            ): f"(place::BIGINT - 1) * 10 // {max(1, np.count_nonzero(ranks > 0))} + 1",
            Column(
                "decision", "text"
            ): f"CASE WHEN place <= {acted} THEN {act} WHEN place > {acted} THEN {leave} END",
        }
        wanted = {column: cell for column, cell in cells.items() if column.name in extras}
        select = ", ".join(f"{cell} AS {sql.name(column.name)}" for column, cell in wanted.items())
        return Relation(f"(SELECT {select} FROM ranks)", tuple(wanted))

    def reasons(self, db: Db, sample: Relation, weight: str, path: Path, progress: Progress) -> Relation:
        """Each eligible row's main reasons in words, against a sample of training rows."""
        import pyarrow as pa
        from pyarrow.parquet import ParquetWriter

        from dm_lib.explain.background import Background
        from dm_lib.explain.reasons import Explainer

        explainer = Explainer(db, self.model, Background.of(db, self.model, sample, weight))
        schema, scored, done = pa.schema({c.name: pa.string() for c in _REASONS}), ~np.isnan(self.ranked), 0
        with ParquetWriter(path, schema) as writer:
            for batch in explainer.batches(db, self.intake.rows):
                progress(done / len(scored), "Finding each row’s main reasons")
                found = [
                    row * bool(has)
                    for row, has in zip(batch.reasons(len(_REASONS)), scored[done:], strict=False)
                ]
                columns = [
                    [str(row[n]) if n < len(row) else None for row in found] for n in range(len(_REASONS))
                ]
                writer.write_table(pa.table(columns, schema=schema))
                done += len(found)
        return Relation(parquet(path), _REASONS)


def tie_break(rows: Table, key: str | None) -> str:
    """SQL that puts rows of equal score in an order that looks random, and that with a key survives re-sorting."""
    column = rows.find(key) if key else None
    identity = f"coalesce(trim({column.sql}::VARCHAR), {ROW}::VARCHAR)" if column else f"{ROW}::VARCHAR"
    return f"md5_number_lower({identity})"
