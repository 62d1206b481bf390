"""Many classes and amounts, from the choice of target to a monitored batch."""

import numpy as np
import pandas as pd
import pytest

from dm_lib.core.errors import UserError
from dm_lib.evaluate.economics import Economics
from dm_lib.ingest.options import ReadOptions
from dm_lib.learn.split import SplitSettings
from dm_lib.prepare.export import Layout
from dm_lib.project import exchange
from dm_lib.project.data import Choice
from dm_lib.project.project import Project
from dm_lib.project.sections.business import break_even, cost_benefit
from dm_lib.project.sections.monitoring import point
from dm_lib.project.standalone import prepare_file
from dm_lib.project.watch.drift_reports import build_report
from dm_lib.report.design import design_text
from dm_lib.report.html import as_html
from dm_lib.report.monitoring import batch_section, history_section
from dm_lib.report.performance import performance_section
from tests.support import customers, delivered, learners, saved, trained

PLANS = np.array(["Basic", "note", "Plus"])


def with_plans(rows, seed):
    frame = customers(rows, seed)
    noise = np.random.default_rng([seed, 1]).normal(0, 0.5, rows)
    return frame.assign(bought=PLANS[np.digitize(np.log(frame.spend) + noise, [3.8, 4.6])])


def with_amounts(rows, seed):
    frame = customers(rows, seed)
    return frame.assign(
        bought=(3 * frame.spend + np.random.default_rng([seed, 1]).normal(0, 40, rows)).round(2)
    )


def checked(project, frame, folder):
    """The batch, and its rows as downloaded, which must be those that scoring a file gives."""
    project.deployments.deploy(project.modeling.selected)
    delivery = delivered(frame, folder / "new.csv")
    batch = project.monitoring.check(delivery).body
    project.monitoring.export(batch, folder / "batch.csv")
    project.scoring.score_file(project.deployments.scorer, delivery, folder / "scored.csv")
    assert (folder / "batch.csv").read_text() == (folder / "scored.csv").read_text()
    told = point(project, batch)
    shown = as_html("", [batch_section(told), history_section([told]), performance_section([told])])
    return batch, pd.read_csv(folder / "scored.csv"), shown


def test_many_classes_are_scored_and_monitored(tmp_path):
    project = trained(tmp_path / "p", with_plans(1200, 0), population="spend > 15", positive="plus")
    new = with_plans(600, 1).assign(Prediction="theirs", score_plus=1, score=2)
    batch, scored, shown = checked(project, new, tmp_path)
    kept, scores = ["prediction_input", "score_plus_input", "score"], [f"score_{name}" for name in PLANS]
    assert list(scored)[6:] == [*kept, "prediction", *scores, "score_note_2"]
    eligible = scored[scored.spend > 15]
    assert scored.prediction.notna().equals(scored.spend > 15) and len(eligible) < 600
    assert list(eligible.prediction) == list(PLANS[eligible[scores].to_numpy().argmax(axis=1)])
    assert batch.verdict.level == "fine"
    assert batch.delivered.classes.misclassified == pytest.approx(
        (eligible.prediction != eligible.bought).mean()
    )
    assert "Log loss against the promise" in shown and "Score for Plus" in shown

    project.monitoring.export(batch, tmp_path / "best.csv", contacts_only=True)
    best = pd.read_csv(tmp_path / "best.csv").score_Plus
    assert batch.contacts and list(best) == list(scored.score_Plus.nlargest(batch.contacts))


def test_amounts_are_scored_and_monitored(tmp_path):
    project, new = trained(tmp_path / "p", with_amounts(1200, 0), "linear"), with_amounts(600, 1)
    batch, scored, shown = checked(project, new, tmp_path)
    assert batch.verdict.level == "fine"
    assert batch.delivered.amounts.bias == pytest.approx((scored.score - new.bought).mean())
    assert "Error against the promise" in shown and "respon" not in shown.split("<body")[1].lower()
    assert checked(project, new.assign(bought=new.bought * 1.3), tmp_path)[0].verdict.level == "recalibrate"
    report = build_report(project, project.monitoring.last_loaded).read_text("utf-8")
    assert "Its level is off: outcomes average" in report
    assert "No row has a number" in checked(project, new[1:].assign(bought="?"), tmp_path)[0].remarks[-1]


def holding(folder, **frames):
    project = Project.open(str(folder / "p"), create=True)
    for name, frame in frames.items():
        project.tables.import_file(saved(frame, folder / f"{name}.csv"))
    return project


def stating(project, economics):
    project.business.update(project.business.brief, economics=economics)
    return cost_benefit(project).blocks[0].rows


def test_a_supplied_test_table_is_the_holdout(tmp_path):
    own = customers(600)
    test = pd.concat([customers(200, 1), own[:3], own[3:5].assign(spend=1.5)]).assign(age=30.5, extra=1)
    project = holding(tmp_path, own=own, test=test.iloc[:, ::-1].rename(columns=str.upper))
    choice = Choice("own", "bought", key="id", settings=SplitSettings(test_table="TEST"))
    design = project.data.choose_target(choice).body
    assert (design.counts.training, design.counts.holdout, design.counts.shared_keys) == (600, 205, 5)
    assert project.data.study(design).mean == pytest.approx((own.bought == "yes").mean())
    project.preparation.adopt()
    held = project.evaluation.open_holdout(project.modeling.train(learners("logistic")))
    assert list(held.outcome) == list(test.bought == "yes")

    project.tables.import_file(saved(pd.concat([customers(200, 1), own[:3]]), tmp_path / "test.csv"))
    assert "newer version of “test”" in project.data.stale
    assert "3 rows identical to a training row" in design_text(project.data.choose_target(choice).body)
    assert not project.data.stale
    faults = {"lacks “age”": own.drop(columns="age"), "“spend” has the type": own.assign(spend="much")}
    for cause, frame in (faults | {"does not have both": own.assign(bought="yes.")}).items():
        project.tables.import_file(saved(frame, tmp_path / "test.csv"))
        with pytest.raises(UserError, match=cause):
            project.data.choose_target(choice)


def test_weights_count_as_copies_and_never_predict(tmp_path):
    frame = customers(600).assign(w=lambda f: np.where(f.bought == "yes", 1, 9) * (f.index >= 10))
    project = holding(tmp_path, people=frame)
    settings = SplitSettings(holdout=0, weight="W")
    design = project.data.choose_target(Choice("people", "bought", key="id", settings=settings)).body
    assert (design.counts.training, design.counts.population) == (590, frame.w.sum())
    study = project.data.study(design)
    assert "w" not in {*project.preparation.predictors(design).names, *(p.column for p in study.predictors)}
    north = frame[frame.region == "North"]
    rates = {b.label: b.rate for p in study.predictors for b in p.bins}
    assert rates["North"] == pytest.approx(np.average(north.bought == "yes", weights=north.w))
    assert stating(project, Economics())[1][1:3] == [frame.w.sum(), frame.w[frame.bought == "yes"].sum()]


def test_what_is_at_stake_for_an_amount(tmp_path):
    project = holding(tmp_path, people=customers(100).assign(bought=[0.5, 10, 30, 80] * 25))
    project.data.choose_target(Choice("people", "bought", settings=SplitSettings(holdout=0)))
    rows = stating(project, Economics(cost=10, amount_margin=0.5))
    assert [row[1::2] for row in rows] == [[0, "$0"], [100, "$506"], [50, "$875"]]
    assert "over 20" in break_even(project).text


@pytest.mark.parametrize(("name", "people"), [("customer_id", 60), ("ID", 60), ("farm_id", 250)])
def test_a_repeated_number_is_the_key_before_a_rows_own(tmp_path, name, people):
    frame = (
        customers(people * 4).rename(columns={"id": "row_id"}).assign(**{name: np.arange(people * 4) // 4})
    )
    project = holding(tmp_path, months=frame)
    design = project.data.choose_target(project.data.completed(Choice("months", "bought"))).body
    assert f"with the rows of one “{name}” together" in design_text(design)


def test_a_recipe_file_carries_the_task_and_the_export_says_why_a_row_is_unused(tmp_path):
    days = pd.date_range("2026-01-01", periods=400).date
    frame = customers(400).assign(day=days, bought=pd.array([None, *np.arange(399) % 4], "Int64"))
    project = holding(tmp_path, people=frame)
    project.tables.describe("people")
    settings = SplitSettings(time="day", window=10)
    for aim, encoded in (("regression", "shop"), ("classification", "shop rate of 3")):
        project.data.choose_target(Choice("people", "bought", key="id", settings=settings, aim=aim))
        project.preparation.adopt()
        exchange.export(project, tmp_path / "out.csv", Layout(), training_only=False)
        recipe = exchange.recipe_file(project, project.preparation.recipe.body)
        prepare_file(recipe, tmp_path / "people.csv", tmp_path / "alone.csv", ReadOptions(), {})
        out, preview = pd.read_csv(tmp_path / "out.csv"), project.preparation.preview(recipe.steps).after
        assert encoded in set(out) & set(pd.read_csv(tmp_path / "alone.csv")) & set(preview.column_names)
    assert dict(out.partition.value_counts()) == {
        "training": 311,
        "holdout": 79,
        "outcome window": 9,
        "no outcome": 1,
    }


def test_the_contact_list_follows_expected_value(tmp_path):
    project, new = trained(tmp_path / "p", customers()), customers(300, 1)
    stating(
        project,
        Economics(cost=9, value_column="age", value_timing="known beforehand", rank_by="expected value"),
    )
    batch, scored, _ = checked(project, new.assign(age=new.age.fillna(40)), tmp_path)
    project.monitoring.export(batch, tmp_path / "best.csv", contacts_only=True)
    best, worth = pd.read_csv(tmp_path / "best.csv"), scored.score * scored.age
    assert list(best) == list(scored) and 0 < len(best) < 300
    assert list(best.id) == list(scored.id[worth.nlargest(batch.contacts).index])
