import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from pytest import approx

from dm_lib.core.errors import UserError
from dm_lib.evaluate.criteria import Criterion, check
from dm_lib.evaluate.economics import Economics
from dm_lib.evaluate.plans import sensitivities
from dm_lib.evaluate.policy import Policy, judge_policy, policy_for
from dm_lib.evaluate.prospects import prospects
from dm_lib.report.business import break_even_answer
from dm_lib.report.decision import decision_section
from tests.evaluate import plain
from tests.evaluate.plain import AMOUNT, WORKED, predicted

RESPONSE = Economics(cost=1.2, value=20, success_rate=0.5, fixed_cost=3)
CHURN = Economics(kind="churn", cost=2, offer_cost=10, kept_value=300, save_rate=0.3, fixed_cost=5)
RISK = Economics(kind="credit risk", margin=100, loss=600, fixed_cost=9, capacity=1)
MATRIX = Economics(
    kind="cost matrix", true_positive=2, false_positive=-3, false_negative=-15, true_negative=1
)
KINDS = [RESPONSE, CHURN, RISK, MATRIX]

rows = st.lists(
    st.tuples(st.integers(0, 5), st.booleans(), st.sampled_from([0.5, 1, 4]), st.integers(0, 900)),
    min_size=2,
    max_size=25,
)


@pytest.mark.parametrize("economics", KINDS, ids=lambda e: e.kind)
@given(rows, st.floats(0, 1), st.booleans())
def test_profit_matches_a_row_by_row_sum_and_no_cut_off_beats_the_chosen(economics, rows, depth, by_column):
    score, outcome, weight, value = np.array(rows, float).T
    economics, value = (replace(economics, value_column="v"), value) if by_column else (economics, None)
    scored = predicted(score, outcome, weight, value)
    policy = policy_for(scored, economics, 500)
    depths = [depth, 0, *(weight[score >= cut].sum() / weight.sum() for cut in set(score))]
    at_depth, *at_cuts = (plain.profit(economics, score, outcome, weight, d, 500, value) for d in depths)
    assert judge_policy(policy, scored, depth).profit == approx(at_depth, abs=1e-6)
    assert judge_policy(policy, scored).profit == approx(max(at_cuts), abs=1e-6)


def test_profit_by_hand():
    # A group pays if hits × 0.5 × 20 > 200 × 1.2, so from 25 hits: the first four, with 197 hits.
    economics = replace(RESPONSE, fixed_cost=100, population=10_000)
    outcome = judge_policy(policy_for(WORKED, economics, 2000), WORKED)
    assert (outcome.depth, outcome.contacts, outcome.responders) == approx((0.4, 4000, 985))
    assert outcome.profit == approx(985 * 10 - 4000 * 1.2 - 100)
    assert outcome.blind_profit == approx(1375 * 10 - 12_000 - 100)


@pytest.mark.parametrize(
    ("economics", "rate"), list(zip(KINDS, ["12%", "12.4%", "14.3%", "19%"], strict=True))
)
def test_break_even_rates_by_hand(economics, rate):
    assert rate in break_even_answer(economics, None).text


@pytest.mark.parametrize(
    ("economics", "contacts"),
    [
        (Economics(capacity=50), 50),
        (Economics(budget=400, fixed_cost=100), 300),
        (Economics(cost=0.1, budget=30), 300),
        (replace(CHURN, budget=1205), 100),
    ],
)
def test_limits_hold_even_inside_a_tie(economics, contacts):
    policy = policy_for(WORKED, economics, 2000)
    assert judge_policy(policy, WORKED).contacts == approx(contacts)
    assert policy.apply(np.full(5000, 10.0))[1] == contacts


def test_a_realised_value_measures_profit_and_never_ranks():
    scored = predicted([4, 3, 2, 1], [1, 1, 0, 1], value=[10, np.nan, 500, 30])
    policy = policy_for(scored, Economics(cost=1, value_column="v"), 4)
    assert [judge_policy(policy, scored, depth).profit for depth in (0.25, 0.5, 1)] == approx([9, 28, 56])
    with pytest.raises(UserError, match="known beforehand"):
        Economics(value_column="v", rank_by="expected value")


@pytest.mark.parametrize("economics", KINDS, ids=lambda e: e.kind)
def test_ranking_by_expected_value_earns_what_applying_the_policy_does(economics):
    rng = np.random.default_rng(3)
    chance, value = rng.random((2, 3000)) ** 3 * [[1], [economics.usual_value * 3]]
    value[::20], outcome = np.nan, rng.random(3000) < chance
    by_score = replace(economics, value_column="v", value_timing="known beforehand")
    first, later = (
        predicted(chance[half], outcome[half], None, value[half]) for half in np.arange(3000).reshape(2, -1)
    )
    policy = policy_for(first, replace(by_score, rank_by="expected value"), 1500)

    priority, contacts = policy.apply(later.scores, later.value)
    known = np.where(np.isnan(later.value), np.nanmean(first.value), later.value)
    gains = [
        sum(
            share * (plain.earned(economics, y, 1, v) - plain.earned(economics, y, 0, v))
            for y, share in ((1, p), (0, 1 - p))
        )
        for p, v in zip(later.scores, known, strict=True)
    ]
    assert priority == approx(gains, abs=1e-5)
    expected = plain.profit(
        economics, priority, later.outcome, later.weight, contacts / 1500, 1500, later.worth
    )
    assert judge_policy(policy, later).profit == approx(expected)
    if economics.kind != "cost matrix":  # whose value hardly matters beside its false negative
        assert expected > judge_policy(policy_for(first, by_score, 1500), later).profit


def test_a_fixed_depth_is_a_share_of_any_list_within_the_limits():
    policy = policy_for(WORKED, Economics(capacity=1000), 2000, 0.25)
    assert judge_policy(policy, WORKED).contacts == 500
    lists = (np.zeros(400), np.array([np.nan] * 100 + [0.1] * 8), np.zeros(8000))
    assert [policy.apply(scores)[1] for scores in lists] == [100, 2, 1000]
    assert policy_for(WORKED, Economics(), 2000, 0).apply(np.ones(9))[1] == 0


def test_an_amount_is_its_own_value():
    scored = predicted([9, 7, 3, 1], [100, 40, 10, 0], task=AMOUNT)
    outcome = judge_policy(policy_for(scored, Economics(cost=6, value=999, amount_margin=0.5), 4), scored)
    assert (outcome.contacts, outcome.profit, outcome.blind_profit) == approx((2, 70 - 12, 75 - 24))
    assert policy_for(scored, None, 4, 0.5).cutoff is None


def test_a_policy_of_the_first_format_means_the_same():
    economics = '{"cost":1,"value":20,"success_rate":1,"value_column":"v","value_timing":"known beforehand"}'
    policy = msgspec.json.decode(
        f'{{"economics":{economics},"population":9,"cutoff":0.3,"deepest":1}}', type=Policy
    )
    priority, contacts = policy.apply(np.array([0.2, 0.3, 0.9]))
    assert (priority.tolist(), contacts, policy.economics.kind) == ([0.2, 0.3, 0.9], 2, "response")


def test_sensitivity_by_hand():
    policy = policy_for(WORKED, Economics(1.2, 20, 0.5), 2000)
    found = {each.field.name: each for each in sensitivities(policy, WORKED, WORKED)}
    cost, rate = found["cost"], found["success_rate"]
    assert (cost.lower.profit, cost.higher.profit, cost.break_even) == approx(
        (1970 - 720, 1970 - 1200, 1970 / 800)
    )
    assert (rate.lower.profit, rate.break_even) == approx((197 * 7.5 - 960, 960 / 3940))
    assert (cost.lower.best_depth, rate.lower.best_depth) == (0.6, 0.3)


@pytest.mark.parametrize(
    ("economics", "sentence"),
    [
        (Economics(1.2, 10), "top 40% (800 of 2,000) to reach 72% of responders, for a profit of $1,010 ($"),
        (
            Economics(1.2, 10),
            "against $350 for contacting everyone, assuming that nobody responds uncontacted",
        ),
        (Economics(capacity=200), "against $350 for contacting the 200 that the limits allow at random"),
        (Economics(10, 10), "Contact nobody"),
        (Economics(0.1, 10), "Contact everyone, for a profit of $2,550"),
        (Economics(0.21, 10), "Its lead over contacting everyone could be chance"),
        (
            CHURN,
            "Make the offer to the top 40% (800 of 2,000) to reach 72% of leavers, for a profit of $9,504",
        ),
        (
            RISK,
            "Approve the 60% with the lowest scores (1,200 of 2,000), at a bad rate of 6.5% in place of 13.8%",
        ),
        (RISK, "against $7,500 for approving everyone"),
        (MATRIX, "against a loss of $2,400 for acting on nobody"),
        (None, "Contact the top 40%"),
    ],
)
def test_the_decision(economics, sentence):
    assert sentence in decision_section(policy_for(WORKED, economics, 2000), WORKED).blocks[0].text


@pytest.mark.parametrize(
    ("criterion", "measured", "verdict"),
    [
        (Criterion("lift", 0.1, value=2), 81 / 27.5, "met"),
        (Criterion("lift", 0.1, value=3), 81 / 27.5, "too close to call"),
        (Criterion("responders reached (%)", None, value=85), 19700 / 275, "not met"),
        (Criterion("response rate (%)", 0.2, value=25), 33, "met"),
        (Criterion("profit", 1.0, "at most", -100), 350, "not met"),
        (Criterion("misclassified (%)", None, "at most", 20), 13.75, "met"),
        (Criterion("RMSE", None, "at most", 1), None, "cannot be checked"),
    ],
)
def test_criteria(criterion, measured, verdict):
    found = check(criterion, policy_for(WORKED, Economics(1.2, 10), 2000), WORKED)
    assert (found.measured and found.measured.value, found.verdict) == (approx(measured), verdict)


def test_an_error_cannot_be_asked_to_be_large():
    with pytest.raises(UserError, match="at most"):
        Criterion("RMSE", value=5)


def test_cost_benefit_by_hand():
    found = prospects(Economics(cost=2, value=30, fixed_cost=50), population=1000, rate=0.1, value=30)
    assert [plan.profit for plan in found.plans.values()] == approx([0, 3000 - 2050, 3000 - 250])
    assert found.at_stake == approx(1800)
    lending = prospects(RISK, 1000, 0.1, 20).plans
    assert [plan.profit for plan in lending.values()] == approx([90_000 - 60_000, 0, 90_000])
