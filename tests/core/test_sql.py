import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dm_lib.core import sql
from dm_lib.core.db import connect
from dm_lib.core.expr import Lookup, Ref, to_sql
from dm_lib.core.table import parquet, unique_names, write_parquet
from dm_lib.core.words import listing, money, number, percent


@given(
    st.floats(allow_nan=False, allow_infinity=False) | st.text() | st.integers(-(2**63), 2**63) | st.dates()
)
def test_a_literal_comes_back_exactly(value):
    with connect() as db:
        assert db.value(f"SELECT {sql.literal(value)}") == value


def test_a_float_is_a_double_and_never_infinite(db):
    assert db.value(f"SELECT typeof({sql.literal(0.1)})") == "DOUBLE"
    assert sql.literal(math.inf) == sql.literal(math.nan) == "NULL"
    assert db.row(f"SELECT {sql.finite('1/0')}, {sql.finite('0/0')}, {sql.finite('1/4')}") == (
        None,
        None,
        0.25,
    )


def test_a_path_is_neither_a_pattern_nor_a_partition(db, tmp_path):
    (folder := tmp_path / "k=5").mkdir()
    write_parquet(db, "SELECT 1 AS a", folder / "g[1].parquet")
    write_parquet(db, "SELECT 2 AS a", folder / "g1.parquet")
    assert db.rows(f"FROM {parquet(folder / 'g[1].parquet')}") == [(1,)]


def test_no_extension_is_downloaded(db):
    assert db.value("SELECT current_setting('autoinstall_known_extensions')") is False


def test_names_are_unique_whatever_their_case():
    assert unique_names(["a", "A", "a_2", "__FOLD"]) == ["a", "A_2", "a_2_2", "__FOLD_2"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (number(1234567.8), "1,234,568"),
        (number(0.012345), "0.01235"),
        (percent(0.075), "7.5%"),
        (percent(0.0001), "under 0.1%"),
        (percent(0.9999), "over 99.9%"),
        (money(-0.85, "€"), "−€0.85"),
        (money(41000.4, "CHF"), "CHF 41,000"),
        (listing("abc", most=2), "“a”, “b” and 1 more"),
    ],
)
def test_numbers_read_as_people_write_them(text, expected):
    assert text == expected


@pytest.mark.parametrize("size", [3, 3000])
def test_a_lookup_finds_its_keys_and_no_others(db, size):
    keys = tuple(f"it's {n}" for n in range(size))
    values = tuple(0.1 + n * 1e-17 + n / 7 for n in range(size))
    lookup = to_sql(Lookup(Ref("v"), keys, values, -1.0))
    rows = db.rows(
        f"SELECT {lookup} FROM (SELECT 'it''s ' || range AS v FROM range({2 * size}) UNION ALL SELECT NULL)"
    )
    assert [found for (found,) in rows] == [*values, *[-1.0] * (size + 1)]
