"""How often a batch with no drift gets any verdict but "fine". The limit is 1%.

    python benchmarks/false_alarms.py [BATCHES]

Reference and batches are generated from one source, and go through the same queries as real ones.
Every batch has outcomes, drawn from its scores, so the tests of ranking and level can fire too.
"""

import sys

import numpy as np
import pyarrow as pa
from scipy.stats import rankdata

from dm_lib.core.db import connect
from dm_lib.core.table import Column, Relation
from dm_lib.monitor.drift import measure
from dm_lib.monitor.reference import freeze
from dm_lib.monitor.verdict import Delivered, judge

NUMBERS = ("normal", "skewed", "visits", "mostly_zero", "flag", "constant")
LEVELS = {"channel": 4, "job": 25, "postcode": 2_000}
INPUTS = (*(Column(name, "number") for name in NUMBERS), *(Column(name, "text") for name in LEVELS))


def draw(rng, rows):
    """Inputs of the shapes that trouble drift tests, a calibrated score, and outcomes."""
    normal = rng.normal(size=rows)
    columns = {
        "normal": normal,
        "skewed": pa.array(rng.lognormal(10, 1.5, rows), mask=rng.random(rows) < 0.05),
        "visits": pa.array(rng.poisson(2, rows) * 1.0, mask=rng.random(rows) < 0.002),
        "mostly_zero": rng.exponential(500, rows) * (rng.random(rows) < 0.15),
        "flag": (rng.random(rows) < 0.02) * 1.0,
        "constant": np.ones(rows),
    }
    for name, levels in LEVELS.items():
        weights = 1 / np.arange(1, levels + 1)
        columns[name] = pa.array(rng.choice(levels, rows, p=weights / weights.sum())).cast(pa.string())
    score = 1 / (1 + np.exp(2 - 1.2 * normal))
    return pa.table({**columns, "score": score}), score, rng.random(rows) < score


def auc(score, responded):
    hits, misses = responded.sum(), (~responded).sum()
    return (rankdata(score)[responded].mean() - (hits + 1) / 2) / misses if hits and misses else None


def false_alarms(reference_rows, rows, batches, batches_per_reference=20):
    """The verdicts, among `batches`, that are not "fine"."""
    rng = np.random.default_rng([reference_rows, rows])
    promised = auc(*draw(rng, 200_000)[1:])
    drawn, alarms = Relation("drawn", INPUTS), []
    with connect() as db:
        for batch in range(batches):
            if batch % batches_per_reference == 0:
                db.register("drawn", draw(rng, reference_rows)[0])
                reference = freeze(db, drawn, drawn, dict.fromkeys(drawn.names, 1 / len(INPUTS)))
            table, score, responded = draw(rng, rows)
            db.register("drawn", table)
            got = Delivered(rows, int(responded.sum()), score.sum(), auc(score, responded), None, promised, 1)
            verdict = judge(measure(db, reference, drawn, drawn), got)
            if verdict.level != "fine":
                alarms.append(verdict)
    return alarms


def main(batches=1_000):
    print("reference rows  batch rows  batches  alarms")
    for reference_rows in (500, 50_000):
        for rows in (50, 100, 500, 5_000, 100_000):
            tried = batches if rows < 100_000 else batches // 5
            alarms = len(false_alarms(reference_rows, rows, tried))
            print(f"{reference_rows:14,} {rows:11,} {tried:8,} {alarms:7} ({alarms / tried:.1%})", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
