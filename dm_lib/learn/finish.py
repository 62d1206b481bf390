"""From a validated learner to a model that scores raw rows."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

import numpy as np

from dm_lib import __version__
from dm_lib.learn.bench import Bench
from dm_lib.learn.calibrate import calibrate
from dm_lib.learn.examples import Examples
from dm_lib.learn.importance import reliance
from dm_lib.learn.learner import Learned, Learner, Validated
from dm_lib.model.model import Model, Provenance

_ROWS_CHECKED = 300
_ROWS_SHUFFLED = 2000


@dataclass(frozen=True)
class Trained:
    """A final model, with scores for training rows from models that had not seen them."""

    learner: Learner
    model: Model
    bench: Bench
    scores: np.ndarray
    """For the bench's `positions`."""
    later: tuple[np.ndarray, Examples] | None
    """Scores of the latest rows, from a model of the earlier ones, and those rows."""
    why: str
    seconds: float = 0.0


def finish(bench: Bench, found: Validated) -> Trained:
    learner, lesson = found.learner, bench.lesson
    learned, places = learner.learn(bench.everything), learner.reads(bench.everything.columns)
    sample = bench.everything.features[:_ROWS_SHUFFLED, places]
    _check_plain_form(learned, sample[:_ROWS_CHECKED])
    model = Model(
        task=lesson.task,
        population=lesson.population,
        recipe=bench.recipe_for(learner),
        predictor=learned.predictor,
        calibration=calibrate(found.margin, bench.folds.truth),
        importance=reliance(
            learned.predictor.margin, sample, [bench.everything.columns[n].inputs for n in places]
        ),
        provenance=Provenance(learner.name(), bench.rows, lesson.seed, _versions()),
        exhibits=tuple(learned.exhibits()),
    )

    def scores(margin: np.ndarray) -> np.ndarray:
        return lesson.task.scores(model.calibration.of(margin))

    later = None
    if fold := bench.later:
        features = fold.tested.narrowed(learner.reads(fold.tested.columns)).features
        later = scores(learner.learn(fold.fitted).predictor.margin(features)), fold.tested
    return Trained(learner, model, bench, scores(found.margin), later, found.why)


def _check_plain_form(learned: Learned, sample: np.ndarray) -> None:
    """The stored form must score as the original does, also on gaps that training never had."""
    if learned.original:
        gappy = np.where(np.random.default_rng(0).random(sample.shape) < 0.2, np.nan, sample)
        expected = learned.original(rows := np.concatenate([sample, gappy]))
        size = 1 + np.abs(expected).mean()
        np.testing.assert_allclose(learned.predictor.margin(rows), expected, rtol=1e-6, atol=1e-6 * size)


@cache
def _versions() -> dict[str, str]:
    return {"dm-workbench": __version__} | {name: version(name) for name in ("scikit-learn", "lightgbm")}
