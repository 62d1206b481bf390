"""A recipe's preview on a table of 1,000,000 rows, through the library: python benchmarks/preview.py"""

import sys
import tempfile
import time

from timing import ROOT, WORK, customers

sys.path.insert(0, str(ROOT))
from dm_lib.prepare.recipe_file import RecipeFile
from dm_lib.project.data import Choice
from dm_lib.project.project import Project


def main():
    source = customers(1_000_000, suffix=".parquet")
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        project = Project.open(folder, create=True)
        project.tables.import_file(source, "customers")
        start = time.perf_counter()
        project.data.choose_target(Choice("customers", "responded", key="customer_id"))
        print(f"{'choosing the target':22}{time.perf_counter() - start:.2f} s")
        ten = RecipeFile.read(ROOT / "benchmarks" / "ten_steps.yaml").steps
        for label, steps in {"the suggestion": project.preparation.suggestion(), "ten steps": ten}.items():
            start = time.perf_counter()
            project.preparation.preview(steps)
            print(f"{label:22}{time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    main()
