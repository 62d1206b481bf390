"""Reasons and partial dependence of models that are small enough to work out by hand."""

from datetime import date

import numpy as np
import pytest

from dm_lib.core.errors import UserError
from dm_lib.core.expr import Const, Ref, call, flag
from dm_lib.core.table import Column
from dm_lib.explain import reasons
from dm_lib.explain.background import Background
from dm_lib.explain.dependence import dependence
from dm_lib.explain.reasons import explained
from dm_lib.model.families.linear import Linear
from dm_lib.model.model import Model, Provenance
from dm_lib.model.predictor import Calibration, Mapped, PerClass
from dm_lib.model.task import ManyClasses, Regression
from dm_lib.prepare.recipe import FittedRecipe
from dm_lib.prepare.step import Output, Transform
from tests.support import make_table

SPEND, REGION = Column("spend", "integer"), Column("it's region", "text")
NORTH = Output(Column("north", "number"), flag(call("equals", Ref(REGION.name), Const("North"))))
SAMPLE = {"spend": [10, 20, 20, 50], REGION.name: ["North", "South", "South", "South"], "w": [5, 1, 1, 1]}
LINE = Linear(1.0, (2.0, 8.0), (0.0, 0.0))
AMOUNT = Regression("y")


def model_of(predictor=LINE, outputs=(NORTH,), inputs=(SPEND, REGION), task=AMOUNT):
    recipe = FittedRecipe(inputs, (Transform(outputs, (REGION.name,)),))
    return Model(task, None, recipe, predictor, Calibration(), {}, Provenance("linear", 4, 0, {}))


@pytest.fixture
def explain(db, tmp_path):
    def run(model, spend, region):
        raw = make_table(tmp_path, {"IT'S REGION": region, "spend": spend})
        return list(explained(db, model, make_table(tmp_path, SAMPLE), raw))

    return run


def test_an_additive_model_gives_each_term_less_its_average(explain):
    (found,) = explain(model_of(), [412.5, 25, None], ["North", "South", "Elsewhere"])
    # Spend averages 25, and a quarter of the rows are in the North.
    np.testing.assert_allclose(found.effects, [[2 * 387.5, 6], [0, -2], [-50, -2]])
    np.testing.assert_allclose(found.effects.sum(axis=1), found.scores - (1 + 2 * 25 + 8 / 4))
    assert [[str(reason) for reason in own] for own in found.reasons(1)] == [
        ["spend is 412.5 (typical 20): raises the score"],
        ["it's region is South: lowers the score"],
        ["spend is missing (typical 20): lowers the score"],
    ]


def test_any_other_model_is_averaged_over_the_usual_values(explain):
    (found,) = explain(model_of(Mapped(Linear(0.0, (0.1, 1.0), (0.0, 0.0)), "exp", 99)), [30], ["North"])
    expected = np.exp(4) - np.exp([[2, 3, 3, 6], [4, 3, 3, 3]]).mean(axis=1)
    np.testing.assert_allclose(found.effects[0], expected)


def test_a_feature_of_two_inputs_is_made_again(explain):
    product = Output(Column("both", "number"), call("multiply", Ref("spend"), NORTH.expr))
    (found,) = explain(model_of(outputs=(product,)), [30.5, 40], ["North", "South"])
    np.testing.assert_allclose(found.effects, [[10 * 5.5, 8 * 30.5 * 0.75], [2 * 15, -8 * 40 / 4]])


def test_many_classes_explain_the_log_odds_of_the_positive_one(explain):
    flat = Linear(0.0, (0.0, 0.0), (0.0, 0.0))
    model = model_of(PerClass((flat, LINE, flat)), task=ManyClasses("y", "b", ("a", "b", "c")))
    np.testing.assert_allclose(explain(model, [30], ["North"])[0].effects, [[10, 6]])


def test_many_rows_come_in_order_in_batches(explain, monkeypatch):
    monkeypatch.setattr(reasons, "_CELLS_IN_A_BATCH", 200)
    batches = explain(model_of(), list(range(250)), ["South"] * 250)
    assert [len(batch.raw) for batch in batches] == [100, 100, 50]
    np.testing.assert_allclose(np.vstack([b.effects for b in batches])[:, 0], 2 * (np.arange(250) - 25))


def test_a_column_of_another_type_is_refused(explain):
    with pytest.raises(UserError, match="“spend” has the type text"):
        explain(model_of(), ["much"], ["North"])


def test_partial_dependence_averages_over_weighted_rows(db, tmp_path):
    model = model_of()
    background = Background.of(db, model, make_table(tmp_path, SAMPLE), "w")
    found = dependence(db, model, background, "spend")
    assert (found.values, background.typical) == ([10, 20, 50], {"spend": 10, REGION.name: "North"})
    np.testing.assert_allclose([*found.scores, found.when_missing], 1 + 2 * np.array([10, 20, 50, 0]) + 5)


def test_partial_dependence_follows_a_date(db, tmp_path):
    days = Output(Column("day", "number"), call("days", Ref("day")))
    model = model_of(outputs=(days, NORTH), inputs=(Column("day", "date"), REGION))
    sample = {"day": [date(1970, 1, n) for n in range(1, 31)], REGION.name: ["South"] * 30}
    found = dependence(db, model, Background.of(db, model, make_table(tmp_path, sample)), "day")
    np.testing.assert_allclose(found.scores, [1 + 2 * (day.day - 1) for day in found.values])
