from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA, FactorAnalysis
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from dm_lib.core.errors import UserError
from dm_lib.core.table import DRAW, OUTCOME
from dm_lib.prepare.recipe import fit_recipe
from dm_lib.prepare.steps.bin import Bin, suggested_bins
from dm_lib.prepare.steps.clusters import Clusters
from dm_lib.prepare.steps.components import Components, Factors
from dm_lib.prepare.steps.dates import DateDifference, DateParts
from dm_lib.prepare.steps.days import CountDays
from dm_lib.prepare.steps.encode import Encode
from dm_lib.prepare.steps.exclude import Exclude
from dm_lib.prepare.steps.fields import Combine, Split
from dm_lib.prepare.steps.formula import Formula
from dm_lib.prepare.steps.scale import Scale
from tests.prepare.contract import AWKWARD, fitted, people, prepared, relation

EXAMPLES = [
    Formula("ratio", "y / x"),
    Formula("Region", "if(x > 0, upper(region), code)", keep=False),
    Split(("code",), "-"),
    Combine(("region", "n", AWKWARD, "born")),
    CountDays(),
    DateParts(parts=("year", "quarter", "month", "day", "weekday", "hour")),
    *(DateDifference(("born",), "seen", unit=unit) for unit in ("days", "weeks", "months")),
    DateDifference(fixed=date(2024, 2, 29), unit="years", keep=True),
    *(Scale(method=method) for method in ("z-score", "min-max", "decimal scaling", "log")),
    Scale(method="min-max", beyond="extend", keep=True),
    *(Bin(method=method) for method in ("equal depth", "equal width", "supervised")),
    Bin(("x", "n"), "manual", edges=(0.0, 2.5), result="numbers", keep=True),
    *(Encode(method=method) for method in ("automatic", "one-hot", "target rate", "ordinal")),
    Encode(("n", "shop"), "weight of evidence", keep=True),
    Encode(("region",), "ordinal", order=("South", "East", "North")),
    Components(),
    Factors(),
    Factors(factors=2, rotation="none", keep=True),
    Clusters(),
]


def listed(series):
    return [None if pd.isna(value) else value for value in series]


def after(step, values, new=None):
    """The last column after the step, for new rows or else for those that it was fitted on."""
    frames = [pd.DataFrame({"v": each}) for each in (values, values if new is None else new)]
    return listed(prepared([step], *frames).iloc[:, -1])


def traits(rows=600, seed=0):
    """Six columns in different units, driven by two hidden traits."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, 2)) @ [[3, 2, 2, 0, 0, 0.5], [0, 0, 0.5, 1, 2, 1]] + rng.normal(
        size=(rows, 6)
    )
    return pd.DataFrame(values * [1, 10, 100, 1, 0.1, 5] + 50, columns=list("abcdef"))


def test_a_formula_adds_or_replaces_a_column():
    frame = pd.DataFrame({"a": [6, 1], "net b": [3, 0]})
    rows = prepared([Formula("c", "a / [net b]", keep=False)], frame, frame)
    assert list(rows) == ["c"] and listed(rows["c"]) == [2, None]
    assert prepared([Formula("A", "a > 2")], frame, frame).to_dict("list") == {"a": [1, 0], "net b": [3, 0]}


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (Formula("z", "X + 1"), "An earlier step takes “x” away"),
        (Formula("z", "regoin"), "Did you mean “region”"),
        (Formula("x", "y"), "dropped column"),
        (Formula(OUTCOME, "y"), "reserved"),
        (Formula("z", OUTCOME), "no column"),
        (DateDifference(until="y"), "not a date"),
        (Components(("y",)), "2 or more"),
        (Encode(("n",), "ordinal", order=("low",)), "holds numbers"),
    ],
)
def test_refusals(step, message):
    with pytest.raises(UserError, match=message):
        prepared([Exclude(("x",)), step], people())


def test_splitting_and_combining():
    frame = pd.DataFrame({"v": [" AB1   2CD x", "Z", None], "n": [1, None, None]})
    rows = prepared([Combine(("v", "n"), "both", "|"), Split(("v",))], frame, frame)
    assert {name: listed(rows[name]) for name in list(rows)[1:]} == {
        "both": ["AB1   2CD x|1", "Z|", None],
        "v 1": ["AB1", "Z", None],
        "v 2": ["2CD", None, None],
    }
    assert after(Split(("v",), ","), ["a, b", "a, ,c"]) == ["b", None]


def test_date_parts_match_pandas():
    frame = people()[["seen"]].dropna()
    rows = prepared([DateParts(parts=("year", "quarter", "month", "day", "weekday", "hour"))], frame, frame)
    seen = frame["seen"].dt
    expected = [seen.year, seen.quarter, seen.month, seen.day, seen.weekday + 1, seen.hour]
    np.testing.assert_array_equal(rows, np.transpose(expected))


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        ("days", [366, 365, 0, -1, -366]),
        ("weeks", [52, 52, 0, 0, -52]),
        ("months", [12, 11, 0, 0, -12]),
        ("years", [1, 0, 0, 0, -1]),
    ],
)
def test_only_completed_units_count(unit, expected):
    starts = [(2023, 3, 15, 23), (2023, 3, 16), (2024, 3, 15, 9), (2024, 3, 16), (2025, 3, 16)]
    step = DateDifference(fixed=date(2024, 3, 15), unit=unit)
    assert after(step, [datetime(*start) for start in starts]) == expected


@pytest.mark.parametrize(
    ("step", "scaler"),
    [
        (Scale(), preprocessing.StandardScaler()),
        (Scale(method="min-max"), preprocessing.MinMaxScaler(clip=True)),
        (Scale(method="min-max", beyond="extend"), preprocessing.MinMaxScaler()),
    ],
)
def test_scaling_matches_scikit_learn(step, scaler):
    train, new = traits().assign(same=3.0), (traits(seed=1) * 2 - 50).assign(same=3.0)
    train.loc[:9, "a"] = new.loc[:9, "b"] = np.nan
    np.testing.assert_allclose(prepared([step], train, new), scaler.fit(train).transform(new), atol=1e-11)


def test_decimal_scaling_and_the_log():
    decimal = Scale(method="decimal scaling")
    assert after(decimal, [-986, 917]) == [-0.986, 0.917]
    assert after(decimal, [1000, 5]) == [0.1, 0.0005]
    assert after(decimal, [0.03]) == [pytest.approx(0.3)]
    assert after(Scale(method="log"), [0, np.e - 1, 1 - np.e]) == pytest.approx([0, 1, -1])


@pytest.mark.parametrize(("method", "strategy"), [("equal width", "uniform"), ("equal depth", "quantile")])
def test_bins_match_scikit_learn(method, strategy):
    train, new = traits(), traits(seed=1)
    theirs = preprocessing.KBinsDiscretizer(7, encode="ordinal", strategy=strategy, quantile_method="linear")
    ours = prepared([Bin(method=method, bins=7, result="numbers")], train, new)
    np.testing.assert_array_equal(ours, theirs.fit(train).transform(new) + 1)


def test_supervised_bins_are_the_leaves_of_a_tree():
    rng = np.random.default_rng(0)
    values = rng.uniform(0, 100, 4000)
    outcome = rng.random(4000) < np.select([values < 20, values < 70], [0.6, 0.1], 0.4)
    frame = pd.DataFrame({"v": values, OUTCOME: outcome * 1.0})
    tree = DecisionTreeClassifier(max_leaf_nodes=3, min_samples_leaf=0.05).fit(values[:, None], outcome)
    ours = prepared([Bin(method="supervised")], frame, frame)["v"]
    assert adjusted_rand_score(ours, tree.apply(values[:, None])) == 1


def test_bin_labels_read_well_and_sort_in_order():
    step, values = Bin(method="manual", edges=(1000, -2.5, -10)), [-11, -10, -2.5, 1000, None]
    assert after(step, values) == [
        "under -10",
        "-10 to under -2.5",
        "-2.5 to under 1,000",
        "1,000 or more",
        None,
    ]
    frame = pd.DataFrame({"v": values})
    assert listed(prepared([step, Encode(method="ordinal")], frame, frame)["v"]) == [1, 2, 3, 4, None]
    assert len(set(after(Bin(bins=4), 1e9 + np.arange(8) / 100))) == 4


def test_a_column_of_mostly_zeros_keeps_two_bins():
    assert after(Bin(), [0] * 99 + [7])[-2:] == ["under 7", "7 or more"]
    assert [suggested_bins(rows) for rows in (3, 30, 10**6)] == [2, 5, 10]


def test_one_hot_matches_scikit_learn():
    train, new = (people(seed=seed)[["code"]].dropna() for seed in (0, 1))
    new.iloc[0] = "unseen"
    theirs = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False).fit(train)
    ours = prepared([Encode(method="one-hot")], train, new).sort_index(axis=1)
    np.testing.assert_array_equal(ours, theirs.transform(new))


@pytest.mark.parametrize("kind", ["binary", "continuous"])
def test_target_rates_match_scikit_learn_in_and_out_of_fold(kind):
    frame = people()[["shop", "x", OUTCOME]].dropna()
    frame[OUTCOME] = frame[OUTCOME] if kind == "binary" else frame["x"] * 1e6
    step, new = Encode(("shop",), "target rate"), pd.DataFrame({"shop": ["s1", "s7", "Mars"], "x": 0.0})

    def theirs(train, rows):
        encoder = preprocessing.TargetEncoder(smooth=20, target_type=kind)
        return encoder.fit(train[["shop"]], train[OUTCOME]).transform(rows[["shop"]])[:, 0]

    np.testing.assert_allclose(prepared([step], frame, new)["shop"], theirs(frame, new))
    rows = prepared([step], frame)
    for part in range(5):
        inside = (rows[DRAW] % 5 == part).to_numpy()
        np.testing.assert_allclose(rows["shop"][inside], theirs(frame[~inside], frame[inside]))


def test_weight_of_evidence_by_hand():
    # The overall rate is 1/2, so 60 of 80 is smoothed to 70 of 100.
    frame = pd.DataFrame({"v": ["a"] * 80 + ["b"] * 80, OUTCOME: np.repeat([1.0, 0, 1, 0], [60, 20, 20, 60])})
    step, weight = Encode(method="weight of evidence"), np.log(7 / 3)
    rows = prepared([step], frame, pd.DataFrame({"v": ["A", "b", "new"]}))
    assert listed(rows["v"]) == pytest.approx([weight, -weight, 0])
    assert f"information value {0.5 * weight * 2:.3f}" in fitted(step, frame).learned["v"]
    with pytest.raises(UserError, match="two classes"):
        fitted(step, frame.assign(**{OUTCOME: np.arange(160.0)}))


@pytest.mark.parametrize("method", ["target rate", "weight of evidence"])
def test_training_rows_do_not_see_their_own_outcome(method):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"v": rng.integers(0, 1500, 3000).astype(str), OUTCOME: rng.integers(0, 2, 3000) * 1.0}
    )
    rows = prepared([Encode(method=method)], frame)
    assert roc_auc_score(rows[OUTCOME], rows["v"]) == pytest.approx(0.5, abs=0.04)


def test_ordinal_orders():
    step = Encode(method="ordinal")
    assert after(step, ["High", "low", "Medium", "unknown", None]) == [3, 1, 2, None, None]
    assert after(step, ["grade 10", "grade 9"], ["Grade 9", "grade 10", "grade 11"]) == [1, 2, None]
    assert after(Encode(method="ordinal", order=("Z", "a")), ["A", "z ", "b"]) == [2, 1, None]
    assert after(Encode(("v",), "ordinal"), [10, -1, 2.5]) == [3, 1, 2]


def test_without_a_target_automatic_is_one_hot(db):
    rows = relation(db, people()[["shop"]])
    assert len(fit_recipe(db, [Encode()], rows, has_target=False).rows.columns) == Encode().levels
    with pytest.raises(UserError, match="learns from the target"):
        fit_recipe(db, [Encode(method="target rate")], rows, has_target=False)


def standard(train, new):
    scaler = preprocessing.StandardScaler().fit(train.fillna(train.mean()))
    return [scaler.transform(frame.fillna(train.mean())) for frame in (train, new)]


def test_components_match_scikit_learn():
    train, new = traits(), traits(seed=1)
    train.loc[:20, "a"] = new.loc[:20, "b"] = np.nan
    points, new_points = standard(train, new)
    theirs = PCA(0.9).fit(points)
    np.testing.assert_allclose(prepared([Components()], train, new), theirs.transform(new_points), atol=1e-7)
    scree, loadings = fitted(Components(), train).exhibits
    assert scree.chosen == theirs.n_components_
    assert scree.points[0][1] / 6 == pytest.approx(theirs.explained_variance_ratio_[0], abs=1e-6)
    first = theirs.transform(points)[:, 0]
    assert loadings.rows[0][:2] == ["a", pytest.approx(np.corrcoef(points[:, 0], first)[0, 1], abs=1e-3)]


@pytest.mark.parametrize("rotation", ["varimax", None])
def test_factors_match_scikit_learn(rotation):
    train, new, step = traits(), traits(seed=1), Factors(rotation=rotation or "none")
    points, new_points = standard(train, new)
    theirs = FactorAnalysis(2, rotation=rotation, svd_method="lapack", tol=1e-6).fit(points)
    loadings = np.array([row[1:3] for row in fitted(step, train).exhibits[1].rows])
    np.testing.assert_allclose(abs(loadings), abs(theirs.components_.T), atol=0.02)
    signs = np.sign((loadings * theirs.components_.T).sum(axis=0))
    np.testing.assert_allclose(prepared([step], train, new) * signs, theirs.transform(new_points), atol=0.1)


def test_clusters_match_scikit_learn():
    train, new = (traits(seed=seed) + np.repeat([0, 25, 60], [300, 200, 100])[:, None] for seed in (0, 1))
    points, new_points = standard(train, new)
    theirs, step = KMeans(3, n_init=5, random_state=1).fit(points), Clusters(clusters=3)
    assert adjusted_rand_score(prepared([step], train, new)["cluster"], theirs.predict(new_points)) == 1
    members = prepared([step], train, train).groupby("cluster")["c"].mean()
    assert fitted(step, train).exhibits[0].rows[2][1:] == pytest.approx(list(members))


def test_too_many_columns_are_refused():
    with pytest.raises(UserError, match="up to 100 columns"):
        fitted(Clusters(), pd.DataFrame(np.eye(101)).add_prefix("c"))
