import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from click.testing import CliRunner
from scipy import stats

from dm_lib.cli.main import dm
from dm_lib.learn.split import SplitSettings
from dm_lib.project.history import events
from dm_lib.project.project import Project
from dm_lib.project.watch import drift_reports
from dm_lib.project.watch.column_tests import choose
from dm_lib.project.watch.drift_reports import (
    keep_workspace_current,
    report,
    update_workspace,
    workspace_folder,
)
from dm_lib.project.watch.resetting import reset_reference
from tests.support import customers, delivered, trained

ODD = "</script><b>spend"
TRAINING = customers(800).rename(columns={"spend": ODD})
JUNE = customers(500, seed=1).rename(columns={"spend": ODD})


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evidently")
    project = trained(folder / "p", TRAINING, settings=SplitSettings(holdout=0))
    project.deployments.deploy(project.modeling.require_selected())
    project.monitoring.check(
        delivered(JUNE.drop(columns="bought"), folder / "june.csv"), day=date(2024, 6, 30)
    )
    return project


@pytest.fixture
def project(checked, tmp_path):
    return Project(shutil.copytree(checked.folder, tmp_path / "copy"))


def run(project, *arguments):
    result = CliRunner().invoke(
        dm, [*arguments, "--project", str(project.folder), "--json"], catch_exceptions=False
    )
    return json.loads(result.stdout)


def stored(project):
    """The workspace's one snapshot: its file, its figures and its tests."""
    (file,) = workspace_folder(project).glob("*/snapshots/*")
    results = json.loads(file.read_text())["metric_results"].values()
    kinds = {
        each["metric_value_location"]["metric"]["params"]["type"].split(":")[-1]: each for each in results
    }
    tests = {test["name"]: (test["status"], each["value"]) for each in results for test in each["tests"]}
    return file, {kind: each.get("value") for kind, each in kinds.items()}, tests


def test_a_chosen_test_decides_both_the_verdict_and_the_snapshot(project):
    assert run(project, "evidently")["snapshots"] == {"main": 1}
    assert stored(project)[2]["Verdict: fine"][0] == "SUCCESS"

    found = run(project, "drift-test", "AGE", "ks", "--threshold", "0.99")
    expected = stats.ks_2samp(*(rows.age.dropna().astype(float) for rows in (TRAINING, JUNE))).pvalue
    assert (found["drifted"], found["value"], found["verdict"]) == (True, pytest.approx(expected), "watch")
    tests = stored(project)[2]
    assert tests["Value drift for “age”"] == ("FAIL", pytest.approx(expected))
    assert tests["Verdict: watch"][0] == "WARNING"

    assert run(project, "drift-test", "age", "rule")["verdict"] == "fine"
    assert stored(project)[2]["Value drift for “age”"][0] == "SUCCESS"
    told = [event.text for event in events(Project(project.folder)) if event.kind == "column test"]
    assert told == [
        "chose that “age” in “main” has drifted when the Kolmogorov–Smirnov p-value is at most 0.99.",
        "went back to our drift rule for “age” in “main”.",
    ]


def test_a_chosen_test_reads_the_rows_of_a_reset_reference(project, tmp_path):
    reset_reference(project, project.monitoring.batches, "June is the new normal")
    choose(project, "region", "chisquare")
    july = JUNE.drop(columns="bought").head(300)
    batch = project.monitoring.check(delivered(july, tmp_path / "july.csv")).body
    (tested,) = (column.tested for column in project.monitoring.drift(batch).columns if column.tested)
    before, after = (rows.region.value_counts().sort_index() for rows in (JUNE, july))
    assert tested.value == pytest.approx(stats.chisquare(after, before * 0.6).pvalue)


def test_outcomes_replace_the_snapshot_in_a_moved_project(project, tmp_path, monkeypatch):
    keep_workspace_current(project)
    assert not workspace_folder(project).exists()
    update_workspace(project)
    first = stored(project)[0].name
    project = Project(project.folder.rename(tmp_path / "moved"))
    entry = project.monitoring.check(delivered(JUNE, tmp_path / "june.csv"))
    with ThreadPoolExecutor() as pool:
        list(pool.map(keep_workspace_current, [Project(project.folder), Project(project.folder)]))

    file, figures, _ = stored(project)
    assert file.name == first
    assert json.loads(text := file.read_text())["timestamp"].startswith("2024-06-30")
    assert figures["RocAuc"] == pytest.approx(entry.body.delivered.auc)
    project.monitoring.export(entry.body, tmp_path / "contacts.jsonl", contacts_only=True)
    contacts = [json.loads(line)["bought"] for line in (tmp_path / "contacts.jsonl").read_text().splitlines()]
    assert figures["Precision"] == pytest.approx(contacts.count("yes") / len(contacts))
    # The stock server's own download would let these end its script block.
    assert "</script" not in text and "<b>" not in text
    page = report(project, entry)
    assert "Confusion Matrix" in page
    assert JUNE.id[0][:3] + "0" not in page + text
    assert len(list((project.folder / "evidently" / "reports").iterdir())) == 2

    monkeypatch.setattr(drift_reports, "snapshot", None)
    keep_workspace_current(project)  # which finds nothing to build


def test_stock_evidently_reads_the_workspace(project):
    """In a process that has none of our code, through the routes that its pages call."""
    update_workspace(project)
    script = """
import json, os, sys
os.environ["DO_NOT_TRACK"] = "1"
from evidently.ui.service.app import create_app, get_config
from litestar.testing import TestClient
with TestClient(create_app(get_config(workspace=sys.argv[1]))) as app:
    (project,) = app.get("/api/v2/projects").json()
    (snapshot,) = app.get(f"/api/projects/{project['id']}/snapshots").json()
    assert "Verdict: fine" in app.get(f"/api/projects/{project['id']}/{snapshot['id']}/download").text
    drawn = {}
    for panel in app.get(f"/api/v2/dashboards/{project['id']}").json()["panels"]:
        route = f"/api/v2/snapshots/{project['id']}/data_series_batch"
        series = app.post(route, json={"series_filter": panel["values"]})
        drawn[panel["title"]] = [each["values"] for each in series.json()["series"]]
assert "dm_lib" not in sys.modules
print(json.dumps(drawn))
"""
    command = [sys.executable, "-I", "-c", script, workspace_folder(project)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    drawn = json.loads(done.stdout.splitlines()[-1])
    assert drawn["Rows"] == [[500]]
    assert [title for title, series in drawn.items() if not series] == [
        "AUC",
        "Share of the class of interest",
        "Model quality",
    ]
