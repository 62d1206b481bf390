"""Nothing learned from held-out rows reaches a model, and its figures are what they claim to be."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from dm_lib.core.db import connect
from dm_lib.core.errors import UserError
from dm_lib.evaluate.economics import Economics
from dm_lib.project.sections.evaluation import recommendation
from tests.support import customers, learners, scores_of, trained, usual_project


def held_out(project):
    with connect() as db:
        return db.arrays(f"SELECT __fold < 0 FROM {project.data.rows(project.data.design.body).sql}")[0]


def test_changing_the_holdout_changes_no_model_and_no_cut_off(tmp_path):
    frame = customers()
    first = trained(tmp_path / "first", frame, "logistic tree boosting")
    held = held_out(first)
    frame.loc[held, ["spend", "age", "region", "shop"]] = [1e6, None, "Mars", "shop 1"]
    frame.loc[held, "bought"] = frame.bought[held].map({"yes": "no", "no": "yes"})
    second = trained(tmp_path / "second", frame, "logistic tree boosting")
    for a, b in zip(first.modeling.candidates, second.modeling.candidates, strict=True):
        assert first.modeling.model(a) == second.modeling.model(b)
        assert first.evaluation.policy(a) == second.evaluation.policy(b)


def test_random_labels_validate_at_chance_despite_target_encoding(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({f"noise {n}": [f"v{k}" for k in rng.integers(0, 150, 2000)] for n in range(12)})
    project = trained(
        tmp_path / "p",
        frame.assign(bought=rng.choice(["yes", "no"], 2000)),
        "logistic tree boosting",
        key=None,
    )
    assert len(project.modeling.selected.result.inputs) == 12
    assert [c.result.validation["auc"] for c in project.modeling.candidates] == pytest.approx(
        [0.5] * 3, abs=0.05
    )


def test_the_holdout_is_closed_until_opened_and_then_matches_scikit_learn(tmp_path):
    frame = customers()
    project = trained(tmp_path / "p", frame)
    model, held = project.modeling.selected, held_out(project)
    assert project.evaluation.evidence(model).ranking.total == (~held).sum()
    assert project.evaluation.openings(model) == []
    project.evaluation.open_holdout(model)
    expected = roc_auc_score(frame.bought[held] == "yes", scores_of(project, frame[held], tmp_path))
    assert project.evaluation.evidence(model).ranking.auc == pytest.approx(expected)
    assert len(project.evaluation.openings(model)) == 1


def test_scores_are_calibrated_probabilities_of_the_positive_class(tmp_path):
    fresh = customers(20_000, seed=1)
    scores = scores_of(trained(tmp_path / "p", customers(6000), "boosting"), fresh, tmp_path)
    by_score = (
        pd.DataFrame({"score": scores, "hit": fresh.bought == "yes"}).groupby(pd.qcut(scores, 5)).mean()
    )
    np.testing.assert_allclose(by_score.score, by_score.hit, atol=0.04)


def test_leaks_and_identifiers_are_left_out_and_can_be_let_back_in(tmp_path):
    frame = customers()
    frame["receipt"] = np.where(frame.bought == "yes", frame.spend, 0)
    project = trained(tmp_path / "p", frame, key=None)
    assert project.modeling.selected.result.inputs == ("spend", "age", "region", "shop")
    project.preparation.adopt(keep=["RECEIPT"])
    assert "receipt" in project.modeling.train(learners("logistic")).result.inputs


@pytest.mark.parametrize(
    "learn_of_it",
    [
        lambda project: project.preparation.answer("spend", known=False),
        lambda project: project.business.update(economics=Economics(value_column="spend")),
    ],
    ids=["not known in time", "a realised value"],
)
def test_a_column_that_comes_too_late_blocks_deployment_until_it_is_trained_out(tmp_path, learn_of_it):
    project = usual_project(tmp_path / "p")
    learn_of_it(project)
    with pytest.raises(UserError, match="“spend”"):
        project.deployments.deploy(project.modeling.selected)
    assert "spend" not in project.modeling.train(learners("logistic")).result.inputs
    assert project.deployments.deploy(project.modeling.selected).body.model == "logistic-2"


def test_a_trend_brings_an_out_of_time_figure_and_tempers_the_headline(tmp_path):
    frame = customers(4000)
    late = np.arange(4000) >= 3200
    frame.loc[late, "bought"] = np.where(np.random.default_rng(1).random(800) < 0.6, "yes", "no")
    project = trained(tmp_path / "p", frame)
    model = project.modeling.selected
    assert model.result.later["auc"] < 0.6 < model.result.validation["auc"]
    assert recommendation(project, model).blocks[0].text.startswith("For the period that the data covers")
    assert project.deployments.deploy(model).body.promised == model.result.later


@pytest.mark.parametrize("name", ["customerID", "line"])
def test_a_customer_who_recurs_in_snapshots_is_found_as_the_key(tmp_path, name):
    frame = pd.concat([customers(400).assign(month=n) for n in range(4)]).rename(columns={"id": name})
    frame.iloc[0, 0] = None
    project = trained(tmp_path / "p", frame, key=name)
    assert project.data.likely_key("people") == name


def test_copies_of_a_row_stay_on_one_side_without_a_key(tmp_path):
    frame = pd.concat([customers(600).drop(columns="id")] * 2)
    held = held_out(trained(tmp_path / "p", frame, key=None))
    assert held.any() and list(held[:600]) == list(held[600:])


def test_a_refused_column_that_is_let_back_in_is_asked_about_again(tmp_path):
    frame = customers()
    frame["call"] = (frame.bought == "yes") * 2 + np.random.default_rng(0).normal(size=len(frame))
    project = trained(tmp_path / "p", frame)
    assert project.modeling.open_questions(project.modeling.selected) == ["call"]
    project.preparation.answer("call", known=False)
    project.preparation.save(project.preparation.previous.steps)
    model = project.modeling.train(learners("logistic"))
    assert (project.modeling.open_questions(model), project.modeling.stale(model)) == (["call"], None)


def test_astronomical_numbers_train(tmp_path):
    frame = customers().assign(age=np.random.default_rng(0).normal(size=1200) * 1e300)
    assert (
        trained(tmp_path / "p", frame, "logistic tree boosting").modeling.selected.result.validation["auc"]
        > 0.7
    )
