from datetime import date, datetime, timedelta

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import statsmodels.formula.api as smf
from scipy.stats.contingency import association

from dm_lib.core.errors import UserError
from dm_lib.core.params import declared
from dm_lib.profile import views
from dm_lib.profile.groups import Filter
from tests.support import make_table

N = 3000


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    plan, age = rng.choice(["a", "b", "c"], N, p=[0.5, 0.3, 0.2]), rng.integers(18, 90, N)
    return pd.DataFrame(
        {
            "plan": plan,
            "age": age,
            "spend": np.where(rng.random(N) < 0.1, np.nan, rng.normal(age + 20 * (plan == "a"), 9).round(1)),
            "left": np.where(rng.random(N) < np.where(plan == "c", 0.6, 0.2), "yes", "no"),
            "day": [date(2024, 1, 1) + timedelta(int(n)) for n in rng.choice(365, N)],
        }
    )


@pytest.fixture
def run(db, tmp_path, frame):
    table = make_table(tmp_path, {name: pa.array(frame[name].tolist()) for name in frame})
    return lambda view: view.run(db, table)


def test_histogram(run, frame):
    found = run(views.Histogram("spend", bins=20))
    assert list(found.histogram.counts) == list(np.histogram(frame.spend.dropna(), found.histogram.edges)[0])
    assert found.missing == frame.spend.isna().sum()


def test_a_histogram_shows_extremes_on_request(db, tmp_path):
    table = make_table(tmp_path, {"x": [*range(50), 999, 999]})
    assert [views.Histogram("x", extremes=on).run(db, table).left_out for on in (False, True)] == [2, 0]


@pytest.mark.parametrize("aggregate", ["mean", "sum", "median", "minimum", "maximum", "count"])
def test_bars(run, frame, aggregate):
    expected = frame.groupby("plan").spend.agg(aggregate.removesuffix("imum"))
    parts = run(views.Bar("plan", "spend", aggregate)).parts
    assert {part.label: part.value for part in parts} == pytest.approx(expected.to_dict())


def test_bars_of_a_share_and_a_pie_with_the_rest(run, frame):
    expected = (frame.left == "yes").groupby(frame.plan).mean().to_dict()
    assert {p.label: p.value for p in run(views.Bar("plan", "left", level="yes")).parts} == pytest.approx(
        expected
    )
    slices = [(part.label, part.rows) for part in run(views.Pie("plan", most=2)).parts]
    assert slices == list(zip(["a", "b", "(other)"], frame.plan.value_counts(), strict=True))


def test_boxes(run, frame):
    box, spend = run(views.BoxPlot("spend", "plan")).boxes[0], frame.spend[frame.plan == "a"].dropna()
    lower, median, upper = spend.quantile([0.25, 0.5, 0.75])
    inside = spend[spend.between(lower - 1.5 * (upper - lower), upper + 1.5 * (upper - lower))]
    expected = [inside.min(), lower, median, upper, inside.max(), len(spend) - len(inside)]
    assert [box.low, box.lower, box.median, box.upper, box.high, box.beyond] == pytest.approx(expected)


def test_scatter_is_binned_when_large(run, frame, monkeypatch):
    found, both = run(views.Scatter("age", "spend")), frame.dropna()
    assert found.correlation == pytest.approx(both.age.corr(both.spend))
    assert sum(cell[-1] for cell in found.cells) == len(both)
    for left, right, bottom, top, rows in found.cells[::25]:
        assert rows == (both.age.between(left, right, "left") & both.spend.between(bottom, top, "left")).sum()
    monkeypatch.setattr(views, "MOST_POINTS", N)
    assert run(views.Scatter("age", "spend")).points == list(zip(both.age, both.spend, strict=True))


def test_time_trend(run, frame):
    expected = frame.groupby(pd.to_datetime(frame.day).dt.month).spend.mean()
    found = run(views.TimeTrend("day", "spend", period="month"))
    assert [value for _, _, value in found.points] == pytest.approx(list(expected))
    assert run(views.TimeTrend("day")).period == "week"


def test_a_period_without_rows_counts_zero(db, tmp_path):
    table = make_table(tmp_path, {"day": [date(2024, 1, 5), date(2024, 3, 5)]})
    assert views.TimeTrend("day", period="month").run(db, table).points[1] == (datetime(2024, 2, 1), 0, 0)


def test_too_many_periods_are_refused(run, monkeypatch):
    monkeypatch.setattr(views, "MOST_PERIODS", 100)
    with pytest.raises(UserError, match="spans over 100 days"):
        run(views.TimeTrend("day", period="day"))


def test_missing_patterns(db, tmp_path):
    table = make_table(tmp_path, {"a": [None, None, 1, 1], "b": [None, None, np.inf, 1.0], "c": [1, 2, 3, 4]})
    found = views.MissingPattern().run(db, table)
    assert (found.columns, found.complete) == (["b", "a"], 1)
    assert found.patterns == [([True, True], 2), ([False, False], 1), ([True, False], 1)]


def test_associations(run, frame):
    found = {(link.first, link.second): link.strength for link in run(views.Associations()).links}
    assert found["age", "spend"] == pytest.approx(frame.age.corr(frame.spend, method="spearman"))
    ratio = smf.ols("ranked ~ plan", frame.assign(ranked=frame.spend.rank())).fit().rsquared_adj ** 0.5
    assert found["plan", "spend"] == pytest.approx(ratio)
    assert found["plan", "left"] == pytest.approx(association(pd.crosstab(frame.plan, frame.left)), abs=0.002)


def test_many_levels_are_no_association(db, tmp_path):
    a, b = np.random.default_rng(0).choice(60, (2, 500)).astype(str)
    assert association(pd.crosstab(a, b)) > 0.3
    assert views.Associations().run(db, make_table(tmp_path, {"a": a, "b": b})).links[0].strength < 0.1


def test_pivot(run, frame):
    filters = (Filter("age", "is at least", "40"), Filter("day", "is at most", "2024-06-30"))
    found = run(views.Pivot("plan", "left", "spend", "median", filters=filters))
    kept = frame[(frame.age >= 40) & (frame.day <= date(2024, 6, 30))]
    expected = kept.pivot_table("spend", "plan", "left", "median", margins=True)
    assert (found.rows, found.columns) == (["a", "b", "c"], ["no", "yes"])
    assert np.array(found.values()) == pytest.approx(expected.to_numpy())


@pytest.mark.parametrize(("down", "across"), [("spend", "plan"), ("day", None), ("plan", "plan")])
def test_every_cell_drills_down_to_its_rows(db, run, frame, down, across):
    found = run(views.Pivot(down, across, most=5, filters=(Filter("left", "is not", "no"),)))
    assert found.values()[-1][-1] == (frame.left == "yes").sum()
    for i, row in enumerate(found.values()):
        for j, rows in enumerate(row):
            assert db.value(f"SELECT count(*) FROM {found.drill(i, j).sql}") == (rows or 0)


@pytest.mark.parametrize(
    ("view", "cause"),
    [
        (views.Histogram("plan"), "does not hold numbers"),
        (views.Bar("plan", "left"), "has no mean"),
        (views.TimeTrend("age"), "does not hold dates"),
        (views.Scatter("age", "spent"), "Did you mean “spend”"),
        (views.Pivot("plan", filters=(Filter("age", "is", "1) OR (1"),)), "Give a number"),
        (views.Pivot("plan", filters=(Filter("day", "is", "01/02/24"),)), "Give a date"),
    ],
)
def test_refusals(run, view, cause):
    with pytest.raises(UserError, match=cause):
        run(view)
    assert msgspec.json.decode(msgspec.json.encode(view), type=views.View) == view


def test_every_view_has_a_title_and_a_form():
    assert all(view.title and declared(view) for view in views.VIEWS)
    assert declared(views.TimeTrend)[-1].choices[:2] == ("automatic", "hour")
