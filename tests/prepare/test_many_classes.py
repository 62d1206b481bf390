"""Steps that read the outcome must not take a class's place for an amount."""

from collections import Counter

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from dm_lib.core.errors import UserError
from dm_lib.core.table import DRAW, OUTCOME, Relation
from dm_lib.prepare.recipe import fit_recipe
from dm_lib.prepare.sampling.balance import Balance
from dm_lib.prepare.sampling.progressive import ProgressiveSample
from dm_lib.prepare.sampling.stratified import StratifiedSample
from dm_lib.prepare.selection.embedded import ModelSelect
from dm_lib.prepare.selection.filters import FilterColumns
from dm_lib.prepare.selection.search import SearchColumns
from dm_lib.prepare.steps.bin import Bin
from dm_lib.prepare.steps.encode import Encode
from tests.support import make_table

CLASSES, ROWS = ("a", "b", "c"), 3000
RNG = np.random.default_rng(0)
PLACE = RNG.permutation([0] * 600 + [1] * 1800 + [2] * 600)
# The first two single out the middle class, and so leave the mean place at 1 everywhere.
COLUMNS = {
    "size": ((PLACE == 1) * 2 + RNG.normal(size=ROWS)).round(2),
    "shop": np.where((PLACE == 1) ^ (RNG.random(ROWS) < 0.15), "x", "y"),
    "weak": PLACE * 0.15 + RNG.normal(size=ROWS),
}


@pytest.fixture
def fitted(db, tmp_path):
    def fit(step, outcome=PLACE, classes=CLASSES):
        table = make_table(tmp_path, COLUMNS | {OUTCOME: outcome * 1.0, DRAW: np.arange(ROWS) * 7919})
        rows = Relation(table.numbered.sql, table.columns[:3])
        return fit_recipe(db, [step], rows, classes=classes)

    return fit


def sizes(db, prepared):
    found = Counter(db.arrays(f"SELECT {OUTCOME} FROM {prepared.rows.sql}")[0])
    return [found[place] for place in range(3)]


@pytest.mark.parametrize(
    "step",
    [
        *(
            FilterColumns(method=m, top=2)
            for m in ("information gain", "KL divergence", "chi-square", "correlation")
        ),
        *(ModelSelect(method=method, top=2) for method in ("tree importance", "L1")),
        SearchColumns(most=2),
    ],
    ids=lambda step: step.method,
)
def test_selection_finds_what_tells_the_middle_class(fitted, step):
    assert fitted(step).rows.names == ("size", "shop")


def test_a_level_gets_a_rate_for_each_class(db, fitted):
    prepared = fitted(Encode(("shop",), "target rate"))
    new = Relation("(SELECT 0 AS size, 'x' AS shop, 0 AS weak)", prepared.recipe.inputs)
    names, here = [f"shop rate of {name}" for name in CLASSES], COLUMNS["shop"] == "x"
    expected = (np.bincount(PLACE[here]) + 20 * np.array([0.2, 0.6, 0.2])) / (here.sum() + 20)
    assert list(db.frame(prepared.recipe.apply(new).query)[names].iloc[0]) == pytest.approx(list(expected))
    assert db.frame(prepared.rows.query)[names[0]][here].nunique() == 5  # out of fold


def test_a_supervised_cut_is_a_gini_trees(fitted):
    (edge,) = fitted(Bin(("size",), "supervised", 2)).steps[0].fit.transform.outputs[0].expr.edges
    tree = DecisionTreeClassifier(max_depth=1).fit(COLUMNS["size"][:, None], PLACE).tree_
    assert edge == COLUMNS["size"][COLUMNS["size"] > tree.threshold[0]].min()


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (Balance(), [600, 600, 600]),
        (Balance("over-sample", 0.4), [1200, 1800, 1200]),
        (StratifiedSample(share=0.1), [60, 180, 60]),
        (StratifiedSample(share=0.1, allocation="equally"), [100, 100, 100]),
    ],
)
def test_sampling_by_class(db, fitted, step, expected):
    assert sizes(db, fitted(step)) == expected


@pytest.mark.parametrize(("outcome", "classes"), [(PLACE, CLASSES), (COLUMNS["size"] + COLUMNS["weak"], ())])
def test_a_progressive_sample_watches_any_target(fitted, outcome, classes):
    (curve,) = fitted(ProgressiveSample(start=200), outcome, classes).steps[0].fit.exhibits
    assert curve.points[-1][1] > 0.75


@pytest.mark.parametrize(
    ("step", "classes", "cause"),
    [
        (ProgressiveSample("mean"), CLASSES, "many classes has no mean"),
        (Balance(), (), "is an amount"),
        (FilterColumns(method="KL divergence"), (), "is an amount"),
        (Encode(("shop",), "weight of evidence"), (), "two classes or more"),
    ],
)
def test_what_makes_no_sense_is_refused(fitted, step, classes, cause):
    with pytest.raises(UserError, match=cause):
        fitted(step, classes=classes)
