"""What the page promises is what a deployment does, and no sentence contradicts its table."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from pytest import approx

from dm_lib.access.actor import Actor
from dm_lib.cli.economics import economics as dm_economics
from dm_lib.core.errors import UserError
from dm_lib.core.words import percent
from dm_lib.evaluate.economics import Economics
from dm_lib.evaluate.plans import rival_policy
from dm_lib.evaluate.policy import judge_policy, policy_for
from dm_lib.evaluate.predictions import as_cases
from dm_lib.learn.registry import set_up
from dm_lib.learn.split import SplitCounts
from dm_lib.project.checklist import checklist
from dm_lib.project.project import Project
from dm_lib.project.sections.evaluation import lift, provenance
from dm_lib.report.decision import decision_section
from dm_lib.report.profit import profit_section
from dm_lib.report.text import as_text
from tests.evaluate.plain import AMOUNT, WORKED, predicted
from tests.support import customers, scores_of, trained

FRAME = customers(600)


@pytest.fixture(scope="module")
def stump(tmp_path_factory):
    project = trained(tmp_path_factory.mktemp("coarse") / "p", FRAME, "tree")
    project.modeling.train(set_up(["tree"], {"depth": 2}))
    return project


def test_a_coarse_model_contacts_as_many_as_it_promised(stump, tmp_path):
    model = stump.modeling.selected
    validation = stump.modeling.predictions(model)
    scores = scores_of(stump, FRAME, tmp_path)[validation.position]
    for economics in (None, Economics(cost=3), Economics(cost=5), Economics(cost=0)):
        stump.business.update(economics=economics)
        policy = stump.evaluation.policy(model)
        assert 0 < policy.apply(scores)[1] == approx(judge_policy(policy, validation).depth * len(scores))
        assert policy.cutoff not in scores
    assert Project(stump.folder, Actor("Reviewer", "reviewer")).evaluation.policy(model) == policy


def test_a_cut_off_survives_a_small_shift_in_the_scores():
    policy = policy_for(WORKED, None, 2000)
    assert policy.cutoff == 0.325
    rule = rival_policy(predicted([0.47918, 0.2, 0.2], [1, 0, 1]), policy, 0.4)
    assert rule.apply(np.array([0.47678, 0.21]))[1] == 1
    assert policy_for(WORKED, Economics(cost=0), 2000).apply(np.array([0.001]))[1] == 1


@pytest.mark.parametrize(
    ("score", "weight", "words"),
    [
        (
            [1, 1, 1, 1],
            None,
            "1 responder (25%), so a random decile would hold 0.1. Every row has the same",
        ),
        ([1, 2, 3, 4], None, "run backwards: the lowest do best. KS is 1.000, in the wrong direction."),
        ([4, 3, 2, 1], [10, 30, 30, 30], "100 cases hold 10 responders"),
    ],
)
def test_the_words_under_a_lift_table_agree_with_it(score, weight, words):
    rows = predicted(score, [1, 0, 0, 0], weight)
    policy = policy_for(rows, None, 4)
    assert words in lift(policy, rows).blocks[1].text
    assert not any(odd in as_text(lift(policy, rows)) for odd in ("0.00 to 0.00", "over 99.9%"))
    assert "only 1 responder, so they are rough" in decision_section(policy, rows).blocks[-1].text


def test_chance_below_the_cut_off_is_claimed_only_where_the_rows_show_it():
    policy = policy_for(WORKED, None, 2000)
    assert "no better than chance" in decision_section(policy, WORKED).blocks[0].text
    later = predicted(
        WORKED.scores, np.maximum(WORKED.outcome, (WORKED.scores == 0.3) & (WORKED.position % 4 == 0))
    )
    assert "beat chance too" in decision_section(policy, later).blocks[0].text


def test_weights_that_are_shares_are_scaled_to_the_rows():
    assert as_cases(np.array([0.25, 0.75])).tolist() == [0.5, 1.5]
    assert [SplitCounts(80, 9, 20, 0, 0, 0, total).population for total in (1.0, 700.0, None)] == [
        100,
        700,
        100,
    ]


def test_a_large_return_is_a_multiple():
    rows = predicted([2, 1], [7001, 3001], task=AMOUNT)
    text = as_text(profit_section(policy_for(rows, Economics(), 2), rows))
    assert "Return (×)" in text and "7,000.00" in text


def test_openings_for_others_and_the_holdouts_own_rate_are_stated(stump):
    first, second = stump.modeling.candidates
    held = (FRAME.bought == "yes")[stump.evaluation.open_holdout(first).position]
    rest = (FRAME.bought == "yes").drop(held.index)
    assert "opened once for others" in provenance(stump, second).text
    assert f"is {percent(held.mean())}, against {percent(rest.mean())}" in provenance(stump, first).text


def test_the_review_asks_whether_the_model_beats_the_baseline(stump):
    def result(model):
        return next(check.result for check in checklist(stump, model) if "beats" in check.title)

    model = stump.modeling.selected
    assert (result(model), result(stump.modeling.baseline(model))) == ("passed", "open")


def test_dm_economics_changes_only_what_is_named(stump):
    def run(*options):
        command = ["--project", str(stump.folder), "--json", *options]
        return json.loads(CliRunner().invoke(dm_economics, command, catch_exceptions=False).stdout)

    run("--kind", "churn", "--set", "save_rate=0.3", "--set", "budget=900")
    for wrong in ("cost=lots", "cost=-1", "loss=3", "value_column=region", "rank_by=luck"):
        with pytest.raises(UserError):
            run("--set", wrong)
    assert [run()[name] for name in ("kind", "save_rate", "budget")] == ["churn", 0.3, 900]
    assert (
        run("--set", "budget=")["budget"] is None
        and Project(stump.folder).business.brief.economics.save_rate == 0.3
    )
