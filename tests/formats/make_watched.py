"""Store a small generated project with monitoring and every other goal: `python -m tests.formats.make_watched`.

Run it once, when the format's number goes up. A stored project is never made again.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd
from click.testing import CliRunner

from dm_lib.cli.main import dm
from dm_lib.project.project import Project
from dm_lib.store.alerts import Channel, ChannelRemoval, Dispatch, Incident, IncidentEnd
from dm_lib.store.migrations import FORMAT
from tests.goals.generated import TABLES
from tests.support import customers, saved


def run(folder, *arguments):
    done = CliRunner().invoke(
        dm, [*map(str, arguments), "--project", str(folder / "project")], catch_exceptions=False
    )
    assert done.exit_code in (0, 3), done.output


def models(folder):
    """Each model's name, with the file that it scores."""
    project = Project(folder / "project")
    found = {model.name: "people.csv" for model in project.modeling.candidates}
    return found | {name: f"{key}.csv" for key in TABLES for name in project.goals.of(key).models.all}


def scored(folder, model, file, scratch):
    run(folder, "score", folder / file, "--model", model, "--out", scratch / "scores.csv")
    return pd.read_csv(scratch / "scores.csv")


def monitor(folder, scratch):
    run(
        folder,
        "train",
        saved(customers(600), scratch / "past.csv"),
        "--target",
        "bought",
        "--learner",
        "logistic",
    )
    run(folder, "economics", "--set", "cost=5", "--set", "value=20")
    (inbox := scratch / "inbox").mkdir()
    later = customers(600, seed=1).assign(spend=lambda rows: (rows.spend * 1.5).round(2))
    os.utime(saved(later.drop(columns="bought"), inbox / "later.csv"), (1e9, 1e9))
    run(folder, "monitor", inbox)
    run(
        folder,
        "outcomes",
        saved(later[["id", "bought"]], scratch / "outcomes.csv"),
        "--absent",
        "unknown",
        "--final",
    )
    run(folder, "recalibrate")
    run(folder, "retrain")
    run(folder, "reference", "reset", "--reason", "Prices rose.")
    run(folder, "drift-test", "age", "ks")
    run(folder, "monitor", saved(customers(200, seed=2), scratch / "cut.csv"), "--every", 100)
    saved(customers(30, seed=3), folder / "people.csv")

    catalog = Project(folder / "project").catalog
    channel = catalog.add(Channel("Team", "webhook", None))
    incident = catalog.add(
        Incident(
            deployment="main", goal="predict", model="logistic-1", model_label="Logistic", trouble="retrain"
        )
    )
    catalog.add(Dispatch(channel=channel.id, about=incident.id, sent=True))
    catalog.add(IncidentEnd(incident.id, "cleared"))
    catalog.add(ChannelRemoval(channel.id))


def pursue(folder, scratch):
    methods = {"segments": ["Gaussian mixture", "hierarchical"], "anomalies": ["robust distance"]}
    for key, table in TABLES.items():
        training = saved(table(), scratch / f"{key}_past.csv")
        for options in [*(["--method", method] for method in methods.get(key, [])), []]:
            run(folder, "mine", key, training, *options)
        run(folder, "review", "comment", "Sound.")
        run(folder, "review", "approve", "--yes")
        run(folder, "deploy")
        run(folder, "monitor", saved(table(1)[:120], folder / f"{key}.csv"), "--goal", key)
    segments = Project(folder / "project").goals.of("segments").models
    names = segments.mined(segments.require()).names
    run(folder, "rename", "segments-model-3", *"ABCDEFGH"[: len(names)])


if __name__ == "__main__":
    archive = Path(__file__).with_name(f"watched-{FORMAT}")
    if archive.with_suffix(".zip").exists():
        sys.exit(f"Format {FORMAT} is stored already.")
    os.environ["LOGNAME"] = "analyst"
    with tempfile.TemporaryDirectory() as kept, tempfile.TemporaryDirectory() as temporary:
        folder, scratch = Path(kept), Path(temporary)
        monitor(folder, scratch)
        pursue(folder, scratch)
        for model, file in models(folder).items():
            saved(scored(folder, model, file, scratch), folder / f"{model}.scores.csv")
        shutil.make_archive(str(archive), "zip", folder)
