"""`dm profile FILE --html OUT` against pandas and skrub's TableReport, each as a whole process.

python benchmarks/profiling.py [FILE]…
"""

import sys
from pathlib import Path

from timing import DATA, DM, WORK, customers, peer_python, timed

SKRUB = """
import sys, pandas, skrub
table = pandas.read_csv(sys.argv[1], sep=sys.argv[2])
report = skrub.TableReport(table, verbose=0, **{limits})
report.write_html(sys.argv[3])
"""
# By default skrub draws no charts and measures no associations for a table of over 30 columns.
PEERS = {
    "skrub, defaults": {},
    "skrub, with charts": {"plot_distributions": True, "compute_associations": False},
}


def main():
    given = [Path(name).resolve() for name in sys.argv[1:]]
    python = peer_python("skrub", "skrub", "pandas", "pyarrow")
    for file in given or [DATA / "bank-additional-full.csv", customers(100_000), customers(1_000_000)]:
        with file.open() as text:
            separator = max(",;\t", key=text.readline().count)
        ours = timed([*DM, "profile", file, "--html", WORK / "profile.html"])
        print(f"{file.name}\n  {'dm profile':20}{ours}")
        for name, limits in PEERS.items():
            theirs = timed([python, "-c", SKRUB.format(limits=limits), file, separator, WORK / "skrub.html"])
            print(f"  {name:20}{theirs}  {theirs.seconds / ours.seconds:.1f}× ours")


if __name__ == "__main__":
    main()
