"""`dm monitor` and `dm outcomes`, as a scheduler runs them."""

import json
import os
import shutil
import sqlite3

import pytest
from click.testing import CliRunner

from dm_lib.cli.main import dm
from dm_lib.project.project import Project
from tests.support import customers, saved, trained


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("unattended") / "p", customers(1500))


@pytest.fixture
def run(original, tmp_path):
    shutil.copytree(original.folder, tmp_path / "p")

    def run(*arguments):
        done = CliRunner().invoke(
            dm, [*map(str, arguments), "--project", str(tmp_path / "p"), "--json"], catch_exceptions=False
        )
        return done.exit_code, json.loads(done.stdout or "null")

    return run


def verdicts(document):
    return [(batch["batch"], batch["verdict"]) for batch in document["batches"]]


def test_a_folder_gives_each_new_file_once_and_a_refused_one_is_a_broken_feed(run, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()

    def drop(name, frame, at):
        os.utime(saved(frame, inbox / name), (at, at))

    drop("b.csv", customers(300, 1), 1e9), drop("a.csv", customers(300, 2), 1.1e9)
    drop("c.csv.part", customers(300, 3), 1e9), drop("~$b.csv", customers(300, 3), 1e9)
    status, document = run("monitor", inbox)
    assert (status, verdicts(document)) == (0, [("b.csv", "fine"), ("a.csv", "fine")])
    assert run("monitor", inbox)[1]["batches"] == []

    drop("c.csv", customers(300, 3)[:0], 1.2e9)
    status, document = run("monitor", inbox)
    assert (status, verdicts(document)) == (3, [("c.csv", "fix the feed")])
    assert [run("monitor", inbox)[0], run("monitor")[0]] == [3, 3]
    drop("c.csv", customers(300, 3), 1.3e9)
    assert run("monitor", inbox)[0] == run("monitor")[0] == 0
    assert len(Project(tmp_path / "p").monitoring.batches) == 3


def test_a_query_is_cut_into_batches_whose_outcomes_come_later(run, tmp_path):
    new = customers(1200, 1)
    with sqlite3.connect(tmp_path / "shop.db") as shop:
        new.to_sql("people", shop, index=False)
    address = f"sqlite:///{tmp_path / 'shop.db'}"
    status, document = run(
        "monitor", address, "--sql", "SELECT id, spend, age, region, shop FROM people", "--every", 600
    )
    assert (status, verdicts(document)) == (0, [("Rows 1 to 600", "fine"), ("Rows 601 to 1,200", "fine")])
    assert document["batches"][0]["delivered"] is None and document["batches"][0]["estimated"]["auc"] > 0.7

    shuffled = saved(new[["id"]].assign(bought=new.bought.to_numpy()[::-1]), tmp_path / "outcomes.csv")
    status, document = run("outcomes", shuffled, "--absent", "unknown")
    assert status == 0 and "window is open" in document["batches"][1]["reason"]
    status, document = run("outcomes", shuffled, "--absent", "unknown", "--final")
    assert (status, document["verdict"], run("monitor")[0]) == (3, "retrain", 3)
    assert (
        run("monitor", shuffled, "--every", "year")[0] == run("monitor", tmp_path, "--out", "x.csv")[0] == 2
    )


def test_scoring_can_record_its_batch(run, tmp_path):
    run("deploy")
    cents = saved(customers(300, 1).assign(spend=lambda rows: rows.spend * 100), tmp_path / "cents.csv")
    assert run("score", cents, "--out", tmp_path / "out.csv")[0] == run("monitor")[0] == 0
    status, document = run("score", cents, "--out", tmp_path / "out.csv", "--add", "rank", "--check")
    assert (status, document["verdict"], run("monitor")[0]) == (3, "fix the feed", 3)
