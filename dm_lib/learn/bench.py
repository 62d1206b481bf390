"""Training rows made ready for the learners, with the recipe fitted afresh for every fold."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.expr import reads
from dm_lib.core.formula.parser import over, parse
from dm_lib.core.progress import Progress
from dm_lib.core.table import DRAW, FOLD, OUTCOME, ROW, Column, Relation
from dm_lib.learn.examples import Examples, Feature
from dm_lib.learn.learner import Fold, Folds, Learner
from dm_lib.learn.split import period_of
from dm_lib.model.model import matrices
from dm_lib.model.task import Task
from dm_lib.prepare.population import Population
from dm_lib.prepare.recipe import FINISHING, FittedRecipe, fit_recipe
from dm_lib.prepare.step import Output, Step

MOST_ROWS = 1_000_000
MOST_CELLS = 100_000_000
LATER_SHARE = 0.2

_DRAWS = 2**32
_CELLS_IN_MEMORY = 10_000_000  # a larger matrix is kept in a file, since every fold has one


@dataclass(frozen=True)
class Lesson:
    """What to learn, and from which rows. They carry ROW, OUTCOME, FOLD and DRAW."""

    task: Task
    population: Population | None
    rows: Relation
    count: int
    steps: Sequence[Step]
    seed: int
    weight: str = "1"
    """SQL for a row's weight."""
    time: str | None = None
    """SQL that orders the rows in time, if the models should also be tried on a later period."""
    window: int = 0
    """The days that an outcome takes to be known, which must pass before a later period."""
    in_order: bool = False
    """Whether the folds are periods, each of which is predicted from the earlier ones."""

    @property
    def most(self) -> int:
        """How many of the rows any learner gets."""
        return min(self.count, MOST_ROWS, MOST_CELLS // max(1, len(self.rows.columns)))


@dataclass(frozen=True)
class Bench:
    lesson: Lesson
    recipe: FittedRecipe
    stated: dict[str, Output]
    everything: Examples
    """What a final model learns from."""
    rows: int
    """How many of the lesson's rows those come from."""
    folds: Folds
    positions: np.ndarray
    """The ROW of each of the folds' tested rows."""
    later: Fold | None

    @property
    def tested(self) -> Relation:
        """The raw rows that the folds are cut from."""
        return Relation("sample", self.lesson.rows.columns)

    def recipe_for(self, learner: Learner) -> FittedRecipe:
        recipe = self.recipe if learner.reads_recipe else FittedRecipe((), ())
        extras = [self.stated[formula] for formula in dict.fromkeys(learner.formulas)]
        return recipe.followed_by(extras, self.lesson.rows.columns)


def stated_feature(formula: str, rows: Relation) -> Output:
    """A learner's own formula as a column of numbers."""
    expr, type = parse(formula, rows.columns).as_column()
    if type != "number" or not reads(expr):
        raise UserError(
            f"“{formula}” must give a number or a condition from the table’s columns. Rewrite it."
        )
    return Output(Column(formula, type), expr)


class Benches:
    """Makes benches from random samples of a lesson's rows. Rows that share a key are sampled together."""

    def __init__(self, db: Db, lesson: Lesson, formulas: Sequence[str], tick: Callable[[], None]) -> None:
        self._db, self._lesson, self._tick = db, lesson, tick
        self._stated = {formula: stated_feature(formula, lesson.rows) for formula in formulas}
        self._validated = 0

    def cross_validated(self, rows: int, progress: Progress) -> Bench:
        """About so many rows, of which each fold is predicted from the others."""
        self._validated = self._load("sample", rows)
        lesson, sample = self._lesson, Relation("sample", self._lesson.rows.columns)
        numbers = [k for (k,) in self._db.rows(f"SELECT DISTINCT {FOLD} FROM sample ORDER BY 1")]
        sides = [(self._before(k), f"{FOLD} = {k}") for k in numbers[lesson.in_order :]]
        parts, positions = [], []
        for n, (fitted, tested) in enumerate(sides):
            progress(n / (len(sides) + 1), f"Fitting the recipe in fold {n + 1} of {len(sides)}")
            parts.append(self._fold(sample.where(fitted), sample.where(tested))[0])
            positions += self._db.arrays(f"SELECT {ROW} FROM {sample.where(tested).sql}")
        progress(len(sides) / (len(sides) + 1), "Fitting the recipe on all training rows")
        everything, recipe = self._fitted(sample)
        later = None if lesson.in_order else self._later(sample, sample)
        total = self._db.value("SELECT count(*) FROM sample")
        return Bench(
            lesson, recipe, self._stated, everything, total, Folds(parts), np.concatenate(positions), later
        )

    def grown(self, rows: int) -> Bench:
        """Further rows to learn from. One model of them is validated on all those of `cross_validated`."""
        self._load("further", rows, start=self._validated)
        further, sample = (Relation(name, self._lesson.rows.columns) for name in ("further", "sample"))
        fold, recipe = self._fold(further, sample)
        (positions,) = self._db.arrays(f"SELECT {ROW} FROM sample")
        total, later = self._db.value("SELECT count(*) FROM further"), self._later(further, sample)
        return Bench(self._lesson, recipe, self._stated, fold.fitted, total, Folds([fold]), positions, later)

    def _load(self, name: str, rows: int, start: int = 0) -> int:
        """Put the rows in memory, in an order that re-sorting the file keeps. Gives the first DRAW left out."""
        lesson = self._lesson
        end = start + round(_DRAWS * rows / lesson.count)
        wanted = lesson.rows.where(f"{DRAW} >= {start} AND {DRAW} < {end}")
        self._db.run(f"CREATE OR REPLACE TEMP TABLE {name} AS FROM {wanted.sql} ORDER BY {DRAW}, {ROW}")
        return end

    def _before(self, fold: int) -> str:
        """The rows that a fold is predicted from."""
        time, window = self._lesson.time, self._lesson.window
        if not self._lesson.in_order:
            return f"{FOLD} <> {fold}"
        known = (
            f" AND {time} + INTERVAL {window} DAY <= (SELECT min({time}) FROM sample WHERE {FOLD} = {fold})"
        )
        return f"{FOLD} < {fold}" + known * bool(window)

    def _later(self, fitted: Relation, tested: Relation) -> Fold | None:
        """The latest rows, predicted from the earlier ones, if there is an order and both sides allow it."""
        if not (time := self._lesson.time):
            return None
        period = period_of("sample", time, LATER_SHARE, self._lesson.window)
        sides = fitted.where(f"{period} = 'earlier'"), tested.where(f"{period} = 'later'")
        kinds = [self._db.value(f"SELECT count(DISTINCT {OUTCOME}) FROM {side.sql}") for side in sides]
        enough = kinds[0] >= max(2, len(self._lesson.task.classes)) and kinds[1] >= 2
        return self._fold(*sides)[0] if enough else None

    def _fold(self, fitted: Relation, tested: Relation) -> tuple[Fold, FittedRecipe]:
        examples, recipe = self._fitted(fitted)
        return Fold(examples, self._examples(tested, recipe.apply(tested), tested, examples.columns)), recipe

    def _fitted(self, raw: Relation) -> tuple[Examples, FittedRecipe]:
        lesson = self._lesson
        prepared = fit_recipe(self._db, [*lesson.steps, *FINISHING], raw, classes=lesson.task.classes)
        columns = [Feature(name, inputs) for name, inputs in prepared.origins.items()]
        columns += [Feature(formula, reads(made.expr), formula) for formula, made in self._stated.items()]
        examples = self._examples(raw, prepared.rows, prepared.rows, tuple(columns))
        if not examples.complete:
            lacking = "lack one of the classes" if lesson.task.classes else "all have the same target"
            raise UserError(
                f"In one fold, the rows to learn from {lacking}. "
                "Keep more rows in the recipe’s row steps, merge rare classes, or use fewer folds."
            )
        return examples, prepared.recipe

    def _examples(
        self, raw: Relation, prepared: Relation, kept: Relation, columns: tuple[Feature, ...]
    ) -> Examples:
        """`kept` has the working columns of the `prepared` rows, which row steps may have picked from `raw`."""
        lesson = self._lesson
        position, outcome, draw = self._db.arrays(f"SELECT {ROW}, {OUTCOME}, {DRAW} FROM {kept.sql}")
        cells = [lesson.weight, *(over(raw, made.expr) for made in self._stated.values())]
        selected = ", ".join(f"({cell})::DOUBLE AS c{n}" for n, cell in enumerate(cells))
        everyone, *values = self._db.arrays(f"SELECT {ROW}, {selected} FROM {raw.sql} ORDER BY {ROW}")
        weight, *stated = (column[np.searchsorted(everyone, position)] for column in values)

        features, filled = _matrix(len(position), len(columns)), 0
        for piece in matrices(self._db, prepared):
            features[filled : filled + len(piece), : piece.shape[1]] = piece
            filled += len(piece)
        for place, column in enumerate(stated, len(prepared.columns)):
            features[:, place] = column
        features.flags.writeable = False
        examples = Examples(
            features, outcome, weight, draw, columns, lesson.task.classes, lesson.seed, self._tick
        )
        return replace(examples, weight=weight / self._usual_weight)

    @property
    def _usual_weight(self) -> float:
        return float(self._db.value(f"SELECT avg({self._lesson.weight}) FROM sample"))


def _matrix(rows: int, columns: int) -> np.ndarray:
    if rows * columns <= _CELLS_IN_MEMORY:
        return np.empty((rows, columns))
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, float, "w+", shape=(rows, columns)))
