"""The endpoint gives what `dm score` gives, and reads values as import does."""

import math
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime

import jsonschema
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dm_lib.core.db import connect
from dm_lib.core.table import Column
from dm_lib.evaluate.economics import Economics
from dm_lib.ingest.options import ColumnReading
from dm_lib.model.given import Habits, as_array, typed_rows
from dm_lib.serve.live import Served
from dm_lib.serve.reading import Reader
from tests.serve.calling import ROW, as_rows, caller, new_rows
from tests.support import customers, delivered, trained


def agreed(project, new, folder, extras=()):
    """The endpoint's results, having checked them against a scored file's and against its own schema."""
    client, rows = caller(project), as_rows(new)
    scorer, out = project.deployments.scorer, folder / "out.parquet"
    project.scoring.score_file(scorer, delivered(new, folder / "new.csv"), out, extras=extras)
    answer, wanted = client.post("/score", json=rows).json(), pd.read_parquet(out).iloc[:, new.shape[1] :]
    results = pd.DataFrame(answer["results"])
    pd.testing.assert_frame_equal(results, wanted, check_dtype=False, rtol=1e-12, atol=0)

    document = client.get("/openapi.json").json()
    operation = document["paths"]["/score"]["post"]
    asked, given = (
        each["content"]["application/json"]
        for each in (operation["requestBody"], operation["responses"]["200"])
    )
    for example in asked["examples"].values():
        jsonschema.validate(example["value"], asked["schema"] | {"components": document["components"]})
    for body in (rows[:20], rows[0], asked["examples"]["row"]["value"]):
        answer = client.post("/score", json=body).json()
        jsonschema.validate(answer, given["schema"] | {"components": document["components"]})
    return results


def test_two_classes_with_gaps_new_levels_ineligible_rows_and_decisions(original, tmp_path):
    new = customers(600, 1).drop(columns="bought")
    new.loc[:4, "region"] = ["Mars", None, " NORTH ", "it's", "  "]
    new.loc[5, "spend"] = None
    new = new.iloc[:, ::-1].rename(columns={"spend": " SPEND "})
    results = agreed(original, new, tmp_path, ["decision"])
    assert set(results.decision.dropna()) == {"contact", "do not contact"}
    assert set(results.score_note[results.score.isna()]) == {"Not eligible: spend >= 20"}


@pytest.mark.parametrize("task", ["amount", "many classes"])
def test_other_tasks_and_types_from_the_selected_model(task, tmp_path):
    frame, rng = customers(500), np.random.default_rng(0)
    frame = frame.assign(code=rng.choice(["007", "010", "120"], 500), member=rng.random(500) < 0.5)
    amount = np.log(frame.spend) + (frame.code == "007") + frame.member + rng.normal(size=500)
    frame["bought"] = amount if task == "amount" else pd.qcut(amount, 3, ["low", "mid", "top"])
    project = trained(tmp_path / "p", frame, "linear" if task == "amount" else "logistic")
    new = frame.drop(columns="bought").head(40)
    results = agreed(project, new, tmp_path)
    assert list(results) == (
        ["score"] if task == "amount" else ["prediction", "score_low", "score_mid", "score_top"]
    )
    answer = caller(project).post("/score", json=as_rows(new.astype({"code": int, "age": "string"}))).json()
    pd.testing.assert_frame_equal(pd.DataFrame(answer.pop("results")), results)
    assert answer == {"model": project.modeling.selected.name, "deployment": None, "version": None}


def test_a_decision_is_given_only_where_it_needs_no_list(project, tmp_path):
    def deploy(**economics):
        project.business.update(economics=Economics(**economics))
        project.deployments.deploy(project.modeling.candidate("logistic"))

    deploy(cost=9, value_column="age", value_timing="known beforehand", rank_by="expected value")
    assert agreed(project, customers(200, 2), tmp_path, ["decision"]).decision.nunique() == 2
    deploy(cost=5, value=20, capacity=100)
    answer = caller(project).post("/score", json=ROW).json()
    assert answer["version"] == 4 and "score" in answer and "decision" not in answer


def test_requests_that_share_a_run_get_their_own_scores_and_their_own_faults(original):
    served = Served(original)
    rows = served.reader.read(new_rows(300)).rows
    parts = [rows[n : n + 1 + n % 3] for n in range(200)]
    with ThreadPoolExecutor(16) as pool:
        futures = [pool.submit(served.engine.score, [()] if n % 20 == 7 else p) for n, p in enumerate(parts)]
    whole = served.engine.score(rows)
    for n, (part, future) in enumerate(zip(parts, futures, strict=True)):
        if n % 20 == 7:
            assert isinstance(future.exception(), ValueError)
        else:
            np.testing.assert_allclose(future.result(), whole[n : n + len(part)], rtol=1e-12)


ALONE = {}  # how import reads each value, which is slow to ask
GAPS = [None, math.nan, "", " ", "NA", "n/a"]
VALUES = {
    "number": [3, -0.5, 1e300, "12", "-0.25", "1.234", "1,5", "12%", " 7 "],
    "date": ["2024-02-29", "2024-03-01T23:30:00Z", "2024-03-01 01:00:00.25+05:30", "31/01/2024"],
    "boolean": [True, False, "yes", 0],
    "text": ["007", "7", 7, 120, 7.0, " 120 ", "it's", "é\0", True],
}


@pytest.fixture(scope="module")
def shared_db():
    with connect() as db:
        yield db


@pytest.mark.parametrize("kind", VALUES)
@given(data=st.data(), decimal=st.sampled_from(".,"), codes=st.sampled_from([{}, {"x": ("007", "120")}]))
def test_values_are_read_as_import_reads_them(shared_db, kind, data, decimal, codes):
    values = data.draw(st.lists(st.sampled_from(VALUES[kind] + GAPS), min_size=1, max_size=2))
    inputs = [Column("x", kind)]
    habits = Habits((ColumnReading("x", kind, decimal),), {"x": 1.0}, codes)
    for value in values:
        if (case := (kind, decimal, bool(codes), repr(value))) not in ALONE:
            alone = typed_rows(shared_db, pa.table({"x": as_array([value])}), inputs, habits)
            ALONE[case] = shared_db.row(alone.rows.query)
    wanted = [ALONE[kind, decimal, bool(codes), repr(value)] for value in values]
    rows = Reader(shared_db, inputs, None, habits).read([{"x": value} for value in values]).rows

    def plain(rows):
        return [datetime(v.year, v.month, v.day) if type(v) is date else v for (v,) in rows]

    assert plain(rows) == plain(wanted)
