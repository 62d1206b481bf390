"""Measures and diagnostics against scikit-learn, and the leaderboard's comparisons."""

import numpy as np
import pytest
from sklearn import metrics

from dm_lib.evaluate import diagnostics
from dm_lib.evaluate.leaderboard import placings
from dm_lib.evaluate.measures import MEASURES, Yardstick, skill
from dm_lib.evaluate.predictions import Predictions
from dm_lib.model.links import probability
from dm_lib.model.task import ManyClasses, Regression, TwoClasses

TWO, MANY, AMOUNT = TwoClasses("y", "yes", "no"), ManyClasses("y", "b", ("a", "b", "c")), Regression("y")
RNG = np.random.default_rng(0)
SIGNAL, WEIGHT = RNG.normal(size=(4000, 3)), RNG.uniform(0.2, 3, 4000)
YES = (RNG.random(4000) < probability(SIGNAL[:, 0] - 1)) * 1.0


def test_two_classes_under_ties_and_weights():
    scores = probability(SIGNAL[:, 0].round(1) - 1.03)
    rows, weighted = Predictions.of(TWO, YES, scores, WEIGHT), {"sample_weight": WEIGHT}
    found, table = skill(rows), diagnostics.confusion(rows, 0.3)
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(YES, scores, **weighted))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(YES, scores, **weighted))
    assert found["misclassified"] == pytest.approx(1 - metrics.accuracy_score(YES, scores > 0.5, **weighted))
    np.testing.assert_allclose(table.counts, metrics.confusion_matrix(YES, scores >= 0.3, **weighted))
    assert table.sensitivity(1) == pytest.approx(metrics.recall_score(YES, scores >= 0.3, **weighted))
    assert table.specificity(1) == pytest.approx(metrics.recall_score(1 - YES, scores < 0.3, **weighted))
    assert table.precision(1) == pytest.approx(metrics.precision_score(YES, scores >= 0.3, **weighted))
    expected = metrics.average_precision_score(YES, scores, **weighted)
    assert diagnostics.average_precision(rows.ranking) == pytest.approx(expected)
    false, true, cutoffs = metrics.roc_curve(YES, scores, **weighted)
    assert diagnostics.balanced_cutoff(rows.ranking) == cutoffs[(true - false).argmax()]
    assert np.trapezoid(*diagnostics.roc(rows.ranking)[::-1]) == pytest.approx(found["auc"], abs=1e-3)


def test_many_classes():
    scores = probability(SIGNAL)
    outcome = (RNG.random((4000, 1)) > scores.cumsum(axis=1)).sum(axis=1) * 1.0
    rows = Predictions.of(MANY, outcome, scores, WEIGHT)
    assert skill(rows)["log_loss"] == pytest.approx(metrics.log_loss(outcome, scores, sample_weight=WEIGHT))
    assert skill(rows)["auc"] == pytest.approx(
        metrics.roc_auc_score(outcome == 1, scores[:, 1], sample_weight=WEIGHT)
    )
    expected = metrics.confusion_matrix(outcome, scores.argmax(axis=1), sample_weight=WEIGHT)
    np.testing.assert_allclose(diagnostics.confusion(rows).counts, expected)


def test_amounts_far_from_zero():
    outcome, scores = 1e9 + SIGNAL[:, :2].sum(axis=1), 1e9 + SIGNAL[:, 0]
    checks = {
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
    }
    expected = {code: check(outcome, scores, sample_weight=WEIGHT) for code, check in checks.items()}
    assert skill(Predictions.of(AMOUNT, outcome, scores, WEIGHT)) == pytest.approx(
        expected | {"mse": expected["rmse"] ** 2}
    )
    assert diagnostics.adjusted_r2(0.8, 21, 4) == pytest.approx(0.75)


def test_calibration_by_hand():
    rows = Predictions.of(TWO, np.array([1.0, 1, 0, 0]), np.array([0.9, 0.5, 0.5, 0.1]))
    np.testing.assert_allclose(diagnostics.reliability(rows.ranking, 2), [[0.7, 0.3], [0.75, 0.25]])


def test_the_leaderboard_tells_a_real_gap_from_chance_on_the_rows_that_all_share():
    def model(noise, rows=4000):
        return Predictions.of(TWO, YES, probability(SIGNAL[:, 0] + noise - 1)).rows(np.arange(rows))

    weak, good, twin = model(SIGNAL[:, 1]), model(0.1 * SIGNAL[:, 1], 3000), model(0.1 * SIGNAL[:, 2])
    for code in ("auc", "log_loss"):
        placed = placings([weak, good, twin], MEASURES[code])
        assert [(each.entry == 0, each.level, len(each.rows)) for each in placed] == [
            *[(False, True, 3000)] * 2,
            (True, False, 3000),
        ]


def test_a_criterion_that_does_not_suit_gives_way_to_the_usual_one():
    assert Yardstick("Lift", 0.2).chosen(TWO, None, 1).title == "Lift in the top 20%"
    assert Yardstick("AUC").chosen(AMOUNT, None, 1).title == "RMSE"
    assert Yardstick("Profit").chosen(MANY, None, 1).title == "Log loss"
