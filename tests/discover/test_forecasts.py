"""The goal from end to end: fitting, sections, scoring and monitoring."""

import msgspec
import numpy as np
import pandas as pd
import pytest

from dm_lib.core.db import connect
from dm_lib.core.errors import UserError
from dm_lib.core.progress import silent
from dm_lib.discover.forecasts.settings import ForecastMethod, SeriesSetup
from dm_lib.project.goals.forecasts import GOAL
from dm_lib.project.goals.goal import Mined
from dm_lib.project.project import Project
from dm_lib.report.section import Chart, Charts
from tests.support import delivered, make_table, saved

pytestmark = pytest.mark.filterwarnings("error")

SETUP = SeriesSetup("day", "sold")


def daily(values, **others):
    return pd.DataFrame(
        {"day": pd.date_range("2023-01-02", periods=len(values)).date, "sold": values, **others}
    )


def table(folder, frame):
    return make_table(folder, frame.to_dict("list"))


def stored(value):
    """As a project keeps it, which turns any NaN into an error."""
    return msgspec.json.decode(msgspec.json.encode(value), type=type(value))


def drawn(blocks):
    charts = [c for b in blocks if isinstance(b, Chart | Charts) for c in getattr(b, "items", [b])]
    return [msgspec.json.encode(chart.chart.to_dict(validate=False)) for chart in charts]


def fitted(folder, frame, setup=SETUP, **method):
    rows, method = table(folder, frame), ForecastMethod(**method)
    with connect() as db:
        GOAL.preparation(setup, stored(GOAL.prepare(db, rows, setup, silent)))
        fit = GOAL.fit(db, rows, setup, method, folder, silent)
    mined = Mined(setup, method, stored(fit.model), stored(fit.assessment), (), lambda n: fit.tables[n].table)
    assert GOAL.modeling(mined) and GOAL.evaluation(mined)
    return mined, fit.measures


def scored(folder, mined, frame):
    with connect() as db:
        output = GOAL.score(db, mined, table(folder, frame), folder, silent)
        return db.frame(output.rows.query), " ".join(output.remarks)


def checked(folder, mined, frame):
    with connect() as db:
        found = GOAL.check(db, mined, table(folder, frame), folder, silent)
    assert GOAL.batch(mined, stored(found.figures)) is not None
    return found


@pytest.fixture(scope="module")
def shops(tmp_path_factory):
    """Two shops with a weekly season, and a model of their first 140 days."""
    rng, week = np.random.default_rng(0), np.resize([0, 1, 2, 3, 8, 9, -5], 190)
    frame = pd.concat(
        daily(size * (30 + week + rng.normal(size=190)), shop=name)
        for name, size in (("O'Neill", 1), ("Big", 9))
    )
    setup = SeriesSetup("day", "sold", "shop")
    return frame, fitted(
        tmp_path_factory.mktemp("shops"), frame[frame.index < 140], setup, technique="regression"
    )[0]


@pytest.mark.parametrize(
    ("file", "time", "value"),
    [("airline-passengers.csv", "Month", "Passengers"), ("bike-day.csv", "dteday", "cnt")],
)
def test_real_series_beat_seasonal_naive(tmp_path, shared_data, file, time, value):
    frame = pd.read_csv(shared_data / file)
    if time == "dteday":
        frame[time] = pd.to_datetime(frame[time]).dt.date
    mined, measures = fitted(tmp_path, frame, SeriesSetup(time, value))
    assert measures["Gain over seasonal naive"] > 0.1
    assert 0.7 < measures["Coverage of the 80% interval"] < 0.9
    assert not mined.model.layout.indicators


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([5.0] * 30, 5),
        ([0.0] * 30, 0),
        ([3.0, 4, 3, 5, 4, 4], 4),
        (100 - 2.0 * np.arange(30), 40),
        (np.resize([1.0, 2, 3, 4, 5, 6, 70], 42) * 1e12, 1e12),
    ],
)
def test_plain_series_get_the_plain_answer(tmp_path, values, expected):
    mined, _ = fitted(tmp_path, daily(values))
    assert mined.assessment.outlook.values[0, 0, 0] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("last", [0, -1])
def test_only_a_series_that_has_been_negative_gets_a_negative_forecast(tmp_path, last):
    values = np.r_[np.linspace(60, 2, 39) + np.random.default_rng(0).random(39), last]
    mined, _ = fitted(tmp_path, daily(values), technique="exponential smoothing")
    assert np.sign(mined.assessment.outlook.values[0, :5, -1].min()) == last


def test_intermittent_demand_is_not_forecast_as_nothing(tmp_path):
    rng = np.random.default_rng(1)
    mined, _ = fitted(tmp_path, daily(5.0 * (rng.random(200) < 0.2)))
    assert mined.assessment.outlook.values[0, 0].mean() == pytest.approx(1, abs=0.4)


def test_a_day_that_has_always_been_shut_is_forecast_as_zero_until_it_opens(tmp_path):
    rng, t = np.random.default_rng(0), np.arange(98)
    frame = daily((50 + t + rng.normal(size=98)) * ((t % 7 != 5) | (t > 84)))
    mined, _ = fitted(tmp_path, frame[:84], technique="exponential smoothing")
    assert np.flatnonzero(~mined.assessment.outlook.values[0].any(axis=0)).tolist() == [5, 12]
    assert scored(tmp_path, mined, frame)[0].forecast.min() > 0


def test_a_nowcast_serves_the_periods_whose_indicators_are_known(tmp_path):
    rng = np.random.default_rng(2)
    offer = rng.choice(["none", "Coupon"], 123, p=[0.7, 0.3])
    offer[-3:] = "Coupon", "none", "Coupon"
    frame = daily(50 + 30 * (offer == "Coupon") + rng.normal(size=123), offer=offer)
    mined, _ = fitted(tmp_path, frame[:120], SeriesSetup("day", "sold", indicators=("offer",)), horizon=5)
    rows, remarks = scored(tmp_path, mined, frame[120:].drop(columns="sold"))
    assert (rows.method == "nowcast").tolist() == [True, True, True, False, False]
    assert rows.forecast[:3].tolist() == pytest.approx([80, 50, 80], abs=1)
    assert (rows.high_80 - rows.low_80)[3] > 5 * (rows.high_80 - rows.low_80)[2]
    assert "not known for some of these periods" in remarks and not mined.assessment.findings


def test_indicators_that_add_up_to_the_amount_are_flagged(tmp_path):
    casual, members, rain = np.random.default_rng(0).random((3, 40))
    frame = daily(casual + members, casual=casual, members=members, rain=rain)
    mined, _ = fitted(tmp_path, frame, SeriesSetup("day", "sold", indicators=("casual", "rain", "members")))
    assert mined.assessment.findings[0].message.endswith("from “casual” and “members”.")
    assert GOAL.evaluation(mined)[0].blocks[0].tone == "bad"


def test_scoring_takes_in_newer_amounts_and_only_those(tmp_path, shops):
    frame, mined = shops
    same, _ = scored(tmp_path, mined, frame[frame.index < 140].assign(sold=1.0))
    assert same.forecast.tolist() == mined.assessment.outlook.values[:, 0].ravel().tolist()
    whole, _ = scored(tmp_path, mined, frame[frame.index < 150])
    newer = frame[(frame.index >= 140) & (frame.index < 150)]
    rows, remarks = scored(
        tmp_path, mined, pd.concat([newer.assign(shop=newer.shop.str.upper()), newer[:1].assign(shop="New")])
    )
    pd.testing.assert_frame_equal(rows, whole)
    assert (rows.shop[0], rows.day[0].date()) == ("Big", frame.day.iloc[150])
    assert rows.forecast[:14].tolist() == pytest.approx(frame.sold.iloc[340:354].tolist(), rel=0.15)
    assert "10 newer days" in remarks and "“New”" in remarks


def test_monitoring_judges_the_forecasts_that_were_made_beforehand(tmp_path, shops):
    frame, mined = shops
    later = frame[(frame.index >= 140) & (frame.index < 154)]
    found = checked(tmp_path, mined, later)
    promised = mined.assessment.outlook.values[::-1, 0].ravel()
    assert found.figures.errors.mae == pytest.approx(np.abs(later.sold - promised).mean())
    batches = {
        "fine": [later, frame, frame[frame.index >= 170]],
        "retrain": [
            later.assign(sold=later.sold * 1.3),
            later.assign(sold=later.sold / (1 + (later.index > 150))),
            frame.assign(sold=frame.sold / (1 + (frame.index > 177))),
        ],
        "watch": [
            later[later.index == 140].assign(sold=0.0),
            frame[frame.index < 100],
            later.assign(sold=later.sold / (1 + (later.index > 152))),
        ],
        "fix the feed": [later.assign(sold="many")],
    }
    for level, each in batches.items():
        assert [checked(tmp_path, mined, rows).verdict.level for rows in each] == [level] * len(each)
    with pytest.raises(UserError, match="no “sold” to hold the forecasts against"):
        checked(tmp_path, mined, later.drop(columns="sold"))


def test_a_batch_that_lacks_a_series_is_not_fine(tmp_path, shops):
    frame, mined = shops
    verdict = checked(tmp_path, mined, frame[frame.shop == "Big"]).verdict
    assert verdict.level == "watch" and "no rows for “O'Neill”" in verdict.sentence


def test_batches_loaded_one_by_one_count_as_one_file_would(tmp_path):
    rng = np.random.default_rng(0)
    heat = rng.normal(size=72)
    frame = daily(50 + 9 * heat + rng.normal(size=72), heat=heat)
    project = Project.open(str(tmp_path / "sales"), create=True)
    project.tables.import_file(saved(frame[:60], tmp_path / "a.csv"), "sales")
    pursuit = project.goals.of("forecasts")
    pursuit.setups.set_up("sales", SeriesSetup("day", "sold", indicators=("heat",)))
    model = pursuit.models.fit(ForecastMethod(technique="nowcast", horizon=3))
    pursuit.release.deploy(model)

    def load(rows):
        return pursuit.batches.check(delivered(rows, tmp_path / "b.csv"))

    def forecast(rows):
        pursuit.scoring.score_file(model, delivered(rows, tmp_path / "b.csv"), tmp_path / "out.csv")
        return (tmp_path / "out.csv").read_text()

    coming = frame.assign(sold=frame.sold[:66])
    whole = forecast(coming)
    load(frame[60:63])
    assert load(frame[60:63].assign(sold=500)).verdict.level == "retrain"
    load(frame[60:63])  # the right amounts again
    last = [load(frame[n : n + 1]) for n in (63, 64, 65)][-1]
    assert forecast(coming[66:]) == forecast(coming[65:]) == whole
    together = load(frame[63:66])
    assert last.verdict == together.verdict and last.verdict.level == "fine"
    assert pursuit.batches.figures(last).errors == pursuit.batches.figures(together).errors
    assert [load(frame[n : n + 1].assign(sold=500)) for n in (66, 67)][-1].verdict.level == "retrain"


def test_every_series_can_be_looked_into(shops):
    _, mined = shops
    (view,) = GOAL.views(mined)
    forecast, backtest = drawn(view.show(type(view.start)("O'Neill")))
    assert drawn(GOAL.modeling(mined)[0].blocks)[1] == forecast.replace(b'"height":300', b'"height":220')
    assert b"Forecast in the backtest" in backtest
