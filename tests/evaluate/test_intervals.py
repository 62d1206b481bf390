"""The quick bootstrap, against one that draws rows and measures them with scikit-learn."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

from dm_lib.evaluate.economics import Economics
from dm_lib.evaluate.lift import lift_intervals
from dm_lib.evaluate.measures import MEASURES
from dm_lib.evaluate.plans import tried
from dm_lib.evaluate.policy import policy_for
from dm_lib.evaluate.segments import POOLED, misjudged, segments, weaker
from dm_lib.evaluate.summary import estimate
from tests.evaluate import plain
from tests.evaluate.plain import AMOUNT, predicted


def generated(rows, seed=0):
    """Sorted by outcome, as some files are."""
    rng = np.random.default_rng(seed)
    score = rng.beta(1.2, 5, rows)
    outcome = rng.random(rows) < score
    order = np.argsort(outcome)
    return score[order], outcome[order], rng.uniform(0.5, 3, rows), rng


def assert_alike(interval, measure, rows):
    rng = np.random.default_rng(1)
    low, high = np.quantile([measure(rng.integers(0, rows, rows)) for _ in range(300)], [0.025, 0.975])
    # Two bootstraps of this size differ at each end by about 0.07 of the width, as a standard deviation.
    assert interval == approx((low, high), abs=0.2 * (high - low))


@pytest.mark.parametrize("rows", [250, 4000])
def test_intervals_match_a_plain_bootstrap(rows):
    s, y, w, rng = generated(rows)
    own, noisy = predicted(s, y, w), s + rng.normal(0, 0.08, rows)
    policy = policy_for(own, Economics(4, 20), rows)
    auc, other = (estimate(each, MEASURES["auc"].of) for each in (own, predicted(noisy, y, w)))

    def area(score, i):
        return roc_auc_score(y[i], score[i], sample_weight=w[i])

    def lift(i):
        return np.average(y[i], weights=w[i] * plain.acted(s[i], w[i], 0.3)) / np.average(y[i], weights=w[i])

    assert_alike(auc.interval, lambda i: area(s, i), rows)
    assert_alike((auc - other).interval, lambda i: area(s, i) - area(noisy, i), rows)
    assert_alike(tuple(lift_intervals(own)[2]), lift, rows)
    earned = (s >= policy.cutoff) * (20 * y - 4) * rows
    assert_alike(tried(policy, own).profit.interval, lambda i: np.average(earned[i], weights=w[i]), rows)
    rmse = estimate(predicted(s, noisy, w, task=AMOUNT), MEASURES["rmse"].of)
    assert_alike(rmse.interval, lambda i: np.average((s - noisy)[i] ** 2, weights=w[i]) ** 0.5, rows)


def test_copies_of_a_customer_do_not_narrow_an_interval():
    once = predicted(*generated(600)[:2])
    copied = once.rows(np.arange(600).repeat(5))
    assert estimate(copied, MEASURES["auc"].of).interval == approx(
        estimate(once, MEASURES["auc"].of).interval
    )


def test_segments_match_a_plain_calculation_and_find_the_weak_one():
    s, y, w, rng = generated(6000)
    group = rng.integers(0, 3, 6000)
    s = np.where(group == 1, rng.permutation(s), np.where(group == 2, s / 2, s)).round(2)
    rows = predicted(s, y, w)
    _, *found = segments(policy_for(rows, None, 6000, 0.25), rows, group, "abc")
    acted = plain.acted(s, w, 0.25)
    for each, own in zip(found, (group == n for n in range(3)), strict=True):
        assert each.skill["auc"].value == approx(roc_auc_score(y[own], s[own], sample_weight=w[own]))
        assert each.selected.value == approx(np.average(acted[own], weights=w[own]))
        assert each.reached == approx(np.average(acted[own], weights=(w * y)[own]))
    assert [[each.label for each in odd] for odd in (weaker(found, "auc"), misjudged(found))] == [
        ["b"],
        ["c"],
    ]


def test_a_good_predictor_as_the_segment_raises_no_alarm():
    s, y, _, _ = generated(6000)
    rows = predicted(s, y)
    everyone, *found = segments(policy_for(rows, None, 6000), rows, (s > np.median(s)).astype(int), "ab")
    assert all(each.skill["auc"].value < everyone.skill["auc"].value - 0.04 for each in found)
    assert weaker(found, "auc") == misjudged(found) == []


@pytest.mark.parametrize("sizes", [(200, 60, 20, 20), (200, 60, 39, 1)])
def test_no_group_is_small_or_can_be_had_by_subtraction(sizes):
    shown = {"a": 200, "b": 60, POOLED: 40}
    rows = predicted(*generated(300)[:2])
    policy, group = policy_for(rows, None, 300), np.arange(4).repeat(sizes)
    assert {each.label: each.rows for each in segments(policy, rows, group, "abcd")[1:]} == shown
    one_person = replace(rows, unit=np.where(group == 1, 7, rows.unit))
    assert "b" not in [each.label for each in segments(policy, one_person, group, "abcd")]
