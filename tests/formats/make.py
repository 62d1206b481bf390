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

from dm_lib.evaluate.economics import Economics
from dm_lib.plan.brief import Objectives
from dm_lib.prepare.dataset import Dataset
from dm_lib.prepare.steps.exclude import Exclude
from dm_lib.prepare.tables.history import History
from dm_lib.profile.notes import ColumnNote
from dm_lib.profile.pins import Pin, TargetRate
from dm_lib.profile.rules import Range
from dm_lib.profile.views import Histogram
from dm_lib.project.data import Choice
from dm_lib.project.project import Project
from dm_lib.store.migrations import FORMAT
from tests.prepare.contract import OUTCOME, people
from tests.prepare.test_every_step import EXAMPLES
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

    # One run for each kind of step puts every stored form of step and expression to use.
    for step in {type(step): step for step in EXAMPLES if not isinstance(step, Exclude)}.values():
        project.preparation.save([step])
        project.modeling.train(learners("logistic"))
    project.preparation.save(project.preparation.suggestion())
    project.modeling.train(learners("logistic", "tree", "boosting"))
    project.modeling.select("boosting")
    project.evaluation.open_holdout(project.modeling.selected)
    project.deployments.deploy(project.modeling.selected)

    batch = delivered(mailing(60, 1), folder / "batch.csv")
    project.monitoring.check(batch)
    scores = {}
    for model in project.modeling.candidates:
        project.scoring.score_file(model, batch, scratch / "scores.parquet")
        scores[model.name] = pd.read_parquet(scratch / "scores.parquet").score
    saved(pd.DataFrame(scores), folder / "scores.csv")


if __name__ == "__main__":
    archive = Path(__file__).with_name(f"format-{FORMAT}")
    if archive.with_suffix(".zip").exists():
        sys.exit(f"Format {FORMAT} is stored already.")
    os.environ["LOGNAME"] = "analyst"
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as scratch:
        make(Path(folder), Path(scratch))
        shutil.make_archive(str(archive), "zip", folder)
