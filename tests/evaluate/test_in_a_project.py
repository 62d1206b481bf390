import json
import shutil

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pytest import approx
from sklearn.metrics import roc_auc_score

from dm_lib.access.actor import Actor
from dm_lib.cli.lift import evaluate
from dm_lib.core.errors import UserError
from dm_lib.evaluate.criteria import Criterion
from dm_lib.evaluate.economics import Economics
from dm_lib.evaluate.lift import lift_table
from dm_lib.evaluate.policy import judge_policy
from dm_lib.learn.split import SplitSettings
from dm_lib.prepare.sampling.balance import Balance
from dm_lib.project.project import Project
from dm_lib.project.sections import evaluation as sections
from dm_lib.project.sections.robustness import by_group, segment_columns
from dm_lib.report.section import Chart, Charts
from dm_lib.report.text import as_text
from tests.evaluate import plain
from tests.support import customers, learners, saved, scores_of, trained

ECONOMICS = Economics(cost=5, value=20)
FRAME = customers(2000).assign(remark=[f"Rang about parcel number {n} again" for n in range(2000)])
BOUGHT = (FRAME.bought == "yes").to_numpy()


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = trained(tmp_path_factory.mktemp("evaluated") / "p", FRAME, "tree")
    project.business.update(economics=ECONOMICS, current_rule="spend > 70", criteria=(Criterion(depth=0.1),))
    project.modeling.train(learners("logistic"))
    return project.folder


@pytest.fixture
def project(built, tmp_path):
    return Project(shutil.copytree(built, tmp_path / "p"))


def assert_holdout_figures(project, frame, weight, tmp_path):
    """Against the scores that a user gets for the same file."""
    model = project.modeling.selected
    held = project.evaluation.open_holdout(model).position
    policy, evidence = project.evaluation.policy(model), project.evaluation.evidence(model)
    s, y, w = (
        scores_of(project, frame, tmp_path)[held],
        (frame.bought == "yes").to_numpy()[held],
        weight[held],
    )
    gains = [np.average(plain.acted(s, w, n / 10), weights=w * y) for n in range(1, 11)]
    assert [group.cumulative_gain for group in lift_table(evidence.ranking).groups] == approx(gains)
    expected = np.average((s >= policy.cutoff) * (20 * y - 5), weights=w) * weight.sum()
    assert judge_policy(policy, evidence).profit == approx(expected)
    assert np.average(s, weights=w) == approx(np.average(y, weights=w), abs=0.04)
    return expected


def test_oversampling_leaves_lift_and_profit_at_the_true_rate(project, tmp_path):
    project.preparation.add(Balance(method="over-sample"))
    model = project.modeling.train(learners("tree"))
    validation = project.modeling.predictions(model)
    assert validation.ranking.rate == approx(BOUGHT[validation.position].mean())
    assert len(validation) == model.design.counts.training
    assert_holdout_figures(project, FRAME, np.ones(2000), tmp_path)


def test_a_weight_column_restores_the_population_that_was_sampled(tmp_path):
    everyone = customers(9000)
    sample = everyone[(everyone.bought == "yes") | (everyone.index % 4 == 0)].reset_index(drop=True)
    sample["cases"] = np.where(sample.bought == "yes", 1.0, 4.0)
    project = trained(tmp_path / "p", sample, "tree", settings=SplitSettings(0.4, weight="cases"))
    project.business.update(economics=ECONOMICS)
    promised = assert_holdout_figures(project, sample, sample.cases.to_numpy(), tmp_path)
    contacted = (
        scores_of(project, everyone, tmp_path) >= project.evaluation.policy(project.modeling.selected).cutoff
    )
    assert promised == approx((contacted * (20 * (everyone.bought == "yes") - 5)).sum(), rel=0.15)


def test_one_opening_scores_the_current_rule_too(project):
    model = project.modeling.selected
    held = project.evaluation.open_holdout(model).position
    assert len(project.evaluation.openings(model)) == 1
    by_rule = np.mean(((FRAME.spend > 70) * (20 * BOUGHT - 5))[held]) * 2000
    rows = {row[0]: row for row in sections.approaches(project, model).blocks[0].rows}
    assert rows["Follow the current rule"][3] == f"${by_rule:,.0f}"
    assert not project.evaluation.lineup(model, [project.modeling.candidate("tree")]).on_holdout


def test_a_fixed_depth_is_deployed_and_says_if_the_holdout_was_seen(project):
    model = project.modeling.selected
    best = project.evaluation.policy(model)
    project.evaluation.open_holdout(model)
    project.evaluation.fix_depth(model, 0.15)
    assert "top 15% (300 of 2,000)" in sections.recommendation(project, model).blocks[0].text
    assert "after the holdout had been seen" in sections.provenance(project, model).text
    assert project.deployments.deploy(model).body.policy.apply(np.zeros(200))[1] == 30
    project.evaluation.fix_depth(model, None)
    assert project.evaluation.policy(model) == best


def test_outside_scores_are_matched_by_key_and_wait_for_an_opening(project, tmp_path):
    model, evaluation = project.modeling.selected, project.evaluation
    evaluation.open_holdout(model)
    theirs = pd.DataFrame({"Customer": FRAME.id, "Points": -FRAME.spend})[100:].sample(frac=1, random_state=1)
    path = saved(theirs, tmp_path / "bureau.csv", sep=";", decimal=",")
    assert evaluation.outside.add_file(model.design, "Bureau", path, "points", "customer", True) == 1900

    def compared():
        lineup = evaluation.lineup(model, [evaluation.contenders(model)["Bureau (outside)"]])
        own, outside = lineup.predictions
        assert own.position.tolist() == outside.position.tolist() and own.position.min() >= 100
        assert outside.ranking.auc == approx(roc_auc_score(BOUGHT[own.position], FRAME.spend[own.position]))
        return lineup.on_holdout, set(np.sign(own.fold + 0.5))

    assert compared() == (False, {1})
    evaluation.open_holdout(model)
    assert compared() == (True, {-1})
    evaluation.outside.remove(model.design, "Bureau")
    assert "Bureau (outside)" not in evaluation.contenders(model)


@pytest.mark.parametrize(
    ("rows", "key", "message"),
    [
        ({"id": ["x", "y"], "s": [1, 2]}, "id", "No row of the table got a score"),
        ({"id": [FRAME.id[0]] * 2, "s": [1, 2]}, "id", "different scores"),
        ({"id": FRAME.id[:2], "s": [1, 2]}, None, "cannot be matched by order"),
        ({"id": FRAME.id[:2], "s": ["high", "low"]}, "id", "score|numbers"),
    ],
)
def test_outside_scores_that_cannot_be_matched_are_refused(project, tmp_path, rows, key, message):
    design = project.modeling.selected.design
    with pytest.raises(UserError, match=message):
        project.evaluation.outside.add_file(
            design, "x", saved(pd.DataFrame(rows), tmp_path / "x.csv"), "s", key
        )
    assert not project.evaluation.outside.entries(design)


def test_a_reviewer_reads_groups_but_no_keys_or_free_text_and_changes_nothing(built):
    project = Project(built, Actor("Reviewer", "reviewer"))
    model = project.modeling.selected
    assert segment_columns(project, model) == ["spend", "age", "region", "shop"]
    assert "North" in as_text(by_group(project, model, "region")[1])
    for column in ("id", "remark", "bought"):
        with pytest.raises(UserError, match="no column to group by"):
            by_group(project, model, column)
    with pytest.raises(UserError, match="A reviewer can"):
        project.evaluation.fix_depth(model, 0.1)
    with pytest.raises(UserError, match="A reviewer can"):
        project.evaluation.outside.add_column(model.design, "x", "spend")


def test_dm_evaluate_opens_the_holdout_only_when_asked(project):
    def run(*options):
        command = ["--project", str(project.folder), "--json", *options]
        return json.loads(CliRunner().invoke(evaluate, command, catch_exceptions=False).stdout)

    assert run()["measured_on"] == "validation"
    found = run("--open-holdout")
    assert (found["measured_on"], found["model"]) == ("holdout", "logistic-2")
    assert found["profit_interval"][0] < found["profit"] < found["profit_interval"][1]
    assert found["criteria"][0]["measured"] == approx(found["groups"][0]["lift"])


@pytest.mark.parametrize(
    ("target", "opening"),
    [
        (FRAME.bought, "Contact the top"),
        (
            pd.cut(FRAME.spend, [0, 40, 90, 9999], labels=["low", "mid", "high"]).where(
                FRAME.index % 5 > 0, "mid"
            ),
            "The model names",
        ),
        (FRAME.spend + FRAME.index % 50, "Predictions of “bought” miss by"),
    ],
    ids=["two classes", "many classes", "regression"],
)
def test_every_task_is_reported_under_every_kind_of_economics(tmp_path, target, opening):
    frame = FRAME.assign(
        bought=target, day=pd.Timestamp(2025, 1, 1) + pd.to_timedelta(FRAME.index // 2, "D")
    )[:700]
    project = trained(tmp_path / "p", frame, "tree", settings=SplitSettings(time="day"))
    assert opening.lower() in sections.summary(project)[0].blocks[0].text.lower()
    for kind in ("response", "churn", "credit risk", "cost matrix"):
        project.business.update(economics=Economics(kind=kind, cost=8))
        (section,) = sections.chapter(project)
        assert all(words in as_text(section) for words in ("Lift table", "Profit by depth", "By “day”"))
        assert [each.title for each in sections.tables(project)] == ["Lift table", "Profit by depth"]
    for block in section.blocks:
        for chart in block.items if isinstance(block, Charts) else [block] * isinstance(block, Chart):
            assert chart.chart.to_dict(validate=True)
