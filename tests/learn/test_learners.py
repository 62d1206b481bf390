"""One contract for every learner."""

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import _sigmoid_calibration
from sklearn.metrics import roc_auc_score

from dm_lib.core.errors import UserError
from dm_lib.learn.calibrate import calibrate
from dm_lib.learn.importance import reliance
from dm_lib.learn.learner import Examples
from dm_lib.learn.learners.tree import DecisionTree, in_double_precision
from dm_lib.learn.registry import LEARNERS
from dm_lib.model.predictor import Predictor, Trees

every_learner = pytest.mark.parametrize("learner", [kind() for kind in LEARNERS.values()], ids=LEARNERS)


def examples(rows=1500, seed=0):
    """The last feature has gaps; the others have none in training."""
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(rows, 4)).round(1)
    outcome = (features[:, 0] + features[:, 3] + rng.normal(size=rows) > 1).astype(float)
    features[rng.random(rows) < 0.2, 3] = np.nan
    return Examples(features, outcome, rng.integers(0, 2**32, rows), seed=1)


def fit(learner, data):
    return learner.fit(data, lambda: None)


@every_learner
def test_it_learns_and_the_same_seed_gives_the_same_model(learner):
    predictor, fresh = fit(learner, examples()).predictor, examples(seed=1)
    assert roc_auc_score(fresh.outcome, predictor.margin(fresh.features)) > 0.8
    assert fit(learner, examples()).predictor == predictor


@every_learner
def test_the_stored_form_scores_as_the_original_on_thresholds_and_new_gaps(learner):
    learned, rng = fit(learner, examples()), np.random.default_rng(2)
    stored = msgspec.json.decode(msgspec.json.encode(learned.predictor), type=Predictor)
    values = [np.nan, 0.0, -0.0, 1e300, -1e300, *np.arange(-3, 3, 0.05)]
    if isinstance(stored, Trees):
        edges = np.array([t for tree in stored.trees for t in tree.threshold if abs(t) < 1e30])
        values += [*edges, *np.nextafter(edges, np.inf), *np.nextafter(edges, -np.inf)]
    features = rng.choice(values, (5001, 4))
    features[rng.random(features.shape) < 0.1] = np.nan
    np.testing.assert_allclose(stored.margin(features), learned.original(features), rtol=1e-9, atol=1e-9)


@every_learner
def test_one_row_scores_as_it_does_in_a_batch(learner):
    predictor, features = fit(learner, examples()).predictor, examples(200, seed=3).features
    assert predictor.margin(features[130:131])[0] == pytest.approx(predictor.margin(features)[130], abs=1e-12)
    assert predictor.margin(features[:0]).shape == (0,)


@every_learner
@pytest.mark.parametrize("value", [1.0, np.nan])
def test_useless_features_give_a_constant_score(learner, value):
    data = Examples(np.full((20, 2), value), np.arange(20) % 2 * 1.0, np.arange(20), seed=1)
    assert np.ptp(fit(learner, data).predictor.margin(data.features)) == 0


@every_learner
def test_huge_values_do_not_stop_it(learner):
    data = examples(300)
    data.features[:3, 1] = [1e300, -1e300, 1e200]
    assert np.isfinite(fit(learner, data).predictor.margin(data.features)).all()


@given(st.floats(-1e30, 1e30))
def test_a_threshold_splits_doubles_as_single_precision_would(threshold):
    last = in_double_precision(threshold)
    assert float(np.float32(last)) <= threshold < float(np.float32(np.nextafter(last, np.inf)))


def test_settings_are_checked():
    with pytest.raises(UserError, match=r"Depth cannot be 0\. Give 1 or more"):
        DecisionTree(depth=0)


def test_calibration_matches_scikit_learn():
    rng = np.random.default_rng(0)
    margin = rng.normal(size=3000)
    outcome = (rng.random(3000) < 1 / (1 + np.exp(1 - 0.6 * margin))).astype(float)
    found, (slope, offset) = calibrate(margin, outcome), _sigmoid_calibration(margin, outcome)
    assert (found.slope, found.offset) == pytest.approx((-slope, -offset), abs=1e-4)


def test_an_input_counts_the_same_however_many_features_it_became():
    a, b, unused = np.random.default_rng(0).normal(size=(3, 2000))
    origins = [frozenset(name) for name in "abbc"]
    shares = reliance(lambda x: x @ [2, 1, 1, 0], np.column_stack([a, b, b, unused]), origins)
    assert shares == pytest.approx({"a": 0.5, "b": 0.5, "c": 0}, abs=0.02)
