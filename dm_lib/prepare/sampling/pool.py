"""Training rows in memory, in a seeded random order that re-sorting the file keeps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dm_lib.core import sql
from dm_lib.core.expr import tidy_sql
from dm_lib.core.table import DRAW, OUTCOME, ROW, Column, Relation
from dm_lib.core.words import count, percent
from dm_lib.prepare.step import Training
from dm_lib.profile.sample import Variable, fetch

# One step of a Lehmer generator, so that a lot follows neither DRAW's order nor its remainders.
_PRIME, _MULTIPLIER = 2**31 - 1, 1_583_458_089
MOST_TARGETS = 10


@dataclass(frozen=True)
class Pool:
    """All of the training rows or some, shuffled. Text is matched without letter case and outer spaces."""

    variables: Sequence[Variable]
    rows: np.ndarray  # each row's ROW
    outcome: np.ndarray
    lots: np.ndarray  # random integers, equal for copies and for rows that share a key
    total: int  # how many training rows there are
    classes: Sequence[str]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def many(self) -> bool:
        return len(self.classes) > 2

    @property
    def binary(self) -> bool:
        return not self.many and bool(np.isin(self.outcome, (0, 1)).all())

    @property
    def names(self) -> Sequence[str]:
        """Of the classes; none for an amount."""
        return self.classes or (("Negative class", "Positive class") if self.binary else ())

    @property
    def targets(self) -> np.ndarray:
        """The outcome as rows of amounts: itself, or a 0/1 row for each of the commonest of many classes."""
        if not self.many:
            return self.outcome[None]
        places, rows = np.unique(self.outcome, return_counts=True)
        return np.asarray(
            self.outcome == places[np.argsort(-rows, kind="stable")[:MOST_TARGETS], None], float
        )


def shuffle(
    training: Training,
    seed: int,
    columns: Sequence[Column] = (),
    most: int | None = None,
    *,
    even: bool = False,
) -> Pool:
    """The rows, or a random `most` of them. With `even`, those come from the classes as evenly as can be."""
    source = training.rows.sql
    total = training.db.value(f"SELECT count(*) FROM {source}")
    lot = f"(({DRAW} % {_PRIME} + {seed}) * {_MULTIPLIER} % {_PRIME})"
    if most is not None and most < total:
        place = f"{lot} * {_class_size(training)}" if even else lot
        # Finding the last place first spares sorting every column of every row.
        last = training.db.value(f"SELECT {place} FROM {source} ORDER BY 1 LIMIT 1 OFFSET {most - 1}")
        source = training.rows.where(f"{place} <= {last}").sql
    cells = ", ".join([*map(_matched, columns), ROW, OUTCOME, DRAW])
    variables, (rows, outcome, lots) = fetch(
        training.db, Relation(f"(SELECT {cells} FROM {source})", tuple(columns)), [ROW, OUTCOME, lot]
    )
    order = np.random.default_rng(seed).permutation(np.lexsort((rows, lots)))[:most]
    variables = [_reordered(variable, order) for variable in variables]
    return Pool(
        variables, rows[order].astype(int), outcome[order], lots[order].astype(int), total, training.classes
    )


def _class_size(training: Training) -> str:
    """SQL for how many rows are in a row's class, or 1 if the target is an amount."""
    places = range(len(training.classes) or 2)
    counted = ", ".join(f"count_if({OUTCOME} = {place})" for place in places)
    total, *sizes = training.db.row(f"SELECT count(*), {counted} FROM {training.rows.sql}")
    return f"{sizes}[{OUTCOME}::INT + 1]" if sum(sizes) == total else "1"


def _matched(column: Column) -> str:
    name = sql.name(column.name)
    return f"nullif({tidy_sql(column.name)}, '') AS {name}" if column.type == "text" else name


def _reordered(variable: Variable, order: np.ndarray) -> Variable:
    """The variable at these rows. Levels come alphabetically, since first appearance follows the file."""
    values = variable.values[order]
    if variable.levels is None:
        return Variable(variable.column, values)
    places = np.argsort(sorted(range(len(variable.levels)), key=variable.levels.__getitem__))
    known = ~np.isnan(values)
    values[known] = places[values[known].astype(int)]
    return Variable(variable.column, values, sorted(variable.levels))


def keeping(training: Training, pool: Pool, chosen: np.ndarray) -> str:
    """A row step's `keep` for these positions in the pool, each as often as it comes."""
    import pyarrow as pa

    training.db.register("chosen_rows", pa.table({ROW: pool.rows[chosen]}))
    source = training.rows.sql
    if len(pool) < pool.total or np.bincount(pool.rows).max() > 1:
        # An earlier step's copies would each match.
        source = f"(SELECT DISTINCT ON ({ROW}) * FROM {source} SEMI JOIN chosen_rows USING ({ROW}))"
    return f"SELECT * FROM {source} JOIN chosen_rows USING ({ROW})"


def kept(size: int, total: int) -> str:
    """`200 of 400 training rows kept (50%)`."""
    return f"{size:,} of {count(total, 'training row')} kept ({percent(size / total)})"
