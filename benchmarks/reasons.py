"""Reasons for many rows, for an additive model and for boosted trees, beside plain scoring."""

import sys
import tempfile
import time

from timing import ROOT, customers

sys.path.insert(0, str(ROOT))
from dm_lib.core.db import connect
from dm_lib.core.table import Relation
from dm_lib.explain.reasons import explained
from dm_lib.learn.learners.boosting import Boosting
from dm_lib.learn.learners.regression import Logistic
from dm_lib.project.data import Choice
from dm_lib.project.project import Project

ROWS = {"logistic": (10_000, 100_000), "boosting": (2_000, 20_000)}


def main():
    with tempfile.TemporaryDirectory() as folder, connect() as db:
        project = Project.open(folder, create=True)
        project.tables.import_file(customers(100_000), "customers")
        project.tables.describe("customers")
        design = project.data.choose_target(Choice("customers", "responded", key="customer_id")).body
        project.preparation.adopt()
        project.modeling.train((Logistic(), Boosting()))
        table, sample = project.tables.table("customers"), project.data.sample(design)
        for name, sizes in ROWS.items():
            model = project.modeling.model(project.modeling.candidate(name))
            for size in sizes:
                raw, start = Relation(f"(FROM {table.sql} LIMIT {size})", table.columns), time.perf_counter()
                model.score(db, raw)
                scored, cpu = time.perf_counter(), time.process_time()
                for batch in explained(db, model, sample, raw):
                    [list(map(str, own)) for own in batch.reasons()]
                print(
                    f"{name}, {len(model.inputs)} inputs, {size:>7,} rows: scores {scored - start:5.2f} s, reasons "
                    f"in words {time.perf_counter() - scored:5.2f} s ({time.process_time() - cpu:.2f} s of CPU)"
                )


if __name__ == "__main__":
    main()
