"""The automatic search on the eight public tables: `python benchmarks/automatic.py [SECONDS…] [TABLE…]`.

Each time is the whole `dm train` command. The peers' figures are those published with the tables, for 60
seconds on two cores; they are not rerun here.
"""

import re
import shutil
import statistics
import subprocess
import sys

import pandas as pd
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from timing import DATA, DM, WORK, timed

ROW = r"^\| (\w+) \| `(\w+)`(?: \((.+?)\))? \| (AUC|RMSE) \| ([\d.,]+) \| ([\d.,]+) \|"


def measured(name, target, positive, seconds):
    project, scored = WORK / "automatic" / name, WORK / "automatic" / f"{name}.parquet"
    shutil.rmtree(project, ignore_errors=True)
    train = [*DM, "train", DATA / "benchmark" / f"{name}_train.csv", "--project", project, "--target", target]
    took = timed(
        [*train, *["--positive", positive] * bool(positive), "--holdout", 0, "--seconds", seconds], 1
    )
    test = DATA / "benchmark" / f"{name}_test.csv"
    subprocess.run(
        [*DM, "score", test, "--project", project, "--out", scored], check=True, capture_output=True
    )
    actual, scores = pd.read_csv(test)[target], pd.read_parquet(scored).score
    return took, roc_auc_score(
        actual.astype(str) == positive, scores
    ) if positive else root_mean_squared_error(actual, scores)


def main(arguments):
    tables = re.findall(ROW, (DATA / "README.md").read_text(), re.MULTILINE)
    tables = [table for table in tables if table[0] in arguments] or tables
    for seconds in [each for each in arguments if each.isdigit()] or ["15", "60"]:
        shortfalls = {"AutoGluon": [], "FLAML": [], "the better peer": []}
        for name, target, positive, metric, *peers in tables:
            took, figure = measured(name, target, positive, seconds)
            gaps = [
                (1 - figure / float(peer.replace(",", ""))) * (1 if metric == "AUC" else -1) for peer in peers
            ]
            for found, gap in zip(shortfalls.values(), [*gaps, max(gaps)], strict=True):
                found.append(gap)
            print(f"{name:11} {took}  {metric} {figure:10,.4f}  shortfall {max(gaps):+.2%}", flush=True)
        means = ", ".join(f"{statistics.mean(gaps):+.2%} to {peer}" for peer, gaps in shortfalls.items())
        print(f"Mean shortfall in {seconds} s: {means}. Below zero is ahead.\n")


if __name__ == "__main__":
    main(sys.argv[1:])
