import subprocess
import sys
from datetime import date, datetime, timedelta

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.outliers_influence import variance_inflation_factor

from dm_lib.core.errors import UserError
from dm_lib.core.table import Column
from dm_lib.profile import bins, counts
from dm_lib.profile.columns import describe_numbers
from dm_lib.profile.describe import profile
from dm_lib.profile.summary import Frequency, Outliers, Profile, Spelling
from tests.profile.tables import ODD_TABLES
from tests.support import make_table

N = 1000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def describe(db, tmp_path):
    return lambda **columns: profile(db, make_table(tmp_path, columns))


def codes(found):
    return [(finding.code, finding.column) for finding in found.findings]


@pytest.mark.parametrize("whole", [True, False])
def test_statistics_match_pandas(describe, rng, whole):
    values = rng.poisson(30, N) if whole else rng.lognormal(size=N).round(2)
    blank = rng.random(N) < 0.1
    column, expected = describe(x=pa.array(values, mask=blank)).column("X "), pd.Series(values[~blank])
    assert (column.missing, column.distinct) == (blank.sum(), expected.nunique())
    assert (column.minimum, column.maximum, column.mode) == (
        expected.min(),
        expected.max(),
        expected.mode()[0],
    )
    found = [column.mean, column.median, column.deviation, column.skew]
    assert found == pytest.approx(list(expected.agg(["mean", "median", "std", "skew"])), rel=1e-12)
    assert [q.value for q in column.quantiles] == pytest.approx(
        [expected.quantile(q.share) for q in column.quantiles]
    )
    assert [f.rows for f in column.frequent] == list(expected.value_counts()[:30])
    assert list(column.histogram.counts) == list(np.histogram(expected, column.histogram.edges)[0])


@pytest.mark.filterwarnings("error")
@given(st.lists(st.floats(), max_size=40) | st.lists(st.integers(-(2**63) + 1, 2**63 - 1), max_size=40))
def test_any_numbers_give_finite_statistics_and_a_histogram_that_adds_up(values):
    column = describe_numbers(Column("x", "number"), counts.Numbers.of(np.array(values)), len(values))
    assert msgspec.json.decode(msgspec.json.encode(column), type=type(column)) == column
    assert column.distinct == len({value for value in values if np.isfinite(float(value))})
    apart = sum(found.rows for found in [*column.placeholders, column.outliers] if found)
    assert sum(column.histogram.counts if column.present else ()) + apart == column.present


@given(st.lists(st.datetimes(), min_size=2, max_size=2))
def test_date_bins_span_the_dates(ends):
    low, high = sorted((end - bins.EPOCH).total_seconds() for end in ends)
    edges = bins.date_edges(low, high, 30)
    assert edges == sorted(set(edges))
    assert edges[0] <= low <= high < edges[-1]
    assert len(edges) <= 33


def test_long_integers_stay_distinct(describe):
    column = describe(x=[2**62, 2**62 + 1, None]).column("x")
    assert (column.distinct, column.missing, column.maximum) == (2, 1, 2**62 + 1)


def test_infinities_are_missing_and_reported(describe):
    found = describe(x=[1.0, 3.0, np.inf, -np.inf, np.nan, None])
    column = found.column("x")
    assert (column.missing, column.infinite, column.mean, column.skew) == (4, 2, 2, None)
    assert {("infinite", "x"), ("missing", "x")} <= set(codes(found))


def test_dates_text_and_booleans(describe):
    found = describe(
        day=[date(2020, 1, 31), date(1960, 5, 1), None],
        time=[datetime(2020, 1, 1, 8, 30), None, None],
        word=["b", "a", "b"],
        flag=[True, None, True],
    )
    assert [(c.minimum, c.maximum, c.distinct, c.missing) for c in found.columns] == [
        ("1960-05-01", "2020-01-31", 2, 1),
        ("2020-01-01 08:30:00", "2020-01-01 08:30:00", 1, 2),
        ("a", "b", 2, 0),
        ("true", "true", 1, 1),
    ]
    assert found.column("word").frequent == (Frequency("b", 2), Frequency("a", 1))
    with pytest.raises(UserError, match="Did you mean “word”"):
        found.column("words")


def test_counting_in_passes_changes_nothing(describe, rng, monkeypatch):
    columns = {
        "a": [f"w {n}" for n in rng.zipf(1.3, N)],
        "b": [str(n) if n else "x" for n in rng.poisson(3, N)],
    }
    at_once = describe(**columns)
    monkeypatch.setattr(counts, "GROUPS", 50)
    monkeypatch.setattr(counts, "TEXT_CELLS", 1)
    assert describe(**columns) == at_once


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ODD_TABLES)
def test_odd_tables_are_profiled_and_stored(describe, name):
    found = describe(**ODD_TABLES[name])
    assert [column.name for column in found.columns] == list(ODD_TABLES[name])
    assert msgspec.json.decode(msgspec.json.encode(found), type=Profile) == found


def test_2000_columns(describe, rng):
    columns = {f"c{i}": rng.normal(size=30) if i % 2 else rng.choice(["a", f"b{i}"], 30) for i in range(2000)}
    found = describe(**columns)
    assert found.column("c1998").maximum == "b1998"
    assert found.column("c1999").mean == pytest.approx(columns["c1999"].mean())


def test_kinds(describe, rng):
    columns = {
        "counter": (np.arange(N), "identifier"),
        "kept half": (rng.permutation(2 * N)[:N].astype(float), "identifier"),
        "customerid": (rng.choice(10**9, N), "identifier"),
        "token": ([f"A-{n}" for n in range(N)], "identifier"),
        "wealth": (rng.choice(10**7, N, replace=False), "continuous"),
        "amount_paid": (rng.choice(10**7, N, replace=False), "continuous"),
        "income": (np.arange(N), "continuous"),
        "weight": (rng.normal(size=N), "continuous"),
        "store_id": (rng.choice(50, N), "nominal"),
        "flag": (rng.choice(2, N), "nominal"),
        "children": (rng.choice(5, N), "discrete"),
        "risk": (rng.choice(["High", "Low", "Medium", "unknown"], N), "ordinal"),
        "band": (rng.choice(["65+", "<18", "18-24", "25-64"], N), "ordinal"),
        "comment": ([f"rang about order {n} today" for n in range(N)], "free text"),
        "damaged": (["see note", *map(str, range(1, N))], "nominal"),
    }
    found = describe(**{name: values for name, (values, _) in columns.items()})
    assert {c.name: c.kind for c in found.columns} == {name: kind for name, (_, kind) in columns.items()}
    assert found.column("risk").order == ("Low", "Medium", "High")
    assert found.column("band").order == ("<18", "18-24", "25-64", "65+")


def test_clean_data_has_no_findings(describe, rng):
    found = describe(
        normal=rng.normal(size=N),
        skewed=rng.lognormal(0, 0.6, N),
        waits=rng.exponential(60, N).round(),
        mostly_zero=rng.gamma(4, size=N) * (rng.random(N) < 0.1),
        percent=rng.integers(0, 100, N),
        celsius=rng.normal(8, 3, N).round(),
        change=rng.integers(-9, 10, N),
        price=rng.choice([5, 9, 19, 29, 39, 99], N),
        country=rng.choice(["NA", "ZA", "BW"], N),
        blood=rng.choice(["A+", "A-", "AB+", "none"], N),
        size=rng.choice(["1.5 l", "15 l"], N),
        birth_date=[date(1950, 1, 1) + timedelta(int(n)) for n in rng.choice(9000, N)],
    )
    assert codes(found) == []


@pytest.mark.parametrize("planted", [[999], [-1], [-200], [99], [998, 999], [-9, 9999]])
def test_numeric_placeholders(describe, rng, planted):
    found = describe(x=[*rng.integers(0, 60, N), *planted * 150])
    assert found.column("x").placeholders == tuple(Frequency(value, 150) for value in planted)
    assert found.column("x").outliers is None


def test_measurements_that_end_in_nine_are_no_price_list(describe):
    assert describe(x=[*np.arange(92, 900) / 10, 999, 999]).column("x").placeholders == (Frequency(999, 2),)


def test_text_and_date_placeholders(describe):
    days = [date(1900, 1, 1), date(2020, 1, 1), date(2020, 2, 1), date(9999, 12, 31)]
    found = describe(word=["a", "Unknown", "?", "?"], day=days)
    assert found.column("word").placeholders == (Frequency("?", 2), Frequency("Unknown", 1))
    assert [code.value for code in found.column("day").placeholders] == ["1900-01-01", "9999-12-31"]


def test_outliers(describe, rng):
    assert describe(age=[*rng.integers(18, 91, N), 150, 430, -61]).column("age").outliers == Outliers(
        18, 90, 3
    )


def test_spellings_and_mixed_types(describe):
    city = ["São Paulo"] * 6 + ["sao paulo ", "SAO-PAULO", "Rio", "Rio"]
    found = describe(city=city, amount=[*"123456789", "ask"])
    variants = (Frequency("SAO-PAULO", 1), Frequency("sao paulo ", 1))
    assert found.column("city").spellings == (Spelling("São Paulo", variants),)
    assert found.column("amount").strays == (Frequency("ask", 1),)
    assert codes(found) == [("spelling", "city"), ("mixed-types", "amount")]


def test_constant_and_empty_columns(describe):
    found = describe(same=[1, 1, 1], flag=["x", None, None], none=pa.nulls(3, pa.string()), n=[1, 2, 3])
    assert set(codes(found)) == {("constant", "same"), ("missing", "flag"), ("empty", "none")}


def test_duplicates_match_pandas(describe, rng):
    frame = pd.DataFrame({"a": rng.choice(30, N), "b": rng.choice(30, N), "c": rng.choice([0.5, np.nan], N)})
    assert describe(**{name: frame[name].to_numpy() for name in frame}).duplicates == frame.duplicated().sum()


def test_duplicate_keys(describe, rng):
    found = describe(id=[*range(N), 5, 6], x=rng.normal(size=N + 2))
    assert found.findings[0].message == "“id” repeats an earlier value in 2 rows (0.2%)."


def test_only_the_latest_date_can_be_stale(describe):
    old, new = [date(2001, 1, 1), date(2002, 1, 1)], [date(2001, 1, 1), date.today()]
    assert codes(describe(joined=old)) == [("stale", "joined")]
    assert codes(describe(joined=old, seen=new)) == []


def test_vif_matches_statsmodels(describe, rng):
    x = rng.normal(size=(N, 4))
    x[:, 3] = x[:, 0] + x[:, 1] + 0.2 * x[:, 3]
    found = describe(**dict(zip("abcd", x.T, strict=True)))
    expected = [variance_inflation_factor(np.c_[x, np.ones(N)], i) for i in range(4)]
    assert [column.vif for column in found.columns] == pytest.approx(expected)
    assert codes(found) == [("collinear", None)]
    assert "“c”" not in found.findings[0].message


def test_a_shared_placeholder_is_not_collinearity(describe, rng):
    a, b = np.where(rng.random(N) < 0.2, -200, rng.uniform(0, 9, size=(2, N)))
    assert ("collinear", None) not in codes(describe(a=a, b=b))


def test_a_profile_and_its_page_need_no_heavy_import():
    program = """
import sys
from dm_lib.core.db import connect
from dm_lib.core.table import Column, Relation
from dm_lib.profile.describe import profile
from dm_lib.report.html import profile_html
columns = Column("n", "integer"), Column("t", "text")
with connect() as db:
    profile_html("t", profile(db, Relation("(SELECT range % 7 AS n, 'a' AS t FROM range(50))", columns)))
print(sorted({"pandas", "scipy", "sklearn", "altair"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
