"""Monitoring by command, and how often outcomes fault a model that has not changed.

python benchmarks/monitoring.py [commands] [alarms]
"""

import shutil
import subprocess
import sys

import numpy as np
from commands import deployed, fresh
from timing import DM, ROOT, WORK, customers, timed

sys.path.insert(0, str(ROOT))
REPEATS = 200


def copy(query):
    """In a process of its own, since a child's peak memory starts from its parent's."""
    subprocess.run(
        [sys.executable, "-c", "import duckdb, sys; duckdb.execute(sys.argv[1])", query], check=True
    )


def commands():
    for rows in (10_000, 1_000_000):
        project, whole = shutil.copytree(deployed(), fresh("followed")), customers(rows, 2, True, ".parquet")
        batch, outcomes = WORK / "batch.parquet", WORK / "outcomes.csv"
        copy(f"COPY (SELECT * EXCLUDE (responded) FROM '{whole}') TO '{batch}'")
        copy(f"COPY (SELECT customer_id, responded FROM '{whole}') TO '{outcomes}'")
        steps = {
            "A batch, with estimates": ["monitor", batch],
            "The same batch again": ["monitor", batch],
            "Its outcomes": ["outcomes", outcomes, "--absent", "unknown", "--final"],
            "Health, with no file": ["monitor"],
            "Recalibrate": ["recalibrate"],
            "A table cut into 20, with a challenger": [
                "monitor",
                customers(rows, suffix=".parquet"),
                "--every",
                rows // 20,
            ],
            "Evidently's workspace, 21 batches": ["evidently"],
        }
        for title, step in steps.items():
            print(f"{rows:>9,}  {title:44}{timed([*DM, *step, '--project', project], 1, (0, 3))}", flush=True)


def alarms():
    """Generated scores that are right, with an AUC near 0.76. Each repeat has its own validation rows."""
    from dm_lib.evaluate import summary
    from dm_lib.evaluate.measures import skill
    from dm_lib.evaluate.policy import policy_for
    from dm_lib.evaluate.predictions import Predictions
    from dm_lib.model.task import TwoClasses
    from dm_lib.monitor.performance import Pledge, Worked, measure_outcomes
    from dm_lib.monitor.promise import read

    summary.RESAMPLES = 2  # the intervals decide nothing, and would take most of the time
    rng, task = np.random.default_rng(0), TwoClasses("y", "yes", "no")

    def drawn(rows, depth=1.0, share=1.0):
        scores = 1 / (1 + np.exp(2.5 - 1.05 * rng.normal(size=rows)))
        known = (scores >= np.quantile(scores, 1 - depth)) & (rng.random(rows) < share)
        return Predictions.of(task, np.where(known, rng.random(rows) < scores, np.nan), scores)

    kinds = {"all": {}, "a random third": {"share": 1 / 3}, "the top fifth": {"depth": 0.2}}
    print(f"Faulted, of {REPEATS}, with outcomes for:", *kinds, sep=" | ")
    for trained, rows in ((1000, 300), (1000, 30_000), (20_000, 300), (20_000, 30_000)):
        faults = dict.fromkeys(kinds, 0)
        for _ in range(REPEATS):
            validation = drawn(trained)
            pledge = Pledge(
                policy_for(validation, None, trained), skill(validation), validation, validation, (), 0.2
            )
            for name, kind in kinds.items():
                found = measure_outcomes(Worked(drawn(rows, **kind), pledge.policy), pledge)
                faults[name] += found.counts and (read(found).skill == "worse" or bool(read(found).level))
        print(f"{trained:,} training rows, {rows:,} in the batch", *faults.values(), sep=" | ", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or ["commands", "alarms"]:
        globals()[name]()
