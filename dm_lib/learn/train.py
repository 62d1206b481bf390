"""Cross-validated training, with the recipe refitted in every fold."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version

import numpy as np

from dm_lib import __version__
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress, part
from dm_lib.core.table import DRAW, FOLD, OUTCOME, ROW, Relation
from dm_lib.learn.learner import Examples, Learned
from dm_lib.learn.registry import AnyLearner
from dm_lib.model.model import Model, Provenance, matrices
from dm_lib.model.predictor import Calibration
from dm_lib.model.task import Task
from dm_lib.prepare.recipe import Prepared, fit_recipe
from dm_lib.prepare.step import Step

MOST_ROWS = 1_000_000
MOST_CELLS = 100_000_000
LATER_SHARE = 0.2


@dataclass(frozen=True)
class Lesson:
    """What to learn, and from which rows. They carry ROW, OUTCOME, FOLD and DRAW."""

    task: Task
    rows: Relation
    steps: Sequence[Step]
    seed: int
    time: str | None = None
    """SQL that orders the rows in time, if the models should also be tried on a later period."""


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


@dataclass
class _Attempt:
    """One learner's results so far."""

    learner: AnyLearner
    margins: dict[str, np.ndarray] = field(default_factory=dict)
    seconds: float = 0.0
    refusal: UserError | None = None


def train(
    db: Db, lesson: Lesson, learners: Sequence[AnyLearner], progress: Progress
) -> tuple[list[Trained], list[str]]:
    """Train each learner on the same folds. Also gives the reasons of any learner that could not run."""
    progress(0, "Reading the training rows")
    rows = _load(db, lesson)
    position, outcome, fold, later = db.arrays(f"SELECT {ROW}, {OUTCOME}, {FOLD}, __later FROM {rows.sql}")
    folds = np.unique(fold)
    trials = {f"fold {n} of {len(folds)}": f"{FOLD} = {k}" for n, k in enumerate(folds, 1)}
    validation = list(trials)
    if all(np.unique(outcome[side]).size == 2 for side in (later, ~later)):
        trials["a later period"] = "__later"

    attempts = [_Attempt(learner) for learner in learners]
    stages = len(trials) + 1
    for n, (name, tested) in enumerate(trials.items()):
        prepared = fit_recipe(db, lesson.steps, rows.where(f"NOT ({tested})"))
        features = _matrix(db, prepared.recipe.apply(rows.where(tested)))
        stage = part(progress, n / stages, (n + 1) / stages)
        for attempt, learned in _fit(attempts, _examples(db, prepared, lesson.seed), name, stage):
            attempt.margins[name] = learned.original(features)

    prepared = fit_recipe(db, lesson.steps, rows)
    examples = _examples(db, prepared, lesson.seed)
    trained = []
    for attempt, learned in _fit(attempts, examples, "all training rows", part(progress, 1 - 1 / stages, 1)):
        _check_plain_form(learned, examples.features)
        margin = np.empty(len(outcome))
        for k, name in zip(folds, validation, strict=True):
            margin[fold == k] = attempt.margins[name]
        calibration = calibrate(margin, outcome)
        provenance = Provenance(attempt.learner.name(), len(outcome), lesson.seed, _versions())
        importance = _importance(prepared, learned.importance)
        model = Model(lesson.task, prepared.recipe, learned.predictor, calibration, importance, provenance)
        tried = attempt.margins.get("a later period")
        out_of_time = None if tried is None else (tried, outcome[later])
        scores = calibration.probability(margin)
        trained.append(Trained(attempt.learner, model, position, scores, out_of_time, attempt.seconds))
    return trained, [str(attempt.refusal) for attempt in attempts if attempt.refusal]


def calibrate(margin: np.ndarray, outcome: np.ndarray) -> Calibration:
    """Platt scaling, with his softened targets so that separable classes still give a finite slope."""
    from scipy.optimize import minimize
    from scipy.special import expit

    positives = outcome.sum()
    target = np.where(outcome == 1, (positives + 1) / (positives + 2), 1 / (len(outcome) - positives + 2))

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        logit = line[0] * margin + line[1]
        error = expit(logit) - target
        return np.mean(np.logaddexp(0, logit) - target * logit), np.array(
            [np.mean(error * margin), error.mean()]
        )

    bounds = [(0.01, 10), (None, None)]
    best = minimize(loss, [1.0, 0.0], jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12)
    return Calibration(float(best.x[0]), float(best.x[1]))


def _load(db: Db, lesson: Lesson) -> Relation:
    """The rows in memory, sampled if they are very many, and in an order that re-sorting the file keeps."""
    limit = min(MOST_ROWS, MOST_CELLS // max(1, len(lesson.rows.columns)))
    sample = f"(SELECT * FROM {lesson.rows.sql} ORDER BY {DRAW}, {ROW} LIMIT {limit})"
    later = "false"
    if lesson.time:
        last = f"SELECT quantile_disc({lesson.time}, {1 - LATER_SHARE}) FROM sample"
        later = f"coalesce({lesson.time} > ({last}), false)"
    db.run(f"CREATE OR REPLACE TEMP TABLE sample AS {sample}")
    return Relation(f"(SELECT *, {later} AS __later FROM sample)", lesson.rows.columns)


def _matrix(db: Db, features: Relation) -> np.ndarray:
    return np.concatenate(list(matrices(db, features)))


def _examples(db: Db, prepared: Prepared, seed: int) -> Examples:
    outcome, draw = db.arrays(f"SELECT {OUTCOME}, {DRAW} FROM {prepared.rows.sql}")
    return Examples(_matrix(db, prepared.rows), outcome, draw, seed)


def _fit(
    attempts: list[_Attempt], examples: Examples, stage: str, progress: Progress
) -> list[tuple[_Attempt, Learned]]:
    """Fit each learner that has not refused. If all have, the first refusal stands for the run."""
    results = []
    for n, attempt in enumerate(attempts):
        if attempt.refusal:
            continue
        tick = partial(progress, n / len(attempts), f"{attempt.learner.title}: {stage}")
        tick()
        start = time.perf_counter()
        try:
            results.append((attempt, attempt.learner.fit(examples, tick)))
        except UserError as refusal:
            attempt.refusal = refusal
        attempt.seconds += time.perf_counter() - start
    if not results:
        raise attempts[0].refusal or AssertionError("no learner ran")
    return results


def _check_plain_form(learned: Learned, features: np.ndarray) -> None:
    """The stored form must score as the original does, also on gaps that training never had."""
    sample = features[:2000]
    gappy = np.where(np.random.default_rng(0).random(sample.shape) < 0.2, np.nan, sample)
    rows = np.concatenate([sample, gappy])
    np.testing.assert_allclose(learned.predictor.margin(rows), learned.original(rows), rtol=1e-6, atol=1e-6)


def _importance(prepared: Prepared, by_feature: np.ndarray) -> dict[str, float]:
    """The features' importance, handed back to the inputs they came from."""
    shares: Counter[str] = Counter({column.name: 0 for column in prepared.recipe.inputs})
    for origins, share in zip(prepared.origins.values(), by_feature / (by_feature.sum() or 1), strict=True):
        shares.update(dict.fromkeys(origins, share / max(1, len(origins))))
    return {name: float(share) for name, share in shares.most_common()}


def _versions() -> dict[str, str]:
    return {"dm-workbench": __version__} | {name: version(name) for name in ("scikit-learn", "lightgbm")}
