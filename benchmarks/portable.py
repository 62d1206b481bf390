"""Scoring outside the project with 300 trees, by each route, each as a whole process and once.

python benchmarks/portable.py [file] [pmml] [spark]
"""

import sys

from commands import deployed, fresh, report
from timing import DM, WORK, customers, timed

ROWS = 1_000_000
JPMML_ROWS = 20_000  # it scores a row at a time
MODEL, PMML = WORK / "deployed.dmmodel", WORK / "deployed.pmml"


def python(code, *arguments):
    return timed([sys.executable, "-c", f"import sys, dm_lib\n{code}", *arguments], repeats=1)


def export(format, out):
    return timed([*DM, "export", "--project", deployed(), "--format", format, "--out", out], repeats=1)


def file():
    csv, parquet = customers(ROWS), customers(ROWS, suffix=".parquet")
    score = [*DM, "score", parquet, "--project", deployed(), "--out", WORK / "scored.parquet"]
    report("dm score, Parquet to Parquet", timed(score, repeats=1))
    report("export the model file", export("model", MODEL))
    for label, rows, path in [
        ("a CSV file", "sys.argv[2]", csv),
        ("a Parquet file", "sys.argv[2]", parquet),
        ("an Arrow table", "__import__('pyarrow.parquet').parquet.read_table(sys.argv[2])", parquet),
        ("a pandas frame", "__import__('pandas').read_parquet(sys.argv[2])", parquet),
    ]:
        report(f"load_model, {label}", python(f"dm_lib.load_model(sys.argv[1]).score({rows})", MODEL, path))


def pmml():
    report("export PMML", export("pmml", PMML))
    code = f"""
import jpmml_evaluator, pandas
rows = pandas.read_csv(sys.argv[2], dtype=str, nrows={JPMML_ROWS})
assert "errors" not in jpmml_evaluator.make_evaluator(sys.argv[1]).evaluateAll(rows.astype(object))"""
    report(f"JPMML, {JPMML_ROWS:,} rows", python(code, PMML, customers(ROWS)))


def spark():
    """The memory is only that of the Python driver."""
    folder = fresh("spark-in")
    split = """
import pyarrow.dataset as data
rows = data.dataset(sys.argv[1])
data.write_dataset(rows, sys.argv[2], format="parquet", max_rows_per_file=250_000, max_rows_per_group=250_000)"""
    python(split, customers(ROWS, suffix=".parquet"), folder)
    command = [*DM, "spark", folder, "--project", deployed(), "--out", fresh("spark-out")]
    report("dm spark, scores and drift, one machine", timed(command, repeats=1, ok=(0, 3)))


if __name__ == "__main__":
    for name in sys.argv[1:] or ("file", "pmml", "spark"):
        globals()[name]()
