"""Every document is held against the PMML schema, and scored by JPMML, an independent evaluator."""

import importlib.util
import os
from datetime import date, datetime
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from dm_lib.cli.modeling import train
from dm_lib.core.errors import UserError
from dm_lib.core.expr import _SQL
from dm_lib.core.table import Column, Relation
from dm_lib.export.edges import edge_rows
from dm_lib.export.markup.expressions import _FUNCTIONS
from dm_lib.export.pmml import to_pmml
from dm_lib.learn.learners.forest import Forest
from dm_lib.model.families.linear import Linear
from dm_lib.model.families.scaled import Kernel, Neighbours, Network
from dm_lib.model.model import Model, Provenance
from dm_lib.model.predictor import Calibration, PerClass, families
from dm_lib.model.scored import with_scores
from dm_lib.model.task import ManyClasses, Regression, TwoClasses
from dm_lib.prepare.population import population_of
from dm_lib.prepare.recipe import FINISHING, FittedRecipe, conform, fit_recipe
from dm_lib.prepare.steps.change_type import ChangeType
from dm_lib.prepare.steps.encode import Encode
from dm_lib.prepare.steps.formula import Formula
from dm_lib.project.project import Project
from tests.learn import test_learners
from tests.learn.examples import KINDS, examples
from tests.prepare.contract import OUTCOME, people, relation
from tests.prepare.test_every_step import EXAMPLES
from tests.support import need

pytestmark = pytest.mark.xdist_group("pmml")

TASKS = {
    "two classes": TwoClasses("bought", "yes", "no"),
    "many classes": ManyClasses("bought", "a", KINDS["many classes"]),
    "regression": Regression("bought"),
}


@pytest.fixture(scope="module")
def jpmml(java):
    """Gives the outputs of a document for a frame. It runs in a process of its own, on loopback."""
    need(importlib.util.find_spec("jpmml_evaluator"), "jpmml-evaluator is absent; install the extra “dev”")
    import jpmml_evaluator
    from jpmml_evaluator.py4j import Py4JBackend
    from lxml import etree
    from py4j.java_gateway import JavaGateway

    jars = [*Path(jpmml_evaluator.__file__).parent.glob("*/*.jar")]
    with ZipFile(next(jar for jar in jars if jar.match("pmml-model-[0-9]*"))) as archive:
        schema = etree.XMLSchema(etree.fromstring(archive.read("pmml.xsd")))
    quick = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    gateway = JavaGateway.launch_gateway(
        classpath=os.pathsep.join(map(str, jars)), javaopts=quick, die_on_exit=True
    )

    def evaluate(document, frame):
        schema.assertValid(etree.fromstring(document))
        evaluator = jpmml_evaluator.make_evaluator(document, backend=Py4JBackend(gateway)).verify()
        found = evaluator.evaluateAll(frame, nan_as_missing=False, parallelism=1)
        assert not set(found["errors"].dropna() if "errors" in found else ())
        return found

    yield evaluate
    gateway.shutdown()


def as_given(db, rows):
    cells = [[str(x) if isinstance(x, date) else x for x in row] for row in db.rows(rows.query)]
    return pd.DataFrame(cells, columns=rows.names, dtype=object)


def differing(ours, theirs, relative, absolute):
    if ours.dtype == float:
        return ~np.isclose(theirs.astype(float), ours, relative, absolute, equal_nan=True)
    return theirs.astype(object).fillna("(gap)") != ours.astype(object).fillna("(gap)")


def agree(jpmml, db, model, rows, renamed=str):
    """On the rows, and on edge rows made from them."""
    rows = conform(rows, model.inputs)
    rows = Relation(f"({rows.query} UNION ALL {edge_rows(db, model, rows).query})", rows.columns)
    given = as_given(db, rows).rename(columns=renamed)
    found = jpmml(to_pmml(model, "model"), given)
    scored = with_scores(db, rows, model.task, model.score(db, rows), model.population)
    expected = db.frame(scored.query)
    for column in scored.columns[len(rows.columns) :]:
        ours, theirs = expected[column.name], found[column.name]
        wrong = differing(ours, theirs, 1e-9, 1e-9)
        assert not wrong.any(), given.assign(ours=ours, theirs=theirs)[wrong].head(3).to_dict("records")


def model_of(recipe, predictor, task=TASKS["regression"], population=None):
    offsets = (0.1, -0.2, 0.3) if isinstance(task, ManyClasses) else (0.1,)
    return Model(task, population, recipe, predictor, Calibration(0.9, offsets), {}, Provenance("", 0, 0, {}))


def summing(db, steps, rows, **options):
    """A model in whose score every feature counts, on a scale where its last digits show."""
    recipe = fit_recipe(db, [*steps, *FINISHING], rows).recipe
    features = db.frame(recipe.apply(rows).query)
    weights = np.random.default_rng(0).uniform(1, 2, features.shape[1]) / (
        1 + features.abs().median().fillna(0)
    )
    return model_of(recipe, Linear(0.0, tuple(weights), (-7.0,) * len(weights)), **options)


@pytest.mark.parametrize("learner, kind", test_learners.CASES, ids=lambda each: getattr(each, "label", each))
def test_every_learner_agrees_or_is_refused_by_name(jpmml, db, learner, kind):
    given = examples(kind, 200, formulas=learner.formulas)
    given = given.narrowed(learner.reads(given.columns))
    predictor = test_learners.train(learner, given)[1].predictor
    rows = relation(db, pd.DataFrame(given.features[:60]).add_prefix("x"))
    model = model_of(FittedRecipe(rows.columns, ()), predictor, TASKS[kind])
    if any(isinstance(family, Network | Kernel | Neighbours) for family in families(predictor)):
        with pytest.raises(UserError, match=r"the model “mine”: it uses .*(network|kernel|neighbours)"):
            to_pmml(model, "mine")
    else:
        agree(jpmml, db, model, rows)


def test_too_many_tree_nodes_are_refused(monkeypatch):
    monkeypatch.setattr("dm_lib.export.markup.chain.MOST_NODES", 10)
    given = examples("regression", 200)
    inputs = tuple(Column(column.name, "number") for column in given.columns)
    with pytest.raises(UserError, match="the model “mine”: it uses over 10 tree nodes"):
        to_pmml(model_of(FittedRecipe(inputs, ()), Forest(trees=10).learn(given).predictor), "mine")


# A step that only selects leaves no expression behind, so one of each such group serves.
CHANGING = list({step.group if "Select" in step.group else step: step for step in EXAMPLES}.values())


@pytest.mark.parametrize("step", CHANGING, ids=lambda step: step.describe())
def test_every_step_agrees(jpmml, db, step):
    rows = relation(db, people(150))
    agree(jpmml, db, summing(db, [step], rows), Relation(f"(FROM {rows.sql} LIMIT 40)", rows.columns))


NUMBERS = [0.0, -0.0, 0.5, -0.5, 0.49999999999999994, 2.5, -7.0, 0.1, 1 / 3, 1e-5, -1e-20, 1234.5, 1e15, 3e16]
TEXTS = [
    "ΟΔΟΣ",
    "İß",
    " a\u00a0",
    "a\t",
    "a\n",
    "😀.é",
    "a.b.c",
    "$1\\",
    "",
    "1_000",
    " -1.5e3 ",
    ".5",
    "0x1F",
    "inf",
]
MOMENTS = [
    datetime(*parts)
    for parts in [
        (1900, 3, 1),
        (1969, 12, 31, 23, 59, 59, 500),
        (2000, 2, 29, 12, 0, 10),
        (2100, 12, 31, 0, 1),
    ]
]
WRITTEN = [
    *(
        "2024-2-29",
        "2023-02-29",
        "1900/1/31 3:04",
        "2024-13-01",
        "1969-12-31T23:59:59.1234567Z",
        "2024-01-02 24:00:00",
    ),
    *(
        "2024-01-02 03:04:60",
        "2024-01-02 03:04:05+02:00",
        "2024-01-02 03",
        "2024-01/02",
        "31.01.2024",
        "soon",
        "2024-01-02 03:04:05\t",
    ),
]
FORMULAS = [
    "date(w) - date('2000-01-01')",
    *(
        "a / b",
        "min(a, 9e15) % 7",
        "a ^ b",
        "sqrt(a)",
        "ln(a)",
        "exp(a)",
        "floor(a)",
        "round(a)",
        "round(a, 1)",
    ),
    *("min(a, b)", "max(a, b, 0)", "coalesce(a, b)", "text(a + 0)", "a = b", "a < b", "a >= b"),
    *("text(a > 0 and b > 0)", "text(a > 0 or b > 0)", "text(not a > 0)", "if(a > 0, s, t)", "missing(s)"),
    *("lower(s)", "upper(s)", "trim(s)", "length(s)", "s & t", "s = t", "number(s)", "s = 'οδοσ'"),
    *("contains(s, t)", "starts_with(s, t)", "contains(s, '.')", "replace(s, t, '$1')", "replace(s, '.', t)"),
    *("piece(s, '.', 1)", "piece(s, '.', 3)", "substring(s, 2, 2)", "substring(s, i, j)"),
    *(f"{part}(at)" for part in ("year", "quarter", "month", "day", "weekday", "hour", "text")),
    *("at - date('2000-01-01')", "text(max(at, date('2000-01-01')))", "text(on)", "flag & s"),
]


def test_every_function_agrees_on_awkward_values(jpmml, db):
    """Each formula's result is read back from its own field, and must be the very same."""
    assert _FUNCTIONS.keys() == _SQL.keys()
    rng, pools = (
        np.random.default_rng(0),
        {
            "ab": NUMBERS,
            "st": TEXTS,
            "w": WRITTEN,
            "ij": range(-7, 8),
            ("at",): MOMENTS,
            ("flag",): [True, False],
        },
    )
    frame = pd.DataFrame(
        {name: rng.choice([*pool, None], 600).tolist() for names, pool in pools.items() for name in names}
    )
    rows = relation(db, frame.assign(on=frame["at"].dt.date))
    steps = [Formula(f"f{n}", formula) for n, formula in enumerate(FORMULAS)]
    recipe = fit_recipe(db, steps, rows).recipe
    expected = db.frame(recipe.apply(rows).query)
    document = to_pmml(
        model_of(recipe, Linear(0.0, (0.0,) * expected.shape[1], (0.0,) * expected.shape[1])), "model"
    )
    root = ElementTree.fromstring(document)
    derived = {each.get("name"): each for each in root.iterfind(".//{*}DerivedField")}
    shown = "".join(
        f'<OutputField name="shown {step.name}" dataType="{derived[step.name].get("dataType")}" optype="categorical"'
        f' feature="transformedValue"><FieldRef field="{step.name}"/></OutputField>'
        for step in steps
    )
    found = jpmml(document.replace(b"</Output>", f"{shown}</Output>".encode(), 1), as_given(db, rows))
    wrong = {}
    for step in steps:
        ours, theirs = expected[step.name], found[f"shown {step.name}"]
        if (differs := differing(ours, theirs, 1e-15, 0)).any():
            wrong[step.formula] = frame.assign(ours=ours, theirs=theirs)[differs].head(2).to_dict("records")
    assert not wrong, str(wrong)


@pytest.mark.parametrize("order, spelling", [("day first", "%d/%m/%Y %H:%M"), ("year first", "%Y.%m.%d")])
def test_dates_that_a_step_reads_from_text_agree(jpmml, db, order, spelling):
    written = [*people(60).seen.dt.strftime(spelling), *WRITTEN, "01/02/2024 3:00 PM", "1/2/24"]
    rows = relation(db, pd.DataFrame({"seen": written}))
    agree(jpmml, db, summing(db, [ChangeType(("seen",), "date", order=order)], rows), rows)


@pytest.mark.parametrize("kind", TASKS)
def test_a_row_that_is_not_eligible_has_no_score_and_says_why(jpmml, db, kind):
    rows = relation(db, pd.DataFrame(examples(kind, 60).features[:, :4]).add_prefix("x"))
    line = Linear(0.0, (1.0, -1.0, 0.5), (0.0,) * 3)
    predictor = PerClass(
        (line, replace(line, intercept=1.0, weights=(0.0,) * 3), Linear(0.0, (0.0, 2.0, 0.0), line.fill))
    )
    model = model_of(
        FittedRecipe(rows.columns[:3], ()),
        predictor if kind == "many classes" else line,
        TASKS[kind],
        population_of("x3 < 0.5 and x0 > -1", rows, None),
    )
    agree(jpmml, db, model, rows)


def test_names_and_levels_stay_text_and_clashes_are_settled_as_in_a_scored_file(jpmml, db):
    odd = '<a b="&amp;">]]>\'\t\r\n'
    levels = [odd, "a\x1ab", " padded ", "<!--", "é", "NaN", *map(str, range(29))]
    frame = pd.DataFrame(
        {odd + "x": levels * 5, "few": (levels[:5] * 35), "Score": np.arange(175.0), "margin 1": 1}
    )
    rows = relation(db, frame.assign(**{OUTCOME: np.arange(175) % 7 % 2 * 1.0}))
    model = summing(db, [Encode(ignore_case=False)], rows, task=TwoClasses(odd, odd, "<no>"))
    agree(jpmml, db, model, rows, renamed={"Score": "score_input"})
    assert ElementTree.fromstring(to_pmml(model, odd + "\0"))[-1].get("modelName") == odd + " "


def test_what_pmml_cannot_say_is_refused_with_its_step(db):
    rows = relation(db, pd.DataFrame({"x": [1.0, 2.0], "s": ["a\1", "b"]}))
    for steps, population, message in [
        ([Formula("left", "x % 0.1")], "", "the step that makes “left”: it uses a remainder"),
        ([], "s < 'b'", "the population filter: it uses a comparison of text"),
        ([], "contains(s, '\1')", "it uses a control character"),
    ]:
        with pytest.raises(UserError, match=message):
            to_pmml(summing(db, steps, rows, population=population_of(population, rows, None)), "model")


@pytest.mark.parametrize(
    "file, target",
    [("Telco-Customer-Churn.csv", "Churn"), ("penguins.csv", "species"), ("bike-day.csv", "casual")],
)
def test_the_automatic_model_agrees_on_real_rows(jpmml, db, shared_data, tmp_path, file, target):
    arguments = [
        str(shared_data / file),
        "--project",
        str(tmp_path / "p"),
        "--target",
        target,
        "--seconds",
        "1",
    ]
    result = CliRunner().invoke(train, arguments, catch_exceptions=False)
    assert result.exit_code == 0
    project = Project.open(str(tmp_path / "p"))
    (table,) = project.tables.all().values()
    agree(
        jpmml,
        db,
        project.modeling.model(project.modeling.selected),
        Relation(f"(FROM {table.sql} LIMIT 150)", table.columns),
    )
