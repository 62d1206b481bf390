"""Runs: the automatic search, cancelling, failures, references and combinations."""

import time

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from dm_lib.core.errors import UserError
from dm_lib.evaluate.measures import Yardstick
from dm_lib.learn import automatic
from dm_lib.learn.combinations import Chain, Stacking
from dm_lib.learn.learners.kernels import SupportVectors
from dm_lib.learn.learners.references import CurrentRule
from dm_lib.learn.learners.splines import Splines
from dm_lib.learn.learners.tree import DecisionTree
from dm_lib.learn.split import SplitSettings
from dm_lib.project.data import Choice
from dm_lib.project.learning_curve import draw_curve, stored_curve
from dm_lib.project.project import Project
from dm_lib.project.sections import assessment
from dm_lib.project.sections import modeling as sections
from dm_lib.report.html import as_html
from dm_lib.report.text import as_text
from tests.support import customers, learners, saved, scores_of, trained


def ready(folder, frame, target="bought", **choices):
    project = Project.open(str(folder / "p"), create=True)
    project.tables.import_file(saved(frame, folder / "people.csv"), "people")
    project.data.choose_target(project.data.completed(Choice("people", target, **choices)))
    project.preparation.adopt()
    return project


@pytest.fixture
def project(tmp_path):
    return ready(tmp_path, customers(900))


def test_a_skewed_amount_gets_logged_candidates_and_a_blend_that_is_right_on_average(tmp_path, monkeypatch):
    monkeypatch.setattr(automatic.portfolio, "sequel", lambda *_, **__: ())
    frame = customers(2500)
    frame["paid"] = frame.spend * np.random.default_rng(0).lognormal(0, 0.4, len(frame))
    project = ready(tmp_path, frame[:700], "paid")
    best = project.modeling.train(deadline=time.monotonic() + 600)
    labels = [each.result.learner.label for each in project.modeling.candidates]
    assert "Additive model on the log scale" in labels and labels[-1] == "Stacked blend"
    assert scores_of(project, frame[700:], tmp_path).mean() == pytest.approx(
        frame.paid[700:].mean(), rel=0.07
    )
    assert "Residuals" in as_html("Errors", [assessment.errors(project, best), sections.card(project, best)])


def test_a_large_table_is_searched_on_a_sample_and_then_grown(tmp_path, monkeypatch):
    monkeypatch.setattr(automatic.portfolio, "sequel", lambda *_, **__: ())
    monkeypatch.setattr(automatic.Search, "_affordable", lambda _: 1000)
    project = ready(tmp_path, customers(8000), settings=SplitSettings(folds=2))
    best = project.modeling.train(deadline=time.monotonic() + 600)
    first, *_, last = project.modeling.candidates
    assert first.result.rows < 700 and last.result.rows > 3000
    assert "The search used a random" in project.modeling.remarks(best)[0]
    small, large = (project.modeling.predictions(each) for each in (first, last))
    np.testing.assert_array_equal(small.position, large.position)
    fresh = customers(3000, seed=1)
    delivered = roc_auc_score(fresh.bought == "yes", scores_of(project, fresh, tmp_path, last.name))
    assert last.result.validation["auc"] == pytest.approx(delivered, abs=0.05)


def test_a_deadline_that_has_passed_still_gives_a_model(project):
    assert project.modeling.train(deadline=0).result.validation["auc"] > 0.6
    assert "A longer time budget" in project.modeling.remarks(project.modeling.selected)[-1]


def test_cancelling_keeps_the_best_so_far(project):
    def progress(*_):
        if project.modeling.candidates:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        project.modeling.train(progress=progress)
    reopened = Project(project.folder).modeling
    assert reopened.selected == max(reopened.candidates, key=lambda each: each.result.validation["auc"])
    assert "has not reached its end" in reopened.remarks(reopened.selected)[0]


def test_a_worse_model_does_not_unseat_a_defended_one(project):
    good = project.modeling.train(learners("logistic"))
    assert project.modeling.train([DecisionTree(1)], defend=True).name == "tree-2"
    assert project.modeling.selected == good
    assert project.modeling.train([DecisionTree(1)]) == project.modeling.selected
    assert project.modeling.train(learners("logistic"), defend=True) == project.modeling.selected


def test_one_failure_or_refusal_does_not_stop_the_rest(project, monkeypatch):
    monkeypatch.setattr(Splines, "fit", lambda *_: 1 / 0)
    monkeypatch.setattr(SupportVectors, "check", lambda self, _, rows, __: self.refuse_beyond(500, rows))
    best = project.modeling.train([Splines(), SupportVectors(), *learners("linear", "tree")])
    failed, unsuited, too_large = project.modeling.remarks(best)
    assert best.name == "tree-1" and "Additive model could not be trained" in failed
    assert "not made for two classes" in unsuited and "handles up to 500 training rows" in too_large
    for check in (project.modeling.check, lambda learner: project.modeling.train([learner])):
        with pytest.raises(UserError, match="handles up to 500"):
            check(SupportVectors())
    assert len(project.modeling.candidates) == 1


def test_the_current_rule_ranks_as_its_column_does_and_is_never_selected(tmp_path):
    frame = customers(900).assign(grade=lambda f: -f.spend.round(-1))
    project = trained(tmp_path / "p", frame, settings=SplitSettings(0))
    project.business.update(current_rule="grade", yardstick=Yardstick("Lift", 0.2))
    model = project.modeling.train([CurrentRule("grade")])
    rule = project.modeling.current_rule(model)
    assert model.name == "logistic-1" and project.modeling.baseline(model).result.validation["auc"] == 0.5
    assert rule.result.validation["auc"] == pytest.approx(
        roc_auc_score(frame.bought == "yes", -frame.grade), abs=1e-3
    )
    text = as_text(sections.leaderboard(project, model))
    assert all(words in text for words in ("Current rule", "Naive baseline", "Lift in the top 20%"))
    with pytest.raises(UserError, match="no column “bought”"):
        project.modeling.check_rule("bought = 'yes'")


def test_a_combination_with_a_formula_scores_raw_rows_and_needs_only_its_own_columns(project, tmp_path):
    project.business.update(current_rule="age")
    project.preparation.adopt(exclude=["age", "spend"])
    chain = Chain((CurrentRule("ln(spend)"), DecisionTree()))
    model = project.modeling.train([Stacking((chain, Splines()))])
    fresh = customers(2000, seed=1).drop(columns="age")
    assert set(model.result.inputs) == {"spend", "region", "shop"}
    delivered = roc_auc_score(fresh.bought == "yes", scores_of(project, fresh, tmp_path))
    assert delivered == pytest.approx(model.result.validation["auc"], abs=0.05) and delivered > 0.68


def test_a_memorising_first_model_does_not_fool_the_second(tmp_path):
    frame = customers(600)
    frame["bought"] = np.random.default_rng(0).permutation(frame.bought)
    project = ready(tmp_path, frame)
    model = project.modeling.train([Chain((DecisionTree(20, 0), Splines()))])
    assert model.result.validation["auc"] == pytest.approx(0.5, abs=0.07)
    assert scores_of(project, frame, tmp_path).std() < 0.08


def test_tuning_and_the_learning_curve_tell_an_overgrown_tree_from_a_sound_one(project):
    overgrown = project.modeling.train([DecisionTree(20, 0)])
    tuned = project.modeling.train([DecisionTree(20, 0)], tune=True)
    assert tuned.result.validation["log_loss"] < overgrown.result.validation["log_loss"]
    assert "Tuning tried" in tuned.result.why
    plain = project.modeling.train(learners("logistic"))
    for model, reading in ((overgrown, "Variance limits this model"), (plain, "Variance is low")):
        draw_curve(project, model)
        assert assessment.bias_and_variance(project, model).blocks[0].text.startswith(reading)
    assert stored_curve(project, plain).points[-1].unseen == pytest.approx(
        plain.result.validation["auc"], abs=0.02
    )
