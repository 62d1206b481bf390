"""Calibration, importance, blending and tuning."""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import _sigmoid_calibration
from sklearn.metrics import log_loss

from dm_lib.learn.calibrate import calibrate
from dm_lib.learn.conversions import in_double_precision
from dm_lib.learn.importance import reliance
from dm_lib.learn.loss import loss
from dm_lib.learn.techniques import Boosting, DecisionTree, Forest
from dm_lib.model.links import probability
from tests.learn.examples import examples, folds_of


@given(st.floats(-1e30, 1e30))
def test_a_threshold_splits_doubles_as_single_precision_would(threshold):
    (last,) = in_double_precision(np.array([threshold]))
    assert float(np.float32(last)) <= threshold < float(np.float32(np.nextafter(last, np.inf)))


def test_calibration_matches_scikit_learn():
    rng = np.random.default_rng(0)
    margin = rng.normal(size=3000)
    outcome = (rng.random(3000) < 1 / (1 + np.exp(1 - 0.6 * margin))).astype(float)
    found = calibrate(margin, replace(examples(rows=3000), outcome=outcome))
    slope, offset = _sigmoid_calibration(margin, outcome)
    assert (found.slope, *found.offsets) == pytest.approx((-slope, -offset), abs=1e-4)


def test_many_classes_are_calibrated_back_to_their_rates():
    rng = np.random.default_rng(0)
    true = rng.normal(size=(20_000, 3)) + np.array([1, 0, -1])
    outcome = (rng.random((20_000, 1)) > probability(true).cumsum(axis=1)).sum(axis=1) * 1.0
    truth = replace(examples("many classes", 20_000), outcome=outcome)
    distorted = 2 * true + [0, 3, -1]
    found = calibrate(distorted, truth).of(distorted)
    assert np.abs(probability(found) - probability(true)).max() < 0.02
    assert loss(found, truth) == pytest.approx(log_loss(outcome, probability(found)))


def test_an_input_counts_the_same_however_many_features_it_became():
    a, b, unused = np.random.default_rng(0).normal(size=(3, 2000))
    origins = [frozenset(name) for name in "abbc"]
    shares = reliance(lambda x: x @ [2, 1, 1, 0], np.column_stack([a, b, b, unused]), origins)
    assert shares == pytest.approx({"a": 0.5, "b": 0.5, "c": 0}, abs=0.02)


@pytest.mark.parametrize("learner", [DecisionTree(), Forest(trees=5), Boosting(trees=20)])
def test_an_amount_far_from_zero_is_learned_as_well(learner):
    near = examples("regression")
    far = replace(near, outcome=near.outcome + 1e9)
    errors = [loss(learner.fit(rows).predictor.margin(rows.features), rows) for rows in (near, far)]
    assert errors[1] == pytest.approx(errors[0], rel=0.1)


def test_boosting_prints_nothing_from_a_thread_that_has_not_run_it(capfd):
    def fresh_threads(work, items):
        with ThreadPoolExecutor(1) as pool:
            return list(pool.map(work, items))

    replace(folds_of(examples("regression")), side_by_side=fresh_threads).validated(Boosting(trees=5))
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr().out == ""
