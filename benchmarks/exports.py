"""Exported SQL on real engines, by the size of the model. `python -m benchmarks.exports --help`."""

import time
from contextlib import ExitStack

import click
import numpy as np
from msgspec.structs import replace

from benchmarks.timing import DATA, DM, WORK, timed
from dm_lib.core.db import connect
from dm_lib.core.table import Relation
from dm_lib.export.sql.limits import terms
from dm_lib.export.sql.query import Source, to_select
from dm_lib.export.sql.verify import difference
from dm_lib.model.families.trees import Trees
from dm_lib.model.predictor import families
from dm_lib.project.project import Project
from tests.export import engines

PROJECT = WORK / "exports"
ROWS = 10_000
SPARK_SETTINGS = {"spark.driver.bindAddress": "127.0.0.1", "spark.ui.enabled": "false"}


def trained():
    """A boosting of 32-leaf trees on the adult table."""
    if not PROJECT.exists():
        file = DATA / "benchmark" / "adult_train.csv"
        learner = ["--learner", "boosting", "--set", "leaves=32"]
        timed([*DM, "train", file, "--project", PROJECT, "--target", "income", *learner], repeats=1)
    project = Project.open(str(PROJECT))
    candidate = project.modeling.require_selected()
    return project.modeling.model(candidate), project.data.sample(candidate.design)


def grown(model, splits):
    """The model's trees over and over. Their cuts and leaves differ, so that no engine can share the work."""
    trees, rng, made = next(families(model.predictor)).trees, np.random.default_rng(1), []
    for n in range(splits // 31):
        tree, nudge = trees[n % len(trees)], rng.uniform(0.99, 1.01)
        made.append(tree._replace(threshold=tree.threshold * nudge, value=tree.value * nudge * 3000 / splits))
    return replace(model, predictor=Trees.of(made))


def clocked(work, *arguments):
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def measure(db, engine, model, sample):
    query, writing = clocked(to_select, db, model, engine.dialect, Source("people", ["place"]))
    rows, seconds = Relation(f"({sample.query} LIMIT {ROWS})", sample.columns), []
    for count in (10, ROWS):
        engine.load("people", db.arrow(f"SELECT *, row_number() OVER () AS place FROM {rows.sql}", count))
        found, took = clocked(engine.run, query)
        seconds.append(took)
    scores = np.array(found["score"])[np.argsort(found["place"])]
    print(
        f"{engine.dialect.label:11}{terms(model.predictor):9,} splits {len(query) / 1e6:6.1f} MB  written in "
        f"{writing:4.1f} s  10 rows {seconds[0]:6.1f} s  {ROWS:,} rows {seconds[1]:6.1f} s  "
        f"difference {difference(scores, model.score(db, rows)):.0e}",
        flush=True,
    )
    return seconds[1]


@click.command()
@click.argument("dialects", nargs=-1, type=click.Choice(["duckdb", "sqlite", "postgres", "spark"]))
@click.option("--address", help="Of a PostgreSQL database in which the table “people” may be replaced.")
@click.option("--splits", multiple=True, default=[3_000, 10_000, 30_000, 100_000, 270_000])
@click.option(
    "--patience", default=30, help="An engine that takes this many seconds is given nothing larger."
)
def main(dialects, address, splits, patience):
    model, sample = trained()
    with connect() as db, ExitStack() as stack:
        for name in dialects or ("duckdb", "sqlite"):
            if name == "spark":
                from pyspark.sql import SparkSession

                session = SparkSession.builder.master("local[2]").config(map=SPARK_SETTINGS).getOrCreate()
                engine = engines.Spark(stack.enter_context(session))
            else:
                others = {"duckdb": lambda: engines.Duck(db), "sqlite": engines.Lite}
                engine = others[name]() if name in others else engines.Postgres(address)
            for size in splits:
                if measure(db, engine, grown(model, size), sample) > patience:
                    break


if __name__ == "__main__":
    main()
