"""Association rules against mlxtend, and both rules and dependencies at scale and under monitoring.

`python -m benchmarks.baskets [peer] [scale] [alarms]`
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import DATA, DM, WORK, customers, peer_python, timed

MLXTEND = """
import json, sys, pandas as pd
from mlxtend.frequent_patterns import association_rules, fpgrowth
from mlxtend.preprocessing import TransactionEncoder
separator = "," if sys.argv[1].endswith("csv") else None
baskets = [[item.strip() for item in line.split(separator)] for line in open(sys.argv[1])]
encoder = TransactionEncoder().fit(baskets)
sets = fpgrowth(pd.DataFrame(encoder.transform(baskets), columns=encoder.columns_), 0.001, use_colnames=True)
rules = association_rules(sets, metric="confidence", min_threshold=0.5 - 1e-12)
rules = rules[rules.consequents.map(len) == 1]
columns = ["antecedents", "consequents", "support", "confidence", "lift", "leverage", "conviction"]
json.dump([[sorted(a), *c, *rest] for a, c, *rest in rules[columns].values.tolist()], open(sys.argv[2], "w"))
"""
MEASURES = ("support", "confidence", "lift", "leverage", "conviction")
THRESHOLDS = ["--support", "0.001", "--confidence", "0.5"]


def peer():
    python, answer = peer_python("mlxtend", "mlxtend"), WORK / "mlxtend.json"
    for name in ("groceries.csv", "retail.dat"):
        command = [*DM, "rules", DATA / name, "--baskets", *THRESHOLDS, "--json"]
        ours, theirs = timed(command), timed([python, "-c", MLXTEND, DATA / name, answer], repeats=1)
        expected = {(*given, then): figures for given, then, *figures in json.loads(answer.read_text())}
        found = json.loads(subprocess.check_output(command))["rules"]
        same = len(found) == len(expected) and all(
            np.allclose(
                [np.inf if r[m] is None else r[m] for m in MEASURES],
                expected[*r["antecedent"], r["consequent"]],
            )
            for r in found
        )
        ratio = theirs.seconds / ours.seconds
        print(f"{name:14} dm {ours}  mlxtend {theirs}  {ratio:.1f}×  {len(found):,} rules, equal: {same}")


def scale():
    """A million baskets are retail.dat twelve times over; the million rows are generated."""
    (many := WORK / "baskets-1m.dat").write_bytes((DATA / "retail.dat").read_bytes() * 12)
    table = customers(1_000_000, suffix=".parquet")
    with tempfile.TemporaryDirectory() as folder:
        shop, people = ["--project", f"{folder}/shop"], ["--project", f"{folder}/people"]
        out = ["--out", f"{folder}/out.parquet"]
        for title, command, status in (
            ("Refuse Telco", ["rules", DATA / "Telco-Customer-Churn.csv", *THRESHOLDS], 1),
            ("Refuse online-retail", ["rules", DATA / "online-retail.csv.gz", *THRESHOLDS], 1),
            ("Rules, 1M baskets", ["rules", many, "--baskets", *THRESHOLDS], 0),
            ("Import, fit and check them", ["mine", "rules", many, *shop], 0),
            ("Recommend for them", ["score", many, *shop, *out], 0),
            ("Import, fit and check a network, 1M rows", ["mine", "dependencies", table, *people], 0),
            ("Score them", ["score", table, *people, *out], 0),
        ):
            print(f"{title:42}", timed([*DM, *command], repeats=1, ok=(status,)), flush=True)


def alarms(fits=5, batches=20):
    """Fit on a random half of a real file, and check random batches of the other half."""
    from dm_lib.core.db import connect
    from dm_lib.ingest.options import ReadOptions
    from dm_lib.ingest.read import read_file

    for name, judges in (
        ("groceries.csv", rule_judge),
        ("online-retail.csv.gz", rule_judge),
        ("Telco-Customer-Churn.csv", network_judge),
    ):
        with tempfile.TemporaryDirectory() as folder, connect() as db:
            table = read_file(DATA / name, Path(folder), ReadOptions(baskets=name == "groceries.csv")).table
            draw, levels = np.random.default_rng(0), []
            for _ in range(fits):
                judge, rest = judges(db, table, draw, Path(folder))
                levels += [
                    judge(draw.choice(rest, size, False)).level
                    for size in (50, 500, 3000)
                    for _ in range(batches)
                ]
        print(f"{name:26} {len(levels) - levels.count('fine')} of {len(levels)} batches raised an alarm")


def rule_judge(db, table, draw, folder):
    from dm_lib.core.progress import silent
    from dm_lib.discover.rules.checking import check_baskets, judge_baskets
    from dm_lib.discover.rules.model import fit_rules
    from dm_lib.discover.rules.reading import order_lines
    from dm_lib.discover.rules.settings import BasketSetup, RuleSearch

    roles = ("basket", "item") if table.find("basket") else ("InvoiceNo", "Description", "Quantity")
    baskets, _ = order_lines(db, table, BasketSetup("order lines", *roles))
    half, rest = np.array_split(draw.permutation(len(baskets)), 2)
    model, found = fit_rules(baskets.take(half), [], RuleSearch(), silent)
    return lambda own: judge_baskets(
        model, found.held, check_baskets(model, found.held, baskets.take(own))
    ), rest


def network_judge(db, table, draw, folder):
    from dm_lib.core.progress import silent
    from dm_lib.core.table import ROW, Table
    from dm_lib.discover.dependencies.checking import check_network, judge_network
    from dm_lib.discover.dependencies.network import fit_network
    from dm_lib.discover.dependencies.settings import NetworkSearch, NetworkSetup
    from dm_lib.discover.states import encode

    half, rest = np.array_split(draw.permutation(table.rows), 2)
    query = f"FROM {table.sql} WHERE {ROW} IN {half.tolist()}"
    rows = Table.write(db, query, folder / f"{half[0]}.parquet", table.columns)
    network, found = fit_network(db, rows, NetworkSetup(table.names[1:]), NetworkSearch(), silent)
    codes = encode(db, table, network.variables)
    return lambda own: judge_network(
        network, found, check_network(network, found, codes[:, own], None), None
    ), rest


if __name__ == "__main__":
    for part in sys.argv[1:] or ("peer", "scale", "alarms"):
        {"peer": peer, "scale": scale, "alarms": alarms}[part]()
