"""Joining, appending, summarising and filtering tables."""

import math
import statistics
from datetime import date, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from msgspec.structs import replace

from dm_lib.core.errors import UserError
from dm_lib.prepare.tables.aggregate import Aggregate, Pivot
from dm_lib.prepare.tables.append import Append
from dm_lib.prepare.tables.duplicates import Deduplicate
from dm_lib.prepare.tables.formula import Compute, KeepRows
from dm_lib.prepare.tables.join import Join
from tests.prepare.test_table_contract import run


def orders(rows=600):
    rng = np.random.default_rng(0)
    return {
        "id": rng.integers(0, 40, rows).tolist(),
        "kind": rng.choice(list("abcd"), rows).tolist(),
        "when": rng.integers(0, 9, rows).tolist(),
        "x": [None if x > 1.3 else x for x in rng.normal(size=rows).tolist()],
    }


def same(result, expected):
    pd.testing.assert_frame_equal(pd.DataFrame(result), expected.reset_index(drop=True), check_dtype=False)


@pytest.mark.parametrize(("keep", "how"), [("all rows", "left"), ("only matches", "inner")])
def test_a_join_matches_pandas(db, keep, how):
    other = {"no": [*range(30), 3], "x": list(range(31))}
    result, applied = run(db, Join("t", "id", "no", keep, multiply=True), orders(), t=other)
    right = pd.DataFrame(other).rename(columns={"no": "id"})
    same(result, pd.DataFrame(orders()).merge(right, how, "id", suffixes=("", "_2")))
    matched = sum(key < 30 for key in orders()["id"])
    assert applied.notes[0].startswith(f"{matched} of 600 rows")
    assert applied.warnings[0].startswith(f"{600 - matched} rows")


@pytest.mark.parametrize(
    ("ours", "theirs", "found"),
    [
        ([17850.0, 2.5, math.nan], [17850, 2], [0, None, None]),
        ([17850.0, 2.5, 100.0], [" 17850", "2.50", "100.0"], [0, 1, 2]),
        (["017850.0", "x", "0", "-3"], [17850, 0, -3], [0, None, 1, 2]),
        ([7], ["007", "7"], [1]),
        (["7", "8"], ["007", "8"], [None, 1]),
        ([2**53 + 1, 2**53], [float(2**53)], [None, 0]),
        ([" ab", "AB", "", None], ["Ab ", "", None], [0, 0, None, None]),
        (["aB ", "Ab", "ab"], ["aB", "Ab"], [0, 1, None]),
        (["a", "a "], ["a ", "a"], [1, 0]),
        ([date(2024, 1, 2)], [datetime(2024, 1, 2, 5), datetime(2024, 1, 2)], [1]),
        (["2024-01-02"], [datetime(2024, 1, 2)], [0]),
    ],
)
def test_keys_match_across_types_and_spellings(db, ours, theirs, found):
    other = {"k": theirs, "n": list(range(len(theirs)))}
    assert run(db, Join("t", "k"), {"k": ours}, t=other)[0]["n"] == found


def test_a_join_refuses_only_repeats_that_would_multiply_rows(db):
    other = {"k": [1, 2, 2], "n": [1, 2, 3]}
    assert run(db, Join("t", "k"), {"k": [1]}, t=other)[0]["n"] == [1]
    with pytest.raises(UserError, match="such as “2”, so the join would multiply rows, from 2 to 3"):
        run(db, Join("t", "k"), {"k": [1, 2]}, t=other)
    with pytest.raises(UserError, match="400,000,000 rows"):
        run(db, Join("t", "k", multiply=True), {"k": [1] * 20_000}, t={"k": [1] * 20_000})


def test_only_a_small_batch_may_have_no_match(db):
    other = {"k": [1], "n": [1]}
    assert run(db, Join("t", "k"), {"k": [0] * 19}, scoring=True, t=other)[1].warnings
    for rows, scoring in [(20, True), (1, False)]:
        with pytest.raises(UserError, match="No value of “k”"):
            run(db, Join("t", "k"), {"k": [0] * rows}, scoring, t=other)


def test_a_batch_does_not_change_the_names_of_joined_columns(db):
    other = {"k": [1], "a": ["joined a"], "b": ["joined b"]}
    settled = run(db, Join("t", "k"), {"k": [1], "a": [0]}, t=other)[1].settled
    result, _ = run(db, settled, {"k": [1], "b": ["own"]}, scoring=True, t=other)
    assert result == {"k": [1], "b_input": ["own"], "a_2": ["joined a"], "b": ["joined b"]}


def test_append_pairs_names_and_widens_types(db):
    ours = {"id": [2**53 + 1], "n": [1], "on": [date(2024, 1, 1)], "code": ["A"], "mine": [True]}
    theirs = {"ID ": [7.0], "size": [0.5], "on": [datetime(2024, 1, 2, 3)], "code": [7.0], "n": ["x"]}
    result, applied = run(db, Append("t", "size = n", "from"), ours, t=theirs)
    assert result == {
        "id": [str(2**53 + 1), "7"],
        "n": [1.0, 0.5],
        "on": [datetime(2024, 1, 1), datetime(2024, 1, 2, 3)],
        "code": ["A", "7"],
        "mine": [True, None],
        "from": ["base", "t"],
        "n_2": [None, "x"],
    }
    assert "“id” and “code”" in applied.warnings[0]
    assert run(db, Append("u", source="from"), result, u={"n": [3]})[0]["from"] == ["base", "t", "u"]


def test_an_empty_column_does_not_turn_numbers_into_text(db):
    assert run(db, Append("t"), {"n": [1]}, t={"n": pa.array([None], pa.string())})[0] == {"n": [1, None]}


def test_aggregate_matches_pandas(db):
    step = Aggregate(("id",), True, ("x",), ("x",), ("x",), ("kind",), ("kind",), ("kind",), ("x",), "when")
    frame = pd.DataFrame(orders())
    expected = frame.groupby("id", sort=False).agg(
        rows=("x", "size"),
        x_sum=("x", "sum"),
        x_average=("x", "mean"),
        x_min=("x", "min"),
        kind_max=("kind", "max"),
        kind_distinct=("kind", "nunique"),
        kind_commonest=("kind", statistics.mode),
    )
    expected["x_last"] = frame.sort_values("when", kind="stable").groupby("id")["x"].last()
    same(run(db, step, orders())[0], expected.reset_index())


def test_a_batch_need_not_have_the_target_that_training_summarised(db):
    assert run(db, Aggregate(("id",), max=("left",)), {"id": [1, 1]}, scoring=True)[0] == {
        "id": [1],
        "rows": [2],
    }


@pytest.mark.parametrize("scale", [1e-30, 1e-6, 1, 1e17, 1e200])
def test_sums_are_accurate_and_do_not_depend_on_order(db, scale):
    x = np.random.default_rng(0).lognormal(0, 3, 5000) * scale
    step, ids = Aggregate(("id",), sum=("x",)), np.zeros(len(x), int)
    sums = {run(db, step, {"id": ids, "x": each})[0]["x_sum"][0] for each in (x, x[::-1], np.sort(x))}
    assert list(sums) == [pytest.approx(math.fsum(x), rel=1e-13, abs=0)]


@pytest.mark.parametrize(("how", "theirs"), [("sum", "sum"), ("average", "mean"), ("last", "last")])
def test_pivot_matches_pandas(db, how, theirs):
    result, _ = run(db, Pivot(("id",), "kind", "x", how), orders())
    expected = pd.DataFrame(orders()).pivot_table("x", "id", "kind", theirs).add_prefix("x_")
    expected = (expected.fillna(0) if how == "sum" else expected).rename_axis(columns=None)
    same(result, expected.loc[result["id"]].reset_index()[list(result)])
    assert len(result) == 5


def test_a_pivot_keeps_its_levels_until_its_column_changes(db):
    rows = {"id": [1, 1, 1, 2], "kind": ["A", "a ", None, "b"], "shop": list("xxxx")}
    result, applied = run(db, Pivot(("id",), "kind"), rows)
    assert result == {"id": [1, 2], "rows_a": [2, 0], "rows_blank": [1, 0], "rows_b": [0, 1]}
    result, later = run(db, applied.settled, {"id": [3, 3], "kind": ["b", "new"]}, scoring=True)
    assert result == {"id": [3], "rows_a": [0], "rows_blank": [0], "rows_b": [1]}
    assert "“new”: 1 row" in later.warnings[0]
    assert list(run(db, replace(applied.settled, column="shop"), rows)[0]) == ["id", "rows_x"]


@pytest.mark.parametrize("keep", ["first", "last"])
@pytest.mark.parametrize("columns", [(), ("id", "kind")])
def test_deduplicate_matches_pandas(db, columns, keep):
    rows = {name: column * 2 for name, column in orders().items()}
    expected = pd.DataFrame(rows).drop_duplicates(list(columns) or None, keep=keep)
    same(run(db, Deduplicate(columns, keep), rows)[0], expected)


def test_rows_without_a_key_are_not_duplicates_of_each_other(db):
    assert run(db, Deduplicate(("k",)), {"k": [None, 1, None, 1], "n": [0, 1, 2, 3]})[0]["n"] == [0, 1, 2]


def test_formulas_compute_and_filter(db):
    rows = {"a": [1, None, 3], "b": [2, 2, 0]}
    assert run(db, Compute("A", "a / b"), rows)[0] == {"a": [0.5, None, None], "b": [2, 2, 0]}
    result, applied = run(db, KeepRows("a > 1"), rows)
    assert result == {"a": [3], "b": [0]} and "1 row where a value" in applied.notes[1]
    with pytest.raises(UserError, match="No row meets"):
        run(db, KeepRows("a > 9"), rows)
    for step in Compute("lapsed", "1 - bought", at_scoring=False), KeepRows("bought = 1", at_scoring=False):
        assert run(db, step, rows, scoring=True)[0] == rows
