import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

from dm_lib.evaluate.lift import lift_table
from tests.evaluate.plain import AMOUNT, HITS, WORKED, predicted


def ranked(*columns):
    return predicted(*columns).ranking


@pytest.fixture(scope="module")
def worked():
    return WORKED.ranking


def test_the_worked_example(worked):
    table = lift_table(worked)
    assert [group.responders for group in table.groups] == approx(HITS)
    assert (worked.responders, table.expectation, table.crossover) == (275, 27.5, 4)
    assert table.groups[0].lift == approx(2.945, abs=5e-4)
    assert table.groups[3].cumulative_gain == approx(0.716, abs=5e-4)


def test_confusion_counts_follow_the_cut_off(worked):
    cells = [
        (g.true_positives, g.false_negatives, g.true_negatives, g.false_positives)
        for g in lift_table(worked, depth=0.15).groups[:3]
    ]
    np.testing.assert_allclose(cells, [(81, 0, 0, 119), (25.5, 25.5, 74.5, 74.5), (0, 35, 165, 0)], atol=1e-9)


def test_a_constant_score_has_lift_one_everywhere():
    table = lift_table(ranked([0.3] * 97, np.arange(97) < 20))
    assert [group.lift for group in table.groups] == approx([1] * 10)


def test_tied_rows_share_their_responders_among_the_groups_they_span():
    # The four rows that score 5 hold two responders; one of them is in the first half, three in the second.
    table = lift_table(ranked([9, 8, 7, 5, 5, 5, 5, 1], [1, 0, 0, 1, 1, 0, 0, 0]), groups=2)
    assert [group.responders for group in table.groups] == approx([1.5, 1.5])


def test_a_row_on_a_boundary_is_shared():
    table = lift_table(ranked([3, 2, 1], [0, 1, 0]), groups=2)
    assert [(group.rows, group.responders) for group in table.groups] == [(1.5, 0.5), (1.5, 0.5)]


rows = st.lists(
    st.tuples(st.integers(0, 6), st.booleans(), st.integers(1, 3)), min_size=2, max_size=40
).filter(lambda rows: len({outcome for _, outcome, _ in rows}) == 2)


@given(rows, st.integers(1, 12), st.randoms(use_true_random=False))
def test_lift_matches_a_plain_count_in_any_order(rows, groups, random):
    # Each row is cut into slivers, which then divide evenly, and each sliver gets its tie's response rate.
    score, outcome, weight = np.array(rows, float).T
    rates = [np.average(outcome[score == s], weights=weight[score == s]) for s in score]
    order = np.argsort(-score)
    slivers = np.repeat(np.array(rates)[order], (weight[order] * groups).astype(int))
    expected = slivers.reshape(groups, -1).sum(axis=1) / groups

    random.shuffle(rows)
    ranking = ranked(*np.array(rows, float).T)
    assert [group.responders for group in lift_table(ranking, groups).groups] == approx(expected, abs=1e-9)
    assert ranking.auc == approx(roc_auc_score(outcome, score, sample_weight=weight))


@given(rows)
def test_a_weight_is_as_good_as_repeating_the_row(rows):
    score, outcome, weight = np.array(rows).T
    weighted, repeated = ranked(score, outcome, weight), ranked(score.repeat(weight), outcome.repeat(weight))
    for name in ("scores", "rows", "hits"):
        assert getattr(weighted, name) == approx(getattr(repeated, name))
    sides = (score.repeat(weight * (outcome == side)) for side in (0, 1))
    with np.errstate(all="ignore"):
        assert weighted.ks == approx(ks_2samp(*sides, method="asymp").statistic)


def test_amounts_give_actual_against_predicted_and_shares_of_the_total():
    top, rest = lift_table(
        predicted([9, 7, 3, 1], [10, 2, 4, 0], [1, 2, 2, 1], task=AMOUNT).ranking, 2
    ).groups
    assert (top.mean_score, top.rate, top.cumulative_gain) == approx((23 / 3, 14 / 3, 14 / 22))
    assert (rest.mean_score, rest.rate, rest.true_positives) == (approx(7 / 3), approx(8 / 3), None)


def test_amounts_that_cancel_out_have_no_lift():
    top, _ = lift_table(predicted([2, 1], [5, -5], task=AMOUNT).ranking, 2).groups
    assert (top.rate, top.lift, top.cumulative_gain) == (5, None, None)
