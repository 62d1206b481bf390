"""Rows that are spelled or named awkwardly get the scores of plain ones, by every route."""

import json
import sqlite3
from contextlib import closing
from datetime import date, datetime, timedelta
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from dm_lib.campaign.outcomes import Reading
from dm_lib.campaign.plan import Plan
from dm_lib.cli.deployment import score
from dm_lib.core.errors import UserError
from dm_lib.core.output import check_destination
from dm_lib.core.table import Column
from dm_lib.export.loaded import LoadedModel
from dm_lib.ingest.options import ColumnReading
from dm_lib.model.codes import restorable
from dm_lib.model.given import Habits
from dm_lib.model.scored import kept_name
from dm_lib.project.campaign_list import Suppression
from dm_lib.project.campaigns import Campaigns
from dm_lib.project.exporting import Request, export_model
from dm_lib.project.portable import model_file
from dm_lib.serve.live import Served
from dm_lib.serve.reading import Reader
from dm_lib.store.snapshots import Shelf
from tests.support import customers, delivered, scores_of, trained

PEOPLE = (
    customers(600)
    .assign(
        rank=lambda f: f.spend,
        north=lambda f: (f.region == "North").map(str),
        zip=["00501", "00602", "10001"] * 200,
        opt=["yes", "yes", "yes", "no"] * 150,
        version=["1.10", "1.1", "beta", "rc", "dev"] * 120,
    )
    .drop(columns=["spend", "region", "shop"])
)
NEW = PEOPLE[:24].drop(columns="bought")
RESPELLED = NEW.assign(zip=NEW.zip.astype(int), opt=NEW.opt == "yes", north=NEW.north == "True")
BARRED = (NEW.opt == "no") | (NEW.zip == "00501")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    made = trained(
        tmp_path_factory.mktemp("misread") / "p", PEOPLE, population="opt != 'no' and zip != '00501'"
    )
    made.deployments.deploy(made.modeling.require_selected())
    return made


def test_a_respelled_value_does_not_get_past_the_filter(project, tmp_path):
    scorer, same = project.deployments.scorer, np.testing.assert_allclose
    wanted = LoadedModel(model_file(project, scorer)).score(NEW).score
    assert list(wanted.isna()) == list(BARRED)
    same(scores_of(project, RESPELLED.assign(opt=NEW.opt.str[0].str.upper()), tmp_path), wanted)
    assert list(pd.read_parquet(tmp_path / "scored.parquet").version) == list(NEW.version)
    same(LoadedModel(model_file(project, scorer)).score(RESPELLED).score, wanted)
    served = Served(project)
    same(
        served.engine.score(served.reader.read(json.loads(RESPELLED.to_json(orient="records"))).rows), wanted
    )
    export_model(project, Request(scorer.name, dialect="sqlite"), tmp_path / "q.sql")
    with closing(sqlite3.connect(":memory:")) as lite:
        RESPELLED.to_sql("people", lite)
        same(pd.read_sql((tmp_path / "q.sql").read_text(), lite).sort_values("id").score, wanted)


def test_ineligible_rows_are_not_counted_as_scored(project, tmp_path):
    result = CliRunner().invoke(score, ["people", "--project", project.folder, "--out", tmp_path / "o.csv"])
    assert "Scored 300 rows" in result.output and "scored too" not in result.output
    verdict = project.monitoring.check(delivered(NEW[BARRED], tmp_path / "b.csv")).body.verdict
    assert verdict.level == "fix the feed" and "opt != 'no'" in verdict.sentence


def test_out_spares_data(project, tmp_path):
    for shelf in get_args(Shelf):
        (project.folder / shelf).mkdir(exist_ok=True)
        with pytest.raises(UserError, match="own files"):
            check_destination(project.folder / shelf / "a.parquet")
    check_destination(project.files.new_scratch() / "a.parquet")
    for name in ("victim.csv", "src.DB"):
        with pytest.raises(UserError, match="file of data"):
            export_model(project, Request(project.deployments.scorer.name), tmp_path / name)


def test_a_served_row_is_read_alike_whatever_is_beside_it(db):
    habits = Habits((ColumnReading("n", "number", "."), ColumnReading("d", "date", date_order="dmy")))
    reader = Reader(db, [Column("n", "number"), Column("d", "date")], None, habits)
    rows = reader.read([{"n": "1,234", "d": "03/04/2024"}, {"n": "1,5", "d": "01/17/2024"}]).rows
    assert rows == [(1234, datetime(2024, 4, 3)), (1.5, datetime(2024, 1, 17))]
    with pytest.raises(UserError, match="cannot be read as numbers"):
        reader.read([{"n": True, "d": None}])


def test_a_file_that_overrides_training_says_so(project, tmp_path):
    batch = delivered(NEW, tmp_path / "b.csv", sep=";", decimal=",")
    remarks = project.scoring.score_file(project.deployments.scorer, batch, tmp_path / "o.csv").remarks
    assert remarks[0].startswith("All of “rank” was read with decimal commas")


def test_the_guard_against_formulas_is_read_back():
    assert restorable(["=X", "a"], ["'=x", "'a"]) == {"'=x": "=X"}


def test_a_displaced_column_keeps_its_case():
    assert kept_name("score_A b", [], ["score_A b"]) == "score_A b_input"


def test_a_campaign_keeps_its_inputs_and_counts_only_responses(project, tmp_path):
    campaigns, rows, start = Campaigns(project), delivered(RESPELLED, tmp_path / "b.csv"), date(2024, 3, 1)
    plan = Plan(size="top N", contacts=5, start=start)
    with pytest.raises(UserError, match="holds only “C9”"):
        campaigns.create(
            "a", rows, plan, [Suppression(delivered(pd.DataFrame({"C9": []}), tmp_path / "s.csv"))]
        )
    entry = campaigns.create("a", rows, plan)

    def load(ids, totals, **more):
        orders = delivered(pd.DataFrame({"id": ids, "total": totals}), tmp_path / "o.csv")
        campaigns.load_outcomes(entry, orders, Reading(absent="no", only_hits=True, amount="total", **more))
        return pd.read_parquet(project.tables.table("a_outcomes").path)

    with pytest.raises(UserError, match="starts on"):
        load([], [], through=start - timedelta(1))
    assert set(load([], []).bought) == {"no"}
    known = load(list(NEW.id[[1, 1, 2]]), [100, -30, -5])
    assert list(known.outcome_amount[known.bought == "yes"]) == [70]
    assert list(known["rank"]) == list(NEW["rank"][~BARRED])
    assert "campaign_rank" in project.tables.table("a_scores").names
    with pytest.raises(UserError, match="drawn without any"):
        campaigns.adopt(entry)
