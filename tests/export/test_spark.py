import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

import dm_lib
from dm_lib.cli.spark import spark as command
from dm_lib.export.loaded import LoadedModel
from dm_lib.project.portable import model_file
from tests.export.members import members, members_project
from tests.support import delivered, scores_of

pytestmark = [pytest.mark.xdist_group("spark"), pytest.mark.filterwarnings("ignore:PySpark does not yet")]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = members_project(tmp_path_factory.mktemp("spark"), "boosting")
    project.deployments.deploy(project.modeling.selected)
    return project


@pytest.fixture(scope="module")
def batch():
    """With other units, new levels that no one part has most of, strays, and codes that lost their zeros."""
    frame = members(900, seed=2).drop(columns="bought").astype({"zip": int, "age": "str"})
    frame.loc[::3, "region"] = [f"new {n % 7 if n % 2 else n // 40}" for n in range(300)]
    frame.loc[:4, "age"] = "old"
    return frame.assign(spend=(frame.spend * 100).mask(frame.spend < 15, 1), **{"a.`b`": 1, "Score": 2})


def as_folder(frame, folder):
    folder.mkdir()
    for n, rows in enumerate(np.array_split(np.arange(len(frame)), 2)):
        pq.write_table(pa.table(frame.iloc[rows].reset_index(drop=True)), folder / f"{n}.parquet")
    return str(folder)


def run(project, *arguments):
    given = [*map(str, arguments), "--project", str(project.folder), "--json"]
    return CliRunner().invoke(command, given, catch_exceptions=False)


def test_executors_give_the_drift_and_verdict_of_one_machine(spark, project, batch, tmp_path):
    frame = spark.read.parquet(as_folder(batch, tmp_path / "in"))
    assert spark.sparkContext.master.startswith("local-cluster") and frame.rdd.getNumPartitions() == 2
    alone = project.monitoring.check(delivered(batch, tmp_path / "batch.csv")).body
    checked = dm_lib.check_on_spark(frame, project.folder)
    assert checked.drift == replace(project.monitoring.drift(alone), joint=None)  # which needs the rows
    assert (checked.verdict, checked.rows) == (alone.verdict, 900)
    changed = {column.name: column for column in checked.drift.columns if column.changed}
    assert changed["spend"].unit_factor and len(changed["region"].new_levels) == 3


def test_the_command_writes_the_scores_of_one_machine(spark, project, batch, tmp_path):
    result = run(project, as_folder(batch, tmp_path / "in"), "--out", tmp_path / "out")
    document = json.loads(result.stdout)
    assert (result.exit_code, document["verdict"], document["rows"]) == (3, "fix the feed", 900)
    assert "“age” has 5 values" in document["remarks"][0]
    written = pd.read_parquet(tmp_path / "out").sort_values("id")
    assert list(written) == [*list(batch)[:-1], "score_input", "score", "score_note"]
    assert list(written.score) == pytest.approx(
        list(scores_of(project, batch, tmp_path)), abs=1e-12, nan_ok=True
    )

    with pytest.raises(dm_lib.UserError, match="exists already"):
        run(project, tmp_path / "in", "--out", tmp_path / "out")
    with pytest.raises(dm_lib.UserError, match=r"Spark stopped: .*nowhere"):
        run(project, tmp_path / "nowhere", "--out", tmp_path / "other")


def test_the_command_reads_and_writes_tables_and_replaces_none(spark, project):
    spark.createDataFrame(pa.table(members(300, seed=4))).coalesce(1).createOrReplaceTempView("members")
    result = run(project, "members", "--out", "scored_members", "--tables")
    assert (result.exit_code, json.loads(result.stdout)["verdict"]) == (0, "fine")
    with pytest.raises(dm_lib.UserError, match="Write to a new name"):
        run(project, "members", "--out", "scored_members", "--tables")
    assert spark.table("scored_members").count() == 300
    recorded = project.on("main").monitoring.latest
    assert (recorded.name, recorded.rows, recorded.verdict.level) == ("members", 300, "fine")


def test_a_model_file_scores_typed_columns_and_refuses_bad_ones_by_name(spark, project, tmp_path):
    model, rows = LoadedModel(model_file(project, project.modeling.selected)), members(60, seed=3)
    days = pd.to_datetime(rows.joined, dayfirst=True)
    frame = spark.createDataFrame(
        pa.table(rows.assign(joined=days.dt.date, card=rows.card == "yes", tags=[[1]] * 60))
    )
    scored = model.score_spark(frame).toArrow().sort_by("id")
    assert scored["score"].to_numpy() == pytest.approx(model.score(rows).score.to_numpy(), nan_ok=True)
    assert scored["tags"].to_pylist() == [[1]] * 60

    with pytest.raises(dm_lib.UserError, match="lack “age”"):
        model.score_spark(frame.drop("age"))
    with pytest.raises(dm_lib.UserError, match="“age” has 60 values that cannot be read"):
        model.score_spark(frame.drop("age").selectExpr("*", "'old' AS age"))
    # Alone, the second part would be read day first, as in training.
    mixed = rows.assign(joined=["01/31/2021"] * 30 + ["01/02/2021"] * 30)
    with pytest.raises(dm_lib.UserError, match="Parts of “joined” suggest different date orders"):
        model.score_spark(spark.read.parquet(as_folder(mixed, tmp_path / "mixed")))
