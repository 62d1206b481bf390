"""`dm export`, and what it says."""

import json
import sqlite3

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from streamlit.testing.v1 import AppTest

import dm_lib
from dm_lib.cli.export import export
from dm_lib.core.errors import UserError
from dm_lib.export.sql import limits, verify
from dm_lib.project.export_work import ExportModel
from dm_lib.project.exporting import Request
from dm_lib.project.project import Project
from tests.export.members import members, members_project
from tests.support import saved, scores_of


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = members_project(tmp_path_factory.mktemp("exports"), "logistic", "knn", rows=400)
    project.modeling.select("logistic")
    return project


@pytest.fixture
def out(tmp_path):
    return tmp_path / "model.out"


@pytest.fixture
def run(project, out):
    def run(*words, format="sql", out=out):
        given = ["--project", str(project.folder), "--format", format, "--out", str(out), *words]
        return CliRunner().invoke(export, given, catch_exceptions=False)

    return run


def test_the_query_gives_the_scores_of_dm_score(project, run, out, db, tmp_path):
    new = members(80, seed=3)
    expected = scores_of(project, new, tmp_path)
    document = json.loads(run("--json").stdout)
    assert document["model"] == "logistic-1" and document["check"]["difference"] < 1e-12
    assert document["check"]["rows"] > 200 and document["check"]["edge_rows"] > 30
    # DuckDB reads yes and no as truth values.
    db.run(
        f"CREATE TABLE members AS FROM read_csv('{saved(new, tmp_path / 'new.csv')}', dateformat = '%d/%m/%Y')"
    )
    assert db.value("SELECT typeof(card) FROM members") == "BOOLEAN"
    found = db.frame(out.read_text())
    assert list(found) == ["id", "score"] and found.id.tolist() == new.id.tolist()
    assert np.isnan(expected).any()
    np.testing.assert_allclose(found.score.astype(float), expected, atol=1e-12)

    assert (
        "Largest difference" in run("--dialect", "SQLite", "--table", "new people", "--keep", "note").stdout
    )
    connection = sqlite3.connect(":memory:")
    days = pd.to_datetime(new.joined, dayfirst=True)
    new.assign(joined=days, note="kept").to_sql("new people", connection)
    found = pd.read_sql(out.read_text(), connection)
    assert list(found) == ["note", "score"]
    np.testing.assert_allclose(found.score, expected, atol=1e-12)


def test_a_dialect_that_was_not_run_says_so(run, out):
    assert "Not run on Snowflake" in run("--dialect", "snowflake").stdout
    assert "-- Not run on Snowflake" in out.read_text()
    assert "Not run" not in run("--dialect", "postgresql").stdout + out.read_text()


def test_the_other_formats(project, run, out, tmp_path):
    run(format="pmml")
    assert "<PMML" in out.read_text()
    assert "training rows" in run("--model", "knn", format="model").stdout
    new = members(20, seed=3)
    found = dm_lib.load_model(out).score(new)["score"]
    np.testing.assert_allclose(found, scores_of(project, new, tmp_path, "knn"))
    assert run("--table", "t", format="pmml").exit_code == 2


@pytest.mark.parametrize(
    "words, cause",
    [
        (["--model", "knn"], r"neighbours.* \(run 1\)” looks up nearest neighbours.*--compact"),
        (["--dialect", "postgress"], "Did you mean “postgres”"),
        (["--table", "crm..people"], "cannot name a table"),
    ],
)
def test_a_refusal_leaves_the_file_alone(run, out, words, cause):
    out.write_text("as it was")
    with pytest.raises(UserError, match=cause):
        run(*words)
    assert out.read_text() == "as it was"


def test_a_failed_check_writes_nothing(run, out, monkeypatch):
    monkeypatch.setattr(verify, "TOLERANCE", -1)
    with pytest.raises(UserError, match="nothing was written"):
        run()
    assert not list(out.parent.iterdir())


def test_the_project_is_not_overwritten(project, run):
    with pytest.raises(UserError, match="project’s own files"):
        run(out=project.folder / "project.duckdb")


def test_a_model_beyond_the_limit_names_the_engines_that_take_it(project, monkeypatch):
    monkeypatch.setattr(limits, "terms", lambda _: 140_000)
    predictor = project.modeling.model(project.modeling.selected).predictor
    assert limits.obstacle(predictor, "Big", limits.DIALECTS["duckdb"]) is None
    assert limits.obstacle(predictor, "Big", limits.DIALECTS["spark"]).endswith("and SQLite can take it.")


def test_a_compact_model_stands_in_with_its_cost(project, run):
    document = json.loads(run("--model", "knn", "--compact", "--json").stdout)
    assert "What the compact model costs" in run("--model", "knn", "--compact").stdout
    modeling = Project(project.folder).modeling
    assert modeling.selected.name == "logistic-1"
    assert [each.name for each in modeling.candidates][2:] == ["boosting-2"], "it is trained only once"
    full, compact = (modeling.candidate(name).result.validation for name in ("knn", document["model"]))
    assert compact["auc"] == max(each.result.validation["auc"] for each in modeling.candidates)
    for cost, code in zip(document["costs"], ("lift", "auc"), strict=True):
        assert (cost["full"], cost["compact"]) == pytest.approx((full[code], compact[code]))
        low, high = cost["change_interval"]
        assert low < cost["compact"] - cost["full"] < high


def page(folder):
    from dm_lib.project.project import Project
    from pages.deployment.export import render

    render(Project(folder))


def test_the_page_shows_a_finished_export_and_offers_a_compact_one(project, out):
    work = ExportModel(Request("logistic-1", keep=("id",)), str(out))
    work.run(project, lambda *_: None)
    app = AppTest.from_function(page, args=(project.folder,), default_timeout=60)
    app.session_state[f"last export {project.folder}"] = work
    assert app.run().metric[0].label == "Largest difference" and "WITH inputs" in app.code[0].value
    app.selectbox[0].set_value("knn-1").run()
    assert [button.label for button in app.button] == ["Export a compact model"] and not app.metric
