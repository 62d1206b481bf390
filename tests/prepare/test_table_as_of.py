"""Snapshots, histories and outcomes: the right values, and nothing from the future."""

from datetime import date, datetime, timedelta

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from dm_lib.core.db import connect
from dm_lib.core.errors import UserError
from dm_lib.core.formula.parser import spelled
from dm_lib.core.table import ROW, Relation
from dm_lib.ingest.read import read_file
from dm_lib.prepare.table_step import Setting
from dm_lib.prepare.tables.history import History
from dm_lib.prepare.tables.outcome import Outcome
from dm_lib.prepare.tables.snapshot import Snapshot
from tests.prepare.test_table_contract import run, values

CUT = date(2024, 3, 1)
MIDNIGHT, TICK, DAY = datetime(2024, 3, 1), timedelta(microseconds=1), timedelta(1)
HISTORY = History("t", "k", "on", amount="x", windows=(10,))


def log(*rows):
    return dict(zip(["k", "on", "x"], map(list, zip(*rows, strict=True)), strict=False))


def daily(days=200, step=1):
    """One customer's transactions, of which the last is on the day before CUT."""
    return log(*((1, CUT - DAY - n * DAY, 1.0) for n in range(0, days, step)))


def test_online_retail_matches_pandas(db, shared_data, tmp_path):
    table = read_file(shared_data / "online-retail.csv.gz", tmp_path).table
    rows = sales = Relation(f"(SELECT *, {ROW} FROM {table.sql})", table.columns)
    common, cutoffs = ("t", "CustomerID", "InvoiceDate"), (date(2011, 6, 1), date(2011, 9, 11))
    for step in [
        Snapshot(*common[1:], cutoffs),
        History(
            *common, amount="Quantity * UnitPrice", order="InvoiceNo", category="StockCode", levels=("post",)
        ),
        Outcome("buys", *common, condition="Quantity > 0"),
    ]:
        rows = step.apply(rows, Setting(db, lambda _: sales)).rows
    result = pd.DataFrame(values(db, rows))

    frame = db.frame(table.query).dropna(subset="CustomerID").astype({"CustomerID": int})
    frame["amount"] = frame.Quantity * frame.UnitPrice
    for cutoff in cutoffs:
        frame["age"] = (pd.Timestamp(cutoff) - frame.InvoiceDate.dt.normalize()).dt.days
        past = frame[frame.age > 0]
        expected = past.groupby("CustomerID").age.agg(recency_days="min", tenure_days="max")
        for name, part in {
            "total": past,
            "90d": past[past.age <= 90],
            "post": past[past.StockCode == "POST"],
        }.items():
            expected[f"orders_{name}"] = part.groupby("CustomerID").InvoiceNo.nunique()
            expected[f"amount_{name}"] = part.groupby("CustomerID").amount.sum()
        expected["amount_per_order"] = expected.amount_total / expected.orders_total
        expected["buys"] = (
            expected.index.isin(frame[frame.age.between(-89, 0) & (frame.Quantity > 0)].CustomerID) * 1
        )
        found = result[result.as_of == cutoff].set_index("CustomerID")[expected.columns]
        pd.testing.assert_frame_equal(found, expected.fillna(0), check_dtype=False, rtol=1e-12, atol=1e-9)


def test_days_start_at_midnight(db):
    moments = [MIDNIGHT - 10 * DAY - TICK, MIDNIGHT - 10 * DAY, MIDNIGHT - TICK, MIDNIGHT]
    moments += [MIDNIGHT + 10 * DAY - TICK, MIDNIGHT + 10 * DAY]
    sales = log(*((k, moment, 5.0) for k, moment in enumerate(moments)))
    rows = {"k": [*range(6), None], "as_of": [MIDNIGHT + timedelta(hours=15)] * 7}
    result, _ = run(db, HISTORY, rows, t=sales)
    assert result["recency_days"] == [11, 10, 1, None, None, None, None]
    assert result["orders_total"] == [1, 1, 1, 0, 0, 0, None]
    assert result["amount_10d"] == [0, 5, 5, 0, 0, 0, None]
    assert run(db, Outcome("y", "t", "k", "on", days=10), rows, t=sales)[0]["y"] == [0, 0, 0, 1, 1, 0, None]
    assert run(db, Snapshot("k", "on", (CUT,)), sales)[0] == {"k": [0, 1, 2], "as_of": [CUT] * 3}
    assert run(db, Snapshot("k", "on", (CUT,), active_days=10), sales)[0]["k"] == [1, 2]


def transactions(earliest, latest):
    moments = st.datetimes(MIDNIGHT + earliest * DAY, MIDNIGHT + latest * DAY - TICK)
    keys, amounts = st.sampled_from(["a", "A", "a ", "b", "c"]), st.floats()
    one = st.tuples(keys, moments | st.just(MIDNIGHT + earliest * DAY), amounts, st.integers(0, 3))
    return st.lists(one, max_size=12)


@pytest.fixture(scope="module")
def lasting_db():
    with connect() as db:
        yield db


@given(transactions(-15, 0), transactions(0, 15), transactions(0, 15), st.integers(-5, 20))
def test_nothing_on_or_after_the_cutoff_changes_a_feature(lasting_db, past, future, other_future, offset):
    step = replace(HISTORY, order="n", category="n", levels=("1", "2"))
    rows = {"k": ["a", "b", "a"], "as_of": [CUT, CUT, CUT + offset * DAY]}

    def features(events):
        events = [("c", MIDNIGHT - DAY, 1.0, 0), *events]
        sales = log(*events) | {"n": [event[3] for event in events]}
        return {name: column[:2] for name, column in run(lasting_db, step, rows, t=sales)[0].items()}

    assert features(past + future) == features(other_future + past[::-1])


def test_the_default_snapshot_leaves_room_for_the_default_outcome(db):
    sales = daily() | {"k": [None, *[1] * 199]}
    rows, applied = run(db, Snapshot("k", "on"), sales)
    assert applied.settled.cutoffs == (CUT - 90 * DAY,) and "1 transaction." in applied.notes[-1]
    assert run(db, Outcome("y", "t", "k", "on"), rows, t=sales)[0]["y"] == [1]
    with pytest.raises(UserError, match=r"ends on 2024-02-29.*cut-off of 2023-12-01 or earlier"):
        run(db, Outcome("y", "t", "k", "on", days=91), rows, t=sales)


def test_an_open_window_has_no_outcome_even_after_a_purchase(db):
    rows = {"k": [1, 1], "as_of": [CUT - 90 * DAY, CUT - 89 * DAY]}
    result, applied = run(db, Outcome("y", "t", "k", "on"), rows, t=daily())
    assert result["y"] == [1, None] and "1 row whose window is still open" in applied.notes[1]


def test_a_mistyped_year_is_not_the_end_of_the_data(db):
    sales = daily()
    sales["on"][-2:] = [date(2042, 1, 1), date(9999, 12, 31)]
    assert run(db, Snapshot("k", "on"), sales)[1].settled.cutoffs == (CUT - 90 * DAY,)


def test_scoring_never_reuses_a_training_date(db):
    old, chosen = CUT - 100 * DAY, CUT - 20 * DAY
    result, applied = run(db, Snapshot("k", "on", (old,)), daily(), scoring=True)
    assert result["as_of"] == [CUT] and "as of 2024-03-01" in applied.warnings[0]
    assert run(db, Snapshot("k", "on", (old,)), daily(), True, chosen)[0]["as_of"] == [chosen]
    dated, fixed = {"k": [1], "as_of": [old]}, replace(HISTORY, fixed=old)
    for step, rows, as_of, orders, shown in [
        (HISTORY, dated, None, 100, [old]),
        (HISTORY, dated, chosen, 180, [chosen]),
        (HISTORY, {"k": [1]}, None, 200, [CUT]),
        (fixed, {"k": [1]}, None, 200, None),
        (fixed, {"k": [1]}, chosen, 180, None),
    ]:
        result, applied = run(db, step, rows, True, as_of, t=daily())
        assert (result["orders_total"], result.get("as_of")) == ([orders], shown)
        assert bool(applied.warnings) == (orders == 200)


def test_scoring_refuses_transactions_that_stop_early(db):
    def score(days_later, sales):
        return run(db, HISTORY, {"k": [1]}, True, CUT + days_later * DAY, t=sales)[1].warnings

    assert not score(3, daily()) and score(7, daily()) and score(30, daily(step=30))
    for days_later, sales in [(8, daily()), (46, daily(step=30))]:
        with pytest.raises(UserError, match=r"“t” is on 2024-02-29.*fresh source table"):
            score(days_later, sales)


def test_two_histories_keep_their_names_when_scoring(db):
    rows, first = run(db, HISTORY, {"k": [1], "as_of": [CUT]}, t=daily())
    rows, second = run(db, replace(HISTORY, table="2 calls"), rows, **{"2 calls": daily(5)})
    assert (rows["orders_10d"], rows["_2_calls_orders_10d"]) == ([10], [5])
    assert all(spelled(name) == name for name in rows)
    result, _ = run(db, first.settled, {"k": [1], "orders_10d": [-1]}, scoring=True, t=daily())
    assert (result["orders_10d"], result["orders_10d_input"]) == ([10], [-1])
    assert "_2_calls_orders_10d" in run(db, second.settled, {"k": [1]}, True, **{"2 calls": daily(5)})[0]


def test_keys_may_differ_in_name_type_and_spelling(db):
    step, before = replace(HISTORY, key="who", to="k"), CUT - DAY
    assert run(db, step, {"who": ["1.0"], "as_of": [CUT]}, t=daily())[0]["orders_total"] == [200]
    rows = {"who": ["ab"], "as_of": [CUT]}
    assert run(db, step, rows, t=log(("AB ", before, 1.0)))[0]["orders_total"] == [1]
    result, applied = run(db, step, rows, t=log(("AB", before, 1.0), ("ab", before, 2.0)))
    assert result["amount_total"] == [2] and "letter case" in applied.warnings[0]
    with pytest.raises(UserError, match="No value of “who”"):
        run(db, step, {"who": ["x"] * 20, "as_of": [CUT] * 20}, t=daily())


def test_a_row_without_an_order_number_is_an_order_of_its_own(db):
    sales = daily(4) | {"n": [7, 7, None, None]}
    assert run(db, replace(HISTORY, order="n"), {"k": [1], "as_of": [CUT]}, t=sales)[0]["orders_total"] == [3]
