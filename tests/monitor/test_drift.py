import subprocess
import sys
from datetime import date
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dm_lib.core.db import connect
from dm_lib.monitor import counting
from dm_lib.monitor import reference as references
from dm_lib.monitor.evidence import engine
from dm_lib.monitor.reference import UNSEEN
from tests.monitor.batches import blanked, compared, customers

RNG = np.random.default_rng


def changed(drift):
    return {column.name for column in drift.columns if column.changed}


def test_numbers_are_counted_in_the_references_deciles(db, tmp_path):
    before, after = RNG(0).normal(size=1_000), RNG(1).normal(0.5, size=700)
    reference, drift = compared(db, tmp_path, {"x": before}, {"x": [*after, None, np.nan, np.inf]})
    edges = np.quantile(before, np.arange(1, 10) / 10, method="inverted_cdf")
    assert reference.columns[0].edges == tuple(edges)
    assert drift.columns[0].counts == (*np.bincount(np.digitize(after, edges)), 0, 3)


def test_counts_and_magnitudes_add_up_over_pieces(db, tmp_path):
    values = np.round(RNG(0).standard_t(2, 70_000), 1)
    reference, drift = compared(db, tmp_path, {"x": values}, {"x": values})
    (frozen,), logs = reference.columns, np.log(np.abs(values[values != 0]))
    assert frozen.counts == drift.columns[0].counts == (*np.bincount(np.digitize(values, frozen.edges)), 0, 0)
    expected = (len(logs), (values < 0).sum() / len(logs), logs.mean(), logs.std())
    assert msgspec.structs.astuple(frozen.magnitude) == pytest.approx(expected, abs=1e-6)


def test_a_wide_table_is_counted_like_a_narrow_one(db, tmp_path, monkeypatch):
    before, after = (
        customers(300, seed, town=RNG(seed).zipf(1.5, 300).astype(str).tolist()) for seed in (0, 1)
    )
    narrow = compared(db, tmp_path, before, after)
    monkeypatch.setattr(counting, "COLUMNS_PER_SCAN", 2)
    monkeypatch.setattr(counting, "CELLS_AT_ONCE", 300)
    assert compared(db, tmp_path, before, after) == narrow


def test_psi_is_evidentlys_where_the_bins_are_the_same(drift_of):
    engine.load()
    from evidently.legacy.calculations.stattests import psi_stat_test
    from evidently.legacy.core import ColumnType

    before, after = ["a"] * 5_000 + ["b"] * 3_000 + ["c"] * 2_000, ["a"] * 900 + ["b"] * 1_500 + ["c"] * 2_600
    theirs = psi_stat_test(pd.Series(before), pd.Series(after), ColumnType.Categorical, None).drift_score
    # They differ only by the half that we add to each count.
    assert drift_of({"x": before}, {"x": after}).columns[0].psi == pytest.approx(theirs, rel=1e-3)


def test_a_dominant_value_has_its_own_bin(db, tmp_path):
    reference, drift = compared(db, tmp_path, {"x": [999] * 960 + [3] * 40}, {"x": [999] * 60 + [3] * 40})
    assert reference.columns[0].labels == ["under 999", "999", "over 999", "(new)", "(missing)"]
    assert drift.columns[0].counts == (40, 60, 0, 0, 0)
    assert drift.columns[0].change == "40% are under 999, against 4% in training"


def test_text_is_counted_as_frequent_other_unseen_or_missing(db, tmp_path):
    before = ["a"] * 600 + ["it's"] * 390 + ["rare"] * 5 + ["once"] + [None] * 4
    after = ["a", "it's", "it's", "rare", "once", "new", "", None]
    reference, drift = compared(db, tmp_path, {"x": before}, {"x": after})
    assert reference.columns[0].counts == (600, 390, 5, 1, 4)
    assert drift.columns[0].counts == (1, 2, 2, 2, 1)


def test_exactly_the_moved_columns_drift(drift_of):
    after = customers(seed=1, income=RNG(1).lognormal(10.25, 0.6, 4_000), channel=["web", "phone"] * 2_000)
    income, _, _, channel = (drift := drift_of(customers(), after)).columns
    assert changed(drift) == {"income", "channel"}
    assert (income.severe, channel.severe) == (False, True)


def test_a_significant_but_slight_shift_is_not_drift(drift_of):
    assert not changed(drift_of({"x": RNG(0).normal(size=10**5)}, {"x": RNG(1).normal(0.1, size=10**5)}))


def test_a_material_psi_within_chance_is_not_drift(drift_of):
    drift = drift_of(customers(), customers(50, seed=1))
    assert max(column.psi for column in drift.columns) > 0.1
    assert not changed(drift)


def test_a_small_batch_that_moved_one_way_has_drifted_but_not_one_that_is_just_as_uneven(drift_of):
    def drifted(counts):
        batch = np.repeat(np.arange(10) * 100 + 50, counts)
        return drift_of({"x": np.arange(1_000)}, {"x": batch}).columns[0].drifted

    assert drifted([2, 2, 3, 4, 4, 5, 6, 7, 8, 9])
    assert not drifted([9, 2, 3, 7, 4, 5, 6, 4, 2, 8])


def test_one_outlier_does_not_hide_drift(drift_of):
    before, after = RNG(0).normal(size=2_000), RNG(1).normal(1, size=2_000)
    plain, spoiled = (drift_of({"x": before}, {"x": x}).columns[0].psi for x in (after, [*after, 1e9]))
    assert spoiled == pytest.approx(plain, rel=0.01)
    assert spoiled > 0.8


def test_nulls_are_not_dropped(drift_of):
    income = drift_of(customers(), customers(income=blanked(customers()["income"], 0.8))).columns[0]
    assert income.severe
    assert income.nulls.rose


def test_a_rise_in_nulls_that_psi_misses(drift_of):
    values = RNG(5).normal(size=5_000)
    (column,) = drift_of({"x": blanked(values, 0.01)}, {"x": blanked(values, 0.055)}).columns
    assert column.nulls.rose
    assert not column.drifted


@pytest.mark.parametrize("factor", [100, 0.001, 12])
@pytest.mark.parametrize("name", ["income", "age", "balance"])
def test_a_change_of_units(drift_of, name, factor):
    drift = drift_of(customers(), customers(seed=1, **{name: customers(seed=1)[name] * factor}))
    found = {column.name: column.unit_factor for column in drift.columns if column.unit_factor}
    assert found == {name: pytest.approx(factor, rel=0.08)}


def test_a_change_of_units_in_a_column_of_mostly_zeros(drift_of):
    gains = RNG(0).exponential(500, 4_000) * (RNG(1).random(4_000) < 0.05)
    (column,) = drift_of({"x": gains}, {"x": gains * 100}).columns
    assert column.change == "values are about 100 times larger, as if the units changed"


@pytest.mark.parametrize("cap", [10_000, 300])
def test_a_many_levelled_column_may_always_bring_new_levels(db, tmp_path, monkeypatch, cap):
    monkeypatch.setattr(references, "MAX_KNOWN_LEVELS", cap)
    before, after = ({"x": RNG(seed).zipf(1.2, 20_000).astype(str).tolist()} for seed in (0, 1))
    reference, drift = compared(db, tmp_path, before, after)
    assert len(reference.columns[0].levels + reference.columns[0].rare_levels) <= cap
    assert drift.columns[0].unseen.current == pytest.approx(drift.columns[0].unseen.reference, abs=0.015)
    assert drift.columns[0].counts[UNSEEN] > 2_000
    assert not changed(drift)


def test_the_training_rows_themselves_have_not_drifted(drift_of):
    rows = customers(
        name=[f"customer {i}" for i in range(4_000)], town=list(map(str, RNG(0).zipf(1.1, 4_000)))
    )
    assert not changed(drift_of(rows, rows))


def test_integers_and_numbers_may_be_swapped(drift_of):
    ages = customers()["age"]
    drift = drift_of({"a": ages, "b": ages * 1.0}, {"a": ages * 1.0, "b": ages})
    assert [column.psi for column in drift.columns] == [0, 0]


def test_dates_are_not_tested_but_must_be_there(drift_of):
    drift = drift_of(customers(day=[date(2025, 1, 1)] * 4_000), {"age": customers()["age"]})
    assert [column.name for column in drift.columns] == ["age"]
    assert drift.absent == ("income", "balance", "channel", "day")
    assert drift.score is None


def test_a_score_shift_counts_only_with_a_drifted_input(drift_of):
    scores = [np.linspace(0, 0.5, 4_000), np.linspace(0.3, 0.8, 4_000)]
    assert not drift_of(customers(), customers(seed=1), scores=scores).score.changed
    assert drift_of(customers(), customers(age=RNG(1).integers(50, 90, 4_000)), scores=scores).score.severe


def sides(values, kind):
    return st.tuples(*[st.lists(st.none() | values, max_size=60).map(lambda v: pa.array(v, kind))] * 2)


@given(
    sides(st.floats(), pa.float64())
    | sides(st.integers(-(2**63), 2**63 - 1), pa.int64())
    | sides(st.text(max_size=2), pa.string())
    | sides(st.booleans(), pa.bool_())
)
def test_any_column_is_counted_whole_and_can_be_stored(tmp_path_factory, values):
    name = 'a."{x}" level'
    with connect() as db:
        reference, drift = compared(db, tmp_path_factory.mktemp("any"), *({name: side} for side in values))
    (frozen,), (column,) = reference.columns, drift.columns
    assert (sum(frozen.counts), sum(column.counts)) == tuple(map(len, values))
    assert len(frozen.labels) == len(frozen.counts) == len(column.counts)
    assert min(frozen.counts + column.counts) >= 0
    for record in (reference, drift):
        assert msgspec.json.decode(msgspec.json.encode(record), type=type(record)) == record


def test_a_verdict_needs_no_slow_import():
    program = """
import sys
from dm_lib.core.db import connect
from dm_lib.core.table import Column, Relation
from dm_lib.monitor import drift, evidently_report, reference, verdict
old, new = (
    Relation(f"(SELECT range / 999 + {shift} AS score, range % 3 || '' AS kind FROM range(999))",
             (Column("score", "number"), Column("kind", "text")))
    for shift in (0, 1)
)
with connect() as db:
    found = drift.measure(db, reference.freeze(db, old, old, {"score": 1}), new, new)
print(verdict.judge(found).level, {"pandas", "evidently", "scipy"} & set(sys.modules))
"""
    output = subprocess.check_output(
        [sys.executable, "-c", program], cwd=Path(__file__).parents[2], text=True
    )
    assert output.strip() == "retrain set()"
