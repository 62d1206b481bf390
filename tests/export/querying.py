"""Small models, and running their queries on each engine."""

import numpy as np
import pyarrow as pa
import pytest

from dm_lib.core.table import Column, Relation
from dm_lib.export.sql import verify
from dm_lib.export.sql.query import Source, to_select
from dm_lib.model.families.linear import Linear
from dm_lib.model.families.trees import Tree
from dm_lib.model.model import Model, Provenance
from dm_lib.model.predictor import Calibration
from dm_lib.model.scored import score_columns
from dm_lib.model.task import ManyClasses, Regression, TwoClasses
from dm_lib.prepare.recipe import FittedRecipe
from dm_lib.prepare.step import Output, Transform
from tests.export import engines
from tests.ingest.test_database import PASSWORD
from tests.support import TYPES

QUICK = ["duckdb", "sqlite", "postgres"]
EVERY = [*QUICK, pytest.param("spark", marks=pytest.mark.xdist_group("spark"))]
TASKS = {
    "two classes": TwoClasses("y", "yes", "no"),
    "many classes": ManyClasses("y", "a", ("a", "B's", "c`d")),
    "regression": Regression("y"),
}


@pytest.fixture
def engine(request, db):
    if request.param == "postgres":
        made = engines.Postgres(request.getfixturevalue("postgres"), password=PASSWORD)
        request.addfinalizer(made.connection.close)
        return made
    if request.param == "spark":
        return engines.Spark(request.getfixturevalue("spark").newSession())
    return engines.Duck(db) if request.param == "duckdb" else engines.Lite()


def on(names):
    return pytest.mark.parametrize("engine", names, indirect=True)


def relation(db, columns):
    table = pa.table(columns)
    db.register("cells", table)
    db.run("CREATE OR REPLACE TABLE sample AS FROM cells")
    return Relation("sample", tuple(Column(field.name, TYPES[field.type]) for field in table.schema))


def model_of(recipe, predictor, kind="regression", population=None):
    calibration = Calibration(0.9, (0.1, 0.0, -0.2) if kind == "many classes" else (0.1,))
    return Model(TASKS[kind], population, recipe, predictor, calibration, {}, Provenance("", 0, 0, {}))


def agrees(db, engine, model, sample, table="people"):
    """On the sample and its edge rows."""
    rows, _ = verify.trial_rows(db, model, sample)
    engine.load(table, db.arrow(f"SELECT *, rowid AS place FROM {rows.sql}"))
    found = engine.run(
        to_select(db, model, engine.dialect, Source(engines.Duck.dialect.name(table), ["place"]))
    )
    order, expected = np.argsort(found["place"]), model.score(db, rows)
    scores = np.array([found[column.name] for column in score_columns(model.task)], float).T[order]
    assert verify.difference(scores, expected) <= 1e-9
    if isinstance(model.task, ManyClasses):
        likeliest = [None if np.isnan(row[0]) else model.task.classes[row.argmax()] for row in expected]
        assert [found["prediction"][place] for place in order] == likeliest
    return expected


def features(db, rows, *exprs):
    """A model that adds the expressions up."""
    outputs = tuple(Output(Column(f"f{n}", "number"), each) for n, each in enumerate(exprs))
    recipe = FittedRecipe(rows.columns, (Transform(outputs, rows.names),))
    return model_of(recipe, Linear(0.0, tuple(2.0**n for n in range(len(exprs))), (0.5,) * len(exprs)))


def full_tree(depth, chain):
    """A perfect tree that cuts 0 to 1 into equal parts, or with `chain` one that only ever splits to the left."""
    count = 2 * depth + 1 if chain else 2 ** (depth + 1) - 1
    node = np.arange(count)
    if chain:
        inner, left, cut = (node % 2 == 0) & (node < count - 1), node + 2, 1 - (node + 1) / count
        right = node + 1
    else:
        level = 2 ** np.log2(node + 1).astype(int)
        inner, left, cut = node < count // 2, 2 * node + 1, (node + 1.5 - level) / level
        right = left + 1
    children = (np.where(inner, side, node) for side in (left, right))
    return Tree(np.zeros(count), cut, node % 3 == 0, *children, np.sin(node))
