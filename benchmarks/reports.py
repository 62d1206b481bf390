"""`dm report` on the demo and on a project of 1,000,000 rows, whole process: python benchmarks/reports.py"""

import subprocess
import tempfile
from pathlib import Path

from timing import DM, ROOT, WORK, customers, timed

OUTPUTS = [f"{name}.{suffix}" for name in ("report", "summary") for suffix in ("html", "pdf", "pptx")]


def main():
    source = customers(1_000_000, suffix=".parquet")
    makers = {
        "demo": ["demo"],
        "1M rows": ["train", source, "--target", "responded", "--learner", "logistic"],
    }
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        for label, maker in makers.items():
            project = Path(folder, label)
            subprocess.run([*DM, *maker, "--project", project], check=True, capture_output=True, cwd=ROOT)
            for name in [*OUTPUTS, "tables.xlsx"]:
                out, brief = Path(folder, name), ["--summary"] * name.startswith("summary")
                timing = timed([*DM, "report", "--project", project, "--out", out, *brief])
                print(f"{label:9}{name:14}{timing} {out.stat().st_size / 1024:6,.0f} kB written")


if __name__ == "__main__":
    main()
