"""A lift table of 10M scored rows: in the library, by `dm lift`, and by pandas. `python -m benchmarks.lift [ROWS]`."""

import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from benchmarks.timing import DM, WORK, timed
from dm_lib.core.db import connect
from dm_lib.core.output import write_rows
from dm_lib.core.table import Column, Relation
from dm_lib.evaluate.lift import lift_table
from dm_lib.evaluate.predictions import Predictions
from dm_lib.model.task import TwoClasses

PANDAS = """
import sys, pandas as pd
rows = pd.read_parquet(sys.argv[1]) if sys.argv[1].endswith("parquet") else pd.read_csv(sys.argv[1])
print(rows.groupby(pd.qcut(rows.score.rank(method="first", ascending=False), 10)).actual.agg(["size", "sum"]))
"""


def scored(rows):
    """Generated scores, all distinct, which is the slowest case."""
    rng = np.random.default_rng(1)
    score = rng.beta(1, 9, rows)
    return {
        "score": score,
        "actual": (rng.random(rows) < score).astype(np.int64),
        "weight": rng.uniform(1, 3, rows),
    }


def saved(rows, suffix):
    path = WORK / f"scored-{rows}{suffix}"
    if not path.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        kinds = (Column("score", "number"), Column("actual", "integer"), Column("weight", "number"))
        with connect() as db:
            db.register("scored", scored(rows))
            write_rows(Relation("scored", kinds), path, db)
    return path


def in_library(columns):
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        rows = Predictions.of(
            TwoClasses("actual", "1", "0"), columns["actual"].astype(float), columns["score"]
        )
        lift_table(rows.ranking)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def main(rows=10_000_000):
    rows = int(rows)
    for suffix, variants in (
        (".parquet", ("", "--weight weight --cost 1 --value 10", "--intervals")),
        (".csv", ("",)),
    ):
        with ProcessPoolExecutor(1) as maker:  # or this process's memory would count as each command's
            path = maker.submit(saved, rows, suffix).result()
        for options in variants:
            command = [*DM, "lift", path, "--score", "score", "--actual", "actual", *options.split()]
            print(f"{f'dm lift {suffix} {options}':42.42}{timed(command)}")
        print(f"{f'pandas {suffix}':42}{timed([sys.executable, '-c', PANDAS, path], repeats=1)}")
    print(f"{'library':42}{in_library(scored(rows)):6.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
