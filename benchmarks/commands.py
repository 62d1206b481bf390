"""Preparing, training, scoring and monitoring by command, each as a whole process.

python benchmarks/commands.py [demo] [prepare] [train] [score] [monitor]
"""

import shutil
import subprocess
import sys

from timing import DATA, DM, ROOT, WORK, customers, peer_python, timed

HERE = ROOT / "benchmarks"
SIZES = (10_000, 1_000_000)
TREES = 300
# In a process of its own, since a child's peak memory starts from its parent's.
DEPLOY = f"""
import pathlib, sys
from dm_lib.learn.learners.boosting import Boosting
from dm_lib.project.project import Project
project = Project(pathlib.Path(sys.argv[1]))
model = project.modeling.train([Boosting(trees={TREES}, learning_rate=0.01)])
assert len(project.modeling.model(model).predictor.trees) == {TREES}
project.deployments.deploy(model)
"""


def peer(*arguments):
    packages = ("pandas<3.1", "pyarrow", "scikit-learn", "lightgbm", "evidently")
    return [peer_python("sklearn", *packages), HERE / "peers.py", *arguments]


def fresh(name):
    shutil.rmtree(WORK / name, ignore_errors=True)
    return WORK / name


def report(label, ours, theirs=None):
    against = f"   peer {theirs}   {theirs.seconds / ours.seconds:4.1f}×" if theirs else ""
    print(f"{label:44}{ours}{against}", flush=True)


def deployed():
    """A project whose live model has exactly TREES trees."""
    if not (folder := WORK / "deployed").exists():
        train = [*DM, "train", customers(100_000, seed=3), "--project", folder, "--target", "responded"]
        subprocess.run([*train, "--learner", "tree"], check=True, capture_output=True, cwd=ROOT)
        subprocess.run([sys.executable, "-c", DEPLOY, folder], check=True, cwd=ROOT)
    return folder


def demo():
    report("demo", timed([*DM, "demo", "--project", fresh("demo")], repeats=1))
    report("start: query", timed([*DM, "query", "SELECT 1", "--project", WORK / "demo"], repeats=5))


def prepare():
    for rows in SIZES:
        for suffix in (".parquet", ".csv"):
            source, out = customers(rows, suffix=suffix), WORK / f"prepared{suffix}"
            ours = timed([*DM, "prepare", source, "--recipe", HERE / "ten_steps.yaml", "--out", out])
            theirs = timed(peer("prepare", source, out), repeats=3 if suffix == ".parquet" else 1)
            report(f"prepare {rows:,} rows, {suffix}", ours, theirs)


def train():
    bank = [DATA / "bank-additional-full.csv", "--target", "y", "--exclude", "duration"]
    report("train, bank file", timed([*DM, "train", *bank, "--project", fresh("bank")], repeats=1))
    for rows in SIZES:
        command = [
            *DM,
            "train",
            customers(rows),
            "--target",
            "responded",
            "--project",
            fresh(f"trained-{rows}"),
        ]
        report(f"train {rows:,} rows", timed(command, repeats=1))


def score():
    subprocess.run(peer("fit", customers(100_000, seed=3), WORK / "peer.pickle", str(TREES)), check=True)
    for rows in SIZES:
        for suffix in (".parquet", ".csv"):
            source, out = customers(rows, suffix=suffix), WORK / f"scored{suffix}"
            ours = timed([*DM, "score", source, "--project", deployed(), "--out", out])
            theirs = timed(peer("score", source, WORK / "peer.pickle", out), repeats=3 if rows < 10**6 else 1)
            report(f"score {rows:,} rows, {suffix}", ours, theirs)


def monitor():
    for rows in SIZES:
        batch = customers(rows, seed=2, shift=True, suffix=".parquet")
        theirs = timed(peer("drift", customers(rows, suffix=".parquet"), batch), repeats=1)
        for label, options in {"": [], ", with the report": ["--html", WORK / "drift.html"]}.items():
            project = shutil.copytree(deployed(), fresh("monitored"))
            ours = timed([*DM, "monitor", batch, "--project", project, *options], repeats=1, ok=(0, 3))
            report(f"monitor {rows:,} rows{label}", ours, theirs)


if __name__ == "__main__":
    for name in sys.argv[1:] or ["demo", "prepare", "train", "score", "monitor"]:
        globals()[name]()
