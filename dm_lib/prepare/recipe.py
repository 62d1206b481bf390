"""A recipe is a list of steps. Fitted on training rows, it turns raw rows into a model's features."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from msgspec import Struct

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError, unknown
from dm_lib.core.expr import Ref, reads
from dm_lib.core.table import DRAW, ROW, Column, Relation, fold, unique_names
from dm_lib.core.words import listing
from dm_lib.prepare.step import CARRIED, Fit, Output, Step, Training, Transform
from dm_lib.prepare.steps.days import CountDays
from dm_lib.prepare.steps.encode import Encode

FINISHING: tuple[Step, ...] = (CountDays(), Encode())
"""Run after a recipe that feeds a model, so that whatever it leaves reaches the learners as numbers."""


class StepError(UserError):
    """A step's refusal, which knows the step's position."""

    def __init__(self, position: int, title: str, cause: str) -> None:
        super().__init__(f"Step {position + 1} ({title}): {cause}")
        self.position = position


class FittedRecipe(Struct, frozen=True):
    """The raw columns that are needed, and the transforms that make the features from them."""

    inputs: tuple[Column, ...]
    transforms: tuple[Transform, ...]

    def apply(self, raw: Relation, carry: tuple[str, ...] = ()) -> Relation:
        """The prepared columns of each raw row, in order."""
        rows = plain(conform(raw, self.inputs, carry), carry)
        for transform in self.transforms:
            rows = transform.apply(rows, carry)
        return rows

    @property
    def origins(self) -> dict[str, frozenset[str]]:
        """Each prepared column, in order, with the raw columns that it is made from."""
        origins = {column.name: frozenset([column.name]) for column in self.inputs}
        for transform in self.transforms:
            made = {o.column.name: _behind(o, origins) for o in transform.outputs}
            origins = {name: raw for name, raw in origins.items() if name not in transform.drops} | made
        return origins

    def followed_by(self, extras: Sequence[Output], raw: Sequence[Column]) -> "FittedRecipe":
        """The recipe with more columns at the end, which are made straight from some of the `raw` ones."""
        if not extras:
            return self
        read = frozenset().union(*(reads(extra.expr) for extra in extras))
        more = tuple(column for column in raw if column.name in read and column not in self.inputs)
        taken = [*(c.name for c in raw), *(o.column.name for t in self.transforms for o in t.outputs)]
        names = unique_names([extra.column.name for extra in extras] * 2, taken)
        final, early = names[: len(extras)], names[len(extras) :]
        first = [
            Output(Column(name, "number"), extra.expr) for name, extra in zip(early, extras, strict=True)
        ]
        last = [Output(Column(name, "number"), Ref(was)) for name, was in zip(final, early, strict=True)]
        opening = Transform(tuple(first), tuple(column.name for column in more))
        return FittedRecipe(
            (*self.inputs, *more), (opening, *self.transforms, Transform(tuple(last), tuple(early)))
        )


@dataclass(frozen=True)
class Fitted:
    """One step just fitted, with the training rows as it found them and as it left them."""

    fit: Fit
    before: Relation
    after: Relation
    unknown: Sequence[str]
    unsuited: Sequence[str]


@dataclass(frozen=True)
class Prepared:
    """A recipe just fitted. Its relations stay valid until the connection fits another."""

    recipe: FittedRecipe
    rows: Relation
    """The training rows as the learners should see them."""
    steps: tuple[Fitted, ...]
    origins: dict[str, frozenset[str]]


def fit_recipe(
    db: Db, steps: Sequence[Step], training: Relation, has_target: bool = True, classes: Sequence[str] = ()
) -> Prepared:
    """Fit the steps in turn. `training` carries ROW, OUTCOME and DRAW, and is all that they learn from.

    If the target has classes, OUTCOME is a place in `classes`.
    """
    rows = plain(training, CARRIED)
    if not db.rows(f"SELECT 1 FROM {rows.sql} LIMIT 1"):
        raise UserError("There are no rows to fit the recipe on. Load a table that has some.")
    origins = {name: frozenset([name]) for name in rows.names}
    fitted = []
    for position, step in enumerate(steps):
        given = Training(db, rows, origins, has_target, classes)
        try:
            fit = step.fit(given) if step.enabled else Fit()
            rows = _kept(db, rows, fit.keep, position) if fit.keep else rows
        except UserError as refusal:
            raise StepError(position, step.title, str(refusal)) from None
        rows = (fit.for_training or fit.transform).apply(rows, CARRIED)
        fitted.append(Fitted(fit, given.rows, rows, given.unknown, given.unsuited))
        origins = origins | {output.column.name: _behind(output, origins) for output in fit.transform.outputs}
    recipe = _needed(training.columns, [each.fit.transform for each in fitted], rows.names)
    if not recipe.inputs:
        raise UserError("The recipe leaves no column to predict from. Exclude fewer, or add columns.")
    return Prepared(recipe, rows, tuple(fitted), {name: origins[name] for name in rows.names})


def refuse_mistyped(steps: Sequence[Step], unmet: Iterable[Sequence[str]], table: Relation) -> None:
    """For a recipe that was typed: refuse a name that neither the table nor an earlier step has.

    `unmet` holds each step's unknown names. Folds may differ in their columns, so fitting only notes them.
    """
    for position, (step, names) in enumerate(zip(steps, unmet, strict=False)):
        for name in names:
            if not table.find(name):
                raise StepError(position, step.title, str(unknown("column", name, table.names)))


def conform(raw: Relation, inputs: Sequence[Column], carry: tuple[str, ...] = ()) -> Relation:
    """The inputs under their own names, whatever their order and letter case in `raw`."""
    given = {fold(column.name): column for column in raw.columns}
    if absent := [column.name for column in inputs if fold(column.name) not in given]:
        raise UserError(f"The recipe needs {listing(absent)}, which the file lacks. Add what is missing.")
    pairs = [(wanted, given[fold(wanted.name)]) for wanted in inputs]
    for wanted, found in pairs:
        if wanted.plain.type != found.plain.type:
            raise UserError(
                f"“{found.name}” has the type {found.type}, but was learned as {wanted.type}. "
                "Export it as it was for training."
            )
    cells = [f"{sql.name(found.name)} AS {sql.name(wanted.name)}" for wanted, found in pairs]
    columns = tuple(Column(wanted.name, found.type) for wanted, found in pairs)
    return Relation(f"(SELECT {', '.join([*cells, *carry])} FROM {raw.sql})", columns)


def plain(raw: Relation, carry: tuple[str, ...]) -> Relation:
    """The rows in the three types that steps meet."""
    cells = [f"{column.plain_sql} AS {sql.name(column.name)}" for column in raw.columns]
    columns = tuple(column.plain for column in raw.columns)
    return Relation(f"(SELECT {', '.join([*cells, *carry])} FROM {raw.sql})", columns)


def _behind(output: Output, origins: Mapping[str, frozenset[str]]) -> frozenset[str]:
    return frozenset().union(*(origins[name] for name in reads(output.expr)))


def _kept(db: Db, rows: Relation, query: str, position: int) -> Relation:
    """A row step's choice, stored so that every later query meets the same rows in the same order."""
    table = f"kept_{position}"
    db.run(f"CREATE OR REPLACE TEMP TABLE {table} AS FROM ({query}) ORDER BY {DRAW}, {ROW}")
    if not db.value(f"SELECT count(*) FROM {table}"):
        raise UserError("No training row is left. Loosen the step, or remove it.")
    return Relation(table, rows.columns)


def _needed(raw: Sequence[Column], transforms: list[Transform], features: Sequence[str]) -> FittedRecipe:
    """The recipe without the work that no feature depends on, so that scoring asks for fewer columns."""
    live, needed = set(features), list[Transform]()
    for transform in reversed(transforms):
        outputs = tuple(output for output in transform.outputs if output.column.name in live)
        # A replaced column stays live even if its expression ignores it, since it holds a position.
        live = live.union(*(reads(output.expr) for output in outputs))
        needed.insert(0, Transform(outputs, transform.drops))
    # Only now is it known which of the dropped columns are there to drop.
    pruned = (Transform(each.outputs, tuple(name for name in each.drops if name in live)) for each in needed)
    inputs = tuple(column for column in raw if column.name in live)
    return FittedRecipe(inputs, tuple(each for each in pruned if each.outputs or each.drops))
