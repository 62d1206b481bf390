import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dm_lib.campaign.keys import plain_key
from dm_lib.campaign.plan import Plan, sizes
from dm_lib.campaign.results import Followed, measure
from dm_lib.campaign.selection import Group
from dm_lib.core import sql
from dm_lib.core.errors import UserError
from dm_lib.evaluate.economics import Economics


def followed(treated, outcome, value, amounts=False):
    group, n = np.where(treated, Group.CONTACT, Group.CONTROL), len(treated)
    value = np.broadcast_to(value, n).astype(float)
    return Followed(group, np.arange(n) + 1.0, np.full(n, 0.1), np.asarray(outcome, float), value, amounts)


def ends(estimate):
    return estimate.low, estimate.high


def test_hillstroms_experiment_agrees_with_statsmodels_and_scipy(shared_data):
    from statsmodels.stats.proportion import confint_proportions_2indep

    rows = pd.read_csv(shared_data / "hillstrom.csv").query("treatment != 'Womens E-Mail'")
    mailed = (rows.treatment == "Mens E-Mail").to_numpy()
    ours, theirs = rows[mailed], rows[~mailed]
    economics = Economics(cost=0.1, value=3, fixed_cost=500)

    visits = measure(followed(mailed, rows.visit, 3), economics)
    counts = ours.visit.sum(), len(ours), theirs.visit.sum(), len(theirs)
    newcombe = confint_proportions_2indep(*counts, method="newcomb")
    assert visits.effect.value == pytest.approx(0.0766, abs=5e-5)
    assert ends(visits.effect) == pytest.approx(newcombe, rel=1e-9)
    assert ends(visits.profit) == pytest.approx([len(ours) * (3 * end - 0.1) - 500 for end in newcombe])
    ratio = confint_proportions_2indep(*counts[2:], *counts[:2], compare="ratio", method="log")
    assert ends(visits.success_rate) == pytest.approx([1 - ratio[1], 1 - ratio[0]], rel=1e-9)

    welch = stats.ttest_ind(ours.spend, theirs.spend, equal_var=False).confidence_interval()
    profit = [len(ours) * (0.4 * end - 0.1) - 500 for end in welch]
    spend = measure(followed(mailed, rows.spend, 0.4, amounts=True), economics)
    assert ends(spend.effect) == pytest.approx(welch, rel=1e-4)
    assert ends(spend.profit) == pytest.approx(profit, abs=0.1)
    orders = measure(followed(mailed, rows.conversion, 0.4 * rows.spend), economics)
    assert ends(orders.profit) == pytest.approx(profit, abs=0.1)


def test_a_retention_offer_is_paid_to_all_who_stay():
    """Of 100 offered, 15 leave where 20 would have: 5 × 400 kept, less 85 × 20 in offers and 100 × 1."""
    left = [1] * 15 + [0] * 85 + [1] * 10 + [0] * 40
    results = measure(followed(np.arange(150) < 100, left, 400), Economics(kind="churn"))
    assert (results.profit.value, results.success_rate.value) == pytest.approx((200, 0.25))


def test_intervals_cover_the_truth_with_a_small_control_group():
    rng, treated, covered = np.random.default_rng(0), np.arange(2200) < 2000, np.zeros(2)
    for _ in range(200):
        hit = rng.random(2200) < np.where(treated, 0.03, 0.01)
        for n, value in enumerate((50, rng.exponential(50, 2200))):
            profit = measure(followed(treated, hit, value), Economics(cost=0)).profit
            covered[n] += profit.low <= 2000 * 0.02 * 50 <= profit.high
    assert (covered >= 186).all()


@given(
    st.integers(1, 3000),
    st.floats(0, 0.9),
    st.integers(0, 60),
    st.integers(1, 5000),
    st.none() | st.integers(0, 900),
)
def test_no_limit_is_exceeded_and_none_is_left_unused(budget, control, sample, people, capacity):
    economics = Economics(kind="churn", cost=0.7, offer_cost=2, fixed_cost=30, capacity=capacity)
    most = min((budget - 30) * 10 // 27, 10**9 if capacity is None else capacity)
    try:
        found = sizes(Plan("budget", budget=budget, control=control, sample=sample), economics, people, 1)
    except UserError:
        assert most <= sample
        return
    contacts = found.selected - found.control + found.sample
    assert 0 < contacts <= most and abs(found.control - control * found.selected) <= 1
    assert contacts == most or found.selected + found.sample == people


@pytest.mark.parametrize(
    ("plain", "spellings"),
    [
        ("7", ["007", " 7 ", "7.0", "7,00", "'007", "\u00a07\u200b"]),
        ("0", ["0", "000", "0.0"]),
        ("1000", ["1,000", "1 000", "1000.0", "1,000.00"]),
        ("ab-01", ["AB-01", "ab -01"]),
        ("7.5", ["7.5"]),
        ("12345678901234567890123", ["012345678901234567890123"]),
        (None, ["", " ", "NULL", "n/a", None]),
    ],
)
def test_a_key_is_the_same_however_it_is_spelled(db, plain, spellings):
    assert {db.value(f"SELECT {plain_key(sql.literal(each))}") for each in spellings} == {plain}
