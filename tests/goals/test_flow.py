"""The flow that goals share, and its commands."""

from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

from dm_lib.core.errors import UserError
from dm_lib.prepare.dataset import Dataset
from dm_lib.prepare.tables.formula import KeepRows
from dm_lib.project.goals import sections, watching
from dm_lib.project.project import Project
from dm_lib.report.text import as_text
from dm_lib.store.reviews import MonitoringPlan
from tests.cli.test_commands import dm  # noqa: F401
from tests.goals.generated import people, pursued, sales
from tests.support import delivered, saved


def scored(pursuit, frame, folder):
    written = pursuit.scoring.score_file(
        pursuit.models.selected, delivered(frame, folder / "new.csv"), folder / "o.csv"
    )
    return pd.read_csv(folder / "o.csv"), " ".join(written.remarks)


def fitted_on(project, key, table, **given):
    pursuit = project.goals.of(key)
    pursuit.setups.set_up(table, pursuit.setups.suggest(table, given))
    pursuit.models.fit(pursuit.goal.method())
    return pursuit


@pytest.fixture
def segments(tmp_path):
    project = pursued(tmp_path / "p", "segments")
    project.goals.current.release.deploy(project.goals.current.models.selected)
    return project


def test_filtered_rows_keep_their_place_and_get_blanks(tmp_path):
    pursuit, frame = pursued(tmp_path / "p", "segments", where="Spend > 200").goals.current, people(1)
    passes = frame.Spend > 200
    every, remarks = scored(pursuit, frame.assign(segment="mine"), tmp_path)
    assert every.customer_id.equals(frame.customer_id) and every.segment.notna().equals(passes)
    assert every.segment[passes].tolist() == scored(pursuit, frame[passes], tmp_path)[0].segment.tolist()
    assert set(every.segment_input) == {"mine"} and f"turned away {(~passes).sum()} rows" in remarks
    with pytest.raises(UserError, match="passes the filter"):
        scored(pursuit, frame[~passes], tmp_path)


def test_letter_case_in_a_category_is_neither_a_new_level_nor_drift(segments, tmp_path):
    pursuit, frame = segments.goals.current, people(1)
    loud = frame.assign(Channel=frame.Channel.str.upper())
    assert scored(pursuit, loud, tmp_path)[0].segment_distance.equals(
        scored(pursuit, frame, tmp_path)[0].segment_distance
    )
    assert pursuit.batches.check(delivered(loud, tmp_path / "loud.csv")).verdict.level == "fine"


def test_a_broken_feed_stands_until_a_batch_of_some_size_clears_it(segments, tmp_path):
    pursuit, cents = segments.goals.current, people(1).assign(Spend=lambda f: f.Spend * 100)
    assert "100 times larger" in scored(pursuit, cents, tmp_path)[1]
    levels = []
    for frame in (cents, people(2, rows=5), people(3)):
        pursuit.batches.check(delivered(frame, tmp_path / "batch.csv"))
        levels.append(watching.healths(segments)[0].verdict.level)
    assert levels == ["fix the feed", "fix the feed", "fine"]
    pursuit.batches.check(delivered(cents, tmp_path / "batch.csv"))
    assert not sections.other_alarms(segments)
    segments.goals.choose("predict")
    assert "“Find segments” needs action" in sections.other_alarms(segments)[0].text
    segments.review.save(MonitoringPlan(days=7))
    assert watching.healths(segments, datetime.now(UTC) + timedelta(days=10, hours=1))[0].overdue == 3


def test_criteria_are_tested_on_the_stored_measures(segments):
    pursuit = segments.goals.current
    model = pursuit.models.selected
    pursuit.release.set_bar("Silhouette", model.body.measures["Silhouette"] + 0.01)
    pursuit.release.set_bar("Smallest segment", model.body.measures["Smallest segment"] - 0.01)
    answer, grid = sections.criteria(pursuit, model)
    assert answer.tone == "bad" and [row[0] for row in grid.rows] == ["✗ Not met", "✓ Met"]
    pursuit.release.set_bar("Silhouette", None)
    assert sections.criteria(pursuit, model)[0].tone == "good"


def test_table_steps_replay_on_new_transactions(dm, tmp_path):  # noqa: F811
    def purchases(part):
        frame = people(part, 300)
        lines = frame.loc[
            frame.index.repeat((frame.Visits // 8).clip(1).astype(int)), ["customer_id", "Spend"]
        ]
        return lines.assign(day=(pd.Timestamp("2024-01-01") + pd.to_timedelta(lines.Spend // 3, "D")).dt.date)

    saved(purchases(0), tmp_path / "old.csv")
    saved(fresh := purchases(1), tmp_path / "new.csv")
    (tmp_path / "rfm.yaml").write_text("""
format: 1
tables:
  rfm:
    base: lines
    steps:
      - {type: snapshot, key: customer_id, date: day, cutoffs: [2024-09-01]}
      - {type: history, table: lines, key: customer_id, date: day, amount: Spend}
""")
    assert dm("mine segments old.csv --project p --recipe rfm.yaml --json")["rows"] == 300
    dm("score new.csv --project p --out out.csv")
    found = pd.read_csv("out.csv", index_col="customer_id")
    assert found.amount_total.sort_index().tolist() == pytest.approx(
        fresh.groupby("customer_id").Spend.sum().tolist()
    )
    assert found.segment.notna().all()


def test_a_step_that_drops_rows_replays_for_a_forecast(tmp_path):
    def with_refunds(frame):
        return pd.concat([frame, frame.assign(Sales=-150.0)])

    project = Project.open(str(tmp_path / "p"), create=True)
    project.tables.import_file(saved(with_refunds(sales()), tmp_path / "all.csv"))
    project.building.build("kept", Dataset("all", (KeepRows(condition="Sales > 0"),)))
    pursuit = fitted_on(project, "forecasts", "kept")
    assert scored(pursuit, with_refunds(sales(1)), tmp_path)[0].equals(scored(pursuit, sales(1), tmp_path)[0])


def test_a_goal_from_the_command_line(dm, tmp_path):  # noqa: F811
    saved(people(), tmp_path / "old.csv")
    saved(people(1), tmp_path / "new.csv")
    saved(people(2).query("Spend > 400"), tmp_path / "rich.csv")
    assert "Did you mean “Spend”" in dm("mine segments old.csv --project p --columns Spnd", status=1)
    mined = dm("mine segments old.csv --project p --segments 3 --exclude channel --json")
    assert (mined["model"], mined["setup"]["columns"], mined["rows"]) == (
        "segments-model-1",
        ["Spend", "Visits"],
        600,
    )
    assert "given twice" in dm("rename segments-model-1 A a B --project p", status=1)
    dm("rename segments-model-1 A B C --project p")
    assert dm("score new.csv --project p --out out.csv --json")["rows"] == 600
    assert set(pd.read_csv("out.csv").segment_name) == {"A", "B", "C"}

    dm("review require --project p")
    assert "deploys only approved" in dm("deploy --project p", status=1)
    dm("review comment Sound --project p")
    assert dm("review approve --yes --project p --json")["state"] == "approved"
    assert "Sound" in dm("review show --project p")
    assert dm("deploy --project p --json")["approved_by"]
    assert dm("monitor new.csv --project p --json")["verdict"] == "fine"
    assert dm("monitor rich.csv --project p --json", status=3)["verdict"] == "retrain"
    assert "Sign-off" in dm("report --project p --out r.html --json")["sections"]
    assert "rich.csv" in (tmp_path / "r.html").read_text()
    for line in (
        "export --format sql --out m.sql",
        "serve",
        "registry list",
        "score new.csv --out o.csv --add rank",
    ):
        assert "is for predictive models" in dm(f"{line} --project p", status=1)


def test_turning_to_another_goal_loses_nothing_and_displaces_no_live_model(dm):  # noqa: F811
    def model(more=""):
        return dm(f"score people.csv --project p --out out.csv --json {more}")["model"]

    dm("mine anomalies people.csv --project p --json")
    dm("train people.csv --project p --target bought --learner logistic")
    assert (Project.open("p").goals.key, model()) == ("predict", "logistic-1")
    dm("deploy --project p")
    dm("mine anomalies people.csv --project p --json")
    assert (model(), model("--goal anomalies")) == ("logistic-1", "anomalies-model-1")
    dm("deploy --project p")
    assert (model(), model("--goal anomalies")) == ("logistic-1", "anomalies-model-1")


def test_columns_that_no_longer_go_together_are_noticed(tmp_path):
    pursuit = pursued(tmp_path / "p", "segments", where="Spend > 0").goals.current
    pursuit.release.deploy(pursuit.models.selected)
    mixed = people(1).assign(Visits=people(2).Visits)
    batch = pursuit.batches.check(delivered(mixed, tmp_path / "mixed.csv"))
    drift = pursuit.batches.drift(batch)
    assert not any(column.changed for column in drift.columns) and "“Visits”" in drift.together
    assert batch.verdict.level != "fine" and drift.together in batch.verdict.sentence
    assert "Correlations that changed" in as_text(sections.batch(pursuit, batch))


def suggestion(tmp_path, key, frame, **given):
    project = Project.open(str(tmp_path / "p"), create=True)
    project.tables.import_file(saved(frame, tmp_path / "data.csv"), "data")
    return project.goals.of(key).setups.suggest("data", given)


def test_keys_and_parts_of_the_date_are_not_suggested_and_cycles_are_labels(tmp_path):
    n, days = pd.RangeIndex(600), pd.date_range("2020-01-01", periods=600)
    frame = people().assign(customer_id=n % 30, InvoiceNo=n // 4 + 5000, shop_id=n % 9, day=days)
    frame = frame.assign(month=days.month, weekday=days.weekday, visits_per_month=n * 7 % 12 + 1)
    found = suggestion(tmp_path, "segments", frame, describe=("channel",))
    assert found.columns == ("Spend", "Visits", "shop_id", "weekday", "visits_per_month")
    assert found.categories == ("shop_id", "weekday") and found.describe == ("Channel",)
    assert "month" in suggestion(tmp_path, "anomalies", frame.drop(columns="day")).categories


@pytest.mark.parametrize(("pace", "measure"), [("B", "Visits"), ("MS", "Visits"), ("scattered", None)])
def test_only_a_series_has_its_rows_values_drawn_over_time(tmp_path, pace, measure):
    days = pd.date_range("2001-01-01", periods=2000).to_series().sample(60, random_state=0).index
    days = days if pace == "scattered" else pd.date_range("2001-01-01", periods=60, freq=pace)
    found = suggestion(tmp_path, "anomalies", people(rows=60).assign(joined=days))
    assert (found.date, found.measure) == ("joined", measure)
