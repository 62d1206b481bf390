"""What the page promises is what a deployment does, and no sentence contradicts its table."""

import numpy as np
import pytest
from pytest import approx

from dm_lib.access.actor import Actor
from dm_lib.evaluate.economics import Economics
from dm_lib.evaluate.plans import rival_policy
from dm_lib.evaluate.policy import judge_policy, policy_for
from dm_lib.learn.registry import set_up
from dm_lib.project.project import Project
from tests.evaluate.plain import WORKED, predicted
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
