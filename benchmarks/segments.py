"""Segments and anomalies: whole commands on a million rows, and how often steady data raises an alarm.

python benchmarks/segments.py speed [ROWS]
python benchmarks/segments.py changes [SERIES]
python benchmarks/segments.py batches [MODELS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.signal import lfilter
from timing import DM, ROOT, customers, timed

sys.path.insert(0, str(ROOT))
from false_alarms import INPUTS, draw

from dm_lib.core.db import connect
from dm_lib.core.progress import silent
from dm_lib.core.table import Table
from dm_lib.discover.anomalies.changes import change_points
from dm_lib.project.goals.goal import Mined
from dm_lib.project.goals.registry import goal_of

GOALS = ("segments", "anomalies")
WEEK = np.array([1, 1.1, 1.1, 1, 1.3, 0.5, 0.3])


def speed(rows=1_000_000):
    """`mine` imports, profiles and fits; `score` reads another file and writes it out with the results."""
    old, new = customers(rows, suffix=".parquet"), customers(rows, 2, shift=True, suffix=".parquet")
    for goal in GOALS:
        with tempfile.TemporaryDirectory() as folder:
            project = ["--project", Path(folder, "project")]
            mine = timed([*DM, "mine", goal, old, *project], repeats=1)
            score = timed([*DM, "score", new, *project, "--out", Path(folder, "out.parquet")], repeats=1)
            print(f"{goal:10} {rows:,} rows: mine {mine}, score {score}", flush=True)


def steady_series(rng, days):
    """Daily series of several kinds, each with one level."""
    week = WEEK[np.arange(days) % 7]

    def noise(memory):
        return lfilter([1], [1, -memory], rng.normal(size=days + 100))[100:] * np.sqrt(1 - memory**2)

    return {
        "independent": 100 + 10 * noise(0),
        "autocorrelation 0.5, weekly": (100 + 10 * noise(0.5)) * week,
        "autocorrelation 0.9, weekly": (100 + 10 * noise(0.9)) * week,
        "autocorrelation 0.8 under noise": 100 + 7 * noise(0.8) + 7 * noise(0),
        "heavy tails": 100 + 5 * rng.standard_t(3, days),
        "small counts, weekly": rng.poisson(2 * week) * 1.0,
    }


def changes(series=500):
    rng = np.random.default_rng(0)
    for days in (30, 120, 730):
        drawn, weekdays = [steady_series(rng, days) for _ in range(series)], np.arange(days) % 7
        for kind in drawn[0]:
            alarms = sum(bool(change_points(each[kind], weekdays)) for each in drawn)
            print(f"{days:4} days, {kind:32} false alarms {alarms / series:5.1%}", flush=True)
        for rise in (0.1, 0.2, 0.5):
            step = 1 + rise * (np.arange(days) >= days // 3)
            found = [
                change_points(each["autocorrelation 0.5, weekly"] * step, weekdays) for each in drawn[:40]
            ]
            print(
                f"{days:4} days, a step of {rise:.0%} is found in {np.mean([*map(bool, found)]):.0%}",
                flush=True,
            )


def batches(models=10, each=20):
    """The goals' own verdicts on batches from the source that the model was fitted to."""
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name, connect() as db:
        folder = Path(name)

        def table(rows):
            db.register("drawn", draw(rng, rows)[0].drop_columns("score"))
            return Table.write(db, "FROM drawn", folder / "rows.parquet", INPUTS)

        for goal in map(goal_of, GOALS):
            for trained in (200, 5_000):
                alarms = dict.fromkeys((50, 500, 5_000), 0)
                for _ in range(models):
                    setup = goal.setup(tuple(column.name for column in INPUTS))
                    fit = goal.fit(db, table(trained), setup, goal.method(), folder, silent)
                    mined = Mined(setup, goal.method(), fit.model, fit.assessment, goal.names(fit.model))
                    for rows in [*alarms] * each:
                        alarms[rows] += (
                            goal.check(db, mined, table(rows), folder, silent).verdict.level != "fine"
                        )
                print(
                    f"{goal.key}, {trained:,} rows: alarms in {models * each} batches, by size: {alarms}",
                    flush=True,
                )


if __name__ == "__main__":
    {"speed": speed, "changes": changes, "batches": batches}[sys.argv[1]](*map(int, sys.argv[2:]))
