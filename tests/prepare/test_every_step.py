from contextlib import suppress

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dm_lib.core.db import connect
from dm_lib.core.errors import UserError
from dm_lib.prepare.recipe import FINISHING, fit_recipe
from dm_lib.prepare.recipe_file import RecipeFile
from dm_lib.prepare.registry import STEPS, AnyStep
from dm_lib.prepare.steps.exclude import Exclude
from dm_lib.prepare.steps.formula import Formula
from tests.prepare import contract, test_clean, test_construct, test_sampling, test_selection

EXAMPLES = [
    *(
        step
        for module in (test_clean, test_construct, test_sampling, test_selection)
        for step in module.EXAMPLES
    ),
    Exclude((contract.AWKWARD, "REGION")),
    Exclude(("x", "born", "code"), derived=False),
]


def test_every_step_has_an_example():
    assert {type(step) for step in EXAMPLES} == set(STEPS)


@pytest.mark.parametrize("step", EXAMPLES, ids=lambda step: step.describe())
def test_contract(step):
    contract.check(step)
    assert msgspec.json.decode(msgspec.json.encode(step), type=AnyStep) == step
    file = RecipeFile(format=1, steps=(step,))
    assert RecipeFile.decode(file.encode(), "recipe.yaml") == file


@given(st.lists(st.sampled_from(EXAMPLES), min_size=2, max_size=5))
def test_steps_in_any_order_replay_to_the_features_that_were_trained_on(steps):
    with connect() as db, suppress(UserError):
        rows = contract.relation(db, contract.people(200))
        prepared = fit_recipe(db, [*steps, *FINISHING], rows)
        replayed = prepared.recipe.apply(rows)
        assert replayed.columns == prepared.rows.columns
        assert {column.type for column in replayed.columns} == {"number"} and len(
            db.rows(replayed.query)
        ) == 200


@pytest.mark.parametrize(("derived", "expected"), [(False, ["b", "double"]), (True, ["b"])])
def test_a_column_that_is_used_and_then_excluded_is_no_feature(derived, expected):
    frame = contract.people()[["x", "y"]].set_axis(["a", "b"], axis=1)
    steps = [Formula("double", "a * 2"), Exclude(("a",), derived=derived)]
    assert list(contract.prepared(steps, frame, new=frame)) == expected
