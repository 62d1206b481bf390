"""The scorecard and naive Bayes, against hand-worked cases."""

import math

import numpy as np
import pytest

from dm_lib.learn.calibrate import calibrate
from dm_lib.learn.characteristics import Category, Number, characteristics
from dm_lib.learn.examples import Examples, Feature
from dm_lib.learn.learners.bayes import NaiveBayes
from dm_lib.learn.learners.scorecard import Attribute, Scorecard
from tests.learn.examples import examples, folds_of


def table(outcome, columns):
    named = tuple(Feature(name, frozenset([name.split()[0]])) for name in columns)
    features, size = np.column_stack(list(columns.values())).astype(float), len(outcome)
    return Examples(
        features, np.array(outcome, float), np.ones(size), np.arange(size), named, ("no", "yes"), 1
    )


def regions():
    """North has 100 of 400 positive, South 20 of 400, and East 80 of 200."""
    region = np.repeat([0, 0, 1, 1, 2, 2], [100, 300, 20, 380, 80, 120])
    outcome = np.repeat([1, 0] * 3, [100, 300, 20, 380, 80, 120])
    return table(outcome, {f"region = {name}": region == n for n, name in enumerate("nse")})


def card(learner, rows):
    return [Attribute(*row) for row in learner.fit(rows).exhibits()[0].rows]


def test_features_are_regrouped_by_what_they_were_made_from():
    rows = table(
        [0, 1, 0], {"age": [30, 40, 50], "sex = f": [1, 0, 0], "sex = m": [0, 1, 0], "age missing": [0, 1, 0]}
    )
    assert characteristics(rows) == [Number("age", 0, 3, 40.0), Category("sex", (1, 2))]


def test_evidence_and_points_match_a_hand_worked_card():
    base, north, south, east, other = card(Scorecard(), regions())
    evidence = [math.log(good / 800 / (bad / 200)) for good, bad in ((300, 100), (380, 20), (120, 80))]
    assert [row.evidence for row in (north, south, east)] == pytest.approx(evidence)
    assert north.information == pytest.approx(np.dot([-0.125, 0.375, -0.25], evidence))
    # North's odds are 3 to 1, and 600 points mean 50 to 1.
    assert base.points + north.points == pytest.approx(600 + 20 * math.log2(3 / 50), abs=1)
    assert (other.kind, other.points) == ("other", 0)


@pytest.mark.parametrize("monotone", [True, False])
def test_bins_keep_their_limits(monotone):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 3, 4000)
    rows = table(rng.random(4000) < 0.05 + x**2 / 12, {"x": x})
    bands = [row for row in card(Scorecard(5, 0.1, monotone), rows) if row.kind == "band"]
    assert 2 < len(bands) <= 5 and min(row.share for row in bands) >= 0.1
    assert (np.diff([row.points for row in bands]) < 0).all() == monotone


def test_filled_gaps_get_their_own_points():
    outcome = np.repeat([1, 0] * 3, [10, 190, 60, 140, 70, 30])
    rows = table(outcome, {"x": np.repeat([1, 2, 1], [200, 200, 100]), "x missing": np.arange(500) >= 400})
    base, *_, gap = card(Scorecard(), rows)
    assert (gap.kind, gap.share, gap.rate) == ("gap", 0.2, 0.7)
    margin = Scorecard().fit(rows).predictor.margin(rows.features[-1:]).item()
    assert Scorecard().points_at(margin) == pytest.approx(base.points + gap.points)


def test_calibration_is_built_into_the_points():
    folds = folds_of(examples())
    found = folds.validated(Scorecard())
    again = calibrate(found.margin, folds.truth)
    assert found.learner.calibration.slope != pytest.approx(1, abs=0.01)
    assert (again.slope, *again.offsets) == pytest.approx((1, 0), abs=1e-4)


def test_bayes_counts_a_category_once_and_a_new_level_not_at_all():
    margin = NaiveBayes().fit(regions()).predictor.margin(np.array([[0.0, 0, 1], [0, 0, 0]]))
    assert margin == pytest.approx([math.log(200 / 800 * (81 / 204) / (121 / 804)), math.log(200 / 800)])
