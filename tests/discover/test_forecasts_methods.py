"""The plain recursions equal statsmodels, and the backtest never looks ahead."""

import warnings

import msgspec
import numpy as np
import pytest
from statsmodels.tsa.ar_model import AutoReg
from statsmodels.tsa.exponential_smoothing.ets import ETSModel
from statsmodels.tsa.statespace.sarimax import SARIMAX

from dm_lib.discover.forecasts import arima, backtest, regression, smoothing
from dm_lib.discover.forecasts.assessment import Errors
from dm_lib.discover.forecasts.history import history
from dm_lib.discover.forecasts.recursion import Paths, Recursion, roll
from dm_lib.discover.forecasts.series import Series

pytestmark = pytest.mark.filterwarnings("ignore")  # statsmodels is called here without the product's guard

T = np.arange(132)
NOISE = np.random.default_rng(3).normal(size=(2, len(T)))
WAVE = np.sin(T * np.pi / 6)
SHAPES = {
    "multiplying": np.exp(4 + T / 80 + WAVE / 3 + NOISE[0].cumsum() / 80 + NOISE[1] / 40),
    "changing season": 4 * WAVE * (1 + T / 40) + NOISE[0].cumsum() / 3 + NOISE[1] / 2,
    "drifting": (NOISE[0] + 0.6).cumsum() - 20,
    "bending": NOISE[0].cumsum().cumsum(),
    "steady": np.convolve(NOISE[1], 0.7 ** np.arange(20))[: len(T)],
}


def series(values, first=0, indicators=None):
    return Series(
        "", first, np.asarray(values, float), np.empty((0, 0)) if indicators is None else indicators
    )


def ahead(recursion, past, later=()):
    """Thirty forecasts on the history's scale, by a recursion that has been stored and read back."""
    stored = msgspec.json.decode(msgspec.json.encode(recursion), type=Recursion)
    paths = roll(stored, series(later, past.stop), np.array([len(later)]), 30)
    return past.scale.inward(paths.points[0]), paths.spreads[0]


@pytest.fixture(params=SHAPES)
def split(request):
    values = SHAPES[request.param]
    return history(series(values[:120]), 12, (), thorough=False), values[120:]


def test_smoothing_equals_statsmodels_before_and_after_newer_amounts(split):
    past, later = split
    result, recursion = smoothing.estimate(past).result, smoothing.fit(past)
    assert ahead(recursion, past)[0] == pytest.approx(result.forecast(30), abs=1e-8)
    names = "trend damped_trend seasonal seasonal_periods initial_level initial_trend initial_seasonal"
    same = {name: getattr(result.model, name) for name in names.split()}
    longer = ETSModel(np.r_[past.values, past.scale.inward(later)], initialization_method="known", **same)
    assert ahead(recursion, past, later)[0] == pytest.approx(
        longer.smooth(result.params).forecast(30), abs=1e-8
    )


def test_arima_equals_statsmodels_on_the_undifferenced_series(split):
    past, _ = split
    found = arima.estimate(past)
    (p, _, q), (big_p, _, big_q, _) = found.result.model.order, found.result.model.seasonal_order
    whole = SARIMAX(
        past.values,
        order=(p, found.differences, q),
        seasonal_order=(big_p, found.seasonal_differences, big_q, 12),
        trend="c",
        initial_variance=1e8,
    )
    constant = found.mean * found.result.polynomial_reduced_ar.sum()
    theirs = whole.filter([constant, *found.result.params[: p + q + big_p + big_q], 1]).get_forecast(30)
    points, spreads = ahead(arima.fit(past), past)
    assert points == pytest.approx(theirs.predicted_mean, abs=1e-4)
    if past.scale.least is None:
        assert spreads / spreads[0] == pytest.approx(theirs.se_mean / theirs.se_mean[0], rel=0.03)


def test_regression_equals_statsmodels_autoregression():
    past = history(series(SHAPES["steady"], first=500), 1, (), thorough=False)
    recursion = regression.fit(past)
    assert np.flatnonzero(recursion.ar.values).tolist() == [0]
    theirs = AutoReg(past.values, 1, hold_back=len(recursion.ar.values)).fit()
    assert ahead(recursion, past)[0] == pytest.approx(theirs.forecast(30), abs=1e-6)


def test_nothing_after_an_origin_reaches_its_forecasts():
    values, indicators = SHAPES["multiplying"][:72].copy(), NOISE[:1, :72].T
    values[[20, 58, 59]] = np.nan  # a gap right before the second fit
    techniques = ("seasonal naive", "exponential smoothing", "ARIMA", "regression", "average", "nowcast")
    plan = backtest.Plan(techniques, 12, (), 6, 2, False)
    with warnings.catch_warnings(action="error"):
        true, changed = (
            backtest.forecasts(series(each, indicators=indicators), plan, 48, 72)
            for each in (values, np.r_[values[:60], -50 * values[60:]])
        )
    for name in techniques:
        np.testing.assert_array_equal(true[name].points[:13], changed[name].points[:13])
        np.testing.assert_array_equal(true[name].spreads[:13], changed[name].spreads[:13])
        assert not np.array_equal(true[name].points[13:], changed[name].points[13:])


def test_errors_match_a_hand_worked_case():
    # With a season of 2, periods 6, 7 and 8 are forecast as 14, 26 and 17; two steps ahead, as 26 and 17.
    plan = backtest.Plan(("seasonal naive",), 2, (), 2, 1, False)
    test = backtest.backtest(series([10, 20, 12, 22, 14, 26, 17, 25, 21]), plan)
    errors = Errors.of(test.records["seasonal naive"].sums[backtest.ALL].sum(axis=0))
    assert (errors.count, errors.mae, errors.rmse**2) == pytest.approx((5, (3 + 1 + 4 + 1 + 4) / 5, 43 / 5))
    assert test.naive_error == pytest.approx((2 + 2 + 2 + 4) / 4)


def test_coverage_is_measured_on_errors_that_did_not_set_the_width():
    growing = 3 * 1.1 ** np.arange(60)[:, None]
    record = backtest._record(Paths(np.zeros((60, 1)), np.ones((60, 1))), growing)
    assert Errors.of(record.sums[backtest.ALL, 0]).covered[0] < 0.1
    assert np.mean(growing <= record.widths[0]) == pytest.approx(0.8, abs=0.03)
