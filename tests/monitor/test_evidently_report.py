import json
import os
import re

import numpy as np
import pyarrow as pa
import pytest

from dm_lib.monitor.evidence import checks, table
from dm_lib.monitor.evidently_report import SCORE_COLUMN, report_html
from tests.monitor.batches import blanked, compared, customers
from tests.support import make_table

LATER = customers(seed=1)


@pytest.fixture
def arguments(db, tmp_path):
    def build(before, after, **options):
        reference, drift = compared(db, tmp_path, before, after, **options)
        old = make_table(tmp_path, before | {SCORE_COLUMN: np.linspace(0, 1, reference.rows)})
        new = make_table(
            tmp_path, after | ({SCORE_COLUMN: np.linspace(0, 1, drift.rows)} if drift.score else {})
        )
        return db, reference, drift, old, new

    return build


def shown(page):
    """The report's headline, its table's title and rows, and the state of each test."""
    group, _, tests = json.loads(re.search(r"var metric_\w+ = (.*);\n", page)[1])["widgets"]
    headline, _, table = group["widgets"]
    rows = {row["column"]: row for row in table["params"]["data"]}
    states = {test["title"]: test["state"] for test in tests["params"]["tests"]}
    return headline["params"]["counters"][0]["label"], table["title"], rows, states


def test_the_report_agrees_with_our_figures(arguments):
    given = arguments(customers(), LATER | {"age": LATER["age"] + 25})
    headline, _, rows, states = shown(report_html(*given))
    # Evidently's own headline would wait for half of the columns.
    assert headline == "Drift is detected in “age”."
    for column in (*given[2].columns, given[2].score):
        assert rows[column.label]["score"] == round(column.psi, 3)
        assert (rows[column.label]["drift"] == "Detected") == (column.name == "age")
    assert [title for title, state in states.items() if state != "success"] == ["Value drift for “age”"]
    assert os.environ["DO_NOT_TRACK"] == "1"


def test_a_small_unchanged_batch_passes(arguments):
    headline, _, _, states = shown(report_html(*arguments(customers(), customers(100, seed=1))))
    assert headline == "Drift is not detected in any input."
    assert set(states.values()) == {"success"}


def test_empty_constant_and_awkward_columns(arguments):
    odd = {
        "never": pa.nulls(4_000, pa.float64()),
        "no text": pa.nulls(4_000, pa.string()),
        "same": [7] * 4_000,
        "flag": blanked([True, False] * 2_000, 0.1),
        "a.b[0] it's": [f"id {i}" for i in range(4_000)],
        "score": np.geomspace(1e-300, 1e308, 4_000),
    }
    after = LATER | odd | {"income": pa.nulls(4_000, pa.float64()), "age": blanked(LATER["age"], 0.8)}
    _, _, rows, states = shown(report_html(*arguments(customers() | odd, after)))
    assert set(rows) == {*after, "Model score"}
    assert {name for name, row in rows.items() if row["drift"] == "Detected"} == {"income", "age"}
    assert states["Missing values in “age”"] == "fail"


def test_absent_columns(arguments):
    headline, _, rows, states = shown(report_html(*arguments(customers(), {"channel": LATER["channel"]})))
    assert headline == "The batch lacks “income”, “age” and “balance”."
    assert (list(rows), states["Absent columns"]) == (["channel"], "fail")
    assert "The batch lacks" in report_html(*arguments(customers(), {"unrelated": [1, 2]}))


def test_a_batch_of_one_row(arguments):
    headline, _, _, states = shown(report_html(*arguments(customers(), customers(1))))
    assert headline == "A batch of 1 row is too small to judge."
    assert states["Value drift for “age”"] == "warning"


def test_a_wide_table_shows_the_changed_and_the_most_important(arguments, monkeypatch):
    for module in (checks, table):
        monkeypatch.setattr(module, "MAX_COLUMNS", 3)
    before = {f"x{i}": np.arange(200.0) for i in range(60)}
    importance = {f"x{i}": i / 1_770 for i in range(60)}
    page = report_html(*arguments(before, before | {"x0": before["x0"] + 150}, importance=importance))
    _, title, rows, _ = shown(page)
    assert set(rows) == {"Model score", "x0", "x58", "x59"}
    assert "3 of 60 columns" in title


def test_in_a_browser_text_stays_text_and_nothing_is_fetched(arguments, tmp_path, chromium):
    name, levels = "</script><img src=a.png><!--", ["![b](b.png) **c**", "<a href='d'>e</a>", "\n</script>"]
    file = tmp_path / "report.html"
    page = report_html(*arguments({name: ["old"] * 300}, {name: levels * 100}))
    file.write_text(page, encoding="utf-8")
    with chromium.new_page(offline=True) as page:
        events = []
        page.on("request", lambda request: events.append(request.url))
        page.on("pageerror", events.append)
        page.goto(file.as_uri())
        page.locator("tbody tr", has_text="img src=a.png").get_by_role("button").click()
        page.locator(".xtick", has_text="(new)").wait_for()
        assert page.locator("img").count() == 0
        page.get_by_role("tab", name="Tests").click()
        page.get_by_text("New values in “").wait_for()
        text = page.inner_text("body").replace("\u2060", "")
        assert all(each.strip() in text for each in (name, *levels))
        assert page.locator("img, a, strong").count() == 0
    assert events == [file.as_uri()]
