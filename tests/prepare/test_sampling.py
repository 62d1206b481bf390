import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dm_lib.core.errors import UserError
from dm_lib.core.table import DRAW, OUTCOME, ROW, Relation
from dm_lib.prepare.recipe import fit_recipe
from dm_lib.prepare.sampling.allocate import allocate
from dm_lib.prepare.sampling.balance import Balance
from dm_lib.prepare.sampling.cluster import ClusterSample, TwoStageSample
from dm_lib.prepare.sampling.progressive import ProgressiveSample
from dm_lib.prepare.sampling.simple import RandomSample, SystematicSample
from dm_lib.prepare.sampling.stratified import BY_SPREAD, StratifiedSample
from tests.prepare.contract import AWKWARD, fitted, people, prepared, relation

EXAMPLES = [
    RandomSample(),
    RandomSample(size="a number of rows", rows=600, replacement=True),
    StratifiedSample(),
    StratifiedSample(column="region", allocation="equally"),
    StratifiedSample(column="born", allocation=BY_SPREAD, spread_of="x"),
    SystematicSample(share=0.3),
    ClusterSample(column="shop"),
    ClusterSample(block=25, size="a number of clusters", clusters=3),
    TwoStageSample(column="region"),
    ProgressiveSample(start=40, growth=1.3, tolerance=0.2),
    ProgressiveSample(watch="mean", start=40, growth=1.3, tolerance=0.3),
    ProgressiveSample(watch="median", column=AWKWARD, start=20, tolerance=0.3),
    ProgressiveSample(watch="standard deviation", column="x", start=20, tolerance=0.3),
    Balance(),
    Balance(method="over-sample"),
]


def by_file_order(step):
    return isinstance(step, SystematicSample) or (isinstance(step, ClusterSample) and not step.column)


@pytest.mark.parametrize("step", [s for s in EXAMPLES if not by_file_order(s)], ids=lambda s: s.describe())
def test_sorting_the_file_changes_no_sample(db, step):
    rows = relation(db, people())
    backwards = Relation(f"(SELECT * REPLACE (399 - {ROW} AS {ROW}) FROM given ORDER BY {ROW})", rows.columns)
    first, second = (db.rows(fit_recipe(db, [step], each).rows.query) for each in (rows, backwards))
    assert first == second


@pytest.mark.parametrize("step", EXAMPLES, ids=lambda step: step.describe())
def test_keep_has_the_columns_it_was_given(step):
    assert set(prepared([step], people())) == {*people(), ROW, DRAW}


def test_sizes_are_exact_and_seeds_differ():
    a, b = (prepared([RandomSample(share=0.25, seed=seed)], people())[ROW] for seed in (1, 2))
    assert a.nunique() == len(a) == len(b) == 100 and 10 < a.isin(b).sum() < 40
    assert len(prepared([RandomSample(size="a number of rows", rows=999)], people())) == 400


def test_a_bootstrap_holds_about_63_percent_and_can_be_sampled_again():
    bootstrap = RandomSample(share=1, replacement=True)
    rows = prepared([bootstrap], people(5000))
    assert len(rows) == 5000 and rows[ROW].nunique() / 5000 == pytest.approx(1 - 1 / np.e, abs=0.02)
    assert len(prepared([bootstrap, RandomSample(), SystematicSample()], people(5000))) == 1250


def test_a_sample_follows_neither_the_draw_nor_the_key(db):
    rows = relation(db, people(4000))
    keyed = Relation(f"(SELECT * REPLACE ({ROW} // 10 AS {DRAW}) FROM given)", rows.columns)
    sample = fit_recipe(db, [RandomSample()], keyed).rows.sql
    keys, mean = db.row(f"SELECT count(DISTINCT {DRAW}), avg({DRAW}) FROM {sample}")
    assert keys > 395 and mean == pytest.approx(200, abs=8)


def test_systematic_rows_are_evenly_spaced():
    assert set(np.diff(np.sort(prepared([SystematicSample(share=0.1)], people())[ROW]))) == {10}
    uneven = np.sort(prepared([SystematicSample(share=0.3)], people())[ROW])
    assert len(uneven) == 120 and set(np.diff(uneven)) == {3, 4}


@pytest.mark.parametrize(
    ("allocation", "expected"),
    [("in proportion", [120, 60, 20]), ("equally", [67, 67, 66]), (BY_SPREAD, [60, 60, 80])],
)
def test_allocations_by_hand(allocation, expected):
    groups = np.repeat(["a", "A ", "b", "c"], [300, 300, 300, 100])
    frame = pd.DataFrame(
        {"g": groups, "v": np.repeat([1, 2, 8], [600, 300, 100]) * np.resize([1.0, -1], 1000)}
    )
    step = StratifiedSample(share=0.2, column="g", allocation=allocation, spread_of="v")
    assert prepared([step], frame).g.str.lower().str.strip().value_counts().sort_index().tolist() == expected
    sheet = fitted(step, frame).exhibits[0]
    assert [row[-2] for row in sheet.rows] == expected
    if allocation == BY_SPREAD:
        assert sheet.rows[2][2] == pytest.approx(frame.v[900:].std())


@given(
    st.lists(st.tuples(st.integers(1, 10**6), st.floats(0, 1e9)), min_size=1, max_size=12), st.floats(0, 1)
)
def test_an_allocation_is_exact_and_fits(groups, share):
    rows, weights = map(np.array, zip(*groups, strict=True))
    size = max(1, int(share * rows.sum()))
    taken = allocate(size, rows, weights)
    assert taken.sum() == size and (taken <= rows).all() and taken.min() >= (size >= len(rows))


def test_stratifying_by_the_target_keeps_its_rate():
    frame = people(1000)
    assert (
        abs(prepared([StratifiedSample(share=0.1)], frame)[OUTCOME].sum() - frame[OUTCOME].sum() / 10) <= 0.5
    )


def test_too_many_strata_are_refused():
    with pytest.raises(UserError, match="6,000 levels"):
        fitted(StratifiedSample(column="id"), pd.DataFrame({"id": [f"c{n}" for n in range(6000)]}))


def test_clusters_come_whole_or_in_the_stated_share():
    frame = pd.DataFrame({"shop": np.arange(400) % 20})
    assert (
        prepared([ClusterSample(column="shop", share=0.25)], frame).shop.value_counts().tolist() == [20] * 5
    )
    two_stage = TwoStageSample(column="shop", share=0.25, within=0.3)
    assert prepared([two_stage], frame).shop.value_counts().tolist() == [6] * 5
    assert (prepared([ClusterSample(block=50)], frame)[ROW] // 50).value_counts().tolist() == [50] * 4


@pytest.mark.parametrize("rare", [0.0, 1.0])
def test_balancing_reaches_the_share(rare):
    frame = pd.DataFrame({"x": np.arange(1000), OUTCOME: np.repeat([rare, 1 - rare], [40, 960])})
    under = prepared([Balance(share=0.2)], frame)
    assert len(under) == under.x.nunique() == 200 and (under[OUTCOME] == rare).sum() == 40
    over = prepared([Balance(method="over-sample", share=0.2)], frame)
    assert over.x.value_counts().sort_index().tolist() == [6] * 40 + [1] * 960
    assert fitted(Balance(share=0.01), frame).keep is None


def test_a_progressive_sample_is_the_last_point_of_its_curve():
    frame, step = people(20_000), ProgressiveSample(watch="mean", column="x", tolerance=0.03)
    curve, rows = fitted(step, frame).exhibits[0], prepared([step], frame)
    assert (
        curve.points[-1] == (len(rows), pytest.approx(rows.x.mean())) and curve.chosen == len(rows) < 20_000
    )


def test_the_quick_model_settles_near_the_true_auc():
    from sklearn.metrics import roc_auc_score

    frame = people(30_000)
    curve = fitted(ProgressiveSample(), frame).exhibits[0]
    assert curve.chosen and curve.points[-1][1] == pytest.approx(
        roc_auc_score(frame[OUTCOME], frame.x.fillna(0)), abs=0.02
    )


def test_a_curve_that_never_settles_says_so_and_keeps_everything():
    fit = fitted(ProgressiveSample(watch="mean", column="x", start=20, tolerance=0), people())
    assert fit.keep is None and fit.exhibits[0].chosen is None and "not settled by 400" in fit.learned["Rows"]


def test_samples_without_the_rare_class_do_not_pass_for_settled():
    frame = pd.DataFrame({"x": np.arange(5000), OUTCOME: (np.arange(5000) < 3) * 1.0})
    assert fitted(ProgressiveSample(watch="mean", start=10), frame).keep is None
