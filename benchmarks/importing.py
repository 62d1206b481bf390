"""Import against pandas, whole process: python benchmarks/importing.py [ROWS ...]"""

import re
import shutil
import sys

from timing import DATA, WORK, customers, timed

IMPORT = """
import sys, tempfile
from pathlib import Path
from dm_lib.ingest import read
with tempfile.TemporaryDirectory(dir=sys.argv[3]) as folder:
    getattr(read, sys.argv[1])(Path(sys.argv[2]), Path(folder))
"""
PANDAS = """
import sys, tempfile, pandas
with tempfile.TemporaryDirectory(dir=sys.argv[2]) as folder:
    pandas.read_csv(sys.argv[1], {}).to_parquet(folder + "/table.parquet")
"""
PANDAS_BYTES = 10**9  # pandas holds the whole table in memory


def german(path):
    """The same rows with a title, semicolons, decimal commas and day-first dates."""
    out = path.with_suffix(".german.csv")
    if not out.exists():
        with path.open() as lines, out.open("w") as file:
            file.write("Kunden\n")
            for line in lines:
                line = line.replace(",", ";").replace(".", ",")
                file.write(re.sub(r"(\d{4})-(\d\d)-(\d\d)", r"\3.\2.\1", line, count=1))
    return out


def with_footnote(path):
    """The same rows with a closing remark, which sends the file through Python's parser."""
    out = path.with_suffix(".footnote.csv")
    if not out.exists():
        with shutil.copyfile(path, out).open("a") as file:
            file.write("\nSource: generated\n")
    return out


def compare(label, path, pandas_options=""):
    small = path.stat().st_size < PANDAS_BYTES
    ours = timed([sys.executable, "-c", IMPORT, "read_file", path, WORK], repeats=3 if small else 1)
    line = f"{label:32} import {ours}"
    if small and pandas_options is not None:
        peer = timed([sys.executable, "-c", PANDAS.format(pandas_options), path, WORK])
        line += f"   pandas {peer}   {peer.seconds / ours.seconds:4.1f}×"
    print(line, flush=True)


def main(sizes):
    WORK.mkdir(parents=True, exist_ok=True)
    compare("bank-additional-full.csv", DATA / "bank-additional-full.csv", "sep=';'")
    compare("online-retail.csv.gz", DATA / "online-retail.csv.gz", "dtype={'InvoiceNo': str}")
    for rows in sizes:
        path = customers(rows)
        compare(f"{rows:,} × 33 CSV", path)
        if path.stat().st_size < PANDAS_BYTES:
            options = "sep=';', decimal=',', skiprows=1, parse_dates=['contacted_on'], dayfirst=True"
            compare("  German spellings", german(path), options)
            compare("  with a footnote", with_footnote(path), f"nrows={rows}")
            compare("  as Parquet", customers(rows, suffix=".parquet"), None)
        preview = timed([sys.executable, "-c", IMPORT, "preview_file", path, WORK])
        print(f"{'  preview':39} {preview}")


if __name__ == "__main__":
    main([int(rows) for rows in sys.argv[1:]] or [1_000_000])
