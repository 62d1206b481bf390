"""The endpoint: one row's latency, a full batch, and 16 clients during a promotion and a rollback.

    python benchmarks/serving.py [SECONDS]

Each table gets the model that `dm train` picks by default. Requests are logged, as they are by default.
"""

import http.client
import json
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import cycle, islice

import numpy as np
import pyarrow.csv
from timing import DATA, DM, ROOT, WORK, customers

CLIENTS = 16
REQUESTS = 2000


def dm(*arguments):
    subprocess.run([*DM, *map(str, arguments)], cwd=ROOT, check=True, capture_output=True)


def deployed(name, table, target):
    """A fresh copy of a project whose champion is the default model, and whose challenger is a tree."""
    original, copy = WORK / f"serving-{name}", WORK / "serving"
    if not original.exists():
        dm("train", table, "--project", original, "--target", target)
        dm("deploy", "--project", original)
        dm("train", table, "--project", original, "--target", target, "--learner", "tree")
        dm("deploy", "--project", original, "--challenger")
    shutil.rmtree(copy, ignore_errors=True)
    return shutil.copytree(original, copy)


@contextmanager
def serving(project):
    command = [*DM, "serve", "--project", project, "--port", "0"]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield int(re.search(r":(\d+)/score", server.stderr.readline())[1])
        finally:
            server.send_signal(signal.SIGINT)
            server.communicate()


def client(port, bodies):
    """Each request's milliseconds, and the model that answered it or else what went wrong."""
    results = []
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        for body in bodies:
            start = time.perf_counter()
            try:
                connection.request("POST", "/score", body, {"Content-Type": "application/json"})
                response = connection.getresponse()
                answer = json.loads(response.read())
                outcome = answer["model"] if response.status == 200 else f"FAILED {response.status}"
            except (OSError, http.client.HTTPException) as error:
                connection.close()
                outcome = f"FAILED {error!r}"
            results.append((1000 * (time.perf_counter() - start), outcome))
    return results


def crowd(port, bodies, project, seconds):
    stop = threading.Event()

    def endless():
        for body in cycle(bodies):
            if stop.is_set():
                return
            yield body

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(client, port, endless()) for _ in range(CLIENTS)]
        try:
            for move in (["promote", 2], ["rollback"]):
                time.sleep(seconds / 3)
                dm("registry", *move, "--project", project)
            time.sleep(seconds / 3)
        finally:
            stop.set()
    return [result for each in clients for result in each.result()]


def report(title, measure):
    start = time.perf_counter()
    times, outcomes = zip(*measure(), strict=True)
    seconds, (p50, p99) = time.perf_counter() - start, np.percentile(times, [50, 99])
    print(
        f"  {title:26} p50 {p50:6.1f} ms  p99 {p99:6.1f} ms  most {max(times):6.0f} ms  "
        f"{len(times) / seconds:5,.0f} a second for {seconds:.0f} s  {dict(Counter(outcomes))}",
        flush=True,
    )
    if any(outcome.startswith("FAILED") for outcome in outcomes):
        raise SystemExit("Some requests failed.")


def run(name, table, target, new, seconds):
    rows = pyarrow.csv.read_csv(new).slice(0, 5000).to_pylist()
    bodies = [json.dumps(row, default=str).encode() for row in islice(cycle(rows), REQUESTS)]
    texts = [
        json.dumps({k: None if v is None else str(v) for k, v in r.items()}).encode() for r in rows[:400]
    ]
    batch = json.dumps(list(islice(cycle(rows), 5000)), default=str).encode()
    project = deployed(name, table, target)
    print(name)
    with serving(project) as port:
        report("one row", lambda: client(port, bodies))
        report("one row, all values as text", lambda: client(port, texts))
        report("5,000 rows", lambda: client(port, [batch] * 3))
        report(f"{CLIENTS} clients, two moves", lambda: crowd(port, bodies, project, seconds))


if __name__ == "__main__":
    seconds = float(sys.argv[1]) if sys.argv[1:] else 60
    run("customers", customers(100_000, seed=3), "responded", customers(10_000), seconds)
    ames = DATA / "benchmark"
    run("ames", ames / "ames_train.csv", "price", ames / "ames_test.csv", seconds)
