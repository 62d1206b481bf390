import msgspec
import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

from dm_lib.monitor import joint
from dm_lib.monitor.drift import Drift, measure, with_joint
from dm_lib.monitor.reference import freeze
from dm_lib.monitor.verdict import Delivered, judge
from dm_lib.report.joint import joint_section
from dm_lib.report.section import Chart
from dm_lib.report.text import as_text
from tests.monitor.batches import blanked
from tests.support import make_table

RNG = np.random.default_rng


def people(rows, seed, slope=0.8):
    """Spend follows income, with a heavy tail; so does the plan. Age goes with nothing."""
    rng = RNG(seed)
    wealth, noise = rng.normal(size=(2, rows))
    return {
        "age": rng.integers(18, 90, rows),
        "income": np.exp(10 + wealth),
        "spend": np.exp(3 * (slope * wealth + (1 - slope**2) ** 0.5 * noise)),
        "plan": np.where(wealth + rng.normal(0, 0.5, rows) > 0.3, "gold", "basic").tolist(),
    }


def without(columns, *names):
    return {name: values for name, values in columns.items() if name not in names}


@pytest.fixture
def checked(db, tmp_path):
    def check(before, after):
        old, new = make_table(tmp_path, before), make_table(tmp_path, after)
        reference = freeze(db, old, None, dict.fromkeys(before, 1 / len(before)))
        return with_joint(db, measure(db, reference, new, None), reference, old, new)

    return check


@pytest.mark.parametrize(("rows", "close"), [(50, 0.06), (3_000, 0.002)])
def test_a_flipped_correlation_is_spearmans_and_names_its_columns(checked, rows, close):
    sides = without(people(3_000, 0), "plan"), without(people(rows, 1, slope=-0.8), "plan")
    drift = checked(*sides)
    (link,) = drift.joint.links
    expected = [stats.spearmanr(side["income"], side["spend"]).statistic for side in sides]
    assert [link.reference, link.current] == pytest.approx(expected, abs=close)
    assert not any(column.changed for column in drift.columns)
    for delivered in (None, Delivered(4_000, 400, 400, 0.8, 3.0, promised_auc=0.8, promised_lift=3.0)):
        verdict = judge(drift, delivered)
        assert verdict.level == "watch"
        assert verdict.sentence.startswith(
            "The link between “income” and “spend” has changed (correlation -0."
        )
    assert msgspec.json.decode(msgspec.json.encode(drift), type=Drift) == drift


@pytest.mark.parametrize("name", ["income", "plan"])
def test_a_column_shuffled_by_a_bad_join_is_singled_out(checked, name):
    after = people(500, 1)
    drift = checked(people(3_000, 0), after | {name: RNG(2).permutation(after[name]).tolist()})
    assert drift.together.startswith(f"“{name}” no longer goes with ")
    assert all(f"“{other}”" in drift.together for other in without(after, "age"))
    assert "“age”" not in drift.together


def test_gaps_that_move_to_other_rows(checked):
    before, after = without(people(2_000, 0), "spend", "plan"), without(people(2_000, 1), "spend", "plan")
    before["income"] = pa.array(before["income"], mask=before["age"] < 32)
    after["income"] = blanked(after["income"], 0.2)
    (link,) = checked(before, after).joint.links
    assert (link.first.label, link.second.label) == ("age", "income is missing")


def test_a_slight_change_or_one_that_a_column_shows_is_not_joint_drift(checked):
    before = people(5_000, 0)
    assert checked(before, people(5_000, 1, slope=0.65)).joint == joint.JointDrift(columns=4)
    flooded = people(5_000, 1)
    flooded["spend"] = blanked(flooded["spend"], 0.9)
    assert checked(before, flooded).joint == joint.JointDrift(columns=3)


def test_too_little_to_compare_is_not_a_pass(checked):
    before, same = people(500, 0), {"a": [1.0] * 500, "b": ["x"] * 500, "c": pa.nulls(500, pa.float64())}
    for drift in (
        checked(before, people(49, 1)),
        checked(before, {"age": before["age"]}),
        checked(same, same),
    ):
        assert drift.joint is None
        assert "not checked" in as_text(joint_section(drift))


def test_many_awkward_columns_raise_no_alarm_and_hide_no_flip(db, tmp_path):
    def wide(rows, seed, sign=1):
        rng = RNG(seed)
        shared = rng.standard_cauchy((rows, 1)) * (
            0.7 * rng.normal(size=(rows, 1)) + rng.normal(size=(rows, 200))
        )
        values = np.hstack([shared[:, :100], shared[:, 100:150].round(), shared[:, 150:] > 3])
        columns = {f"x{i}": blanked(x, i % 4 / 8, [seed, i]) for i, x in enumerate(values.T)}
        return make_table(tmp_path, columns | {"twin": sign * values[:, 0]})

    old = wide(1_000, 0)
    reference = freeze(db, old, None, {})
    found = [
        joint.joint_drift(db, reference.columns, old, wide(rows, seed, sign), 0.002, "training").links
        for seed, (rows, sign) in enumerate([(50, 1), (50, 1), (300, 1), (50, -1)], 1)
    ]
    assert found[:3] == [(), (), ()]
    assert (found[3][0].first.column, found[3][0].second.column) == ("x0", "twin")


def test_the_section_tabulates_and_draws_the_clearest_link(checked):
    section = joint_section(checked(people(2_000, 0), people(2_000, 1, slope=-0.8)))
    assert "plan is " in as_text(section)
    (chart,) = (block for block in section.blocks if isinstance(block, Chart))
    (rows,) = chart.chart.to_dict()["datasets"].values()
    before, after = (
        [row["share"] for row in rows if row["label_side"] == s] for s in ("Training", "This batch")
    )
    assert (chart.title, len(before)) == ("“spend” by “income”", 5)
    assert (before, after) == (sorted(before), sorted(after, reverse=True))
