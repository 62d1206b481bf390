import json

import numpy as np
import pytest

from dm_lib.evaluate.measures import skill
from dm_lib.evaluate.predictions import Predictions
from dm_lib.model.task import ManyClasses, Regression, TwoClasses
from dm_lib.monitor.evidence import engine
from dm_lib.monitor.evidence.subject import Results

TWO = TwoClasses("bought", "0", "1")
MANY = ManyClasses("plan", "10", ("b </script>", "10", "2"))


@pytest.fixture
def module():
    engine.load()
    from dm_lib.monitor.evidence import quality

    return quality


def figures(made):
    return {r.explicit_metric_id().partition("(")[0]: r.to_simple_dict() for r in made.results.values()}


def drawn(task, rows=300, weight=None):
    rng = np.random.default_rng(0)
    if not task.classes:
        scores = rng.normal(3, 2, rows)
        return Predictions.of(task, (scores + rng.normal(size=rows)).round(), scores, weight)
    scores = rng.dirichlet(np.ones(len(task.classes)), rows)
    outcome = rng.multinomial(1, scores).argmax(axis=1).astype(float)
    return Predictions.of(task, outcome, scores[:, 1] if task is TWO else scores, weight)


@pytest.mark.parametrize("cutoff", [0.0, 0.3])
def test_two_classes_at_the_cut_off(module, cutoff):
    known = drawn(TWO)
    found, acted = figures(module.quality(Results(known, cutoff))), known.scores >= cutoff
    assert found["RocAuc"] == pytest.approx(skill(known)["auc"])
    assert found["LogLoss"] == pytest.approx(skill(known)["log_loss"])
    assert found["Precision"] == pytest.approx(known.outcome[acted].mean())
    assert found["Recall"] == pytest.approx(acted[known.outcome == 1].mean())


def test_many_classes(module):
    known = drawn(MANY)
    found, ours = figures(module.quality(Results(known))), skill(known)
    assert found["LogLoss"] == pytest.approx(ours["log_loss"])
    assert found["Accuracy"] == pytest.approx(1 - ours["misclassified"])
    assert found["RocAucByLabel"]["10"] == pytest.approx(ours["auc"])
    partial = known.rows(known.outcome > 0)
    made = module.quality(Results(partial))
    assert figures(made)["Accuracy"] == pytest.approx(
        (partial.scores.argmax(axis=1) == partial.outcome).mean()
    )
    assert "no curves" in made.notes[-1]


def test_amounts_show_no_single_row(module):
    known = drawn(Regression("spend"), 100)
    known.outcome[7] = 987_654
    made = module.quality(Results(known))
    found, ours = figures(made), skill(known)
    assert (found["RMSE"], found["MAE"]["mean"]) == pytest.approx((ours["rmse"], ours["mae"]))
    assert "MAPE" not in found  # an outcome is 0
    stored = json.dumps([each.dict() for each in (*made.widgets, *made.results.values())], default=list)
    assert "987654" not in stored


def test_it_says_what_it_could_not_do(module, monkeypatch):
    known = drawn(TWO, weight=np.linspace(1, 2, 300))
    assert "It takes 50" in module.quality(Results(known.rows(np.arange(49)))).notes[-1]
    assert "All are “0”" in module.quality(Results(known.rows(known.outcome == 1))).notes[-1]
    monkeypatch.setattr(module, "MAX_SCORES", 200)
    _, sampled, unweighted = module.quality(Results(known)).notes
    assert "random sample of 100" in sampled
    assert "unweighted" in unweighted


@pytest.mark.parametrize("task", [TWO, Regression("spend")])
def test_a_model_that_gives_every_row_one_score(module, task):
    known = drawn(task, 1_500 if task is not TWO else 60)
    known.scores[:] = 0.25
    assert module.quality(Results(known)).widgets
