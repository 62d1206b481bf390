"""How often a batch with no drift gets any verdict but "fine". The limit is 1%.

    python benchmarks/false_alarms.py [BATCHES]

Reference and batches are generated from one source, or cut at random from one real table, and go through the
same queries as real ones. A generated batch has outcomes, drawn from its scores, so those tests can fire too.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.stats import rankdata

from dm_lib.core.db import connect
from dm_lib.core.table import Column, Relation
from dm_lib.ingest.read import read_file
from dm_lib.monitor.drift import measure, with_joint
from dm_lib.monitor.evidently_report import SAMPLE_ROWS
from dm_lib.monitor.reference import freeze
from dm_lib.monitor.verdict import Delivered, judge

NUMBERS = ("normal", "linked", "skewed", "visits", "mostly_zero", "flag", "constant")
LEVELS = {"channel": 4, "job": 25, "postcode": 2_000}
INPUTS = (*(Column(name, "number") for name in NUMBERS), *(Column(name, "text") for name in LEVELS))
REAL = ("bank", "adult", "telco", "ames", "coil")


class Watch:
    """A reference, and the verdict on any batch against it. Rows are Arrow tables in random order."""

    def __init__(self, db, table, columns=INPUTS):
        self.db, self.columns = db, columns
        rows, self.sample, scores = self._relations("before", table)
        self.reference = freeze(db, rows, scores, dict.fromkeys(rows.names, 1 / len(columns)))

    def drift(self, table):
        rows, sample, scores = self._relations("after", table)
        drift = measure(self.db, self.reference, rows, scores)
        return with_joint(self.db, drift, self.reference, self.sample, sample)

    def _relations(self, name, table):
        self.db.register("given", table)
        self.db.run(f"CREATE OR REPLACE TEMP TABLE {name} AS FROM given")
        rows = Relation(name, self.columns)
        sample = Relation(f"(FROM {name} LIMIT {SAMPLE_ROWS})", self.columns)
        return rows, sample, rows if "score" in table.column_names else None


def draw(rng, rows):
    """Inputs of the shapes that trouble drift tests, a calibrated score, and outcomes."""
    normal = rng.normal(size=rows)
    columns = {
        "normal": normal,
        "linked": 0.8 * normal + 0.6 * rng.normal(size=rows),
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
    promised, verdicts = auc(*draw(rng, 200_000)[1:]), []
    with connect() as db:
        for batch in range(batches):
            if batch % batches_per_reference == 0:
                watch = Watch(db, draw(rng, reference_rows)[0])
            table, score, responded = draw(rng, rows)
            got = Delivered(rows, int(responded.sum()), score.sum(), auc(score, responded), None, promised, 1)
            verdicts.append(judge(watch.drift(table), got))
    return [verdict for verdict in verdicts if verdict.level != "fine"]


def real_false_alarms(path, rows, batches, batches_per_reference=20):
    """Likewise, with a random half of a real table as the reference, and batches from the other half."""
    rng, verdicts = np.random.default_rng(rows), []
    with TemporaryDirectory() as folder, connect() as db:
        imported = read_file(path, Path(folder)).table
        table = pq.read_table(imported.path)
        for batch in range(batches):
            if batch % batches_per_reference == 0:
                before, after = np.array_split(rng.permutation(len(table)), 2)
                watch = Watch(db, table.take(before), imported.columns)
            verdicts.append(judge(watch.drift(table.take(rng.permutation(after)[:rows]))))
    return [verdict for verdict in verdicts if verdict.level != "fine"]


def main(batches=1_000):
    def show(source, rows, tried, alarms):
        print(f"{source:24}{rows:11,} {tried:8,} {len(alarms):7} ({len(alarms) / tried:.1%})", flush=True)

    print("reference                batch rows  batches  alarms")
    for reference_rows in (500, 50_000):
        for rows in (50, 100, 500, 5_000, 100_000):
            tried = batches if rows < 100_000 else batches // 5
            show(f"{reference_rows:,} generated rows", rows, tried, false_alarms(reference_rows, rows, tried))
    data = Path(os.environ.get("DM_TEST_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
    for name in REAL:
        for rows in (50, 200, 1_000):
            alarms = real_false_alarms(data / "benchmark" / f"{name}_train.csv", rows, batches // 5)
            show(f"half of {name}", rows, batches // 5, alarms)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
