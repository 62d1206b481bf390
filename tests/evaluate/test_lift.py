import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn.metrics import roc_auc_score

from dm_lib.core.db import connect
from dm_lib.evaluate.criteria import Criterion
from dm_lib.evaluate.economics import Economics
from dm_lib.evaluate.lift import lift_table
from dm_lib.evaluate.policy import choose_policy, judge_policy
from dm_lib.evaluate.prospects import prospects
from dm_lib.evaluate.ranking import rank
from dm_lib.report.lift import recommendation_section

HITS = [81, 51, 35, 30, 22, 19, 14, 11, 8, 4]


def ranked(score, outcome, weight=None, value=None):
    ones = np.ones(len(score))
    columns = {
        "s": score,
        "y": outcome,
        "w": ones if weight is None else weight,
        "v": ones if value is None else value,
    }
    with connect() as db:
        db.register("scored", {name: np.array(column, float) for name, column in columns.items()})
        return rank(db, "scored", "s", "y", "w", "v")


@pytest.fixture(scope="module")
def worked():
    """Ten groups of 200 rows, each with one score."""
    outcome = np.concatenate([np.arange(200) < hits for hits in HITS])
    return ranked(np.repeat(np.arange(10, 0, -1), 200), outcome)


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


def test_profit_by_hand(worked):
    # A group pays if hits × 0.5 × 20 > 200 × 1.2, so from 25 hits: the first four, with 197 hits.
    economics = Economics(cost=1.2, value=20, success_rate=0.5, fixed_cost=100, population=10_000)
    outcome = judge_policy(choose_policy(worked, economics, 2000), worked)
    assert (outcome.depth, outcome.contacts, outcome.responders) == approx((0.4, 4000, 985))
    assert outcome.profit == approx(985 * 10 - 4000 * 1.2 - 100)
    assert outcome.blind_profit == approx(1375 * 10 - 12_000 - 100)
    assert economics.break_even(20) == approx(0.12)


@pytest.mark.parametrize(
    ("limit", "contacts"), [({"capacity": 50}, 50), ({"budget": 400, "fixed_cost": 100}, 300)]
)
def test_limits_hold_even_inside_a_tie(worked, limit, contacts):
    policy = choose_policy(worked, Economics(cost=1, value=20, **limit), 2000)
    assert judge_policy(policy, worked).contacts == approx(contacts)
    assert policy.contacts(np.full(5000, 10.0)) == contacts


def test_a_value_column_measures_profit_and_a_missing_value_is_the_average():
    ranking = ranked([4, 3, 2, 1], [1, 1, 0, 1], value=[10, np.nan, 500, 30])
    profits = Economics(cost=1, value_column="v").profit(ranking, 4, np.array([0.25, 0.5, 1]))
    assert profits == approx([9, 28, 56])


@pytest.mark.parametrize(
    ("economics", "sentence"),
    [
        (
            Economics(1.2, 10),
            "top 40% (800 of 2,000) to reach 72% of responders, for a profit of $1,010 against $350",
        ),
        (Economics(1.2, 10), "assuming that nobody responds uncontacted"),
        (Economics(10, 10), "Contact nobody"),
        (Economics(0.1, 10), "Contact everyone, for a profit of $2,550"),
        (None, "Contact the top 40%"),
    ],
)
def test_the_recommendation(worked, economics, sentence):
    assert sentence in recommendation_section(choose_policy(worked, economics, 2000), worked).blocks[0].text


@pytest.mark.parametrize(
    ("criterion", "measured", "met"),
    [
        (Criterion("lift", 0.1, value=3), 81 / 27.5, False),
        (Criterion("responders reached (%)", None, value=70), 19700 / 275, True),
        (Criterion("response rate (%)", 0.2, value=33), 33, True),
        (Criterion("profit", 1.0, "at most", 300), 350, False),
    ],
)
def test_criteria(worked, criterion, measured, met):
    found = criterion.measure(worked, choose_policy(worked, Economics(1.2, 10), 2000))
    assert (found, criterion.met_by(found)) == (approx(measured), met)


def test_cost_benefit_by_hand():
    found = prospects(Economics(cost=2, fixed_cost=50), population=1000, rate=0.1, value=30)
    assert [plan.profit for plan in found.plans.values()] == approx([0, 3000 - 2050, 3000 - 250])
    assert found.at_stake == approx(1800)


def test_under_a_capacity_the_comparison_is_with_as_many_at_random(worked):
    policy = choose_policy(worked, Economics(cost=1, value=20, capacity=200), 2000)
    sentence = "a profit of $1,420 against $350 from contacting the 200 that the limits allow at random"
    assert sentence in recommendation_section(policy, worked).blocks[0].text
