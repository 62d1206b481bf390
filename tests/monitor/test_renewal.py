import json
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from dm_lib.cli.main import dm
from dm_lib.core.errors import UserError
from dm_lib.learn.split import SplitSettings
from dm_lib.model.links import log_odds
from dm_lib.prepare.steps.exclude import Exclude
from dm_lib.project.history import events
from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
from dm_lib.project.watch.renewal import recalibrate, retrain, waiting
from dm_lib.project.watch.resetting import reset_reference
from tests.support import delivered, saved, scores_of, trained


def month(seed, level=-1.0, turn=1.0, rows=1500, spend=0.0):
    """The same generated customers each time. `turn` is the weight of their visits."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"id": [f"C{n}" for n in range(rows)], "spend": rng.normal(spend, 1, rows)})
    frame["visits"] = rng.normal(0, 1, rows)
    odds = np.exp(level + frame.spend - spend + turn * frame.visits)
    return frame.assign(bought=np.where(rng.random(rows) < odds / (1 + odds), "yes", "no"))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    project = trained(tmp_path_factory.mktemp("renewal") / "shop", month(0))
    project.signoffs.require(True)
    approve(project)
    project.deployments.deploy(project.modeling.selected)
    return project.folder


@pytest.fixture
def project(original, tmp_path):
    return Project(shutil.copytree(original, tmp_path / "shop"))


def approve(project):
    project.signoffs.sign(project.signoffs.case(project.modeling.selected), True)


def check(project, frame, name):
    return project.monitoring.check(delivered(frame, project.folder.parent / f"{name}.csv"), name)


def rows_of(project, db):
    return db.frame(f"FROM {project.data.rows(project.modeling.selected.design).sql}")


def test_a_retrained_model_goes_through_review_and_the_champion_can_come_back(project, db, tmp_path):
    champion, design, latest = project.deployments.scorer, project.data.design, month(3, turn=-2)
    for seed in (1, 2, 3):
        assert check(project, month(seed, turn=-2), f"m{seed}").body.verdict.level == "retrain"
    version = retrain(project)
    model, rows = project.modeling.selected, rows_of(project, db)

    assert (waiting(project), model.label) == (version, "Logistic regression, retrained (run 2)")
    assert rows.spend[rows["__fold"] < 0].tolist() == pytest.approx(latest.spend.tolist())
    assert len(rows) == 6000
    assert rows[rows["__fold"] >= 0].groupby("id")["__fold"].nunique().max() == 1
    held = roc_auc_score(latest.bought, scores_of(project, latest, tmp_path, model.name))
    assert version.body.promised["auc"] == pytest.approx(min(held, model.result.validation["auc"]))
    comparisons = [batch.shadows[0].comparison for batch in project.monitoring.history]
    assert comparisons[:2] == [None, None]
    assert (comparisons[2].contests[0].challenger, comparisons[2].contests[0].lead) == (
        pytest.approx(held),
        1,
    )
    assert (project.data.design, project.deployments.stale) == (design, None)
    assert project.signoffs.approval(champion).state == "approved"
    assert not project.evaluation.openings(champion)

    with pytest.raises(UserError, match="Version 2 was retrained on these very rows"):
        retrain(project)
    with pytest.raises(UserError, match="only approved"):
        project.deployments.promote(2)
    approve(project)
    project.deployments.promote(2)
    with pytest.raises(UserError, match="has not learned from"):
        recalibrate(project)
    assert check(project, month(4, turn=-2), "m4").body.verdict.level != "retrain"
    project.deployments.roll_back()
    assert project.modeling.selected.name == project.deployments.scorer.name == champion.name


def test_retraining_uses_the_champions_recipe_and_leaves_the_analysts(project, db):
    project.preparation.add(Exclude(("visits",)))
    edited = project.preparation.recipe
    check(project, month(0), "the training file again")
    check(project, month(1, level=0.5), "m1")
    retrain(project)
    model = project.modeling.selected
    assert (project.preparation.recipe, project.modeling.stale(model)) == (edited, None)
    assert "visits" in model.result.inputs
    assert (model.design.table.rows, model.design.counts.holdout) == (3000, 600)
    assert "copies of earlier rows: 1,500" in model.renewal.account
    judged = project.modeling.predictions(model)
    assert len(judged) == 900
    assert judged.scores.mean() == pytest.approx(judged.outcome.mean(), abs=0.002)


def test_recalibration_keeps_the_ranking_and_matches_a_cross_fitted_logistic(project, db, tmp_path):
    recent = month(1, level=-2.5)
    assert check(project, recent, "m1").body.verdict.level == "recalibrate"
    before = scores_of(project, recent, tmp_path)
    version = recalibrate(project)
    after = scores_of(project, recent, tmp_path, "recalibrated-2")
    margin, hit, plain = log_odds(before)[:, None], recent.bought == "yes", LogisticRegression(C=1e9)
    folds = PredefinedSplit(rows_of(project, db)["__fold"])
    crossed = cross_val_predict(plain, margin, hit, cv=folds, method="predict_proba")

    assert (np.argsort(before) == np.argsort(after)).all()
    assert after == pytest.approx(plain.fit(margin, hit).predict_proba(margin)[:, 1], abs=0.01)
    assert version.body.promised["auc"] == pytest.approx(roc_auc_score(hit, before))
    assert log_loss(hit, after) < version.body.promised["log_loss"]
    assert version.body.promised["log_loss"] == pytest.approx(log_loss(hit, crossed), abs=1e-4)
    assert "recalibrated Logistic regression (run 2)." in [event.text for event in events(project)]
    approve(project)
    project.deployments.promote(2)
    assert check(project, month(2, level=-2.5), "m2").body.verdict.level == "fine"


def test_amounts_get_a_new_level_and_scale_and_wait_for_their_outcome_window(tmp_path, db):
    def sales(seed, factor):
        frame = month(seed, rows=600).drop(columns="id")
        days = pd.Timestamp("2020-01-01") + pd.to_timedelta(60 * seed + np.arange(600) // 10, "D")
        noise = np.random.default_rng(seed + 9).normal(0, 3, 600)
        return frame.assign(day=days.date, bought=factor * (50 + 9 * frame.spend + noise))

    settings = SplitSettings(time="day", window=10)
    project = trained(tmp_path / "sales", sales(0, 1), "linear", None, settings=settings)
    project.deployments.deploy(project.modeling.selected)
    check(project, dearer := sales(1, 1.4), "m1")
    recalibrate(project)
    before, after = (scores_of(project, dearer, tmp_path, name) for name in ("linear-1", "recalibrated"))
    assert after == pytest.approx(np.polyval(np.polyfit(before, dearer.bought, 1), before))

    retrain(project)
    rows = rows_of(project, db)
    assert (rows.day[rows["__fold"] < 0].min() - rows.day[rows["__fold"] >= 0].max()).days == 10


def test_outcomes_of_the_contacted_alone_do_not_set_the_cut_off_or_the_promise(project, db, tmp_path):
    champion, frame = project.deployments.scorer, month(1)
    scores = scores_of(project, frame, tmp_path)
    check(project, frame.assign(bought=frame.bought.where(scores > np.median(scores))), "m1")
    for refused in (lambda: recalibrate(project), lambda: retrain(project, recent=1)):
        with pytest.raises(UserError, match="only for rows that were picked"):
            refused()
    retrain(project)
    model = project.modeling.selected
    rows = rows_of(project, db)
    assert 250 < model.result.rows - champion.result.rows < 375
    assert not set(rows.id[rows["__fold"] < 0]) & set(rows.id[rows["__fold"] >= 0])
    assert model.design.counts.holdout == champion.design.counts.holdout
    assert sorted(project.modeling.predictions(model).outcome) == sorted(
        project.modeling.predictions(champion).outcome
    )


def test_the_newer_table_is_used_and_only_its_new_rows_are_held_out(project, db, tmp_path):
    more = month(1).assign(id=lambda frame: "new " + frame.id)
    project.tables.import_file(saved(pd.concat([more, month(0)]), tmp_path / "all.csv"), "people")
    retrain(project)
    rows = rows_of(project, db)
    assert len(rows) == 3000
    assert rows.id[rows["__fold"] < 0].str.startswith("new").tolist() == [True] * 600
    approve(project)


def test_boosting_may_grow_again_and_batches_that_were_passed_over_stay_so(tmp_path):
    noise = month(0).assign(bought=month(9).bought, app=0, shop=0)
    project = trained(tmp_path / "weak", noise, "boosting")
    first = project.deployments.deploy(project.modeling.selected).body.model
    for seed in (1, 2):
        check(project, month(seed, rows=800).assign(app=np.arange(800) % 2, shop=0), f"m{seed}")
    retrain(project, recent=1)
    model = project.modeling.selected
    assert model.design.table.rows == 800
    assert model.result.learner.trees > project.modeling.candidate(first).result.learner.trees
    assert set(model.result.inputs) == {"spend", "visits", "app"}
    project.deployments.promote(2)
    with pytest.raises(UserError, match="has not learned from"):
        retrain(project)


def test_a_refusal_or_a_cancellation_records_nothing(project, tmp_path):
    def cancel(share, doing):
        if doing == "Freezing the reference":
            raise UserError("Cancelled")

    def refused(words, work, *given):
        records = len(project.catalog.outline())
        with pytest.raises(UserError, match=words):
            work(project, *given)
        assert len(Project(project.folder).catalog.outline()) == records

    refused("Load the outcomes", retrain)
    refused("lacks “bought”", retrain, delivered(month(1).drop(columns="bought"), tmp_path / "a.csv"))
    refused("There are 0", retrain, Delivery(None, table="people"))
    check(project, month(1, rows=60), "few")
    refused("at least 100 new outcomes.* There are 60", recalibrate)
    check(project, month(2).assign(spend=lambda f: -f.spend, visits=lambda f: -f.visits), "reversed")
    refused("no longer ranks", recalibrate)
    refused("Cancelled", retrain, None, None, cancel)
    check(project, month(3).assign(spend=None), "empty")
    refused("“empty” looks broken", retrain)


def test_the_reference_is_reset_on_the_record_and_back(project):
    def run(*words):
        done = CliRunner().invoke(dm, ["reference", *words, "--project", str(project.folder), "--json"])
        return json.loads(done.stdout)

    promised = project.deployments.live.body.promised
    entry = check(project, month(1, spend=1.5).drop(columns="bought"), "richer")
    with pytest.raises(UserError, match="Say why"):
        reset_reference(project, [entry], " ")
    assert run("show") == {"batches": [], "verdict": "retrain"}
    assert run("reset", "--reason", "New prices") == {"batches": ["richer"], "verdict": "fine"}
    assert run("reset", "--training", "--reason", "Undone") == {"batches": [], "verdict": "retrain"}
    project = Project(project.folder)
    assert project.deployments.live.body.promised == promised
    assert "reset the reference of “main” to “richer”: New prices." in [e.text for e in events(project)]


def test_no_row_of_a_held_out_key_is_learned_from_where_outcomes_repeat(project, db):
    accounts = month(1).assign(id=lambda rows: "N" + rows.id)
    for n in range(3):
        check(project, accounts.assign(visits=accounts.visits + n / 100), f"month {n}")
    retrain(project)
    rows = rows_of(project, db)
    held = rows.id[rows["__fold"] == -1]
    assert len(held) == 300 and not rows.id[rows["__fold"] >= 0].isin(held).any()
