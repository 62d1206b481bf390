"""Dated rows become the right series, however they are spelled, repeated or cut."""

from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from dm_lib.core.errors import UserError
from dm_lib.discover.forecasts.periods import RHYTHMS, Calendar
from dm_lib.discover.forecasts.preparing import account, study
from dm_lib.discover.forecasts.settings import SeriesSetup
from tests.support import make_table

MONTHS = pd.date_range("1949-01-01", periods=24, freq="MS")
QUARTERS = [(1998 + n // 4, n % 4 + 1) for n in range(12)]


def days(n, first=date(2024, 1, 1)):
    return [first + timedelta(k) for k in range(n)]


@pytest.fixture
def read(db, tmp_path):
    def read(when, amounts=None, group=None, **choices):
        amounts = 100.0 + np.arange(len(when)) if amounts is None else amounts
        table = make_table(tmp_path, {"when": when, "amount": amounts, **({"shop": group} if group else {})})
        found = study(db, table, SeriesSetup("when", "amount", group and "shop", **choices))
        return found.series[0].values, account(db, found)

    return read


@pytest.mark.parametrize(
    ("when", "unit", "first"),
    [
        *(
            (list(MONTHS.strftime(f)), "month", "1949-01")
            for f in ("%Y-%m", "%B %Y", "%b-%y", "%m/%Y", "%YM%m")
        ),
        ([int(text) for text in MONTHS.strftime("%Y%m")], "month", "1949-01"),
        (list((MONTHS + pd.offsets.MonthEnd()).date), "month", "1949-01"),
        (list(range(1871, 1890)), "year", "1871"),
        ([f"{year}Q{n}" for year, n in QUARTERS], "quarter", "1998 Q1"),
        ([f"q{n} {year}" for year, n in QUARTERS], "quarter", "1998 Q1"),
        (days(70, date(1965, 1, 2))[::7], "week", "1965-01-02"),
        ([f"2021-W{n:02}" for n in range(1, 12)], "week", "2021-01-04"),
        (list(pd.bdate_range("1969-12-17", periods=30).date), "weekday", "1969-12-17"),
        ([datetime(2024, 1, 1, 8, n % 7) + timedelta(n) for n in range(12)], "day", "2024-01-01"),
        ([datetime(2024, 1, 1, 5) + timedelta(hours=n) for n in range(50)], "hour", "2024-01-01 05:00"),
    ],
)
def test_the_period_follows_the_dates_in_any_spelling_and_order(read, when, unit, first):
    amounts = 100.0 + np.arange(len(when))
    values, prepared = read(when[::-1], amounts[::-1])
    calendar = prepared.layout.calendar
    assert (calendar.unit, calendar.label(prepared.start)) == (unit, first)
    assert values.tolist() == amounts.tolist()


@pytest.mark.parametrize("unit", RHYTHMS)
def test_a_period_holds_its_own_first_and_last_second(db, unit):
    calendar, periods = Calendar(unit, 2 * (unit == "week")), np.arange(-40, 40)
    for seconds in (calendar.starts(periods), calendar.ends(periods) - 1):
        (found,) = db.arrays(f"SELECT {calendar.number('s::BIGINT')} FROM unnest({seconds.tolist()}) AS t(s)")
        assert found.tolist() == periods.tolist()


def test_among_readings_a_gap_is_unknown_and_a_repeat_is_averaged(read):
    when = [*days(30)[:10], *days(30)[11:], date(2024, 1, 3), date(1900, 1, 1), None]
    values, prepared = read(when, [100.0] * 29 + [110.0, 5.0, 5.0])
    assert (len(values), values[2], np.isnan(values[10])) == (30, 105, True)
    assert (prepared.gaps, prepared.repeats, prepared.strays, prepared.undated) == (1, 1, 1, 1)
    assert read(when, [100.0] * 32, gaps="zero", combine="sum")[0][[2, 10]].tolist() == [200, 0]


def test_among_transactions_a_gap_is_zero_but_a_blank_is_unknown(read):
    when = [day for n, day in enumerate(days(20)) for _ in range(n % 3)]
    values, _ = read(when, [None if day.day == 5 else 2.0 for day in when])
    np.testing.assert_equal(values[:7], [2, 4, 0, np.nan, 4, 0, 2])


def test_a_list_of_only_the_days_with_a_sale_has_zeros_between(read):
    values, _ = read([day for n, day in enumerate(days(40)) if n % 5 in (0, 1)], [1, 3] * 8)
    assert values[:6].tolist() == [1, 3, 0, 0, 0, 1]


def test_incomplete_ends_are_left_out_and_an_absent_reading_is_made_up(read):
    when = [day for day in days(270, date(2023, 1, 20)) if day != date(2023, 4, 9)]
    values, prepared = read(when, [10.0] * len(when), period="month")
    assert [prepared.layout.calendar.label(period) for period in prepared.partial] == ["2023-01", "2023-10"]
    assert values.tolist() == pytest.approx([280, 310, 300, 310, 300, 310, 310, 300])


def test_a_month_that_ends_in_a_weekend_without_trade_is_complete(read):
    when = list(pd.bdate_range("2023-04-03", "2024-03-29").date)
    assert len(read(when, period="month")[0]) == 12
    assert len(read(when[:-4], period="month")[0]) == 11


def test_a_few_repeats_in_a_short_series_do_not_make_it_transactions(read):
    values, _ = read([*MONTHS.date[:12], *MONTHS.date[:3]], [50.0] * 15)
    assert values.tolist() == [50] * 12


def test_a_file_cut_at_noon_loses_that_day_and_a_quiet_shop_runs_to_the_end(read):
    rng = np.random.default_rng(0)
    minutes = [day * 1440 + m for day in range(30) for m in rng.integers(540, 1020, rng.integers(80, 160))]
    when = [datetime(2024, 1, 1) + timedelta(minutes=int(m)) for m in minutes if m < 29 * 1440 + 720]
    values, prepared = read(when, [1] * len(when), ["quiet" if at.day == 21 else "busy" for at in when])
    assert (prepared.layout.calendar.unit, len(prepared.partial)) == ("day", 1)
    assert (len(values), values[20], prepared.periods) == (29, 0, 29 + 9)


@pytest.mark.parametrize(
    ("when", "choices", "cause"),
    [
        (["north", "south"] * 5, {}, "holds “north”, which is no date"),
        (days(5), {}, "has 5 whole days with an amount"),
        (days(1) * 9, {}, "has 1 whole day with an amount"),
        (days(9), {"amounts": [float("nan")] * 9}, "has 0 whole days with an amount"),
        (list(MONTHS.date), {"period": "day"}, "are one month apart"),
        (days(9), {"indicators": ("amount",)}, "“amount” is chosen twice"),
        (days(1) * 2001, {"group": list(map(str, range(2001)))}, "2,001 series, and the limit is 2,000"),
    ],
)
def test_what_cannot_be_forecast_is_refused_with_its_cause(read, when, choices, cause):
    with pytest.raises(UserError, match=cause):
        read(when, **choices)


def test_an_amount_that_was_read_as_text_is_not_replaced_by_a_count_of_ones(db, tmp_path):
    table = make_table(tmp_path, {"when": days(9), "amount": ["about 5", *"12345678"]})
    with pytest.raises(UserError, match="nothing to count"):
        study(db, table, SeriesSetup("when"))


def test_a_group_in_another_letter_case_is_the_same_series(read):
    values, _ = read(days(9), group=["NORTH", "North", "North "] * 3)
    assert values.tolist() == list(range(100, 109))


def test_dates_that_could_be_read_two_ways_are_refused_with_the_remedy(read):
    with pytest.raises(UserError, match="day first or month first"):
        read(list(MONTHS.strftime("%d/%m/%Y")))


@pytest.mark.parametrize(("closing", "periods"), [(15, 35), (11, 34)])
def test_a_last_day_that_ends_as_early_as_others_do_is_whole(read, closing, periods):
    draw, when = np.random.default_rng(0), []
    for n in range(35):
        hours = closing if n == 34 else 15 if n % 7 == 6 else 20
        when += [
            datetime(2024, 1, 1) + timedelta(n, hours=h) for h in (8, *draw.uniform(8, hours, 99 + n), hours)
        ]
    assert len(read(when)[0]) == periods
