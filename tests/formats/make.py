"""Store a small project in today's format, from generated data: `python -m tests.formats.make`.

Run it once, when the format's number goes up. A stored project is never made again.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from dm_lib.campaign.outcomes import Reading
from dm_lib.campaign.plan import Plan
from dm_lib.evaluate.economics import Economics
from dm_lib.evaluate.measures import Yardstick
from dm_lib.learn.combinations import Chain, Logged, Stacking, Voting
from dm_lib.learn.learners.expert import ExpertRule, ExpertRules
from dm_lib.learn.techniques import Boosting, DecisionTree, Forest, NeuralNetwork, RadialBasis, Splines
from dm_lib.model.scored import score_columns
from dm_lib.plan.brief import Objectives
from dm_lib.prepare.dataset import Dataset
from dm_lib.prepare.tables.history import History
from dm_lib.profile.notes import ColumnNote
from dm_lib.profile.pins import Pin, TargetRate
from dm_lib.profile.rules import Range
from dm_lib.profile.views import Histogram
from dm_lib.project.campaigns import Campaigns
from dm_lib.project.data import Choice
from dm_lib.project.learning_curve import draw_curve
from dm_lib.project.project import Project
from dm_lib.store.migrations import FORMAT
from dm_lib.store.reviews import DeploymentPlan, MonitoringPlan, Retrospective
from tests.prepare.contract import AWKWARD, OUTCOME, people
from tests.support import delivered, learners, saved


def mailing(rows, seed):
    frame = people(rows, seed).assign(id=np.arange(rows), mailed="2026-03-01")
    return frame.assign(bought=frame.pop(OUTCOME).astype(int)).round(dict.fromkeys(frame.columns[:4], 2))


def make(folder, scratch):
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2026-03-01") - pd.to_timedelta(rng.integers(1, 200, 900), "D")
    orders = pd.DataFrame({"id": rng.integers(0, 400, 900), "day": days, "amount": rng.integers(5, 90, 900)})
    project = Project.open(str(folder / "project"), create=True)
    project.business.use_template("Response")
    project.business.update(objectives=Objectives("Generated data."), economics=Economics(5, 20))
    project.tables.import_file(saved(mailing(400, 0), scratch / "mailing.csv"))
    project.tables.import_file(saved(orders, scratch / "orders.csv"))
    project.building.build(
        "input", Dataset("mailing", (History("orders", "id", "day", "mailed", amount="amount"),))
    )
    project.tables.describe("input")
    pins = (Pin(TargetRate("x"), "Rises."), Pin(Histogram("y"), ""))
    project.tables.annotate(
        "input", notes=(ColumnNote("n", "nominal"),), rules=(Range("x", -1, 1),), pins=pins
    )
    project.data.choose_target(Choice("input", "bought", key="id", population="not missing(shop)"))
    project.preparation.answer("x", known=True)

    every_technique(project)
    project.business.update(current_rule="x > 0", yardstick=Yardstick("Lift", 0.2))
    project.modeling.train(learners("logistic", "tree", "boosting"))
    project.modeling.select("boosting")
    batch = delivered(mailing(60, 1), folder / "batch.csv")
    evaluate(project, project.modeling.selected)
    deploy(project, batch, scratch)
    scores = {model.name: scored(project, model, batch, scratch) for model in project.modeling.candidates}
    saved(pd.DataFrame(scores), folder / "scores.csv")


def every_technique(project):
    """On each task, which puts every plain family to use. It ends with the usual target and recipe."""
    usual = Choice.behind(project.data.design.body)
    small = [
        Forest(trees=3),
        Boosting(trees=5),
        NeuralNetwork(4, passes=2),
        RadialBasis(5),
        DecisionTree(method="CHAID"),
    ]
    pair = (Splines(2), DecisionTree(2))
    orders = {
        AWKWARD: [*small, *learners("linear"), Logged(pair[:1]), Voting(pair)],
        "region": [*small, *learners("logistic", "bayes", "rules"), Chain(pair)],
        "bought": [
            *learners("scorecard", "knn", "svm"),
            Stacking((*pair, ExpertRules((ExpertRule("x > 0"),)))),
            Voting(pair),
        ],
    }
    for target, order in orders.items():
        project.data.choose_target(usual if target == "bought" else Choice("input", target, key="id"))
        project.preparation.save(
            project.preparation.suggestion(without=project.tables.table("input").names[4:])
        )
        project.modeling.train([*order, *[ExpertRules((ExpertRule("x > 0"),))] * (target == "bought")])
        assert not (remarks := project.modeling.remarks(project.modeling.selected)), remarks
    project.preparation.save(project.preparation.suggestion())


def evaluate(project, model):
    draw_curve(project, model)
    project.evaluation.outside.add_column(model.design, "Elsewhere", "x")
    project.evaluation.fix_depth(model, 0.5)
    project.evaluation.open_holdout(model)
    project.review.comment(model, "Sound.")
    project.signoffs.sign(project.signoffs.case(model), True)
    project.review.decide(model, "deploy")
    for plan in (DeploymentPlan("Mail."), MonitoringPlan(days=3660), Retrospective("All.")):
        project.review.save(plan)
    for required in (True, False):
        project.signoffs.require(required)


def deploy(project, batch, scratch):
    project.deployments.deploy(project.modeling.selected)
    project.deployments.deploy(project.modeling.candidate("logistic"), challenger=True)
    project.deployments.promote(2)
    project.deployments.roll_back()
    project.monitoring.check(batch)
    campaigns, people = Campaigns(project), delivered(mailing(300, 2), scratch / "people.csv")
    campaigns.withdraw(campaigns.create("Unused", people, Plan(), []))
    campaigns.load_outcomes(campaigns.create("Spring", people, Plan(), []), people, Reading("unknown"))


def scored(project, model, batch, scratch):
    """For many classes, the last one's score."""
    project.scoring.score_file(model, batch, scratch / "scores.parquet")
    return pd.read_parquet(scratch / "scores.parquet")[score_columns(model.design.task)[-1].name]


if __name__ == "__main__":
    archive = Path(__file__).with_name(f"format-{FORMAT}")
    if archive.with_suffix(".zip").exists():
        sys.exit(f"Format {FORMAT} is stored already.")
    os.environ["LOGNAME"] = "analyst"
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as scratch:
        make(Path(folder), Path(scratch))
        shutil.make_archive(str(archive), "zip", folder)
