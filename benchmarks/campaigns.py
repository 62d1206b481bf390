"""A campaign from a million rows: the list, its outcomes and write-back, each beside plain scoring."""

import sys
import tempfile
from pathlib import Path

import duckdb
from timing import DM, customers, timed

ROWS = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000


def main():
    rows = customers(ROWS, seed=2)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        barred, outcomes, listed = (folder / f"{name}.csv" for name in ("barred", "outcomes", "list"))

        def dm(title, *arguments):
            timing = timed([*DM, *arguments, "--project", folder / "project"], repeats=1)
            if title:
                print(f"{title:<52}{timing}", flush=True)

        duckdb.execute(
            f"COPY (SELECT customer_id FROM '{rows}' WHERE hash(customer_id) % 10 = 0) TO '{barred}'"
        )
        duckdb.execute(f"COPY (SELECT customer_id, responded FROM '{rows}') TO '{outcomes}'")
        dm("", "train", customers(10_000), "--target", "responded", "--learner", "logistic")
        dm("", "deploy")
        dm(f"Score {ROWS:,} rows to Parquet", "score", rows, "--out", folder / "scores.parquet")
        asked = ["--top", ROWS // 10, "--sample", ROWS // 200, "--suppress", barred, "--out", listed]
        dm("Campaign of a tenth, with a tenth suppressed", "campaign", "create", "big", rows, *asked)
        dm("Outcomes for every row", "campaign", "outcomes", "big", outcomes, "--absent", "unknown")
        dm("Show the results", "campaign", "show", "big", "--json")
        dm("Write the contacts to SQLite", "write", "big_contacts", f"sqlite:///{folder / 'crm.db'}")


if __name__ == "__main__":
    main()
