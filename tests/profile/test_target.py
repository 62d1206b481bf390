from datetime import date, timedelta

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import mutual_info_score

from dm_lib.ingest.read import read_file
from dm_lib.profile import target
from dm_lib.profile.describe import profile
from dm_lib.profile.target import TargetStudy
from tests.profile.tables import FLAG, INTEGER, NUMBER, ODD_TABLES, study
from tests.support import make_table

N = 4000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def studied(db, tmp_path):
    def run(y, **columns):
        return study(db, make_table(tmp_path, {"y": y, **columns}), "y", "true" if y.dtype == bool else None)

    return run


def leaks(found):
    return {leak.column for leak in found.leaks}


def test_information_and_rates_match_other_implementations(studied, rng):
    level = rng.choice(["a", "b", "c"], N)
    y = rng.random(N) < np.where(level == "a", 0.6, 0.2)
    found = studied(y, level=level)
    [predictor] = found.predictors
    assert (found.rows, found.mean) == (N, pytest.approx(y.mean()))
    assert predictor.information == pytest.approx(mutual_info_score(level, y) / np.log(2), abs=0.001)
    expected = pd.Series(y).groupby(level).agg(["size", "mean"])
    assert {b.label: (b.rows, b.rate) for b in predictor.bins} == {
        label: (rows, pytest.approx(rate)) for label, rows, rate in expected.itertuples()
    }


def test_many_levels_do_not_win_by_chance(studied, rng):
    x = rng.normal(size=N)
    y = rng.random(N) < 0.3 + 0.1 * np.sign(x)
    noise = rng.choice(1500, N).astype(str)
    assert mutual_info_score(noise, y) > mutual_info_score(x > 0, y)
    found = studied(y, noise=noise, x=x)
    assert [p.column for p in found.predictors] == ["x", "noise"]
    assert [sum(b.rows for b in p.bins) for p in found.predictors] == [N, N]
    assert found.findings == ()


def test_a_common_value_and_the_missing_have_their_own_bins(studied, rng):
    x = pa.array([*[0] * 3000, *range(1, 901), *[None] * 100])
    bins = studied(rng.random(N) < 0.5, x=x).predictors[0].bins
    assert [(b.label, b.rows) for b in (*bins[:2], bins[-1])] == [
        ("0", 3000),
        ("1 to 100", 100),
        ("(missing)", 100),
    ]


def test_single_leaks_of_two_classes(studied, rng):
    y = rng.random(N) < 0.2
    noisy = y ^ (rng.random(N) < 0.001)
    given_away = {
        "copy": noisy.astype(int),
        "status": np.where(y, rng.choice(["left", "closed"], N), rng.choice(["new", "active"], N)),
        "reason": np.where(y, rng.choice(600, N).astype(str), "none"),
        "left_on": pa.array([date(2020, 1, 1)] * N, mask=~y),
        "refund": y * rng.normal(size=N),
        "score": y + rng.random(N),
        "middle": np.where(y, 3, rng.choice([1, 5], N)),
    }
    found = studied(y, **given_away, strong=3 * y + rng.normal(size=N), noise=rng.normal(size=N))
    assert leaks(found) == set(given_away)
    assert found.dominant == ("strong",)


def test_columns_that_give_two_classes_together(studied, rng):
    due, paid, noise = rng.normal(size=(3, N))
    assert leaks(studied(paid < due, due=due, paid=paid, noise=noise)) == {"due", "paid"}
    a, b = rng.random((2, N)) < 0.2
    assert leaks(studied(a | b, a=a, b=b, noise=noise)) == {"a", "b"}


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (lambda a, b, c: np.log(a), "a"),
        (lambda a, b, c: a - b, "ab"),
        (lambda a, b, c: (a + b + 1.2 * c).round(2), "abc"),
        (lambda a, b, c: a * b, "ab"),
        (lambda a, b, c: a / c, "ac"),
        (lambda a, b, c: np.where(np.arange(N) % 100, a + b, 0), "ab"),
        (lambda a, b, c: a + b + np.random.default_rng(1).normal(0, 2, N), ""),
    ],
)
def test_leaks_of_an_amount(studied, rng, formula, expected):
    a, b, c, d = rng.lognormal(3, 0.5, size=(4, N))
    assert leaks(studied(formula(a, b, c), a=a, b=b, c=c, d=d)) == set(expected)


def test_neither_a_huge_row_nor_a_usual_zero_makes_a_leak(studied, rng):
    x, y = rng.random((2, N))
    x[:4] = y[:4] = 1e9
    assert leaks(studied(y, x=x)) == set()
    assert leaks(studied(y * (rng.random(N) < 0.02), x=x, level=rng.choice(3, N))) == set()
    assert leaks(studied(rng.random(N) < 0.003, blank=pa.nulls(N, pa.float64()), zero=np.zeros(N))) == set()


@pytest.mark.parametrize("rows", [6, 12, 30, 100])
def test_noise_in_a_small_wide_table_is_no_leak(studied, rng, rows):
    noise = {f"c{i}": rng.normal(size=rows) if i % 2 else rng.choice(2, rows) for i in range(200)}
    assert leaks(studied(np.arange(rows) % 2 == 0, **noise)) == set()
    assert leaks(studied(rng.normal(size=rows), **noise)) == set()


def test_rows_of_one_key_do_not_vouch_for_each_other(db, tmp_path, rng):
    person = np.repeat(np.arange(200), 20)
    table = make_table(tmp_path, {"y": (rng.random(200) < 0.5)[person], "street": [f"s{p}" for p in person]})
    assert leaks(study(db, table, "y", "true", key="street")) == set()


def test_trends(studied, rng):
    day = rng.choice(365, N)
    y, days = rng.random(N) < 0.1 + day / 1000, np.array([date(2024, 1, 1) + timedelta(int(n)) for n in day])
    by_date = studied(y, seen=days).trend
    assert (by_date.column, by_date.early) == ("seen", pytest.approx(y[day <= np.quantile(day, 0.2)].mean()))
    order = np.argsort(day)
    by_row = studied(y[order]).trend
    assert (by_row.column, by_row.early, by_row.late) == (None, y[order][:800].mean(), y[order][-800:].mean())
    assert studied(y).trend is None
    assert studied(y, birth_date=days).trend is None


def test_a_sorted_file_is_no_trend(studied, rng):
    x = np.sort(rng.normal(size=N))
    assert studied(x > 1).trend is None
    assert studied(x[::-1]).trend is None
    assert studied(x + rng.normal(size=N) > 1, loan=x).trend is None


def test_a_sample_keeps_the_rare_class_and_the_true_rates(studied, rng, monkeypatch):
    monkeypatch.setattr(target, "SAMPLE_ROWS", 5_000)
    level = rng.choice(["a", "b"], 60_000)
    y = rng.random(60_000) < np.where(level == "a", 0.03, 0.01)
    found = studied(y, level=level, spent=y * 5)
    assert (found.rows, found.sampled) == (60_000, pytest.approx(5_000, rel=0.05))
    rates = {b.label: b.rate for b in found.predictors[1].bins}
    assert rates == pytest.approx({name: y[level == name].mean() for name in "ab"}, rel=0.06)
    assert [finding.code for finding in found.findings] == ["leak", "imbalance"]
    assert found == studied(y, level=level, spent=y * 5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("column", "positive"), [(FLAG, "true"), (INTEGER, None), (NUMBER, None)])
@pytest.mark.parametrize("name", ODD_TABLES)
def test_odd_tables(db, tmp_path, name, column, positive):
    found = study(db, make_table(tmp_path, ODD_TABLES[name]), column, positive)
    assert msgspec.json.decode(msgspec.json.encode(found), type=TargetStudy) == found


def test_the_bank_file(db, tmp_path, shared_data):
    table = read_file(shared_data / "bank-additional-full.csv", tmp_path).table
    assert profile(db, table).column("pdays").placeholders[0].value == 999
    found = study(db, table, "y", "yes")
    assert (found.leaks, found.dominant) == ((), ("duration",))
    assert (found.trend.column, round(found.trend.early, 2), round(found.trend.late, 2)) == (None, 0.03, 0.31)


@pytest.mark.parametrize(
    ("file", "column", "positive", "excluded"),
    [
        ("bike-day.csv", "cnt", None, {"instant", "casual", "registered"}),
        ("hillstrom.csv", "conversion", "1", {"spend"}),
        ("hillstrom.csv", "spend", None, {"conversion"}),
        ("Telco-Customer-Churn.csv", "Churn", "Yes", {"customerID"}),
        ("benchmark/bank_train.csv", "y", "yes", set()),
        ("benchmark/telco_train.csv", "Churn", "Yes", set()),
        ("benchmark/adult_train.csv", "income", ">50K", set()),
        ("benchmark/coil_train.csv", "CARAVAN", "1", set()),
        ("benchmark/german_train.csv", "default", "2", set()),
        ("benchmark/hmeq_train.csv", "Default", "1", set()),
        ("benchmark/ames_train.csv", "price", None, set()),
        ("benchmark/california_train.csv", "median_house_value", None, set()),
    ],
)
def test_what_is_excluded_from_public_data(db, tmp_path, shared_data, file, column, positive, excluded):
    table = read_file(shared_data / file, tmp_path).table
    useless = {c.name for c in profile(db, table).columns if c.kind in ("identifier", "free text")}
    found = study(db, table, column, positive)
    assert 0 < found.mean != 1
    assert useless | leaks(found) == excluded
