"""Training rows made ready for the learners, with the recipe fitted afresh for every fold."""

import os
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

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
from dm_lib.prepare.step import CARRIED, Output, Step

MOST_ROWS = 1_000_000
MOST_CELLS = 100_000_000
LATER_SHARE = 0.2

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_CELLS_AT_WORK = 70_000_000  # over all threads
_DRAWS = 2**32
_SAMPLE = "sample"
_BYTES_IN_MEMORY = 80_000_000  # a larger matrix is kept in a file, since every fold has one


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

    @property
    def threads(self) -> int:
        """How many fits can run at once."""
        return max(1, min(_CORES, _CELLS_AT_WORK // (self.most * max(1, len(self.rows.columns)))))


@dataclass(frozen=True, eq=False)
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
        return Relation(_SAMPLE, self.lesson.rows.columns)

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

    def __init__(
        self, db: Db, lesson: Lesson, formulas: Sequence[str], pool: Executor, tick: Callable[[], None]
    ) -> None:
        self._db, self._lesson, self._pool, self._tick = db, lesson, pool, tick
        self._stated = {formula: stated_feature(formula, lesson.rows) for formula in formulas}
        self._sample, self._validated, self._usual_weight = Relation(_SAMPLE, lesson.rows.columns), 0, 1.0

    def rarest(self) -> float:
        """The share of the rows that the rarest class has; 1 for amounts."""
        lesson = self._lesson
        if not lesson.task.classes:
            return 1.0
        counts = f"SELECT count(*) AS n FROM {lesson.rows.sql} GROUP BY {OUTCOME}"
        return float(self._db.value(f"SELECT min(n) / sum(n) FROM ({counts})"))

    def cross_validated(self, rows: int, progress: Progress) -> Bench:
        """About so many rows, of which each fold is predicted from the others."""
        lesson, sample = self._lesson, self._sample
        self._validated = self._load(_SAMPLE, rows)
        total, self._usual_weight = self._db.row(f"SELECT count(*), avg({lesson.weight}) FROM {_SAMPLE}")
        numbers = [k for (k,) in self._db.rows(f"SELECT DISTINCT {FOLD} FROM {_SAMPLE} ORDER BY 1")]
        sides = [
            (sample.where(self._before(k)), sample.where(f"{FOLD} = {k}")) for k in numbers[lesson.in_order :]
        ]
        later = [] if lesson.in_order else self._later(sample)
        (final, recipe), *cut = self._prepare([(sample, None), *sides, *later], progress)
        folds = [fold for fold, _ in cut]
        positions = np.concatenate([self._positions(tested) for _, tested in sides])
        out_of_time = folds.pop() if later else None
        return Bench(lesson, recipe, self._stated, final.fitted, total, Folds(folds), positions, out_of_time)

    def grown(self, rows: int, progress: Progress) -> Bench:
        """Further rows to learn from. One model of them is validated on all those of `cross_validated`."""
        self._load("further", rows, start=self._validated)
        further = Relation("further", self._lesson.rows.columns)
        (fold, recipe), *later = self._prepare([(further, self._sample), *self._later(further)], progress)
        total, positions = self._db.value("SELECT count(*) FROM further"), self._positions(self._sample)
        out_of_time = later[0][0] if later else None
        return Bench(
            self._lesson, recipe, self._stated, fold.fitted, total, Folds([fold]), positions, out_of_time
        )

    def _load(self, name: str, rows: int, start: int = 0) -> int:
        """Put the rows in memory, in an order that re-sorting the file keeps. Gives the first DRAW left out."""
        end = start + round(_DRAWS * rows / self._lesson.count)
        wanted = self._lesson.rows.where(f"{DRAW} >= {start} AND {DRAW} < {end}")
        self._db.run(f"CREATE OR REPLACE TABLE {name} AS FROM {wanted.sql} ORDER BY {DRAW}, {ROW}")
        return end

    def _positions(self, rows: Relation) -> np.ndarray:
        return self._db.arrays(f"SELECT {ROW} FROM {rows.sql}")[0]

    def _before(self, fold: int) -> str:
        """The rows that a fold is predicted from."""
        time, window = self._lesson.time, self._lesson.window
        if not self._lesson.in_order:
            return f"{FOLD} <> {fold}"
        start = f"(SELECT min({time}) FROM {_SAMPLE} WHERE {FOLD} = {fold})"
        return f"{FOLD} < {fold}" + f" AND {time} + INTERVAL {window} DAY <= {start}" * bool(window)

    def _later(self, fitted: Relation) -> list[tuple[Relation, Relation]]:
        """The earlier rows and the latest, if there is an order in time and both sides allow a trial."""
        if not (time := self._lesson.time):
            return []
        period = period_of(_SAMPLE, time, LATER_SHARE, self._lesson.window)
        sides = fitted.where(f"{period} = 'earlier'"), self._sample.where(f"{period} = 'later'")
        kinds = [self._db.value(f"SELECT count(DISTINCT {OUTCOME}) FROM {side.sql}") for side in sides]
        return [sides] * (kinds[0] >= max(2, len(self._lesson.task.classes)) and kinds[1] >= 2)

    def _prepare(
        self, sides: Sequence[tuple[Relation, Relation | None]], progress: Progress
    ) -> list[tuple[Fold, FittedRecipe]]:
        prepared = list[tuple[Fold, FittedRecipe]]()
        progress(0, "Fitting the recipe in each fold")
        for each in self._pool.map(self._fold, *zip(*sides, strict=True)):
            prepared.append(each)
            progress(len(prepared) / len(sides), "Fitting the recipe in each fold")
        return prepared

    def _fold(self, fitted: Relation, tested: Relation | None) -> tuple[Fold, FittedRecipe]:
        lesson = self._lesson
        with self._db.another() as db:
            prepared = fit_recipe(db, [*lesson.steps, *FINISHING], fitted, classes=lesson.task.classes)
            columns = [Feature(name, inputs) for name, inputs in prepared.origins.items()]
            columns += [Feature(formula, reads(made.expr), formula) for formula, made in self._stated.items()]
            known = self._examples(db, fitted, prepared.rows, tuple(columns))
            if not known.complete:
                lacking = "lack one of the classes" if lesson.task.classes else "all have the same target"
                raise UserError(
                    f"In one fold, the rows to learn from {lacking}. "
                    "Keep more rows in the recipe’s row steps, merge rare classes, or use fewer folds."
                )
            unseen = (
                self._examples(db, tested, prepared.recipe.apply(tested, CARRIED), known.columns)
                if tested
                else known
            )
        return Fold(known, unseen), prepared.recipe

    def _examples(self, db: Db, raw: Relation, prepared: Relation, columns: tuple[Feature, ...]) -> Examples:
        """`prepared` holds the rows that any row steps picked from `raw`."""
        lesson, width = self._lesson, len(prepared.columns)
        cells = [lesson.weight, *(over(raw, made.expr) for made in self._stated.values())]
        selected = ", ".join(f"({cell})::DOUBLE AS c{n}" for n, cell in enumerate(cells))
        everyone, weight, *stated = db.arrays(f"SELECT {ROW}, {selected} FROM {raw.sql} ORDER BY {ROW}")

        with_working = Relation(
            prepared.sql, (*prepared.columns, *(Column(name, "number") for name in CARRIED))
        )
        with tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY) as file:
            working = []
            for piece in matrices(db, with_working):
                places = np.searchsorted(everyone, piece[:, width])
                file.write(np.column_stack([piece[:, :width], *(each[places] for each in stated)]).tobytes())
                working.append(np.array([weight[places] / self._usual_weight, *piece[:, width + 1 :].T]))
            spilled, _ = file.tell() > _BYTES_IN_MEMORY, file.seek(0)
            features = np.asarray(np.memmap(file, float, "r")) if spilled else np.frombuffer(file.read())
        weight, outcome, draw = np.concatenate(working or [np.empty((3, 0))], axis=1)
        features = features.reshape(-1, len(columns))
        return Examples(
            features, outcome, weight, draw.astype(int), columns, lesson.task.classes, lesson.seed, self._tick
        )
