"""Queries on the real engines, against the model that they were written from."""

import math
from functools import cache

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from dm_lib.core.errors import UserError
from dm_lib.core.expr import Const, Ref, call, flag
from dm_lib.core.table import Column
from dm_lib.export.edges import edge_rows
from dm_lib.export.sql import verify
from dm_lib.export.sql.dialects import DIALECTS, POSTGRES, SPARK
from dm_lib.export.sql.limits import terms
from dm_lib.export.sql.query import Source, comment, to_select
from dm_lib.learn.combinations import Chain, Logged, Stacking, Voting
from dm_lib.learn.learners.boosting import Boosting
from dm_lib.learn.learners.forest import Forest
from dm_lib.learn.learners.splines import Splines
from dm_lib.learn.learners.tree import DecisionTree
from dm_lib.learn.registry import TECHNIQUES
from dm_lib.model.families.linear import Linear
from dm_lib.model.families.rules import Beliefs, Evidence
from dm_lib.model.families.trees import Trees
from dm_lib.model.predictor import Family, Narrowed, Weighted, families
from dm_lib.prepare.population import population_of
from dm_lib.prepare.recipe import FittedRecipe
from dm_lib.prepare.step import Output, Transform
from tests.export import engines
from tests.export.querying import EVERY, QUICK, agrees, features, full_tree, model_of, on, relation
from tests.export.querying import engine as engine
from tests.ingest.test_database import postgres as postgres
from tests.learn.examples import KINDS, examples, folds_of

# Predictors

_SPLINES, _TREE, _BOOSTING = Splines(), DecisionTree(), Boosting(trees=8, learning_rate=0.2, leaves=6)
LEARNERS = [
    *(TECHNIQUES[name]() for name in ("rules", "scorecard", "bayes", "logistic", "linear")),
    *(_SPLINES, _TREE, _BOOSTING, DecisionTree(method="CHAID"), Forest("extra trees", trees=2)),
    *(TECHNIQUES["network"](units=3), TECHNIQUES["rbf"](centres=4), Logged((_SPLINES,))),
    *(Chain((_SPLINES, _BOOSTING)), Voting((_SPLINES, _TREE)), Stacking((_SPLINES, _TREE))),
]


@cache
def predictors(kind):
    rows, width = examples(kind, 120), max(2, len(KINDS[kind]))
    with threadpool_limits(1):
        settled = [folds_of(rows, 2).validated(each).learner for each in LEARNERS if kind in each.tasks]
        found = [Narrowed(each.learn(rows).predictor, tuple(each.reads(rows.columns))) for each in settled]
    sides = np.random.default_rng(0).random((3, 4, width)).tolist()
    return [*found, Beliefs(tuple(Evidence(3 + n, *map(tuple, each)) for n, each in enumerate(sides)))]


def learned(db, kind, predictor):
    """With its rows, of which those with a low `x1` or none are not eligible."""
    x = examples(kind, 120).features
    cells = {f"x{n}": x[:, n] for n in range(4)} | {
        "region": np.array(["n", "s", "e"])[x[:, 4:].argmax(axis=1)]
    }
    rows = relation(db, cells)
    flags = (Output(Column(key, "number"), flag(call("equals", Ref("region"), Const(key)))) for key in "nse")
    recipe = FittedRecipe(rows.columns, (Transform(tuple(flags), ("region",)),))
    return model_of(recipe, predictor, kind, population_of("x1 > -1", rows, "y")), rows


def test_every_family_but_neighbours_is_tried():
    tried = {type(each) for kind in KINDS for predictor in predictors(kind) for each in families(predictor)}
    assert {family.__name__ for family in set(Family.__args__) - tried} == {"Neighbours"}


@on(QUICK)
@pytest.mark.parametrize("kind", KINDS)
def test_every_learner(db, engine, kind):
    for predictor in predictors(kind):
        scores = agrees(db, engine, *learned(db, kind, predictor))
        assert 0 < np.isnan(scores).mean() < 0.5


@on(EVERY[-1:])
@pytest.mark.parametrize("kind", ["two classes", "many classes"])
def test_every_family_in_one_query(db, engine, kind):
    """Spark takes seconds over any query, so it gets the smallest predictor of each family, all at once."""
    by_size = sorted(predictors(kind), key=terms, reverse=True)
    members = tuple({type(next(families(each))): each for each in by_size}.values())
    agrees(db, engine, *learned(db, kind, Weighted(members, (1 / len(members),) * len(members))))


@on(QUICK)
def test_deep_bushy_and_many_trees_stay_within_the_engines_limits(db, engine):
    stumps = [full_tree(1, False)._replace(threshold=np.full(3, n / 1100)) for n in range(1100)]
    trees = Trees.of([full_tree(400, True), full_tree(10, False), *stumps])
    rows = relation(db, {"x": np.random.default_rng(0).random(300)})
    agrees(db, engine, model_of(FittedRecipe(rows.columns, ()), trees), rows)


def test_too_many_columns_are_refused(db):
    columns = tuple(Column(f"x{n}", "number") for n in range(1700))
    model = model_of(FittedRecipe(columns, ()), Linear(0.0, (1.0,) * 1700, (0.0,) * 1700))
    with pytest.raises(UserError, match="1,700 columns at once, and PostgreSQL allows 1,600"):
        to_select(db, model, POSTGRES, Source("t"))


@given(st.lists(st.floats(-1e30, 1e30).filter(lambda x: abs(x) > 1e-30), min_size=50, max_size=50))
def test_sqlite_reads_back_every_digit(values):
    cells = ", ".join(map(engines.Lite.dialect.number, values))
    assert list(engines.Lite().connection.execute(f"SELECT {cells}").fetchone()) == values


# Names, and the check

ODD = 'it\'s "a.b" `c` [0] \\ ; -- é'


@on(EVERY)
def test_users_text_stays_text(db, engine):
    level = "x'); DROP TABLE people; -- ${y} \\"
    rows = relation(db, {ODD: [level, "other"], "select": [1.0, 2.0], "Select_1": [3.0, 5.0]})
    model = features(db, rows, flag(call("equals", Ref(ODD), Const(level))), Ref("select"), Ref("Select_1"))
    assert agrees(db, engine, model, rows, table="inputs")[:2].tolist() == pytest.approx([13.6, 21.7])
    text = comment([f"{level}\nSELECT 1 \\", "*/ \r 1"]) + to_select(
        db, model, engine.dialect, Source("inputs", [ODD])
    )
    assert list(engine.run(text)) == [ODD, "score"]


def test_a_kept_column_gives_way_to_an_output(db):
    rows = relation(db, {"Score": [1.0]})
    query = to_select(
        db, features(db, rows, Ref("Score")), DIALECTS["duckdb"], Source("main.sample", ["Score"])
    )
    assert engines.Duck(db).run(query) == {"score_input": [1.0], "score": [1.0]}


def test_sqlite_takes_no_word_for_a_number_and_no_absent_column_for_a_string(db):
    engine, model = engines.Lite(), features(db, relation(db, {"x": [1.0]}), Ref("x"))
    query = to_select(db, model, engine.dialect, Source("t"))
    engine.load("t", pa.table({"x": ["2", " ", "n/a", "3 kg"]}))
    assert engine.run(query)["score"] == pytest.approx([1.9, 0.55, 0.55, 0.55])
    engine.load("t", pa.table({"other": [1]}))
    with pytest.raises(Exception, match="no such column"):
        engine.run(query)


def test_a_name_that_spark_would_expand_is_refused():
    with pytest.raises(UserError, match="as a variable"):
        SPARK.name("${x}")


def test_edge_rows_reach_what_real_rows_miss(db, monkeypatch):
    rows = relation(db, {"x": [0.1, 0.9]})
    stump = full_tree(1, False)
    model = model_of(FittedRecipe(rows.columns, ()), Trees.of([stump]))
    assert {None, 0.5, math.nextafter(0.5, 1)} <= {x for (x,) in db.rows(edge_rows(db, model, rows).query)}
    assert verify.verify(db, model, Source("t"), rows).difference == 0
    for slip in ({"threshold": np.nextafter(stump.threshold, 0)}, {"null_left": ~stump.null_left}):
        wrong = replace(model, predictor=Trees.of([stump._replace(**slip)]))
        monkeypatch.setattr(verify, "to_select", lambda db, _, *rest, m=wrong: to_select(db, m, *rest))
        with pytest.raises(UserError, match="differ from the model’s"):
            verify.verify(db, model, Source("t"), rows)
