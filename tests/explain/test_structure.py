"""Trees and rules as they are shown, and their description length."""

import shutil
from math import comb, e, log2, pi
from pathlib import Path

import numpy as np
import pytest

from dm_lib.explain.bits import described, shape_bits
from dm_lib.explain.rows import Rows
from dm_lib.learn.learners.expert import ExpertRule, ExpertRules
from dm_lib.learn.learners.induction import RuleInduction
from dm_lib.learn.learners.tree import DecisionTree
from dm_lib.model.families.rules import Condition, Node, Rule, RuleList
from dm_lib.project.project import Project
from dm_lib.project.sections.structure import description_length, fired_rules, structure
from dm_lib.report.pictures import chart_svg
from tests.explain.test_wording import described as read_back
from tests.support import customers, trained

EXPERT = ExpertRules(
    (ExpertRule("spend > 80", "yes", 0.5, else_disbelief=0.2), ExpertRule("age < 30", "no", 0.1))
)
LEARNERS = (DecisionTree(12, 0), DecisionTree(method="CHAID"), RuleInduction(), DecisionTree(2), EXPERT)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = trained(tmp_path_factory.mktemp("rules") / "project", customers().drop(columns="shop"))
    project.modeling.train(LEARNERS)
    return project


def model_of(project, learner):
    return next(each for each in project.modeling.candidates if each.result.learner == learner)


@pytest.mark.parametrize("learner", LEARNERS[:3], ids=lambda learner: learner.label)
def test_each_rules_words_give_its_figures_on_the_training_rows(project, learner, db):
    candidate = model_of(project, learner)
    training = project.data.predictors(candidate.design)
    raw = db.arrow(f"FROM {training.sql}").to_pydict()
    scores, left = project.modeling.model(candidate).score(db, training), np.ones(len(raw["age"]), bool)
    rules = [row for block in structure(project, candidate)[-1].blocks for row in getattr(block, "rows", ())]
    assert len(rules) > 2
    for _, words, share, actual, score in rules:
        phrases = [] if words == "Otherwise" else words.split("; and ")
        met = np.all([left, *(read_back(phrase, raw) for phrase in phrases)], axis=0)
        assert (met.mean(), np.array(raw["__outcome"])[met].mean()) == pytest.approx((share, actual)), words
        assert scores[met] == pytest.approx(score)
        left &= ~met


def test_a_large_tree_is_folded_and_costs_more_bits_than_it_saves(project):
    large, small = (model_of(project, learner) for learner in (LEARNERS[0], DecisionTree(2)))
    chart = structure(project, large)[0].blocks[1]
    chart.chart.to_dict(validate=True)
    assert "40 ends are drawn" in chart.caption
    assert "(folded: " in chart_svg(chart)
    assert [description_length(project, each).blocks[0].tone for each in (large, small)] == [
        "warning",
        "good",
    ]


def test_a_tree_from_the_first_format_is_drawn(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "formats" / "format-1.zip", tmp_path)
    project = Project(tmp_path / "project")
    tree = project.modeling.candidate("tree")
    drawn, rules = structure(project, tree)
    leaves = sum(line["leaf"] for line in drawn.blocks[1].chart.data["values"])
    shares = [row[2] for block in rules.blocks for row in getattr(block, "rows", ())]
    assert 1 < leaves <= len(shares) and sum(shares) == pytest.approx(1)


def test_other_models_have_no_structure(project):
    logistic = project.modeling.candidate("logistic")
    assert (structure(project, logistic), description_length(project, logistic)) == ([], None)


def test_expert_rules_show_how_often_they_fire_and_justify_a_row(project, db):
    candidate = model_of(project, EXPERT)
    training = project.data.predictors(candidate.design).sql
    shares = db.row(f"SELECT avg(coalesce(age < 30, false)::INT), avg((age IS NULL)::INT) FROM {training}")
    assert structure(project, candidate)[1].blocks[0].rows[1][1:3] == pytest.approx(shares)
    rows = Rows.typed(db, project.modeling.model(candidate), [{"spend": 100.0}, {}])
    known, unknown = (section.blocks for section in fired_rules(project, candidate, rows))
    assert known[0].text.startswith("The verdict is “yes”, and the calibrated score")
    assert known[1].rows == [("spend > 80", "Holds", "yes", 0.5, 0.0)]
    assert unknown[0].text.startswith("The evidence is balanced") and unknown[1].text == "No rule fired."


def test_description_length_as_worked_by_hand():
    features = np.column_stack([np.arange(20) % 9, np.zeros((20, 3))])
    split = (Condition(0, high=3),)
    # Two bits a node; the condition takes 2 for one of 4 features, 3 for one of 8 cuts, and 3 flags.
    assert shape_bits(Node((0,), children=(Node((0,), split), Node((0,)))), features) == 14
    assert shape_bits(RuleList((Rule(split, (0,)),), (0,)), features) == 12
    leaves = [np.array([1] * 6 + [0]), np.array([0] * 11 + [1] * 2)]
    tree, nothing = described(leaves, 2, 14), described([np.concatenate(leaves)], 2)
    assert (tree.rules, tree.exceptions) == pytest.approx((16, log2(8 * 7) + log2(14 * 78)))
    assert (nothing.rules, nothing.exceptions) == pytest.approx((3, log2(21 * comb(20, 8))))
    assert described([np.array([0, 0, 1, 2])], 3).exceptions == pytest.approx(log2(5 * 6) + 2)
    amounts = described([np.array([-1.0, 1.0])], 0)
    assert (amounts.rules, amounts.exceptions) == pytest.approx((2 + log2(201), log2(2 * pi * e * 100**2)))
