"""Verdicts on amounts and on many classes, with generated outcomes whose truth is known."""

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn import metrics

from dm_lib.evaluate.measures import skill
from dm_lib.evaluate.predictions import Predictions
from dm_lib.model.task import ManyClasses, Regression, TwoClasses
from dm_lib.monitor.delivered import Delivered, deliver
from dm_lib.monitor.drift import Drift
from dm_lib.monitor.promise import read
from dm_lib.monitor.verdict import judge

AMOUNT, KIND = Regression("y"), ManyClasses("y", "d", ("a", "b", "c", "d"))


def prices(rng, rows, factor=1, noise=0.25):
    mean = rng.lognormal(5, 0.6, rows)
    return Predictions.of(AMOUNT, factor * mean * rng.lognormal(-(noise**2) / 2, noise, rows), mean)


def claims(rng, rows):
    """Nearly all zero, with a long tail."""
    chance = rng.uniform(0.01, 0.1, rows)
    return Predictions.of(AMOUNT, (rng.random(rows) < chance) * rng.lognormal(-0.5, 1, rows), chance)


def changes(rng, rows, shift=0):
    mean = rng.normal(size=rows)
    return Predictions.of(AMOUNT, mean + shift + rng.standard_t(4, rows), mean)


def kinds(rng, rows, sharpness=1.5, shift=0, kept=1):
    margins = sharpness * rng.normal(size=(rows, 4)) + [1, 0.5, 0, -2]
    true = kept * margins + [0, 0, shift, 0] + rng.gumbel(size=(rows, 4))
    return Predictions.of(KIND, true.argmax(axis=1) * 1.0, np.exp(margins) / np.exp(margins).sum(1)[:, None])


def clear_kinds(rng, rows):
    return kinds(rng, rows, sharpness=20)


def verdict(batch, validation, promised=None):
    still = Drift(rows=len(batch), columns=(), score=None, absent=(), too_small=False)
    return judge(still, deliver(batch, validation, promised or skill(validation)))


def false_alarms(draw, batches, sizes=(50, 200, 5_000)):
    """The share of unchanged batches that are not fine. Each promise comes from a fifth of the rows."""
    rng, alarms = np.random.default_rng(0), []
    for trained in (300, 5_000):
        for _ in range(batches // 2 // len(sizes)):
            validation = draw(rng, trained)
            promised = skill(validation.rows(np.arange(trained // 5))) or skill(validation)
            alarms += [verdict(draw(rng, rows), validation, promised).level != "fine" for rows in sizes]
    return np.mean(alarms)


@pytest.mark.parametrize("draw", [prices, claims, changes, kinds, clear_kinds])
def test_unchanged_outcomes_leave_half_of_the_allowed_alarms_to_drift(draw):
    assert false_alarms(draw, 420) <= 0.005


@pytest.mark.parametrize(
    ("draw", "change", "level", "words"),
    [
        (prices, {}, "fine", "MAE"),
        (prices, {"factor": 1.3}, "recalibrate", "still predicts as promised"),
        (changes, {"shift": -2}, "recalibrate", "outcomes average -"),
        (prices, {"noise": 0.5}, "retrain", "predicts worse"),
        (prices, {"noise": 0.5, "factor": 1.3}, "retrain", "predicts worse"),
        (kinds, {}, "fine", "log loss"),
        (kinds, {"shift": 1.5}, "recalibrate", "were “c” against"),
        (kinds, {"kept": 0.4}, "retrain", "predicts worse"),
    ],
)
def test_a_change_gets_the_verdict_that_would_mend_it(draw, change, level, words):
    rng = np.random.default_rng(1)
    found = verdict(draw(rng, 2_000, **change), draw(rng, 10_000))
    assert found.level == level
    assert words in found.sentence


def test_weighted_figures_match_scikit_learn():
    rng = np.random.default_rng(2)
    weight = rng.uniform(1, 9, 500)

    def delivered(rows):
        return deliver(Predictions.of(rows.task, rows.outcome, rows.scores, weight), rows, skill(rows))

    def their(metric, rows):
        return pytest.approx(metric(rows.outcome, rows.scores, sample_weight=weight))

    amounts, classes = prices(rng, 500), kinds(rng, 500)
    assert delivered(amounts).amounts.mae.value == their(metrics.mean_absolute_error, amounts)
    assert delivered(amounts).amounts.rmse == their(metrics.root_mean_squared_error, amounts)
    assert delivered(classes).classes.log_loss.value == their(metrics.log_loss, classes)
    two = Predictions.of(TwoClasses("y", "a", "b"), (classes.outcome == 0) * 1.0, classes.scores[:, 0])
    assert delivered(two).rate == pytest.approx(np.average(two.outcome, weights=weight), abs=0.002)


def test_a_large_batch_does_not_fault_a_promise_that_few_rows_made_by_luck():
    lucky = Delivered(50_000, 5_000, 6_500, 0.75, 2.6, 0.8, 3.4, shortfall=0.2)
    assert (read(lucky).skill, bool(read(lucky).level)) == ("worse", True)
    doubted = read(replace(lucky, basis=(60, 540)))
    assert (doubted.skill, doubted.level) == ("unclear", "")


def test_a_regression_that_explains_nothing_is_not_called_fine():
    rng = np.random.default_rng(0)
    batch, validation = (
        Predictions.of(AMOUNT, rng.normal(9, 1, n), rng.normal(9, 0.01, n)) for n in (500, 5000)
    )
    assert "no more than chance" in verdict(batch, validation).sentence
