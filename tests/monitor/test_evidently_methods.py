import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats
from scipy.spatial import distance

from dm_lib.core.errors import UserError
from dm_lib.monitor.evidence import engine, methods
from dm_lib.monitor.evidence.methods import METHODS, method_for, retest, suitable
from tests.monitor.batches import blanked, compared, customers
from tests.support import make_table


def flagged(rows, seed, share):
    return np.where(np.random.default_rng(seed).random(rows) < share, "yes", "no").tolist()


BEFORE = customers(900, member=flagged(900, 0, 0.3))
AFTER = customers(400, seed=1, member=flagged(400, 1, 0.4))
AFTER["balance"] = blanked(AFTER["balance"] + 200, 0.01)


@pytest.fixture
def tested(db, tmp_path):
    def sides(before=BEFORE, after=AFTER):
        reference, drift = compared(db, tmp_path, before, after)
        rows = [make_table(tmp_path, side).numbered for side in (before, after)]

        def run(name, method, threshold=None):
            chosen = method_for(reference.column(name), method)
            column = next(column for column in drift.columns if column.name == name)
            return retest(db, column, chosen, threshold or chosen.threshold, *rows)

        return reference, run

    return sides


def test_each_statistic_and_decision_is_stock_evidentlys(tested):
    engine.load()
    from evidently import Report
    from evidently.metrics import ValueDrift

    reference, run = tested()
    pairs = [(name, each.name) for name in ("balance", "member") for each in suitable(reference.column(name))]
    assert {method for _, method in pairs} == set(METHODS)
    frames = [pa.table(side).to_pandas()[["balance", "member"]] for side in (AFTER, BEFORE)]
    stock = Report([ValueDrift(column=c, method=m) for c, m in pairs], include_tests=True).run(*frames).dict()
    decisions = set()
    for (name, method), metric, test in zip(pairs, stock["metrics"], stock["tests"], strict=True):
        ours = run(name, method)
        assert ours.tested.value == pytest.approx(metric["value"], rel=1e-9), method
        assert ours.tested.threshold == metric["config"]["threshold"], method
        assert ours.drifted == (test["status"] == "FAIL") == bool(ours.change), method
        # The words that tell users which way a threshold points, at the threshold and beyond it.
        value, fires = ours.tested.value, METHODS[method].fires
        assert run(name, method, value * 1.01).drifted == METHODS[method].is_p_value, method
        if name == "balance":  # the order of levels, and so the last digit, varies
            assert run(name, method, value).drifted == fires.startswith("at "), method
        decisions.add(ours.drifted)
    assert decisions == {True, False}


def test_the_statistics_are_scipys(tested):
    _, run = tested()
    a, b = BEFORE["balance"], AFTER["balance"].drop_null().to_numpy()
    p, q = (pd.Series(side["channel"]).value_counts().sort_index() for side in (BEFORE, AFTER))
    expected = {
        ("balance", "ks"): stats.ks_2samp(a, b).pvalue,
        ("balance", "t_test"): stats.ttest_ind(a, b).pvalue,
        ("balance", "wasserstein"): stats.wasserstein_distance(a, b) / a.std(),
        ("channel", "chisquare"): stats.chisquare(q, p * 400 / 900).pvalue,
        ("channel", "jensenshannon"): distance.jensenshannon(p, q),
    }
    assert {pair: run(*pair).tested.value for pair in expected} == pytest.approx(expected)


def test_a_lenient_test_clears_drift_but_not_a_broken_feed(tested):
    _, run = tested(after=AFTER | {"age": AFTER["age"] + 25, "income": blanked(AFTER["income"], 0.8)})
    age, income = run("age", "wasserstein", 5), run("income", "wasserstein", 5)
    assert (age.tested.by_rule, age.drifted, age.severe, age.change) == (True, False, False, "")
    assert income.nulls.rose
    assert "are missing" in income.change


def test_our_rule_stands_where_there_is_nothing_to_test(tested):
    odd = {"same": [7.0] * 900, "never": pa.nulls(900, pa.float64())}
    gone = {"age": pa.nulls(400, pa.int64()), "same": [7.0] * 400, "never": [1.0] * 400}
    reference, run = tested(BEFORE | odd, AFTER | gone)
    assert (run("age", "ks").tested.value, run("age", "ks").drifted) == (None, True)
    assert not any(run("same", method.name).drifted for method in suitable(reference.column("same")))
    assert tested(after=customers(20, member=["no"] * 20))[1]("member", "z").tested.value is None
    with pytest.raises(UserError, match="empty in the reference"):
        run("never", "ks")


def test_a_sample_is_owned_up_to(tested, monkeypatch):
    _, run = tested()
    assert run("age", "ks").tested.sample is None
    monkeypatch.setattr(methods, "MAX_VALUES", 500)
    assert run("age", "ks").tested.sample == 500


def test_refusals(tested):
    _, run = tested()
    for name, method in (("channel", "ks"), ("channel", "z"), ("age", "chisquare"), ("age", "guess")):
        with pytest.raises(UserError, match=r"is not a test for .* Choose"):
            run(name, method)
    for method, threshold in (("ks", 1), ("ks", 0), ("psi", float("nan")), ("psi", float("inf"))):
        with pytest.raises(UserError, match="Give one above 0"):
            METHODS[method].check(threshold)
