import os
import shutil
import tempfile
import uuid
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dm_lib.core.table import Column, Table

TYPES = {
    pa.int64(): "integer",
    pa.float64(): "number",
    pa.string(): "text",
    pa.bool_(): "boolean",
    pa.date32(): "date",
    pa.timestamp("us"): "timestamp",
}


def need(present, reason):
    """Skip for a user who lacks something; fail in CI, which must have it."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def make_table(folder, columns):
    """A Table from a dictionary of lists or arrays."""
    data = pa.table(columns)
    path = folder / f"{uuid.uuid4().hex}.parquet"
    pq.write_table(data, path)
    return Table.at(path, [Column(field.name, TYPES[field.type]) for field in data.schema], len(data))


def customers(rows=1200, seed=0):
    """Generated customers, whose response depends on `spend`, `region` and whether `age` is missing."""
    rng = np.random.default_rng(seed)
    spend, no_age = rng.lognormal(4, 0.7, rows).round(2), rng.random(rows) < 0.1
    region = rng.choice(["North", "South", "East"], rows)
    logit = 1.6 * (np.log(spend) - 4) + 0.9 * (region == "North") + no_age - 1.8
    return pd.DataFrame(
        {
            "id": [f"C{seed}-{n:05}" for n in range(rows)],
            "spend": spend,
            "age": pd.Series(rng.integers(18, 90, rows), dtype="Int64").mask(no_age),
            "region": region,
            "shop": [f"shop {n}" for n in rng.integers(0, 30, rows)],
            "bought": np.where(rng.random(rows) < 1 / (1 + np.exp(-logit)), "yes", "no"),
        }
    )


def saved(frame, path, **options):
    frame.to_csv(path, index=False, **options)
    return path


def delivered(frame, path, **options):
    from dm_lib.project.intake import Delivery

    return Delivery(str(saved(frame, path, **options)))


def learners(*names):
    from dm_lib.learn.registry import learner_named

    return tuple(learner_named(name)() for name in names)


def trained(folder, frame, learner="logistic", key="id", **choices):
    """A project with one run on the frame, whose target is `bought`."""
    from dm_lib.project.data import Choice
    from dm_lib.project.project import Project

    project = Project.open(str(folder), create=True)
    project.tables.import_file(saved(frame, folder.with_suffix(".csv")), "people")
    project.tables.describe("people")
    project.data.choose_target(Choice("people", "bought", key=key, **choices))
    project.preparation.adopt()
    project.modeling.train(learners(*learner.split()))
    return project


@cache
def _trained_once(learner, rows):
    keeper = tempfile.TemporaryDirectory()
    return keeper, trained(Path(keeper.name, "p"), customers(rows), learner).folder


def usual_project(folder, learner="logistic", rows=1200):
    """A copy of `trained(folder, customers(rows), learner)`, for a test that is not about training."""
    from dm_lib.project.project import Project

    _, original = _trained_once(learner, rows)
    shutil.copytree(original, folder)
    shutil.copy(original.with_suffix(".csv"), folder.with_suffix(".csv"))
    return Project(folder)


def scores_of(project, frame, folder, model=None):
    candidate = project.modeling.candidate(model) if model else project.deployments.scorer
    project.scoring.score_file(candidate, delivered(frame, folder / "new.csv"), folder / "scored.parquet")
    return pq.read_table(folder / "scored.parquet")["score"].to_numpy()
