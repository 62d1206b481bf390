"""Tables that are built from others, and their replay on new data."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from dm_lib.core.errors import UserError
from dm_lib.core.progress import silent
from dm_lib.prepare.dataset import Dataset
from dm_lib.prepare.tables.aggregate import Aggregate
from dm_lib.prepare.tables.duplicates import Deduplicate
from dm_lib.prepare.tables.formula import Compute, KeepRows
from dm_lib.prepare.tables.history import History
from dm_lib.prepare.tables.join import Join
from dm_lib.prepare.tables.outcome import Outcome
from dm_lib.prepare.tables.snapshot import Snapshot
from dm_lib.project.data import Choice
from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
from dm_lib.project.work import BuildTable
from tests.support import customers, delivered, learners, saved, scores_of

EVERYONE = customers(1500)


def project_with(folder, tables, built, target="bought"):
    project = Project.open(str(folder / "p"), create=True)
    for name, frame in tables.items():
        project.tables.import_file(saved(frame, folder / f"{name}.csv"))
    for name, dataset in built.items():
        project.building.build(name, dataset)
    project.tables.describe(name)
    project.data.choose_target(Choice(name, target, key="id", settings=project.data.likely_settings(name)))
    project.preparation.adopt()
    project.deployments.deploy(project.modeling.train(learners("logistic")))
    return project


def generated_sales():
    rng = np.random.default_rng(0)
    ids = np.repeat(np.arange(600), rng.poisson(rng.gamma(1.5, 4, 600)))
    days = pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(0, 540, len(ids)), "D")
    return pd.DataFrame({"id": ids, "day": days, "amount": rng.integers(5, 90, len(ids))})


def score(project, delivery, folder):
    remarks = project.scoring.score_file(project.deployments.scorer, delivery, folder / "out.csv").remarks
    return pd.read_csv(folder / "out.csv"), " ".join(remarks)


def test_a_join_is_replayed_from_the_stored_table_or_a_fresh_one(tmp_path):
    mailed, spending = EVERYONE.drop(columns="spend"), EVERYONE[["id", "spend"]]
    tables = {"mailed": mailed[:1200], "spending": spending[::-1]}
    project = project_with(tmp_path, tables, {"both": Dataset("mailed", (Join("spending", on="id"),))})
    assembled = scores_of(project, EVERYONE[1200:], tmp_path)
    assert list(scores_of(project, mailed[1200:], tmp_path)) == list(assembled)

    fresh = {"spending": str(saved(spending.assign(spend=spending.spend * 2), tmp_path / "fresh.csv"))}
    scored, _ = score(project, Delivery(str(tmp_path / "new.csv"), fresh=fresh), tmp_path)
    assert list(scored.columns) == [*mailed.columns, "score"] and (scored.score > assembled).all()

    project.tables.import_file(saved(pd.concat([spending, spending[:2]]), tmp_path / "spending.csv"))
    assert "“spending”" in project.data.stale
    with pytest.raises(UserError, match="multiply"):
        scores_of(project, mailed, tmp_path)


def test_steps_that_build_the_target_never_run_at_scoring(tmp_path):
    steps = (
        Join("results", on="id", keep="only matches"),
        Compute("bought", "result = 'yes'"),
        KeepRows("not missing(bought)"),
    )
    tables = {
        "people": EVERYONE.drop(columns="bought"),
        "results": EVERYONE[:1200].rename(columns={"bought": "result"})[["id", "result"]],
    }
    project = project_with(tmp_path, tables, {"labelled": Dataset("people", steps)})
    batch = project.monitoring.check(delivered(tables["people"][1000:], tmp_path / "b.csv")).body
    assert (batch.scored.rows, batch.delivered) == (500, None)


def test_a_column_changed_in_place_is_changed_again_and_every_row_is_scored(tmp_path):
    steps = (Deduplicate(), Compute("spend", "spend / 100"))
    project = project_with(
        tmp_path, {"cents": EVERYONE.assign(spend=EVERYONE.spend * 100)}, {"t": Dataset("cents", steps)}
    )
    twice = pd.concat([EVERYONE.assign(spend=EVERYONE.spend * 100)] * 2)
    scored, remarks = score(project, delivered(twice, tmp_path / "b.csv"), tmp_path)
    assert len(scored) == 3000 and "was not replayed" in remarks
    assert scored.score.mean() == pytest.approx((EVERYONE.bought == "yes").mean(), abs=0.02)


def test_a_built_table_can_feed_another_and_is_rebuilt_with_it(tmp_path):
    lines = pd.concat([EVERYONE[["id"]].assign(amount=EVERYONE.spend / 2)] * 2)
    built = {
        "totals": Dataset("lines", (Aggregate(("id",), sum=("amount",)),)),
        "both": Dataset("people", (Join("totals", on="id"),)),
    }
    people = EVERYONE.drop(columns="spend")
    project = project_with(tmp_path, {"people": people, "lines": lines}, built)
    before = scores_of(project, people, tmp_path)
    project.tables.import_file(saved(lines.assign(amount=lines.amount * 3), tmp_path / "lines.csv"))
    assert (scores_of(project, people, tmp_path) > before).all()
    project.data.choose_target(Choice.behind(project.data.design.body))
    assert project.data.stale is None
    with pytest.raises(UserError, match="built from itself"):
        project.building.build("totals", Dataset("both"))
    with pytest.raises(UserError, match="imported table"):
        project.building.build("lines", Dataset("people"))


def test_transactions_are_scored_as_of_a_later_date_from_what_was_known_then(tmp_path):
    sales = generated_sales()
    steps = (
        Snapshot("id", "day", (date(2025, 7, 1), date(2025, 12, 1), date(2026, 1, 1))),
        History("sales", "id", "day", amount="amount"),
        Outcome("bought", "sales", "id", "day"),
    )
    project = project_with(tmp_path, {"sales": sales}, {"rfm": Dataset("sales", steps)})
    counts = project.data.design.body.counts
    assert counts.too_recent == sales.id[sales.day < "2025-12-01"].nunique()

    as_of, known = date(2026, 4, 1), sales[sales.day < "2026-04-01"]
    stored, _ = score(project, Delivery(None, as_of=as_of), tmp_path)
    given, remarks = score(project, delivered(known, tmp_path / "known.csv"), tmp_path)
    pd.testing.assert_frame_equal(stored, given)
    assert "2026-04-01" in remarks and "bought" not in stored
    assert list(stored.sort_values("id").amount_total) == list(known.groupby("id").amount.sum())
    with pytest.raises(UserError, match="last transaction"):
        score(project, Delivery(None, as_of=date(2027, 1, 1)), tmp_path)


def test_another_outcome_is_never_a_predictor(tmp_path):
    steps = (
        Snapshot("id", "day", (date(2025, 12, 1),)),
        History("sales", "id", "day"),
        Outcome("soon", "sales", "id", "day", days=30),
        Compute("sooner", "SOON * 2"),
        Compute("not_soon_at_all", "orders_90d * 2"),
        Outcome("bought", "sales", "id", "day"),
    )
    project = project_with(tmp_path, {"sales": generated_sales()}, {"rfm": Dataset("sales", steps)})
    inputs = project.modeling.selected.result.inputs
    assert "not_soon_at_all" in inputs and not {"soon", "sooner"} & set(inputs)


def test_an_edit_of_a_table_that_has_changed_since_is_refused(tmp_path):
    project = project_with(tmp_path, {"people": EVERYONE}, {"t": Dataset("people")})
    seen = project.tables.source("t").id
    BuildTable("t", Dataset("people", (Compute("a", "1"),)), seen).run(project, silent)
    with pytest.raises(UserError, match="Somebody else"):
        BuildTable("t", Dataset("people", (Compute("b", "1"),)), seen).run(project, silent)
