"""Cross-validated training, with the recipe refitted in every fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version

import numpy as np

from dm_lib import __version__
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress
from dm_lib.core.table import DRAW, FOLD, OUTCOME, ROW, Relation
from dm_lib.learn.calibrate import calibrate
from dm_lib.learn.importance import reliance
from dm_lib.learn.learner import Learned
from dm_lib.learn.registry import AnyLearner
from dm_lib.learn.split import period_of
from dm_lib.learn.trials import Attempt, Trial, Tried, run_trials
from dm_lib.model.model import Model, Provenance
from dm_lib.model.predictor import Calibration
from dm_lib.model.task import Task
from dm_lib.prepare.population import Population
from dm_lib.prepare.step import Step

MOST_ROWS = 1_000_000
MOST_CELLS = 100_000_000
LATER_SHARE = 0.2


@dataclass(frozen=True)
class Lesson:
    """What to learn, and from which rows. They carry ROW, OUTCOME, FOLD and DRAW."""

    task: Task
    population: Population | None
    rows: Relation
    steps: Sequence[Step]
    seed: int
    time: str | None = None
    """SQL that orders the rows in time, if the models should also be tried on a later period."""
    window: int = 0
    """The days that an outcome takes to be known, which must pass before that period."""


@dataclass(frozen=True)
class Trained:
    """A final model, with scores for training rows from models that had not seen them."""

    learner: AnyLearner
    model: Model
    rows: np.ndarray
    scores: np.ndarray
    later: tuple[np.ndarray, np.ndarray] | None
    """Scores and outcomes of the latest rows, from a model of the earlier ones."""
    seconds: float


def train(
    db: Db, lesson: Lesson, learners: Sequence[AnyLearner], progress: Progress
) -> tuple[list[Trained], list[str]]:
    """Train each learner on the same folds. Also gives the reasons of any learner that could not run."""
    progress(0, "Reading the training rows")
    rows = _load(db, lesson)
    is_later, is_earlier = "__period = 'later'", "__period = 'earlier'"
    position, outcome, fold, later, earlier = db.arrays(
        f"SELECT {ROW}, {OUTCOME}, {FOLD}, {is_later}, {is_earlier} FROM {rows.sql}"
    )
    folds = np.unique(fold)
    trials = [Trial("all training rows", "true", "false")]
    trials += [
        Trial(f"fold {n} of {len(folds)}", f"{FOLD} <> {k}", f"{FOLD} = {k}") for n, k in enumerate(folds, 1)
    ]
    if all(np.unique(outcome[side]).size == 2 for side in (later, earlier)):
        trials.append(Trial("a later period", is_earlier, is_later))
    tried = run_trials(db, rows, lesson.steps, learners, trials, lesson.seed, progress)

    trained, refusals = [], []
    for learner, *results in zip(learners, *(trial.attempts for trial in tried), strict=True):
        attempts = [result for result in results if isinstance(result, Attempt)]
        if len(attempts) < len(results):
            refusals.append(next(str(result) for result in results if isinstance(result, UserError)))
            continue
        margin = np.empty(len(outcome))
        for k, attempt in zip(folds, attempts[1:], strict=False):
            margin[fold == k] = attempt.margins
        provenance = Provenance(learner.name(), len(outcome), lesson.seed, _versions())
        model = _model(lesson, tried[0], attempts[0].learned, calibrate(margin, outcome), provenance)
        out_of_time = (attempts[-1].margins, outcome[later]) if len(trials) > len(folds) + 1 else None
        scores, seconds = model.calibration.probability(margin), sum(attempt.seconds for attempt in attempts)
        trained.append(Trained(learner, model, position, scores, out_of_time, seconds))
    if not trained:
        raise UserError(refusals[0])
    return trained, refusals


def _model(
    lesson: Lesson, final: Tried, learned: Learned, calibration: Calibration, provenance: Provenance
) -> Model:
    _check_plain_form(learned, final.sample)
    importance = reliance(learned.original, final.sample, list(final.prepared.origins.values()))
    return Model(
        lesson.task,
        lesson.population,
        final.prepared.recipe,
        learned.predictor,
        calibration,
        importance,
        provenance,
    )


def _load(db: Db, lesson: Lesson) -> Relation:
    """The rows in memory, sampled if they are very many, and in an order that re-sorting the file keeps."""
    limit = min(MOST_ROWS, MOST_CELLS // max(1, len(lesson.rows.columns)))
    sample = f"(SELECT * FROM {lesson.rows.sql} ORDER BY {DRAW}, {ROW} LIMIT {limit})"
    db.run(f"CREATE OR REPLACE TEMP TABLE sample AS {sample}")
    period = period_of("sample", lesson.time, LATER_SHARE, lesson.window) if lesson.time else "'earlier'"
    db.run(
        f"CREATE OR REPLACE TEMP TABLE periods AS SELECT *, {period} AS __period FROM sample ORDER BY {DRAW}, {ROW}"
    )
    db.run("DROP TABLE sample")
    return Relation("periods", lesson.rows.columns)


def _check_plain_form(learned: Learned, sample: np.ndarray) -> None:
    """The stored form must score as the original does, also on gaps that training never had."""
    gappy = np.where(np.random.default_rng(0).random(sample.shape) < 0.2, np.nan, sample)
    rows = np.concatenate([sample, gappy])
    np.testing.assert_allclose(learned.predictor.margin(rows), learned.original(rows), rtol=1e-6, atol=1e-6)


def _versions() -> dict[str, str]:
    return {"dm-workbench": __version__} | {name: version(name) for name in ("scikit-learn", "lightgbm")}
