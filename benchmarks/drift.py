"""Our drift rule and `dm drift`, beside stock Evidently.

    python benchmarks/drift.py [simulation] [speed]

`simulation` prints how often each raises an alarm on generated batches, unchanged or with one known change.
`speed` times whole processes.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
from false_alarms import INPUTS, LEVELS, NUMBERS, Watch, draw
from timing import DM, WORK, customers, timed

from dm_lib.core.db import connect
from dm_lib.monitor.verdict import broken_columns, judge

REFERENCE_ROWS = 10_000
BATCHES_PER_REFERENCE = 20
# For each size of batch: how many unchanged ones we judge, and how many with each change. Then Evidently's.
OURS = {50: (400, 40), 500: (400, 40), 5_000: (200, 20), 100_000: (40, 3), 1_000_000: (10, 1)}
THEIRS = {50: (20, 10), 500: (20, 10), 5_000: (20, 10), 100_000: (4, 2), 1_000_000: (1, 1)}


def some(rng, values, share):
    return rng.random(len(values)) < share


# For each change: its column, the new values, and which of our alarms is the right one.
CHANGES = {
    "Mean moves 0.5 sd": ("normal", lambda rng, x: pc.add(x, 0.5), "drift"),
    "Mean moves 1 sd": ("normal", lambda rng, x: pc.add(x, 1.0), "drift"),
    "30% go missing": ("skewed", lambda rng, x: pc.if_else(some(rng, x, 0.3), None, x), "fault"),
    "Units × 100": ("skewed", lambda rng, x: pc.multiply(x, 100), "fault"),
    "10% get a new code": ("channel", lambda rng, x: pc.if_else(some(rng, x, 0.1), "new", x), "fault"),
    "Correlation of 0.8 flips": ("linked", lambda rng, x: pc.negate(x), "joint"),
    "That column is shuffled": ("linked", lambda rng, x: x.take(rng.permutation(len(x))), "joint"),
}


def named(drift, alarm):
    """The columns that we name under this kind of alarm."""
    if alarm == "joint":
        return {trait.column for link in drift.joint.links for trait in (link.first, link.second)}
    broken = {column.name for column in broken_columns(drift)}
    return broken if alarm == "fault" else {c.name for c in drift.columns if c.drifted} - broken


def stock(before, after, whole=False):
    """The columns that Evidently's default tests flag, and whether it sees dataset drift.

    These are the calls that `DataDriftPreset` makes, without its slow plots. With `whole`, the preset runs too,
    and must agree.
    """
    from evidently import DataDefinition, Dataset, Report
    from evidently.legacy.calculations.stattests import get_stattest
    from evidently.legacy.core import ColumnType
    from evidently.presets import DataDriftPreset

    old, new = (table.drop_columns("score").to_pandas() for table in (before, after))
    flags = {}
    for column in INPUTS:
        kind = ColumnType.Numerical if column.numeric else ColumnType.Categorical
        sides = old[column.name].dropna(), new[column.name].dropna()
        flags[column.name] = bool(get_stattest(*sides, kind, None)(*sides, kind, None).drifted)
    dataset = sum(flags.values()) >= len(flags) / 2
    if whole:
        # Left to guess, it takes the postcode for free text.
        types = DataDefinition(numerical_columns=list(NUMBERS), categorical_columns=list(LEVELS))
        given = (Dataset.from_pandas(side, data_definition=types) for side in (new, old))
        tests = Report([DataDriftPreset()], include_tests=True).run(*given).dict()["tests"]
        assert [test["status"] == "FAIL" for test in tests] == [dataset, *flags.values()]
    return {name for name, flagged in flags.items() if flagged}, dataset


def trials(db, rows, change=None):
    """Our drift for each batch, and Evidently's findings for the first few of the same batches."""
    rng = np.random.default_rng([rows, [None, *CHANGES].index(change)])
    ours, theirs = [], []
    for n in range(OURS[rows][bool(change)]):
        if n % BATCHES_PER_REFERENCE == 0:
            watch = Watch(db, before := draw(rng, REFERENCE_ROWS)[0])
        batch = draw(rng, rows)[0]
        if change:
            name, altered, _ = CHANGES[change]
            batch = batch.set_column(batch.column_names.index(name), name, altered(rng, batch[name]))
        ours.append(watch.drift(batch))
        if n < THEIRS[rows][bool(change)]:
            theirs.append(stock(before, batch, whole=not (n or change) and rows <= 5_000))
    return ours, theirs


def show(change, who, cells):
    print(f"| {change} | {who} |", *(f"{sum(hits)}/{len(hits)} |" for hits in cells), flush=True)


def simulation():
    os.environ["DO_NOT_TRACK"] = "1"
    print("| Change | Alarm |", *(f"{rows:,} rows |" for rows in OURS), "\n|---|---|" + "--:|" * len(OURS))
    with connect() as db:
        ours, theirs = zip(*(trials(db, rows) for rows in OURS), strict=True)
        show("None", "Ours, of any kind", [[judge(d).level != "fine" for d in size] for size in ours])
        for who, alarmed in {
            "Evidently, on any column": lambda flags, dataset: bool(flags),
            "Evidently, on any but the postcode": lambda flags, dataset: bool(flags - {"postcode"}),
            "Evidently, on the dataset": lambda flags, dataset: dataset,
        }.items():
            show("", who, [[alarmed(*found) for found in size] for size in theirs])
        for change, (name, _, alarm) in CHANGES.items():
            ours, theirs = zip(*(trials(db, rows, change) for rows in OURS), strict=True)
            show(change, "Ours", [[name in named(drift, alarm) for drift in size] for size in ours])
            show("", "Evidently, on that column", [[name in flags for flags, _ in size] for size in theirs])
            show("", "Evidently, on the dataset", [[dataset for _, dataset in size] for size in theirs])


def speed():
    for rows in (10_000, 1_000_000):
        for suffix in (".parquet", ".csv"):
            files = customers(rows, suffix=suffix), customers(rows, seed=2, shift=True, suffix=suffix)
            theirs = timed([sys.executable, Path(__file__).with_name("peers.py"), "drift", *files], repeats=1)
            print(f"{rows:,} rows, {suffix}\n  {'Evidently':22}{theirs}")
            for label, options in {"": [], " --html": ["--html", WORK / "drift.html"]}.items():
                ours = timed([*DM, "drift", *files, *options], ok=(3,))
                print(
                    f"  {'dm drift' + label:22}{ours}  {theirs.seconds / ours.seconds:.1f}× as fast",
                    flush=True,
                )


if __name__ == "__main__":
    for job in sys.argv[1:] or ["simulation", "speed"]:
        {"simulation": simulation, "speed": speed}[job]()
