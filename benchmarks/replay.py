"""Replay two public files in order, once with no action and once following each verdict.

Usage: python benchmarks/replay.py [elec] [bank]
"""

import statistics
import sys
import tempfile
from pathlib import Path

import pandas as pd
from timing import DATA, ROOT

sys.path.insert(0, str(ROOT))

from dm_lib.core.errors import UserError
from dm_lib.learn.learners.boosting import Boosting
from dm_lib.learn.split import SplitSettings
from dm_lib.project.data import Choice
from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
from dm_lib.project.watch.renewal import recalibrate, retrain

# The file, its separator, the target, what is left out, and the rows for training and for each batch.
FILES = {
    "elec": ("elec.csv", ",", "class", [], 13_056, 2688),  # a batch is eight weeks
    "bank": ("bank-additional-full.csv", ";", "y", ["duration"], 13_688, 2500),
}
POLICIES = {
    "with no action": {},
    "following the verdicts": {"recalibrate": (recalibrate, retrain), "retrain": (retrain,)},
}


def deployed(folder, first, target):
    project = Project.open(str(folder / "project"), create=True)
    first.to_csv(folder / "first.csv", index=False)
    project.tables.import_file(folder / "first.csv")
    project.tables.describe("first")
    project.data.choose_target(Choice("first", target, settings=SplitSettings(pick="the latest")))
    project.preparation.adopt()
    project.deployments.deploy(project.modeling.train([Boosting(trees=150, leaves=12)]))
    return project


def act(project, renewals):
    """Promote the result of the first that is not refused."""
    for renew in renewals:
        try:
            version = renew(project)
        except UserError as refusal:
            print(f"       refused: {refusal}")
        else:
            project.deployments.promote(project.deployments.line.number(version))
            print(f"       promoted {project.deployments.scorer.label}")
            return


def replay(name, title, responses):
    file, separator, target, unwanted, start, size = FILES[name]
    rows, aucs, misses = pd.read_csv(DATA / file, sep=separator).drop(columns=unwanted), [], []
    print(f"\n{file}, {title}")
    print("batch  verdict        AUC promised  actual expected")
    with tempfile.TemporaryDirectory() as scratch:
        project, path = deployed(Path(scratch), rows[:start], target), Path(scratch, "batch.csv")
        for number, first in enumerate(range(start, len(rows), size), 1):
            rows[first : first + size].to_csv(path, index=False)
            batch = project.monitoring.check(Delivery(str(path)), f"Batch {number}").body
            found = batch.delivered
            aucs.append(found.auc)
            misses.append(abs(found.rate - found.expected_rate))
            figures = (
                f"{found.auc:.2f} {found.promised_auc:8.2f} {found.rate:7.1%} {found.expected_rate:8.1%}"
            )
            print(f"{number:5}  {batch.verdict.level:13} {figures}  {batch.verdict.sentence}", flush=True)
            act(project, responses.get(batch.verdict.level, ()))
    print(f"Mean AUC {statistics.mean(aucs):.3f}; mean miss of the rate {statistics.mean(misses):.1%}")


if __name__ == "__main__":
    for name in [name for name in FILES if name in sys.argv] or FILES:
        for title, responses in POLICIES.items():
            replay(name, title, responses)
