"""Formulas and steps as SQL on the real engines, against what scoring makes of them."""

import math
from datetime import date, datetime
from functools import cache

import numpy as np
import pytest
import sqlglot

from dm_lib.core import expr
from dm_lib.core.db import connect
from dm_lib.core.errors import UserError
from dm_lib.core.expr import Const, If, Lookup, Ref, call, flag
from dm_lib.core.formula.parser import over, parse
from dm_lib.export.edges import parts
from dm_lib.export.sql.dialects import DIALECTS
from dm_lib.export.sql.letters import texts
from dm_lib.export.sql.query import Source, read_input, to_select
from dm_lib.export.sql.steps import Steps
from dm_lib.export.sql.values import Translator
from dm_lib.model.families.linear import Linear
from dm_lib.model.families.trees import Trees
from dm_lib.model.predictor import PerClass
from dm_lib.prepare.recipe import FINISHING, FittedRecipe, fit_recipe
from tests.export.querying import EVERY, QUICK, agrees, features, full_tree, model_of, on, relation
from tests.export.querying import engine as engine
from tests.ingest.test_database import postgres as postgres
from tests.prepare import contract
from tests.prepare.test_every_step import EXAMPLES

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


@pytest.mark.parametrize("key, reader", [("snowflake",) * 2, ("bigquery",) * 2, ("sqlserver", "tsql")])
def test_a_dialect_that_is_not_run_at_least_parses(db, key, reader):
    rows = relation(db, CELLS)
    query, refused = written(db, DIALECTS[key], rows, expressions(rows.columns))
    assert len(refused) <= 20 and not DIALECTS[key].tested
    stumps = Trees.of([full_tree(2, False)])
    model = model_of(FittedRecipe(rows.columns[2:3], ()), PerClass((stumps,) * 3), "many classes")
    for text in (query, to_select(db, model, DIALECTS[key], Source("crm.people", ["id"]))):
        assert [type(each) for each in sqlglot.parse(text, reader)] == [sqlglot.exp.Select]
