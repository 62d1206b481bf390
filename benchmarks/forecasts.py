"""Forecasts: time for one series and for many, accuracy on generated series' unseen futures, and false alarms.

python -m benchmarks.forecasts [speed | accuracy [REPEATS]]
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import DATA, DM, timed
from dm_lib.core.db import connect
from dm_lib.core.progress import silent
from dm_lib.core.table import Column, Relation
from dm_lib.discover.forecasts.checking import compare
from dm_lib.discover.forecasts.later import read_later
from dm_lib.discover.forecasts.preparing import study
from dm_lib.discover.forecasts.settings import ForecastMethod, SeriesSetup
from dm_lib.discover.forecasts.train import train

SETUP = SeriesSetup("time", "amount")
ROWS = Relation("given", (Column("time", "timestamp"), Column("amount", "number")))


def wave(t, season):
    return np.sin(2 * np.pi * t / season) + 0.4 * np.cos(4 * np.pi * t / season)


# The pandas frequency, the periods of history, and the amounts from time and two rows of normal noise.
SHAPES = {
    "short": ("MS", 14, lambda t, a, b: 50 + 5 * a),
    "intermittent": ("D", 300, lambda t, a, b: (a > 1) * np.ceil(np.exp(1 + b / 2))),
    "random walk": ("D", 300, lambda t, a, b: 200 + a.cumsum()),
    "heavy tails": ("D", 300, lambda t, a, b: 100 + 9 * wave(t, 7) + 3 * a * np.exp(b / 2)),
    "trend": ("YS", 40, lambda t, a, b: 20 + 2 * t + 3 * a),
    "hourly": ("h", 1500, lambda t, a, b: 60 + 20 * wave(t, 24) - 15 * (t % 168 > 120) + 3 * a),
    "weekly": ("W-SAT", 200, lambda t, a, b: 100 + 20 * wave(t, 52.18) + 4 * a + b.cumsum() / 2),
    "monthly": ("MS", 96, lambda t, a, b: np.exp(4 + t / 100 + wave(t, 12) / 5 + a / 25 + b.cumsum() / 70)),
    "quarterly": ("QS", 40, lambda t, a, b: 100 + t + 8 * wave(t, 4) + 2 * a + b.cumsum()),
}


def generated(shape, seed, extra=0):
    frequency, periods, amounts = SHAPES[shape]
    t = np.arange(periods + extra)
    noise = np.random.default_rng(seed).normal(size=(2, len(t)))
    return pd.DataFrame(
        {"time": pd.date_range("1980", periods=len(t), freq=frequency), "amount": amounts(t, *noise)}
    )


def speed():
    with tempfile.TemporaryDirectory() as scratch:
        many = Path(scratch, "many.csv")
        pd.concat(generated("heavy tails", n).assign(shop=f"shop {n}") for n in range(500)).to_csv(
            many, index=False
        )
        jobs = {
            "airline-passengers": [DATA / "airline-passengers.csv"],
            "bike-day": [DATA / "bike-day.csv"],
            "online-retail, 38 countries": [DATA / "online-retail.csv.gz", "--group", "Country"],
            "500 generated series of 300 days": [many, "--group", "shop"],
        }
        for n, (name, arguments) in enumerate(jobs.items()):
            command = [*DM, "mine", "forecasts", *arguments, "--project", Path(scratch, str(n))]
            print(f"{name:34}", timed(command, repeats=1))


def trial(shape, seed):
    """On the horizon after the history: the errors, seasonal naive's, and the verdicts as is and after a shift."""
    frame, periods = generated(shape, seed, extra=24), SHAPES[shape][1]
    with connect() as db:
        db.register("given", frame[:periods])
        model, _, _ = train(study(db, ROWS, SETUP), ForecastMethod(), silent)
        future, results = frame[periods : periods + model.horizon], []
        for factor in (1, 1.3):
            db.register("given", future.assign(amount=future.amount * factor))
            results.append(compare(model, read_later(db, ROWS, SETUP, model)))
    naive = np.resize(frame.amount[periods - model.season : periods], model.horizon)
    return results[0][1].errors, np.mean((future.amount - naive) ** 2), *(v.level for v, _ in results)


def accuracy(repeats):
    print(f"{'':14}RMSE ÷ naive  80%  95%  verdicts; retrain after a rise of 30%")
    for shape in SHAPES:
        errors, naive, verdicts, shifted = zip(*(trial(shape, seed) for seed in range(repeats)), strict=True)
        ratio = np.sqrt(np.mean([each.rmse**2 for each in errors]) / np.mean(naive))
        usual, wide = np.mean([each.covered for each in errors], axis=0)
        print(
            f"{shape:14}{ratio:12.2f} {usual:4.0%} {wide:4.0%}  {dict(Counter(verdicts))}; {shifted.count('retrain')}"
        )


if __name__ == "__main__":
    if "accuracy" not in sys.argv:
        speed()
    if "speed" not in sys.argv:
        accuracy(int(sys.argv[2]) if len(sys.argv) > 2 else 40)
