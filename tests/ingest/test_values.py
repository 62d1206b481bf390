import math
from datetime import date, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dm_lib.core.errors import UserError

reusing_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=15)


@pytest.mark.parametrize(
    "spelled",
    [
        {"1": 1, "-20": -20, " 3 ": 3, "+4": 4, "5.0": 5, "": None},
        {"1,234.5": 1234.5, "12,34,567.25": 1234567.25, "1,234": 1234.0, ".5": 0.5},
        {"1.234,5": 1234.5, "1.234": 1234.0, "0,125": 0.125, "1,5e3": 1500.0},
        {"1 234,5": 1234.5, "12\u00a0345": 12345.0},
        {"1'234.50": 1234.5},
        {"1,234,567": 1234567, "12": 12},
        {"$1,200.50": 1200.5, "-$3": -3.0, "$-4": -4.0, "($5.25)": -5.25, "$ (6)": -6.0},
        {"12,50 €": 12.5, "-3 €": -3.0},
        {"EUR 5": 5, "7 eur": 7},
        {"kr. 5.5": 5.5},
        {"12%": 0.12, "7.1 %": 0.071, "-100%": -1.0},
        {"(20)": -20, "30-": -30, "−40": -40},
        {"1e-05": 1e-05, "1.5E+3": 1500.0, "2e3": 2000.0, " 2.5e1 ": 25.0},
        {"1.5": 1.5, "inf": math.inf, "-Infinity": -math.inf, "NaN": None},
        {"1": 1, "NA": None, "n/a": None, "NULL": None, "-": None, "?": None, "#DIV/0!": None, " ": None},
        {"2024-01-31": date(2024, 1, 31), "2024/2/3": date(2024, 2, 3), "NaT": None},
        {"31/01/2024": date(2024, 1, 31), "1.2.2024": date(2024, 2, 1), "03-04-24": date(2024, 4, 3)},
        {"1/31/2024": date(2024, 1, 31), "2/1/99": date(1999, 2, 1)},
        {"01/01/2024": date(2024, 1, 1), "2/2/2024": date(2024, 2, 2)},
        {
            "31 Jan 2024": date(2024, 1, 31),
            "1-feb-24": date(2024, 2, 1),
            "03MAR2024": date(2024, 3, 3),
            "August 1st, 2024": date(2024, 8, 1),
            "Mon, 2 Sept. 2024": date(2024, 9, 2),
            "2024-Oct-05": date(2024, 10, 5),
        },
        {"2024-01-31 00:00:00": date(2024, 1, 31), "2024-02-01T00:00:00.000Z": date(2024, 2, 1)},
        {
            "2024-01-31T10:30:00": datetime(2024, 1, 31, 10, 30),
            "2024-01-31 10:30:00.25": datetime(2024, 1, 31, 10, 30, 0, 250_000),
            "2024-01-31": datetime(2024, 1, 31),
        },
        {
            "1/31/2024 1:05 PM": datetime(2024, 1, 31, 13, 5),
            "2/1/2024 12:00:01 am": datetime(2024, 2, 1, 0, 0, 1),
            "31JAN2024:10:30:15": datetime(2024, 1, 31, 10, 30, 15),
            "2024-01-31T01:00:00+02:00": datetime(2024, 1, 30, 23),
            "2024-01-31 01:00 -0530": datetime(2024, 1, 31, 6, 30),
            "2024-01-31T01:00:00.5Z": datetime(2024, 1, 31, 1, 0, 0, 500_000),
        },
    ],
    ids=lambda spelled: next(iter(spelled)),
)
def test_spellings(column, spelled):
    result = column(*spelled)
    assert [(value, type(value)) for value in result["x"]] == [(v, type(v)) for v in spelled.values()]
    assert result.misfits == []


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (["007", "12"], ["kept-as-codes"]),
        (["4111111111111111", "12"], ["kept-as-codes"]),
        (["+441234567890"], ["kept-as-codes"]),
        (["$5", "€6"], ["mixed-units"]),
        (["1.5", "2,5"], ["mixed-types"]),
        (["31/01/2024", "01/31/2024"], ["mixed-types"]),
        (["1", "2", "3+"], ["mixed-types"]),
        ([*map(str, range(99)), "C536379"], ["mixed-types"]),
        ([*map(str, range(18)), "unknown"], ["mixed-types"]),
        (["yes", "No", "TRUE", " padded ", "NA"], []),
        (["NA", "null"], []),
        (["18.00.00", "19.30.00"], []),
        (["2010-11", "2011-12"], []),
        (["--5", "(-5)", "5-5"], []),
    ],
)
def test_text_stays_as_spelled(column, values, codes):
    result = column(*values)
    assert (result["x"], result.codes) == (values, codes)


def test_a_few_stray_words_are_kept_as_misfits(column):
    result = column(*range(20), "unknown", "n/a", *range(20), "refused")
    assert (result.types[1], result.misfits) == ("integer", [(20, "x", "unknown"), (42, "x", "refused")])
    reading = result.report.columns[1]
    assert (reading.missing, reading.misfits, reading.examples) == (3, 2, ("refused", "unknown"))
    assert result.codes == ["misfits", "missing-marks"]


def test_an_impossible_date_is_a_misfit(column):
    assert column("2024-02-28", "2024-02-30").misfits == [(1, "x", "2024-02-30")]


def test_misfits_keep_their_rows_in_a_large_file(load):
    rows = [f"{n},{'oops' if n % 50_001 == 50_000 else n}\n" for n in range(160_000)]
    assert load("a,b\n" + "".join(rows)).misfits == [(n, "b", "oops") for n in (50_000, 100_001, 150_002)]


@pytest.mark.parametrize(
    ("value", "options", "number", "codes"),
    [
        ("1,234", {}, 1234, ["ambiguous-decimal"]),
        ("1,234", {"separator": ";"}, 1.234, ["ambiguous-decimal"]),
        ("1.234", {"separator": ";"}, 1.234, ["ambiguous-decimal"]),
        ("1.234", {}, 1.234, []),
        ("1.234", {"decimal": ","}, 1234, []),
        ("1,234", {"decimal": ","}, 1.234, []),
    ],
)
def test_an_open_decimal_mark(column, value, options, number, codes):
    result = column(value, **options)
    assert (result["x"], result.codes) == ([number], codes)


def test_other_columns_settle_what_one_leaves_open(load):
    result = load("a;b;c;d\n1,5;1.234;31/01/2024;01/02/2024\n")
    assert result.rows == [(1.5, 1234, date(2024, 1, 31), date(2024, 2, 1))]
    assert (result.report.options.decimal, result.report.options.date_order) == (",", "dmy")


def test_the_date_order_can_be_given(column):
    assert column("01/02/2024", date_order="mdy")["x"] == [date(2024, 1, 2)]


@pytest.mark.parametrize(
    ("value", "code"),
    [("31/01/24", "short-years"), ("2024-01-31 10:00+02:00", "time-zones"), ("inf", "infinite-values")],
)
def test_readings_worth_knowing_are_reported(column, value, code):
    assert column(value).codes == [code]


@pytest.mark.parametrize(
    ("kind", "spelled"),
    [
        ("text", {"1.50": "1.50"}),
        ("integer", {"007": 7, "1.7": None, "9007199254740993": 9007199254740993, "9" * 20: None}),
        ("number", {"007": 7.0, "many": None}),
        ("boolean", {"Yes": True, "0": False, "maybe": None}),
        ("date", {"20240131": date(2024, 1, 31), "2024-11": date(2024, 11, 1), "45322": date(2024, 1, 31)}),
        ("timestamp", {"2024-01-31": datetime(2024, 1, 31), "45322.5": datetime(2024, 1, 31, 12)}),
    ],
)
def test_a_type_can_be_chosen(column, kind, spelled):
    result = column(*spelled, types={" X": kind})
    assert (result.types[1], result["x"]) == (kind, list(spelled.values()))
    assert [text for _, _, text in result.misfits] == [text for text in spelled if spelled[text] is None]


def test_a_type_for_no_column_is_refused(column):
    with pytest.raises(UserError, match="no column “keys”"):
        column("1", types={"keys": "text"})


@reusing_fixtures
@given(st.lists(st.floats(allow_nan=False), min_size=1, max_size=30))
def test_floats_come_back_exactly(column, numbers):
    assert column(0.5, *numbers)["x"] == [0.5, *numbers]


@reusing_fixtures
@given(st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=30), st.sampled_from([",.", ".,", " ,"]))
def test_grouped_amounts_come_back_exactly(column, cents, marks):
    spelled = [f"{n / 100:,.2f}".translate(str.maketrans(",.", marks)) for n in cents]
    assert column(*spelled)["x"] == [n / 100 for n in cents]


def test_numbers_that_could_be_spreadsheet_dates_are_reported(column):
    assert (column(45306, 45325).codes, column(45306, 12).codes) == (["serial-dates"], [])
