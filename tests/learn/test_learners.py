"""One contract for every learner, on every task that it takes."""

from functools import cache
from importlib import import_module
from pathlib import Path

import msgspec
import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from dm_lib.core.errors import UserError
from dm_lib.core.params import declared
from dm_lib.learn.calibrate import calibrate
from dm_lib.learn.combinations import Chain, Logged, Stacking, Voting
from dm_lib.learn.learners.boosting import Boosting
from dm_lib.learn.learners.forest import Forest
from dm_lib.learn.learners.network import NeuralNetwork
from dm_lib.learn.learners.references import CurrentRule
from dm_lib.learn.learners.splines import Splines
from dm_lib.learn.learners.tree import DecisionTree
from dm_lib.learn.loss import loss
from dm_lib.learn.registry import LEARNERS, TECHNIQUES, AnyLearner
from dm_lib.model.families.trees import Trees
from dm_lib.model.predictor import Predictor, families
from tests.learn.examples import KINDS, examples, folds_of

SAMPLES = [
    *(LEARNERS["baseline"](), CurrentRule("x0")),
    *(Forest(method, trees=12) for method in ("random forest", "bagging", "extra trees")),
    Boosting(learning_rate=0.2, row_share=0.7, random_cuts=True),
    NeuralNetwork(16, passes=5),
    Logged((Splines(),)),
    Chain((CurrentRule("x0"), DecisionTree())),
    Voting((Splines(), DecisionTree(), CurrentRule("x0"))),
    Stacking((Splines(), DecisionTree(), CurrentRule("x0"))),
]
SAMPLES += [kind() for name, kind in TECHNIQUES.items() if name not in ("forest", "network", "expert")]
for path in sorted(Path(__file__).parent.glob("samples_*.py")):
    SAMPLES += [each for each in import_module(f"tests.learn.{path.stem}").SAMPLES if each not in SAMPLES]
CASES = [(learner, kind) for learner in SAMPLES for kind in KINDS if kind in learner.tasks]
every_case = pytest.mark.parametrize(
    "learner, kind", CASES, ids=[f"{le.label}: {kind}" for le, kind in CASES]
)


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    import sklearn.cluster  # noqa: F401

    with threadpool_limits(1):
        yield


def train(learner, rows):
    """As a run does: settle the settings on the folds, then learn from every row."""
    found = folds_of(rows).validated(learner)
    return found, found.learner.learn(rows)


@cache
def usual(learner, kind):
    return train(learner, examples(kind, formulas=learner.formulas))


def seen_by(learner, rows):
    return rows.narrowed(learner.reads(rows.columns)).features


def test_every_learner_has_a_case_and_its_advice():
    assert {type(learner) for learner in SAMPLES} == set(LEARNERS.values())
    for kind in LEARNERS.values():
        assert not kind.tasks or all((kind.title, kind.purpose, kind.assumes, kind.suits, kind.shortcomings))
    for learner in SAMPLES:
        for field in declared(type(learner)):
            tried = {msgspec.structs.replace(learner, **{field.name: value}) for value in field.param.tries}
            assert len(tried) == len(field.param.tries)


@every_case
def test_it_beats_knowing_nothing_as_its_validation_promised(learner, kind):
    (found, learned), fresh = usual(learner, kind), examples(kind, 3000, seed=1, formulas=learner.formulas)
    truth = folds_of(examples(kind)).truth
    line = calibrate(found.margin, truth)
    delivered = loss(line.of(learned.predictor.margin(seen_by(found.learner, fresh))), fresh)
    nothing = loss(usual(SAMPLES[0], kind)[1].predictor.margin(fresh.features), fresh)
    assert delivered < 0.93 * nothing or learner == SAMPLES[0]
    assert delivered < 1.25 * loss(line.of(found.margin), truth)


@every_case
def test_the_same_seed_gives_the_same_model(learner, kind):
    found, learned = train(learner, examples(kind, formulas=learner.formulas))
    assert (found.learner, learned.predictor) == (
        usual(learner, kind)[0].learner,
        usual(learner, kind)[1].predictor,
    )


@every_case
def test_the_stored_form_scores_as_the_original_on_thresholds_and_new_gaps(learner, kind):
    (found, learned), rng = usual(learner, kind), np.random.default_rng(2)
    stored = msgspec.json.decode(msgspec.json.encode(learned.predictor), type=Predictor)
    assert msgspec.json.decode(msgspec.json.encode(found.learner), type=AnyLearner) == found.learner
    values = [np.nan, 0.0, -0.0, 1.0, 1e300, -1e300, *np.arange(-3, 3, 0.05)]
    for trees in (family for family in families(stored) if isinstance(family, Trees)):
        edges = np.unique(trees.threshold.values.clip(-1e30, 1e30))
        values += [*edges, *np.nextafter(edges, np.inf), *np.nextafter(edges, -np.inf)]
    features = rng.choice(
        values, (1500, seen_by(found.learner, examples(kind, formulas=learner.formulas)).shape[1])
    )
    features[rng.random(features.shape) < 0.1] = np.nan
    margin = stored.margin(features)
    assert np.isfinite(margin).all()
    np.testing.assert_allclose(margin, (learned.original or learned.predictor.margin)(features), 1e-9, 1e-8)


@every_case
def test_one_row_scores_as_it_does_in_a_batch(learner, kind):
    found, learned = usual(learner, kind)
    rows = examples(kind, 200, seed=3, formulas=learner.formulas)
    margin, features = learned.predictor.margin, seen_by(found.learner, rows)
    assert margin(features).shape == rows.targets.shape
    np.testing.assert_allclose(margin(features[130:131])[0], margin(features)[130], atol=1e-9)
    assert margin(features[:0]).shape == rows.targets[:0].shape


@every_case
@pytest.mark.parametrize("value", [1.0, np.nan])
def test_useless_features_give_a_constant_score(learner, kind, value):
    rows = examples(kind, 60, formulas=learner.formulas)
    rows.features[:] = value
    found, learned = train(learner, rows)
    assert np.ptp(learned.predictor.margin(seen_by(found.learner, rows)), axis=0).max() < 1e-9


@every_case
def test_huge_values_do_not_stop_it_and_weights_count(learner, kind):
    rows = examples(kind, 240, formulas=learner.formulas)
    rows.features[:3, 1] = [1e300, -1e300, 1e200]
    top = rows.outcome > np.quantile(rows.outcome, 0.5, method="lower") - (kind == "many classes") / 2
    rows.weight[:] = np.where(top, 1.8, 0.2)
    found, learned = train(learner, rows)
    margin = learned.predictor.margin(seen_by(found.learner, rows))
    assert np.isfinite(margin).all()
    rows.fits.clear()
    rows.weight[:] = 2 - rows.weight
    assert not np.allclose(margin, found.learner.learn(rows).predictor.margin(seen_by(found.learner, rows)))


def test_settings_are_checked():
    with pytest.raises(UserError, match=r"Depth cannot be 0\. Give 1 or more"):
        DecisionTree(depth=0)
