"""A project of every released format opens whole, and its models score as they did."""

import shutil
from pathlib import Path

import msgspec
import pandas as pd
import pytest

from dm_lib.core.db import connect
from dm_lib.plan.brief import Brief
from dm_lib.project import chapters, exploration
from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
from dm_lib.project.sections.evaluation import recommendation
from dm_lib.project.status import standings
from dm_lib.report.html import as_html
from dm_lib.store import (
    alerts,
    assessments,
    batches,
    campaigns,
    evaluations,
    evidently,
    goals,
    records,
    registry,
    renewals,
    reviews,
)
from dm_lib.store.migrations import FORMAT
from tests.formats.make import scored

MODULES = (
    records,
    assessments,
    campaigns,
    evaluations,
    registry,
    reviews,
    alerts,
    batches,
    evidently,
    goals,
    renewals,
)
KINDS = [Brief, *(k for m in MODULES for k in vars(m).values() if getattr(k, "__module__", "") == m.__name__)]
KINDS = [kind for kind in KINDS if hasattr(kind, "__struct_config__")]


@pytest.fixture(params=range(1, FORMAT + 1), scope="module")
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(Path(__file__).with_name(f"format-{request.param}.zip"), folder)
    return folder


def test_every_model_gives_its_stored_scores(stored):
    project, expected = Project(stored / "project"), pd.read_csv(stored / "scores.csv")
    assert [model.name for model in project.modeling.candidates] == list(expected)
    for model in project.modeling.candidates:
        scores = scored(project, model, Delivery(str(stored / "batch.csv")), stored)
        assert list(scores) == pytest.approx(list(expected[model.name]), abs=1e-9, nan_ok=True)


def test_every_record_is_read_with_all_that_it_holds(stored):
    assert_every_record_is_whole(stored / "project")


def assert_every_record_is_whole(folder):
    catalog = Project(folder).catalog
    read = {entry.id: msgspec.to_builtins(entry.body) for kind in KINDS for entry in catalog.all(kind)}
    with connect(folder / "project.duckdb", read_only=True) as db:
        for id, body in db.rows("SELECT id, body FROM journal"):
            assert holds(read[id], msgspec.json.decode(body))


def holds(now, then):
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_its_results_still_read_and_it_takes_new_work(stored):
    project = Project(stored / "project")
    assert {standing.state for standing in standings(project)} == {"done"}
    assert "Contact the top" in recommendation(project, project.modeling.selected).blocks[0].text
    assert "Rises." in as_html("Report", exploration.data_report(project, "input"))
    assert "Assess model" in [section.title for section in chapters.full_report(project).sections]
    assert project.preparation.preview(project.preparation.steps).after.num_rows == 100

    (earlier,) = project.monitoring.history
    project.deployments.deploy(project.modeling.selected)
    again = project.monitoring.check(Delivery(str(stored / "batch.csv"))).body
    then = project.monitoring.drift(earlier)  # before format 3, with no joint drift
    assert msgspec.structs.replace(project.monitoring.drift(again), joint=then.joint) == then


def test_rows_that_two_versions_checked_in_format_2_stay_one_batch(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-2.zip"), tmp_path)
    with connect(tmp_path / "project" / "project.duckdb") as db:
        db.run("""INSERT INTO journal SELECT * REPLACE ((SELECT max(id) + 1 FROM journal) AS id)
                  FROM journal WHERE kind = 'batch'""")
    monitoring = Project(tmp_path / "project").monitoring
    assert (len(monitoring.records), len(monitoring.batches)) == (2, 1)
