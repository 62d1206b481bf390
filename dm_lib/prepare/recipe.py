"""A recipe is a list of steps. Fitted on training rows, it turns raw rows into a model's features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from msgspec import Struct

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.expr import reads
from dm_lib.core.table import DRAW, OUTCOME, Column, Relation
from dm_lib.core.words import listing
from dm_lib.prepare.step import Fit, Step, Training, Transform
from dm_lib.prepare.steps.days import CountDays
from dm_lib.prepare.steps.encode import Encode
from dm_lib.prepare.steps.exclude import Exclude
from dm_lib.prepare.steps.impute import Impute

AnyStep = Exclude | Impute | Encode | CountDays
STEPS: tuple[type[AnyStep], ...] = get_args(AnyStep)

FINISHING: tuple[Step, ...] = (CountDays(), Encode())
"""Run after every recipe, so that whatever it leaves reaches the learners as numbers."""

_CARRIED = (OUTCOME, DRAW)


class FittedRecipe(Struct, frozen=True):
    """The raw columns that are needed, and the transforms that make the features from them."""

    inputs: tuple[Column, ...]
    transforms: tuple[Transform, ...]

    def apply(self, raw: Relation, carry: tuple[str, ...] = ()) -> Relation:
        """The features of each raw row, in order. They are all DOUBLE, and may be NULL."""
        rows = _plain(conform(raw, self.inputs, carry), carry)
        for transform in self.transforms:
            rows = transform.apply(rows, carry)
        return rows


@dataclass(frozen=True)
class Prepared:
    """A recipe just fitted, with its training rows as the learners should see them."""

    recipe: FittedRecipe
    rows: Relation
    fits: tuple[Fit, ...]
    """One for each step, then one for each of FINISHING."""
    origins: dict[str, frozenset[str]]


def fit_recipe(db: Db, steps: Sequence[Step], training: Relation) -> Prepared:
    """Fit the steps in turn. `training` carries OUTCOME and DRAW, and is all that they learn from."""
    rows = _plain(training, _CARRIED)
    origins = {name: frozenset([name]) for name in rows.names}
    fits = []
    for step in (*steps, *FINISHING):
        fit = step.fit(Training(db, rows, origins)) if step.enabled else Fit(Transform())
        fits.append(fit)
        origins = origins | {
            output.column.name: frozenset().union(*(origins[name] for name in reads(output.expr)))
            for output in fit.transform.outputs
        }
        if fit.transform != Transform():
            rows = (fit.for_training or fit.transform).apply(rows, _CARRIED)
    if not rows.columns:
        raise UserError("The recipe leaves no column to predict from. Exclude fewer, or add columns.")
    recipe = _needed(training.columns, [fit.transform for fit in fits], rows.names)
    return Prepared(recipe, rows, tuple(fits), {name: origins[name] for name in rows.names})


def conform(raw: Relation, inputs: Sequence[Column], carry: tuple[str, ...] = ()) -> Relation:
    """The inputs under their own names, whatever their order and letter case in `raw`."""
    if absent := [column.name for column in inputs if not raw.find(column.name)]:
        raise UserError(f"The model needs {listing(absent)}, which the file lacks. Add what is missing.")
    found = [raw.column(column.name) for column in inputs]
    for wanted, given in zip(inputs, found, strict=True):
        if _plain_type(wanted) != _plain_type(given):
            raise UserError(
                f"“{given.name}” has the type {given.type}, but the model learned it as {wanted.type}. "
                "Export it as it was for training."
            )
    cells = [f"{sql.name(g.name)} AS {sql.name(w.name)}" for w, g in zip(inputs, found, strict=True)]
    columns = tuple(Column(w.name, g.type) for w, g in zip(inputs, found, strict=True))
    return Relation(f"(SELECT {', '.join([*cells, *carry])} FROM {raw.sql})", columns)


def _plain_type(column: Column) -> Column:
    return Column("", "number" if column.numeric else "timestamp" if column.temporal else "text")


def _plain(raw: Relation, carry: tuple[str, ...]) -> Relation:
    """Steps meet three types only: finite numbers, text and timestamps."""
    casts = {"number": "DOUBLE", "timestamp": "TIMESTAMP", "text": "VARCHAR"}
    columns = tuple(Column(column.name, _plain_type(column).type) for column in raw.columns)
    cells = [
        f"{given.sql}::{casts[plain.type]} AS {sql.name(plain.name)}"
        for given, plain in zip(raw.columns, columns, strict=True)
    ]
    return Relation(f"(SELECT {', '.join([*cells, *carry])} FROM {raw.sql})", columns)


def _needed(raw: Sequence[Column], transforms: list[Transform], features: Sequence[str]) -> FittedRecipe:
    """The recipe without the work that no feature depends on, so that scoring asks for fewer columns."""
    live = set(features)
    kept: list[Transform] = []
    for transform in reversed(transforms):
        outputs = tuple(output for output in transform.outputs if output.column.name in live)
        # A replaced column stays live even if its expression ignores it, since it holds a position.
        live = live.union(*(reads(output.expr) for output in outputs))
        if outputs or live & set(transform.drops):
            kept.insert(0, Transform(outputs, tuple(name for name in transform.drops if name in live)))
    return FittedRecipe(tuple(column for column in raw if column.name in live), tuple(kept))
