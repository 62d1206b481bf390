"""Remarks on what a batch has besides the model's inputs: its keys, weights, values, outcomes, size and date."""

from collections.abc import Iterator, Sequence
from datetime import date
from statistics import median

from dm_lib.core.db import Db
from dm_lib.core.table import Relation, Table
from dm_lib.core.words import count, listing, number
from dm_lib.evaluate.policy import Policy
from dm_lib.model.task import Task, class_label
from dm_lib.monitor.drift import UNIT_FACTOR
from dm_lib.store.records import Batch, Design

_FAR_FEWER = 0.25  # of the usual rows
_USUAL_BATCHES = 5


def oddities(
    db: Db,
    batch: Batch,
    rows: Table,
    design: Design,
    training: Relation,
    policy: Policy,
    earlier: Sequence[Batch],
) -> Iterator[str]:
    if design.key:
        yield from _keys(db, rows, design.key, design.counts.grouped or design.settings.by_time)
    if weight := rows.find(design.settings.weight or ""):
        weighed = db.value(f"SELECT count(*) FROM {rows.sql} WHERE TRY_CAST({weight.sql} AS DOUBLE) > 0")
        if weighed < rows.rows:
            yield f"“{weight.name}” is not above zero in {count(rows.rows - weighed, 'row')}, which count for nothing."
    if policy.value_column and not rows.find(policy.value_column):
        yield f"The batch lacks “{policy.value_column}”, so every row was ranked as if of average value."
    elif policy.economics and policy.economics.value_column:
        yield from _values(db, rows, training, policy.economics.value_column)
    yield from _outcomes(db, rows, design.task)
    sizes = [each.rows for each in earlier if not each.period][-_USUAL_BATCHES:]
    if len(sizes) > 1 and not batch.period and batch.rows < _FAR_FEWER * min(sizes):
        yield f"The batch has {count(batch.rows, 'row')}, where the last ones had about {median(sizes):,.0f}."
    if batch.days and batch.days[0] > date.today():
        yield f"The batch is dated {batch.days[0]}, which is yet to come."


def strays(db: Db, rows: Relation, task: Task) -> list[tuple[str, int]]:
    """The commonest values of the target that are no outcome, with their rows."""
    target = rows.column(task.target)
    unread = f"FROM {rows.sql} WHERE {class_label(target)} <> '' AND {task.outcome(rows)} ISNULL"
    return db.rows(
        f"SELECT {class_label(target)}[:40], count(*) {unread} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 3"
    )


def _keys(db: Db, rows: Table, name: str, may_repeat: bool) -> Iterator[str]:
    key = rows.find(name)
    given, distinct = (
        db.row(f"SELECT count({key.sql}), count(DISTINCT {key.sql}) FROM {rows.sql}") if key else (0, 0)
    )
    if given < rows.rows:
        which = count(rows.rows - given, "row") if given else "the batch"
        yield f"There is no “{name}” in {which}, so later outcomes cannot be joined there."
    if distinct < given and not may_repeat:
        yield f"“{name}” repeats in {count(given - distinct, 'row')}, and each of them counts."


def _values(db: Db, rows: Relation, training: Relation, name: str) -> Iterator[str]:
    if not ((own := rows.find(name)) and own.numeric):
        return
    now, then = (
        db.value(f"SELECT avg(abs(nullif({side.column(name).sql}, 0))) FROM {side.sql}")
        for side in (rows, training)
    )
    if now and then and max(now / then, then / now) >= UNIT_FACTOR:
        yield f"“{name}” averages {number(now)}, against {number(then)} in training. Check its units."


def _outcomes(db: Db, rows: Relation, task: Task) -> Iterator[str]:
    if not rows.find(task.target):
        return
    wanted = listing(task.classes[::-1], last="or") or "a number"
    if not db.value(f"SELECT count({task.outcome(rows)}) FROM {rows.sql}"):
        yield f"No row has {wanted} in “{task.target}”, so no outcome was checked there."
    elif found := strays(db, rows, task):
        values, some = listing(value for value, _ in found), count(sum(n for _, n in found), "row")
        yield f"“{task.target}” has {values} in {some}. Only {wanted} counts as an outcome."
