"""Following the registry, and logging requests as batches."""

import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import pandas as pd

from dm_lib.serve import live, spool
from dm_lib.serve.logbook import Batching
from dm_lib.serve.recorder import record_all
from tests.serve.calling import ROW, batches, caller, eventually, new_rows

ROOT = Path(__file__).parents[2]
HOLD = (
    "import sys, filelock; lock = filelock.FileLock(sys.argv[1]); lock.acquire(); print(flush=True); input()"
)


@contextmanager
def served(project):
    command = [sys.executable, "-c", "from dm_lib.cli.serve import serve; serve()", "--port", "0"]
    with subprocess.Popen(
        [*command, "--project", project.folder], cwd=ROOT, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            url = re.search(r"(http://127\.0\.0\.1:\d+)/score", server.stderr.readline())[1]
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
                yield client
        finally:
            server.send_signal(signal.SIGTERM)
            assert "Traceback" not in server.communicate()[1]


def test_sixteen_clients_through_a_promotion_and_a_rollback_and_every_row_is_logged(project):
    rows, stop, answers = new_rows(200), threading.Event(), []

    def call(client):
        while not stop.is_set():
            answers.append(client.post("/score", json=rows[len(answers) % 200]).raise_for_status().json())

    def settles_on(version):
        eventually(lambda: [each["version"] for each in answers[-150:]] == [version] * 150)

    with served(project) as client, ThreadPoolExecutor(16) as pool:
        calls = [pool.submit(call, client) for _ in range(16)]
        try:
            settles_on(1)
            project.deployments.promote(2)
            settles_on(2)
            project.deployments.roll_back()
            settles_on(1)
        finally:
            stop.set()
        assert [each.exception() for each in calls] == [None] * 16

    left = [spool.Heap.at(path) for path in project.folder.glob("requests/*/*.open")]
    for number, version in enumerate(project.deployments.line.versions, 1):
        own = [each for each in answers if each["version"] == number]
        logged = [batch for batch in batches(project) if batch.deployment == version.id]
        assert {each["model"] for each in own} == {version.body.model}
        assert sum(b.rows for b in logged) + sum(h.rows for h in left if h.record == version.id) == len(own)
        scores = pd.read_parquet(project.files.path(logged[0].scored.file)).score.dropna()
        assert set(scores.round(9)) <= {round(each["score"], 9) for each in own if each["score"] is not None}


def test_requests_do_not_wait_for_a_locked_project(project):
    with caller(project) as client:
        holding = [sys.executable, "-c", HOLD, project.folder / "project.lock"]
        with subprocess.Popen(holding, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
            holder.stdout.readline()
            (project.folder / "project.duckdb").touch()
            for _ in range(6):
                time.sleep(0.1)
                assert client.post("/score", json=ROW).status_code == 200
                # Had anything waited, it would have given up on the lock and reported so.
                assert client.get("/health").json()["status"] == "ok"
            holder.communicate(b"\n")
    assert not (project.folder / "requests").exists()


def test_a_broken_version_leaves_the_old_one_serving_until_it_is_mended(project, monkeypatch):
    monkeypatch.setattr(live, "_RETRY_SECONDS", 0)
    file = project.files.path(project.modeling.candidate("tree").result.model_file)
    whole = file.read_bytes()
    with caller(project) as client:
        file.write_bytes(whole[:100])
        project.deployments.promote(2)
        (problem,) = eventually(lambda: client.get("/health").json()["problems"])
        assert "Still serving version 1" in problem and "damaged" in problem
        assert client.get("/health").json()["status"] == "degraded"
        assert client.post("/score", json=ROW).json()["version"] == 1
        file.write_bytes(whole)
        eventually(lambda: client.get("/health").json()["status"] == "ok")
        assert client.post("/score", json=ROW).json()["version"] == 2


def test_a_trickle_waits_across_restarts_and_joins_the_batches_of_its_own_deployment(project):
    project.on("web").deployments.deploy(project.modeling.candidate("logistic"))
    web, rows, batching = project.on("web"), new_rows(80), Batching(100, 1e-9)
    with caller(web, batching=batching) as client:
        client.post("/score", json=[row | {"secret": "unused"} for row in rows[:30]])
    (left,) = project.folder.glob("requests/*/*.open")
    left.write_bytes(left.read_bytes() + b'{"spend": 1')  # as a kill would leave it
    with caller(web, batching=batching) as client:
        client.post(
            "/score", json=[row | {"spend": str(row["spend"]).replace(".", ",")} for row in rows[30:]]
        )
        (batch,) = eventually(lambda: project.on("web").monitoring.batches)
    logged = pd.read_parquet(project.files.path(batch.body.scored.file))
    assert list(logged.id) == [row["id"] for row in rows] and "secret" not in logged
    assert list(logged.spend.astype(float)) == [row["spend"] for row in rows]
    assert batch.body.verdict.level == "fine" and batches(project) == []


def test_the_log_is_bounded_and_says_what_it_lost(project, monkeypatch):
    monkeypatch.setattr(spool, "MOST_BYTES", 1000)
    with caller(project, batching=Batching(100, 24)) as client:
        assert client.post("/score", json=new_rows(60)).status_code == 200
        (problem,) = eventually(lambda: client.get("/health").json()["problems"])
        assert "not being logged" in problem and client.get("/health").json()["rows_not_logged"] == 60


def test_a_file_that_cannot_be_recorded_is_kept_and_holds_up_no_other(project, capsys):
    folder, record = spool.Spool(project.folder / "requests" / "1"), project.deployments.live.id
    for lines in (b'{"other": 1}\n' * 2, b'{"spend": 30, "age": 1, "region": "a", "shop": "b"}\n' * 2):
        folder.append(record, lines, 2, 2)
        folder.seal(lambda _: True)
    assert not record_all(folder) and "lacks" in capsys.readouterr().err
    assert len(folder.sealed) == len(batches(project)) == 1
