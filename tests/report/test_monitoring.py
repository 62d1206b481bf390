import json

import pytest

from dm_lib.monitor.verdict import Delivered, judge
from dm_lib.report.delivery import BatchPoint
from dm_lib.report.monitoring import batch_section, column_drift_section, history_section
from dm_lib.report.performance import performance_section
from dm_lib.report.section import Chart, Charts, Figures, Grid
from tests.monitor.batches import blanked, compared, customers

LATER = customers(seed=1)
OUTCOMES = Delivered(4_000, 380, 400, 0.79, 2.9, 0.8, 3.1)


@pytest.fixture
def point(db, tmp_path):
    def build(name, batch, delivered=None):
        drift = compared(db, tmp_path, customers(), batch)[1]
        return BatchPoint(name, judge(drift, delivered), drift, delivered)

    return build


def blocks(section, kind):
    flat = [item for block in section.blocks for item in (block.items if type(block) is Charts else [block])]
    return [block for block in flat if isinstance(block, kind)]


def drawn(chart):
    """The rows behind a chart's main layer, once its specification has been validated."""
    spec = json.loads(chart.chart.to_json())
    data = spec.get("data") or spec["layer"][0]["data"]
    return data["values"] if "values" in data else spec["datasets"][data["name"]]


def test_a_batch_opens_with_its_verdict_and_lists_the_worst_first(point):
    batch = {"age": LATER["age"] + 25, "income": LATER["income"], "balance": blanked(LATER["balance"], 0.06)}
    found = point("May", batch)
    section = batch_section(found)
    assert (section.blocks[0].text, section.blocks[0].tone) == (found.verdict.sentence, "bad")
    assert [row[:2] for row in blocks(section, Grid)[0].rows] == [
        ("channel", "Absent"),
        ("balance", "Feed fault"),
        ("age", "Severe drift"),
        ("income", "Stable"),
    ]


def test_outcomes_stand_beside_the_promise(point):
    found = point("May", LATER, OUTCOMES)
    figures = blocks(batch_section(found), Figures)[1].items
    assert [(figure.title, figure.value) for figure in figures] == [
        ("Response rate (expected 10%)", "9.5%"),
        ("Top-decile lift (promised 3.10)", "2.90"),
        ("AUC (promised 0.800)", "0.790"),
    ]


def test_a_column_is_shown_bin_by_bin(db, tmp_path):
    reference, drift = compared(
        db, tmp_path, {"score": ["a", "b"] * 50}, {"score": ["a", "a", "c", None] * 25}
    )
    section = column_drift_section(reference, drift.columns[0])
    expected = [("a", 0.5, 0.5, 50), ("b", 0.5, 0, 0), ("(new)", 0, 0.25, 25), ("(missing)", 0, 0.25, 25)]
    assert blocks(section, Grid)[0].rows == expected
    assert [row["share"] for row in drawn(blocks(section, Chart)[0])] == [0.5, 0.5, 0.5, 0, 0, 0.25, 0, 0.25]
    assert column_drift_section(reference, drift.score).title == "Drift in “Model score”"


def test_history_keeps_batches_of_one_name_apart(point):
    batches = [point("a.csv", LATER, OUTCOMES), point("a.csv", LATER | {"age": LATER["age"] + 25})]
    section = history_section(batches)
    heat, score = map(drawn, blocks(section, Chart))
    lift, _, rate = map(drawn, blocks(performance_section(batches), Chart))
    assert [(c["batch"], c["column"]) for c in heat if c["state"] != "Stable"] == [("a.csv_2", "age")]
    assert (len(heat), len(score)) == (8, 2)
    assert [row["value"] for row in rate + lift] == [0.095, 0.1, 2.9, 3.1]
    assert [row[1] for row in blocks(section, Grid)[0].rows] == ["Retrain", "Fine"]


def test_history_draws_only_what_there_is(point):
    assert not blocks(history_section([]), Chart)
    for batch in ({"age": LATER["age"]}, customers(5)):
        assert [chart.title for chart in blocks(history_section([point("May", batch)]), Chart)] == [
            "Inputs by batch"
        ]
