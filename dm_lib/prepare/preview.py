"""What a recipe does to a sample of the training rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

from dm_lib.core import sql
from dm_lib.core.db import Db, connect
from dm_lib.core.expr import reads, to_sql
from dm_lib.core.table import DRAW, ROW, Column, Relation, Table
from dm_lib.prepare.recipe import FINISHING, Fitted, Prepared, conform, fit_recipe
from dm_lib.prepare.step import CARRIED, Fit, Step
from dm_lib.profile.results import Result
from dm_lib.profile.views import Bar, Histogram

if TYPE_CHECKING:
    import pyarrow as pa

MOST_ROWS = 20_000
MOST_CELLS = 2_000_000
SHOWN_ROWS = 100

Distribution = tuple[Bar | Histogram, Result]


@dataclass(frozen=True)
class StepPreview:
    fit: Fit
    unknown: Sequence[str]
    unsuited: Sequence[str]
    before: tuple[Column, ...]
    after: tuple[Column, ...]
    rows_before: int
    rows_after: int
    changed: tuple[str, ...]
    """The columns that were already there and now have another value somewhere."""
    rows_changed: int

    @property
    def sources(self) -> dict[str, frozenset[str]]:
        """For each column that the step wrote, those that it was made from."""
        return {output.column.name: reads(output.expr) for output in self.fit.transform.outputs}

    @property
    def reads(self) -> frozenset[str]:
        return frozenset(self.fit.transform.drops).union(*self.sources.values())


@dataclass(frozen=True)
class Preview:
    steps: tuple[StepPreview, ...]
    """One for each step, then one for each of FINISHING."""
    before: pa.Table
    after: pa.Table


def write_sample(db: Db, training: Relation, path: Path) -> Table:
    """The random training rows that previews are fitted on. They keep their ROW as a stored column."""
    most = min(MOST_ROWS, MOST_CELLS // len(training.columns))
    chosen = f"FROM {training.sql} ORDER BY hash({DRAW}), {ROW} LIMIT {most}"
    return Table.write(db, f"FROM ({chosen}) ORDER BY {ROW}", path, training.columns)


def preview(steps: Sequence[Step], sample: Relation, classes: Sequence[str]) -> Preview:
    with _fitted([*steps, *FINISHING], sample, classes) as (db, prepared):
        first = Relation(f"(FROM sample LIMIT {SHOWN_ROWS})", sample.columns)
        return Preview(
            steps=tuple(_measure(db, step) for step in prepared.steps),
            before=db.arrow(conform(first, prepared.recipe.inputs).query),
            after=db.arrow(prepared.recipe.apply(first).query),
        )


def distributions(
    steps: Sequence[Step], sample: Relation, classes: Sequence[str], before: str | None, after: str | None
) -> list[Distribution | None]:
    """One column as the last step found it, and one as it left them, each with its extremes."""
    with _fitted(steps, sample, classes) as (db, prepared):
        sides = ((prepared.steps[-1].before, before), (prepared.steps[-1].after, after))
        return [_distribution(db, rows, rows.column(name)) if name else None for rows, name in sides]


def _distribution(db: Db, rows: Relation, column: Column) -> Distribution:
    few = db.value(f"SELECT count(DISTINCT {column.sql}) <= 2 FROM {rows.sql}")
    view = Bar(column.name) if few or column.type == "text" else Histogram(column.name, 30, extremes=True)
    return view, view.run(db, rows)


@contextmanager
def _fitted(steps: Sequence[Step], sample: Relation, classes: Sequence[str]) -> Iterator[tuple[Db, Prepared]]:
    with connect() as db:
        db.run(f"CREATE TEMP TABLE sample AS FROM {conform(sample, sample.columns, CARRIED).sql}")
        yield db, fit_recipe(db, steps, Relation("sample", sample.columns), classes=classes)


def _measure(db: Db, step: Fitted) -> StepPreview:
    types = {column.name: column.type for column in step.before.columns}
    differences = {
        name: f"{to_sql(output.expr)} IS DISTINCT FROM {sql.name(name)}"
        if types[name] == output.column.type
        else "true"
        for output in step.fit.transform.outputs
        if (name := output.column.name) in types
    }
    flags = ", ".join(f"{test} AS d{n}" for n, test in enumerate(["false", *differences.values()]))
    before, rows_changed, _, *differs = db.row(f"""
        SELECT count(*), count_if(list_bool_or([*COLUMNS(*)])), bool_or(COLUMNS(*))
        FROM (SELECT {flags} FROM {step.before.sql})""")
    return StepPreview(
        fit=step.fit,
        unknown=step.unknown,
        unsuited=step.unsuited,
        before=step.before.columns,
        after=step.after.columns,
        rows_before=before,
        rows_after=db.value(f"SELECT count(*) FROM {step.after.sql}") if step.fit.keep else before,
        changed=tuple(compress(differences, differs)),
        rows_changed=rows_changed,
    )
