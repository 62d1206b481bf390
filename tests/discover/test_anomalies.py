from datetime import date, timedelta

import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.signal import lfilter
from sklearn.covariance import MinCovDet
from sklearn.ensemble import IsolationForest

from dm_lib.core.errors import UserError
from dm_lib.core.progress import silent
from dm_lib.discover.anomalies import changes, detectors
from dm_lib.discover.anomalies.search import Watch, over_time
from dm_lib.monitor.shares import Flagged, judge_rate
from dm_lib.project.goals.anomalies import GOAL, RANKED
from dm_lib.project.project import Project
from tests.discover.comparing import awkward, check_charts, checked, mined, named, scored
from tests.support import make_table

WEEK = np.array([1, 1.1, 1.1, 1, 1.3, 0.5, 0.3])


@pytest.fixture(autouse=True)
def small_forests(monkeypatch):
    monkeypatch.setattr(detectors, "TREES", 30)


def people(rows, seed=0):
    rng = np.random.default_rng(seed)
    height = rng.normal(170, 10, rows).round()
    return {
        "height": height,
        "weight": (height - 100 + rng.normal(0, 2, rows)).round(),
        "spend": rng.lognormal(4, 1, rows).round(2),
        "shop": rng.choice([f"shop {n}" for n in range(40)], rows).astype(object),
    }


def days(places):
    return [date(2024, 1, 1) + timedelta(int(n)) for n in places]


def test_the_forest_scores_as_scikit_learns_does():
    points, new = np.random.default_rng(0).normal(size=(2, 700, 4)).round(1)
    original = IsolationForest(n_estimators=30, random_state=0).fit(points)
    assert 2 ** detectors.isolation_forest(points).margin(new) == pytest.approx(-original.score_samples(new))


def test_the_robust_distance_is_scikit_learns():
    points = np.random.default_rng(0).normal(size=(300, 3)) @ [[1, 0.8, 0], [0, 0.6, 0.3], [0, 0, 1]]
    points[:24] += [6, -6, 0]
    original = MinCovDet(support_fraction=detectors.SUPPORT, random_state=0).fit(points)
    assert detectors.robust_ellipse(points).squares(points) == pytest.approx(original.mahalanobis(points))


def test_planted_rows_come_first_with_their_own_values(db, tmp_path):
    columns = people(1000) | {"anomaly": np.arange(1000) % 2}
    columns["spend"][10] = 9_000_000
    columns["height"][20], columns["weight"][20] = 155, 85
    columns["height"][30], columns["weight"][30] = 188, np.nan
    columns["shop"][40] = "Mars"
    found = mined(GOAL, db, tmp_path, columns)
    ranked = pq.read_table(found.table(RANKED).path).to_pandas().set_index("anomaly_row")
    assert set(ranked.index[:2]) == {11, 21} and ranked["anomaly"].sum() == found.assessment.flagged == 10
    assert ranked.loc[11, "spend"] == 9_000_000 and ranked.loc[11, "anomaly_input"] == 0
    why = ranked["anomaly_reasons"]
    assert why[11].startswith(f"spend is high at 9,000,000 (typical {np.median(columns['spend']):.2f})")
    assert why[21].startswith(
        ("weight is high at 85, given height 155", "height is low at 155, given weight 85")
    )
    assert why[41].startswith("shop is “Mars” (rare or new)")
    assert 31 not in ranked.index[:10], "a gap does not break the link between two columns"
    again = scored(GOAL, db, tmp_path, found, columns)
    assert again["anomaly_score"][ranked.index - 1].tolist() == ranked["anomaly_score"].tolist()
    assert again["anomaly_reasons"][ranked.index[:10] - 1].tolist() == why.iloc[:10].tolist()
    assert again["anomaly_reasons"].notna().tolist() == again["anomaly"].tolist()
    [view] = GOAL.views(found)
    assert view.private and view.show(type(view.start)(3))[0].rows[0][:2] == (3, ranked.index[2])


def test_normal_data_is_said_to_have_nothing_far_apart(db, tmp_path):
    found = mined(GOAL, db, tmp_path, named(np.random.default_rng(1).normal(size=(2000, 5))))
    assert "no row stands far apart" in GOAL.modeling(found)[0].blocks[0].text


@pytest.mark.parametrize(
    ("rows", "method"), [(10, "both"), (60, "isolation forest"), (60, "robust distance")]
)
def test_awkward_columns_give_finite_scores(db, tmp_path, rows, method):
    columns = awkward(np.random.default_rng(0), rows)
    found = mined(GOAL, db, tmp_path, columns, method=method)
    assert np.isfinite(scored(GOAL, db, tmp_path, found, columns)["anomaly_score"]).all()
    assert GOAL.modeling(found) and GOAL.evaluation(found) and found.assessment.flagged <= 1


def test_a_batch_is_judged_by_its_rate(db, tmp_path):
    found, new = mined(GOAL, db, tmp_path, people(1000), method="robust distance"), people(500, seed=1)
    pounds = new | {"weight": np.r_[new["weight"][:100] * 2.2, new["weight"][100:]]}
    same, broken = (checked(GOAL, db, tmp_path, found, each) for each in (new, pounds))
    assert (same.verdict.level, broken.verdict.level) == ("fine", "retrain")
    assert 100 <= broken.figures.flagged <= 110
    check_charts(GOAL.trend(found, [("May", same.figures), ("June", broken.figures)]))


@pytest.mark.parametrize(("trained", "rows"), [(200, 50), (200, 5000), (50_000, 50), (50_000, 500)])
def test_an_unchanged_rate_rarely_raises_an_alarm(trained, rows):
    rng, flagged = np.random.default_rng(0), trained // 100
    rates = rng.beta(flagged, trained - flagged + 1, 1000)  # beyond a threshold that was set on a sample
    batches = (Flagged(rows, int(n)) for n in rng.binomial(rows, rates))
    assert sum(judge_rate(Flagged(trained, flagged), batch).level != "fine" for batch in batches) <= 10


def wandering(rng, length, memory):
    noise = lfilter([1], [1, -memory], rng.normal(size=length + 50))[50:] * np.sqrt(1 - memory**2)
    return (100 + 10 * noise) * WEEK[np.arange(length) % 7]


def test_a_steps_likelihood_ratio_is_that_of_two_regressions():
    series = np.random.default_rng(0).normal(size=40)
    plain = np.column_stack([np.ones(38), series[1:-1], series[:-2]])
    stepped = np.column_stack([plain, np.arange(2, 40) >= 17])
    without, with_step = (np.linalg.lstsq(design, series[2:])[1][0] for design in (plain, stepped))
    ratio = changes._ratios(series[None])[0, 17 - changes.SHORTEST]
    assert ratio == pytest.approx(38 * np.log(without / with_step), rel=1e-4)


def test_memory_weekdays_and_spikes_are_not_changes():
    rng, alarms = np.random.default_rng(0), 0
    for memory in [0, 0.5, 0.8] * 40:
        series = wandering(rng, 140, memory)
        series[rng.integers(140)] *= 20
        alarms += bool(changes.change_points(series, np.arange(140) % 7))
    assert alarms <= 3


def test_a_rise_and_a_fall_are_found_on_their_days():
    series = wandering(np.random.default_rng(0), 365, 0.4)
    series[120:200] *= 1.5
    assert changes.change_points(series, np.arange(365) % 7) == [120, 200]


def test_closed_days_stray_dates_and_broken_weeks_are_not_part_of_the_series(db, tmp_path):
    open_days = [n for n in range(2, 200) if n % 7 != 5]
    dates = [*days(n for n in open_days for _ in range(3 if n < 140 else 6)), date(1900, 1, 1), None]
    rows = make_table(tmp_path, {"day": dates})
    daily, weekly = (
        over_time(db, rows, Watch(date="day", period=period)) for period in ("automatic", "week")
    )
    assert daily.period == "day" and daily.values.shape == (len(open_days),)
    for line, levels in ((daily, (3, 6)), (weekly, (18, 36))):
        [change] = line.changes
        assert (line.label(change.place), change.before, change.after) == ("2024-05-20", *levels)
        assert not change.gradual


def test_new_products_among_hundreds_are_not_watched_as_a_broken_feed(db, tmp_path):
    found = mined(GOAL, db, tmp_path, people(400) | {"product": [f"p{n % 150}" for n in range(400)]})
    assert GOAL.watched(found) == pytest.approx(dict.fromkeys(people(1), 0.25)) and "product" in GOAL.inputs(
        found
    )


def test_a_measure_needs_a_date(db, tmp_path):
    with pytest.raises(UserError, match="without a date"):
        GOAL.prepare(db, make_table(tmp_path, people(20)), Watch(("height",), measure="spend"), silent)


def test_the_bike_days_show_their_faulty_readings_and_their_springs(shared_data, tmp_path):
    project = Project.open(str(tmp_path / "p"), create=True)
    project.tables.import_file(shared_data / "bike-day.csv", "bike")
    goal = project.goals.of("anomalies")
    goal.setups.set_up("bike", goal.setups.suggest("bike"))
    found = goal.models.mined(goal.models.fit(GOAL.method()))
    [view], line = GOAL.views(found), found.assessment.timeline
    reasons = {row[3]: row[-1] for row in view.show(view.start)[0].rows}
    assert reasons["2011-03-10"].startswith("hum is low at 0") and reasons["2012-08-17"].startswith("atemp")
    assert "mnth" not in found.setup.columns and found.setup.categories == ("weekday",)
    assert line.measure == "Sum of cnt" and {"2011-04", "2012-03"} <= {
        line.label(c.place)[:7] for c in line.changes
    }
    check_charts(block for s in (*GOAL.modeling(found), *GOAL.evaluation(found)) for block in s.blocks)
