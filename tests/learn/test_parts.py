"""Calibration, importance, blending and tuning."""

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
from dm_lib.model.links import probability
from tests.learn.examples import examples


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
