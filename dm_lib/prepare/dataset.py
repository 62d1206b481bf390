"""A dataset definition: the table steps that make a new table from named ones."""

import uuid
from dataclasses import dataclass, replace
from typing import cast

from msgspec import Struct

from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress, silent
from dm_lib.core.table import ROW, Column, Relation
from dm_lib.prepare.recipe import StepError
from dm_lib.prepare.table_step import Applied, Setting
from dm_lib.prepare.tables.registry import AnyTableStep


class Dataset(Struct, frozen=True, forbid_unknown_fields=True):
    """A base table, and the steps that change it."""

    base: str
    steps: tuple[AnyTableStep, ...] = ()

    @property
    def sources(self) -> tuple[str, ...]:
        others = (name for step in self.steps if step.enabled for name in step.tables)
        return tuple(dict.fromkeys([self.base, *others]))


class Effect(Struct, frozen=True):
    """What one step did: the table after it, and which of its columns are new."""

    rows: int
    columns: tuple[Column, ...]
    added: tuple[str, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Assembly:
    """Rows that carry ROW, with the definition as it must be replayed."""

    rows: Relation
    dataset: Dataset
    effects: tuple[Effect, ...]


def assemble(dataset: Dataset, setting: Setting, progress: Progress = silent) -> Assembly:
    rows, steps, effects = setting.table(dataset.base), [], []
    for position, step in enumerate(dataset.steps):
        progress(position / len(dataset.steps), step.describe())
        applied = run_step(position, step, rows, setting) if step.enabled else Applied(rows)
        added = tuple(name for name in applied.rows.names if not rows.find(name))
        rows = applied.rows
        size = setting.db.value(f"SELECT count(*) FROM {rows.sql}")
        effects.append(Effect(size, rows.columns, added, (*applied.notes, *applied.warnings)))
        steps.append(applied.settled or step)
    return Assembly(
        rows, Dataset(dataset.base, cast("tuple[AnyTableStep, ...]", tuple(steps))), tuple(effects)
    )


def run_step(position: int, step: AnyTableStep, rows: Relation, setting: Setting) -> Applied:
    """Apply the step and store its rows, so that queries do not nest and nothing is worked out twice."""
    try:
        applied = step.apply(rows, setting)
    except UserError as refusal:
        raise StepError(position, step.title, str(refusal)) from None
    return replace(applied, rows=_stored(setting.db, applied.rows))


def in_order(rows: Relation) -> str:
    """A SELECT of rows that carry ROW, in its order and without it."""
    return f"{rows.query} ORDER BY {ROW}"


def _stored(db: Db, rows: Relation) -> Relation:
    name = f"step_{uuid.uuid4().hex}"
    db.run(f"CREATE TEMP TABLE {name} AS FROM {rows.sql}")
    return Relation(name, rows.columns)
