import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.spatial import Delaunay
from sklearn import cluster, datasets, metrics, mixture
from sklearn.preprocessing import scale

from dm_lib.core.errors import UserError
from dm_lib.core.progress import silent
from dm_lib.discover.ellipse import Ellipse
from dm_lib.discover.segments.methods import BLUR
from dm_lib.monitor.shares import judge_shares
from dm_lib.project.goals.segments import GOAL
from dm_lib.project.project import Project
from tests.discover.comparing import awkward, check_charts, checked, mined, named, scored
from tests.support import make_table

IRIS = datasets.load_iris().data
ORIGINALS = {
    "k-means": cluster.KMeans(3, n_init=200, random_state=0),
    "Gaussian mixture": mixture.GaussianMixture(3, reg_covar=BLUR, n_init=3, random_state=0),
    "hierarchical": cluster.AgglomerativeClustering(3),
}


def answer(found):
    return GOAL.modeling(found)[0].blocks[0]


@pytest.mark.parametrize("method", ORIGINALS)
def test_each_method_gives_scikit_learns_segments_and_figures(db, tmp_path, method):
    points = datasets.make_blobs([70, 50, 30], 3, cluster_std=2.5, random_state=8)[0]
    found = mined(GOAL, db, tmp_path, named(points), segments=3, method=method)
    labels = ORIGINALS[method].fit_predict(scale(points))
    segments = scored(GOAL, db, tmp_path, found, named(points))["segment"]
    assert metrics.adjusted_rand_score(labels, segments) == 1
    assessed = found.assessment
    assert assessed.counts == sorted(np.bincount(labels), reverse=True) == np.bincount(segments)[1:].tolist()
    assert assessed.chosen.silhouette == pytest.approx(metrics.silhouette_score(scale(points), labels))
    ratio = assessed.between_squares / 2 / (assessed.within_squares / (len(points) - 3))
    assert ratio == pytest.approx(metrics.calinski_harabasz_score(scale(points), labels))


def test_a_tree_too_large_to_store_whole_still_places_its_rows(db, tmp_path):
    points = np.random.default_rng(0).uniform(size=(600, 2))
    found = mined(GOAL, db, tmp_path, named(points), segments=3, method="hierarchical")
    segments = scored(GOAL, db, tmp_path, found, named(points))["segment"]
    assert metrics.adjusted_rand_score(ORIGINALS["hierarchical"].fit_predict(scale(points)), segments) > 0.97


def test_the_number_of_segments_is_found(db, tmp_path):
    found = mined(GOAL, db, tmp_path, named(datasets.make_blobs(500, 6, centers=5, random_state=2)[0]))
    assert found.assessment.counts == [100] * 5
    assert answer(found).tone == "good"


def test_segments_are_sized_and_ordered_by_all_rows_and_not_by_the_sample(db, tmp_path, monkeypatch):
    monkeypatch.setattr("dm_lib.discover.space.SAMPLE_ROWS", 60)
    sizes = [203, 202, 201, 200]
    points = datasets.make_blobs(sizes, centers=[[0, 0], [0, 50], [50, 0], [50, 50]], random_state=0)[0]
    assert mined(GOAL, db, tmp_path, named(points), segments=4).assessment.counts == sizes


def test_independent_columns_are_said_to_have_no_groups(db, tmp_path):
    rng = np.random.default_rng(0)
    columns = named(rng.normal(size=(600, 2))) | {f"c{n}": rng.choice(["a", "b"], 600) for n in range(3)}
    assert answer(mined(GOAL, db, tmp_path, columns)).text.startswith("The rows have no natural groups")


def test_a_few_odd_rows_are_not_called_a_segment(db, tmp_path):
    found = mined(GOAL, db, tmp_path, {"refunds": [0] * 300 + [1, 2, 3]})
    assert answer(found).text.startswith("Nearly all rows are alike")


def test_long_tails_and_wild_rows_do_not_take_the_segments(db, tmp_path):
    rng = np.random.default_rng(0)
    orders = np.ceil(rng.lognormal(1, 1.2, 600))
    spend = np.r_[1e7, 3e7, -5e5, orders[3:] * rng.lognormal(5, 1, 597)]
    counts = mined(GOAL, db, tmp_path, {"orders": orders, "spend": spend}).assessment.counts
    assert min(counts) > 60 and max(counts) < 420


def test_penguins_fall_into_their_species_without_being_told_them(shared_data, tmp_path):
    project = Project.open(str(tmp_path / "p"), create=True)
    project.tables.import_file(shared_data / "penguins.csv", "penguins")
    goal, sizes = project.goals.of("segments"), ("bill_length_mm", "bill_depth_mm", "flipper_length_mm")
    goal.setups.set_up("penguins", goal.setups.suggest("penguins", {"columns": sizes}))
    found = goal.models.mined(goal.models.fit(GOAL.method()))
    species = {f.level: f for f in found.assessment.facets if f.column == "species"}
    assert len(found.names) == 3 and not species["Gentoo"].used
    assert species["Gentoo"].values == ("0%", "100%", "1%"), "one of them has no measurements"
    assert found.names[1] == "High flipper_length_mm, low bill_depth_mm"
    flippers = pd.read_csv(shared_data / "penguins.csv").groupby("species")["flipper_length_mm"].median()
    assert f"(median {flippers['Gentoo']:.0f} against 197)" in found.assessment.segments[1].description
    check_charts(block for s in (*GOAL.modeling(found), *GOAL.evaluation(found)) for block in s.blocks)


@pytest.mark.parametrize(
    ("rows", "method"), [(10, "k-means"), (12, "hierarchical"), (40, "Gaussian mixture")]
)
def test_awkward_columns_are_used_or_named(db, tmp_path, rows, method):
    columns = awkward(np.random.default_rng(0), rows)
    found = mined(GOAL, db, tmp_path, columns, method=method)
    prepared = GOAL.prepare(db, make_table(tmp_path, columns), found.setup, silent)
    assert [each.column for each in prepared.unused] == ["constant", "unique"]
    assert prepared.space.categories[-1].keys == ("north", "south")
    assert GOAL.preparation(found.setup, prepared).blocks and GOAL.modeling(found) and GOAL.evaluation(found)
    new = scored(GOAL, db, tmp_path, found, columns | {"level": ["Mars"] * rows})
    assert set(new["segment_name"]) <= set(found.names) and np.isfinite(new["segment_distance"]).all()
    assert len(set(found.names)) == len(found.names)


@pytest.mark.parametrize(
    ("columns", "segments", "cause"),
    [
        ({"a": [1, 2, 3]}, None, "3 rows cannot be compared"),
        ({"a": [1] * 20, "b": pa.nulls(20, pa.string())}, None, "in “a” and “b”, values never vary"),
        ({"a": [1, 2, 3] * 20}, 5, "do not differ enough for 5 segments. Ask for 3"),
    ],
)
def test_refusals(db, tmp_path, columns, segments, cause):
    with pytest.raises(UserError, match=cause):
        mined(GOAL, db, tmp_path, columns, segments=segments)


def test_a_gap_takes_its_conditional_mean():
    covariance = np.array([[1, 0.8, 0.3], [0.8, 1, 0.5], [0.3, 0.5, 1]])
    points = np.array([[2, np.nan, np.nan], [1, np.nan, -1], [np.nan] * 3])
    middle = covariance[1, ::2] @ np.linalg.solve(covariance[::2, ::2], [1, -1])
    filled = Ellipse.of(np.zeros(3), covariance).filled(points)
    assert filled == pytest.approx(np.array([[2, 1.6, 0.6], [1, middle, -1], [0, 0, 0]]))


def test_a_batch_is_judged_by_its_shares(db, tmp_path):
    found = mined(GOAL, db, tmp_path, named(IRIS), segments=2)
    same, moved, tiny = (
        checked(GOAL, db, tmp_path, found, named(rows)) for rows in (IRIS, IRIS[:60], IRIS[:9])
    )
    assert [each.verdict.level for each in (same, moved, tiny)] == ["fine", "retrain", "watch"]
    assert f"“{found.names[1]}” has 83.3% of rows, against 33.3% in training" in moved.verdict.sentence
    assert GOAL.batch(found, moved.figures)[0].rows[1] == (found.names[1], 50, 50 / 60, 50 / 150)
    check_charts(GOAL.trend(found, [("May", same.figures), ("June", moved.figures)]))


@pytest.mark.parametrize(("trained", "rows"), [(100, 50), (100, 5000), (50_000, 50), (50_000, 500)])
def test_unchanged_shares_rarely_raise_an_alarm(trained, rows):
    rng, shares = np.random.default_rng(0), [0.45, 0.3, 0.15, 0.08, 0.02]
    draws = ([rng.multinomial(n, shares).tolist() for n in (trained, rows)] for _ in range(1000))
    assert sum(judge_shares("abcde", *counts).level != "fine" for counts in draws) <= 10


def test_only_the_private_map_has_rows_and_an_outline_holds_its_share(db, tmp_path):
    points, _ = datasets.make_blobs(900, centers=[(0, 0), (9, 0), (0, 9)], random_state=0)
    found = mined(GOAL, db, tmp_path, named(points @ [[1, 0.6], [0, 1]]), segments=3)
    [view], public = GOAL.views(found), GOAL.modeling(found)[0].blocks[-1]
    dots = pd.DataFrame(view.show(view.start)[0].chart.layer[0].data["values"])
    assert view.private and len(dots) == 900 and public.chart.layer[0].data["values"] == []
    for region in found.assessment.map.regions:
        own = dots[dots.segment == region.segment][["x", "y"]]
        assert (Delaunay(region.outline(0.8)).find_simplex(own) >= 0).mean() == pytest.approx(0.8, abs=0.05)


def test_a_segment_of_one_row_does_not_give_its_values_away(db, tmp_path):
    found = mined(GOAL, db, tmp_path, {"pay": [10, 11, 12, 13, 14, 30, 31, 32, 33, 34, 35, 57]}, segments=3)
    assert found.assessment.counts == [6, 5, 1] and found.assessment.segments[2].description == "High pay."
    assert (
        found.assessment.facets[0].values == ("32.5", "12", "too few")
        and len(found.assessment.map.regions) == 2
    )
