"""Fitting every learner on several sets of rows, side by side.

Trials share the cores by running at once, a thread each. Letting LightGBM spread one small fit over all
cores instead makes it ten times slower whenever anything else runs.
"""

import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Lock

import numpy as np

from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress
from dm_lib.core.table import DRAW, OUTCOME, Relation
from dm_lib.learn.learner import Examples, Learned, Learner
from dm_lib.model.model import matrices
from dm_lib.prepare.recipe import FINISHING, Prepared, fit_recipe
from dm_lib.prepare.step import Step

_CELLS_IN_MEMORY = 70_000_000
_SAMPLE_ROWS = 2000
_ROWS_FOR_MORE_THREADS = 100_000


@dataclass(frozen=True)
class Trial:
    """Fit on the rows that meet one condition, and predict those that meet the other."""

    name: str
    fitted: str
    tested: str


@dataclass(frozen=True)
class Attempt:
    learned: Learned
    margins: np.ndarray
    seconds: float


@dataclass(frozen=True)
class Tried:
    """One trial's recipe, a sample of its training matrix, and each learner's attempt or refusal."""

    prepared: Prepared
    sample: np.ndarray
    attempts: list[Attempt | UserError]


def run_trials(
    db: Db,
    rows: Relation,
    steps: Sequence[Step],
    learners: Sequence[Learner],
    trials: Sequence[Trial],
    seed: int,
    progress: Progress,
) -> list[Tried]:
    """The recipe is fitted afresh for each trial, on that trial's training rows alone."""
    # Loaded here, or the seconds it takes would count against the first learner.
    import sklearn.linear_model  # noqa: F401
    from threadpoolctl import threadpool_limits

    size, cores = db.value(f"SELECT count(*) FROM {rows.sql}"), os.cpu_count() or 1
    workers = max(1, min(cores, len(trials), _CELLS_IN_MEMORY // (size * max(1, len(rows.columns)))))
    threads = cores // workers if size >= _ROWS_FOR_MORE_THREADS else 1
    db_turn, done = Lock(), list[str]()

    def attempt(
        learner: Learner, trial: Trial, examples: Examples, tested: np.ndarray
    ) -> Attempt | UserError:
        def tick() -> None:
            progress(len(done) / (len(trials) * len(learners)), f"{learner.title}: {trial.name}")

        tick()
        start = time.perf_counter()
        try:
            learned = learner.fit(examples, tick)
            margins = learned.original(tested) if len(tested) else np.empty(0)
            return Attempt(learned, margins, time.perf_counter() - start)
        except UserError as refusal:
            return refusal
        finally:
            done.append(trial.name)

    def run(trial: Trial) -> Tried:
        with db_turn:
            prepared = fit_recipe(db, [*steps, *FINISHING], rows.where(trial.fitted))
            outcome, draw = db.arrays(f"SELECT {OUTCOME}, {DRAW} FROM {prepared.rows.sql}")
            if np.ptp(outcome) == 0:
                raise UserError("The recipe’s row steps leave only one class to learn from. Keep more rows.")
            examples = Examples(_matrix(db, prepared.rows), outcome, draw, seed, threads)
            tested = _matrix(db, prepared.recipe.apply(rows.where(trial.tested)))
        attempts = [attempt(learner, trial, examples, tested) for learner in learners]
        return Tried(prepared, examples.features[:_SAMPLE_ROWS].copy(), attempts)

    with threadpool_limits(threads, "blas"), ThreadPoolExecutor(workers) as pool:
        return list(pool.map(run, trials))


def _matrix(db: Db, features: Relation) -> np.ndarray:
    rows = db.value(f"SELECT count(*) FROM {features.sql}")
    matrix, filled = np.empty((rows, len(features.columns))), 0
    for piece in matrices(db, features):
        matrix[filled : filled + len(piece)] = piece
        filled += len(piece)
    return matrix
