"""The rows that the words describe are the rows that the condition selects."""

import re
from datetime import date, timedelta
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from dm_lib.core.db import connect
from dm_lib.core.rounding import roundest
from dm_lib.core.table import DRAW, OUTCOME, ROW, Column, Relation
from dm_lib.explain.wording import Wording
from dm_lib.model.families.rules import Condition
from dm_lib.model.model import matrices
from dm_lib.prepare.recipe import FINISHING, fit_recipe
from dm_lib.prepare.steps.bin import Bin
from dm_lib.prepare.steps.encode import Encode
from dm_lib.prepare.steps.formula import Formula
from dm_lib.prepare.steps.impute import Impute
from dm_lib.prepare.steps.scale import Scale

rng = np.random.default_rng(0)
ROWS = 400
TYPES = {"age": "integer", "spend": "number", "region": "text", "joined": "date"}
RAW = {
    "age": [None if n % 9 == 0 else int(rng.integers(18, 70)) for n in range(ROWS)],
    "spend": rng.lognormal(8, 1.5, ROWS).round(2).tolist(),
    "region": rng.choice(["North", "north ", "South", "East", "West", "Isles", None], ROWS).tolist(),
    "joined": [date(2020, 1, 1) + timedelta(int(n)) for n in rng.integers(0, 900, ROWS)],
}
RECIPES = {
    "none": [],
    "imputed and scaled": [Impute(), Scale()],
    "binned": [Bin(("age", "spend"))],
    "codes": [Encode(("age",), "one-hot"), Encode(("region",), "target rate")],
    "logged": [Formula("logged", "ln(spend)")],
}


def worded(steps):
    working = {ROW: range(ROWS), DRAW: range(ROWS), OUTCOME: [n % 3 // 2 * 1.0 for n in range(ROWS)]}
    raw = Relation("raw", tuple(Column(*each) for each in TYPES.items()))
    with connect() as db:
        db.register("raw", pa.table(RAW | working))
        recipe = fit_recipe(db, [*steps, *FINISHING], raw, classes=("no", "yes")).recipe
        features = np.concatenate([*matrices(db, recipe.apply(raw))])
        return Wording.of(db, SimpleNamespace(recipe=recipe), raw), features, list(recipe.origins)


def described(phrase, raw=RAW):
    """Read the English back, with no help from the code that wrote it."""
    name, words = phrase.split(" is ")
    read = {"region": lambda text: text.strip().lower(), "joined": str}.get(
        name, lambda text: float(text.replace(",", ""))
    )
    tests = {
        "under": "__lt__",
        "before": "__lt__",
        "at most": "__le__",
        "over": "__gt__",
        "at least": "__ge__",
    }

    def meets(x, span):
        span = re.sub(
            "(.*) to (.*)", r"at least \1 and at most \2", re.sub("(.*)_later", r"at least \1", span)
        )
        bounds = (
            re.fullmatch(f"(?:({'|'.join(tests)}) )?(.*)", part).groups() for part in span.split(" and ")
        )
        return all(getattr(x, tests.get(how, "__eq__"))(read(limit)) for how, limit in bounds)

    def holds(value):
        if value is None or words in ("missing", "anything", "not missing", "none of the values seen"):
            if value is None:
                return words == "anything" or ("missing" in words and words != "not missing")
            return words in ("anything", "not missing")
        spans = re.sub("^(missing or |known and )|, or missing$", "", words).replace(" or later", "_later")
        met = any(meets(read(str(value)), span) for span in re.split(", | or ", spans.removeprefix("not ")))
        return met != spans.startswith("not ")

    return np.array([holds(value) for value in raw[name]])


@pytest.mark.parametrize("recipe", RECIPES)
def test_the_words_describe_the_rows_that_the_conditions_select(recipe):
    (wording, features, _), rng = worded(RECIPES[recipe]), np.random.default_rng(1)

    def condition():
        n = int(rng.integers(features.shape[1]))
        low, high = np.sort(rng.choice(np.nan_to_num(features[:, n]), 2))
        return Condition(n, *[(low, None), (None, high), (low, high)][rng.integers(3)], rng.random() < 0.5)

    for _ in range(40):
        one, *more = conditions = [condition() for _ in range(3)]
        phrase = wording.within(one.feature, one.low, one.high, one.missing)
        assert (described(phrase) == one.holds(features)).all(), phrase
        phrases = wording.together([one.opposite, *more])
        selected = np.all([each.holds(features) != (each is one) for each in conditions], axis=0)
        assert (np.all([np.ones(ROWS, bool), *map(described, phrases)], axis=0) == selected).all(), phrases


def test_conditions_on_one_column_are_merged():
    wording, _, names = worded([Impute()])
    age, east, north = (names.index(name) for name in ("age", "region = east", "region = north"))
    clauses = [
        Condition(age, 29.5),
        [Condition(east, 0.5), Condition(north, 0.5)],
        Condition(age, None, 55.5),
    ]
    assert wording.together(clauses) == ["age is 30 to 55, or missing", "region is East or North"]
    assert wording.within(east, -np.inf, 0.5, True) == "region is missing or not East"


def test_a_feature_of_several_inputs_keeps_its_name():
    wording, features, names = worded([Formula("ratio", "spend / age")])
    x = features[:, names.index("ratio")]
    words, cut = wording.within(names.index("ratio"), 123.456, np.inf, False).rsplit(" ", 1)
    assert words == "ratio is over" and len(cut) <= 5 and ((x > float(cut)) == (x > 123.456)).all()


@pytest.mark.parametrize(
    "low, high, cut",
    [(29, 30, 30), (0.123, 0.31, 0.2), (-3, 2, 0), (1234.5, 1301, 1300), (-17.2, -16.9, -17)],
)
def test_cuts_are_as_round_as_the_values_allow(low, high, cut):
    assert roundest(low, high) == cut
