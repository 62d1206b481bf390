"""Queries on the real engines, against the model that they were written from."""

import math
from datetime import date, datetime
from functools import cache

import numpy as np
import pyarrow as pa
import pytest
import sqlglot
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from dm_lib.core import expr
from dm_lib.core.db import connect
from dm_lib.core.errors import UserError
from dm_lib.core.expr import Const, If, Lookup, Ref, call, flag
from dm_lib.core.formula.parser import over, parse
from dm_lib.core.table import Column, Relation
from dm_lib.export.edges import edge_rows, parts
from dm_lib.export.sql import verify
from dm_lib.export.sql.dialects import DIALECTS, POSTGRES, SPARK
from dm_lib.export.sql.letters import texts
from dm_lib.export.sql.limits import terms
from dm_lib.export.sql.query import Source, comment, read_input, to_select
from dm_lib.export.sql.steps import Steps
from dm_lib.export.sql.values import Translator
from dm_lib.learn.combinations import Chain, Logged, Stacking, Voting
from dm_lib.learn.learners.boosting import Boosting
from dm_lib.learn.learners.forest import Forest
from dm_lib.learn.learners.splines import Splines
from dm_lib.learn.learners.tree import DecisionTree
from dm_lib.learn.registry import TECHNIQUES
from dm_lib.model.families.linear import Linear
from dm_lib.model.families.rules import Beliefs, Evidence
from dm_lib.model.families.trees import Tree, Trees
from dm_lib.model.model import Model, Provenance
from dm_lib.model.predictor import Calibration, Family, Narrowed, Weighted, families
from dm_lib.model.scored import score_columns
from dm_lib.model.task import ManyClasses, Regression, TwoClasses
from dm_lib.prepare.population import population_of
from dm_lib.prepare.recipe import FINISHING, FittedRecipe, fit_recipe
from dm_lib.prepare.step import Output, Transform
from tests.export import engines
from tests.ingest.test_database import PASSWORD, postgres  # noqa: F401
from tests.learn.examples import KINDS, examples, folds_of
from tests.prepare import contract
from tests.prepare.test_every_step import EXAMPLES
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


# Functions

CASED = [
    "North",
    " north\u00a0",
    "\u3000ÉTÉ",
    "été",
    "İstanbul",
    "\u0131i",
    "\u212aelvin",
    "Straße",
    "STRASSE",
]
CASED += ["ΟΔΟΣ", "οδος", "ЛЮДИ"]
PARTED = ["", " ", "a\t", "a--b---c", "-x-", "it's \\ ${x} 100%_", "😀a-b", "line\r\nbreak", None]
NUMERALS = ["12", " -1.5e3 ", "1_000", "1__0", "_1", ".5", "5.", "+7", "1e999", "1e-999", "0x1F", "1d", "inf"]
WORDS = [*CASED, *PARTED, *NUMERALS]
NUMBERS = [0.0, 0.5, -0.5, 2.5, -2.5, 0.49999999999999994, 7.0, -7.25, 800.0, -800.0, 1e15 + 0.5, 1e-7, None]
NUMBERS += [math.inf, math.nan, 0.1]
MOMENTS = [
    datetime(2024, 2, 29, 23, 59, 59, 999_999),
    datetime(1969, 12, 31, 0, 0, 1),
    datetime(2023, 10, 1),
    None,
]


def cycled(values, step=1):
    return [values[n * step % len(values)] for n in range(len(WORDS))]


CELLS = {
    "a": WORDS,
    "b": cycled(WORDS[:5], 2),
    "x": cycled(NUMBERS),
    "y": cycled([2.0, -3.0, 0.0, 0.5, None]),
    "n": cycled([7, -3, 0, 120_000_000, None, 2]),
    "seen": cycled(MOMENTS),
    "born": cycled([date(1901, 1, 6), date(2000, 12, 31), None]),
    "ok": cycled([True, False, None]),
}
FORMULAS = """
    x + y; x - y; -x; x * y; x / y; n / 2; length(a) / length(b); n % 4; x % 3; y % n; x ^ y; abs(x); sqrt(x);
    ln(x); exp(x); 1 / (1 + exp(x)); floor(x); round(x); round(x, 1); min(x, y, n); max(x, y); x = y; x <> y;
    x < y; x >= y; x > 0 and y > 0; x > 0 or not y > 0; missing(x); missing(x > 0); coalesce(x, y, 3);
    if(x > 0, a, b); if(x > 0, y > 0, n > 0); coalesce(x > 0, y > 0); (x > 0) = (y > 0); number(x > 0);
    text(x > 0); trim(a); lower(a); upper(a); length(a); a & b; a = "Été"; contains(a, "%_"); contains(a, "");
    starts_with(a, "İST"); replace(a, "-", "+"); piece(a, "--", 2); piece(a, "-", 1); piece(a, "-", 3);
    substring(a, 2, 3); year(seen); quarter(seen); month(seen); day(seen); weekday(seen); weekday(born);
    hour(seen); seen - born; seen > born; year(max(seen, born)); seen - date("2020-01-31"); number(a); text(n);
    ok = "true"; a = b; a < b; min(a, b); x % y; text(x); text(seen); year(date(a)); piece(a, b, n);
    substring(a, y, 2)"""
ONLY_DUCKDB = {"text(seen)", "year(date(a))", "piece(a, b, n)", "substring(a, y, 2)"}
REFUSED = {
    "duckdb": set(),
    "postgres": {*ONLY_DUCKDB, "x % y"},
    "spark": {*ONLY_DUCKDB, "text(x)"},
    "sqlite": {*ONLY_DUCKDB, "text(x)", "a = b", "a < b"},
}


def expressions(columns):
    made = {text.strip(): parse(text, columns).expr for text in FORMULAS.split(";")}
    many = tuple(sorted({*(f"k{n}" for n in range(650)), *filter(None, WORDS[::2])}, key=len))
    return made | {
        "sign": call("divide", call("sign", Ref("x")), call("sign", Ref("y"))),
        "many keys": Lookup(Ref("a"), many, tuple(map(float, range(len(many)))), None),
        "a key twice": Lookup(Ref("x"), (0.5, 7.0, 0.5), ("half", "seven", "never"), "other"),
        "bands": expr.Bands(Ref("x"), (0.1, 0.5), (1.0, 2.0, 3.0)),
        "sum": expr.Sum(1.0, (0.1, -3.0), (Ref("x"), call("abs", Ref("y")))),
        "nothing": call("add", If(call("is_null", Ref("x")), Const(None), Const(None)), Ref("y")),
        "deep": parse(" or ".join(f"(x = {n} and y > 0)" for n in range(12)), columns).expr,
    }


def written(db, dialect, rows, exprs):
    """A query with a column for each of those expressions that the dialect takes, and the others' names."""
    steps, outputs, refused = Steps(dialect), {}, set()
    raw = {column.name: read_input(steps, column, {}) for column in rows.columns}
    constants = texts(list(exprs.values())) | set(filter(None, WORDS))
    for place, (name, each) in enumerate(exprs.items()):
        try:
            translator = Translator(db, steps, constants)
            (value,) = translator.translate([each], raw)
            if translator.needs_every_letter:
                (value,) = Translator(db, steps, constants, True).translate([each], raw)
            outputs[f"c{place}"] = translator.counted(value).sql
        except UserError as refusal:
            assert dialect.label in str(refusal) and f"“{min(expr.reads(each))}”" in str(refusal)
            refused.add(name)
    return steps.select("people", [], outputs), refused


@on(EVERY)
def test_every_function_is_exact_or_refused(db, engine):
    rows = relation(db, CELLS)
    exprs = expressions(rows.columns)
    used = {part.function for each in exprs.values() for part in parts(each) if isinstance(part, expr.Call)}
    assert used == set(expr._SQL)
    engine.load("people", db.arrow(rows.query))
    query, refused = written(db, engine.dialect, rows, exprs)
    assert refused == REFUSED[engine.dialect.key]
    found, wrong = engine.run(query), {}
    for place, (name, each) in enumerate(exprs.items()):
        expected = [cell for (cell,) in db.rows(f"SELECT {over(rows, each)} FROM {rows.sql}")]
        pairs = zip(found.get(f"c{place}", expected), expected, strict=True)
        wrong[name] = [(a, b) for a, b in pairs if not (a == b or a == pytest.approx(b, rel=1e-15, abs=0))]
    assert not {name: pairs for name, pairs in wrong.items() if pairs}


def features(db, rows, *exprs):
    """A model that adds the expressions up."""
    outputs = tuple(Output(Column(f"f{n}", "number"), each) for n, each in enumerate(exprs))
    recipe = FittedRecipe(rows.columns, (Transform(outputs, rows.names),))
    return model_of(recipe, Linear(0.0, tuple(2.0**n for n in range(len(exprs))), (0.5,) * len(exprs)))


@on(QUICK)
def test_only_the_letters_that_matter_are_recased(db, engine):
    rows = relation(db, {"a": WORDS})
    tests = [
        call("equals", call("tidy", Ref("a")), Const(key)) for key in ("kelvin", "istanbul", "οδοσ", "été")
    ]
    model = features(db, rows, *map(flag, tests))
    assert {0.1 + 0.9 * 2**n for n in range(4)} <= set(agrees(db, engine, model, rows))
    assert "Ж" not in to_select(db, model, engine.dialect, Source("t"))


@on(["postgres"])
def test_two_columns_are_compared_by_every_letter(db, engine):
    rows = relation(db, {"a": ["ЖУК", "Ωμέγα", "x"], "b": ["жук", "ΩΜΈΓΑ", "y"]})
    model = features(db, rows, flag(parse("a = b", rows.columns).expr))
    assert agrees(db, engine, model, rows)[:3].tolist() == [1.0, 1.0, 0.1]


# The first example of each step that gives expressions.
STEPS = {type(step): step for step in EXAMPLES[::-1] if step.group in ("Clean", "Construct")}.values()


@cache
def after_step(step):
    with connect() as db:
        recipe = fit_recipe(db, [step, *FINISHING], contract.relation(db, contract.people(150))).recipe
    weights = np.random.default_rng(1).uniform(0.5, 1, len(recipe.origins)).tolist()
    return model_of(recipe, Linear(0.0, tuple(weights), (0.5,) * len(weights)))


@on(QUICK)
def test_every_step(db, engine):
    rows, refused = contract.relation(db, contract.people(60, seed=1)), []
    for step in STEPS:
        try:
            agrees(db, engine, after_step(step), rows)
        except UserError as refusal:
            assert "uses text (of" in str(refusal)
            refused.append(step.title)
    assert len(refused) <= 2 * (engine.dialect.key != "duckdb")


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


@pytest.mark.parametrize("key, reader", [("snowflake",) * 2, ("bigquery",) * 2, ("sqlserver", "tsql")])
def test_a_dialect_that_is_not_run_at_least_parses(db, key, reader):
    rows = relation(db, CELLS)
    query, refused = written(db, DIALECTS[key], rows, expressions(rows.columns))
    assert len(refused) <= 20 and not DIALECTS[key].tested
    model, _ = learned(db, "many classes", _BOOSTING.learn(examples("many classes", 120)).predictor)
    for text in (query, to_select(db, model, DIALECTS[key], Source("crm.people", ["id"]))):
        assert [type(each) for each in sqlglot.parse(text, reader)] == [sqlglot.exp.Select]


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
