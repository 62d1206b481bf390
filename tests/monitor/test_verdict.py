import numpy as np
import pytest

from benchmarks.false_alarms import false_alarms
from dm_lib.core import sql
from dm_lib.core.table import Column, Relation
from dm_lib.monitor.drift import measure
from dm_lib.monitor.reference import freeze
from dm_lib.monitor.verdict import Delivered, judge
from tests.monitor.batches import blanked, compared, customers

LATER = customers(seed=1)
OLDER = LATER | {"age": LATER["age"] + 25}


def delivered(rows=4_000, responders=400, expected=400, auc=0.8):
    return Delivered(rows, responders, expected, auc, 3.0, promised_auc=0.8, promised_lift=3.0)


def renamed(old, new):
    return [new if level == old else level for level in LATER["channel"]]


def test_an_unchanged_batch_is_fine(drift_of):
    verdict = judge(drift_of(customers(), LATER))
    assert (verdict.level, verdict.needs_action) == ("fine", False)


@pytest.mark.parametrize(("importance", "level"), [(0.6, "retrain"), (0.05, "watch")])
def test_drift_weighs_by_importance(drift_of, importance, level):
    verdict = judge(drift_of(customers(), OLDER, importance={"age": importance, "income": 1 - importance}))
    assert verdict.level == level
    assert "“age”" in verdict.sentence
    assert "“income”" not in verdict.sentence


@pytest.mark.parametrize(
    ("batch", "words"),
    [
        ({name: LATER[name] for name in ("income", "age", "channel")}, "lacks “balance”"),
        (LATER | {"income": blanked(LATER["income"], 0.4)}, "are missing"),
        (LATER | {"income": LATER["income"] / 1_000}, "1,000 times smaller"),
        (LATER | {"channel": renamed("mail", "CH-02")}, "“CH-02”"),
        (OLDER | {"balance": LATER["balance"] + 900, "channel": renamed("mail", "MAIL ")}, "“MAIL ”"),
    ],
)
def test_a_broken_feed_comes_before_all_else(drift_of, batch, words):
    verdict = judge(drift_of(customers(), batch), delivered(auc=0.55))
    assert (verdict.level, verdict.needs_action) == ("fix the feed", True)
    assert words in verdict.sentence


def test_a_new_month_is_no_broken_feed(drift_of):
    drift = drift_of(customers(month=["May", "June"] * 2_000), LATER | {"month": ["July"] * 4_000})
    assert judge(drift).level == "retrain"


def test_unreadable_values_are_named_as_such(drift_of):
    drift = drift_of(customers(), LATER | {"income": blanked(LATER["income"], 0.3)})
    sentence = judge(drift, unreadable={"income": 1_200}).sentence
    assert "“income” has 1,200 values that cannot be read" in sentence
    assert "missing" not in sentence


def test_a_few_unreadable_values_are_mentioned_without_alarm(drift_of):
    verdict = judge(drift_of(customers(), LATER), unreadable={"income": 2, "age": 0})
    assert verdict.level == "fine"
    assert "2 values in “income” could not be read" in verdict.sentence


@pytest.mark.parametrize("rows", [1, 49])
def test_a_small_batch_says_so(drift_of, rows):
    verdict = judge(drift_of(customers(), customers(rows, seed=1)))
    assert verdict.level == "watch"
    assert "too small to judge" in verdict.sentence


@pytest.mark.parametrize(
    ("batch", "outcomes", "level"),
    [
        (LATER, delivered(), "fine"),
        (LATER, delivered(auc=0.9), "fine"),
        (LATER, delivered(auc=0.7), "retrain"),
        (LATER, delivered(auc=0.7, responders=200), "retrain"),
        (LATER, delivered(responders=200), "recalibrate"),
        (LATER, delivered(responders=700), "recalibrate"),
        (LATER, delivered(responders=0, auc=None), "recalibrate"),
        (LATER, delivered(150, 15, 20, auc=0.7), "fine"),  # material, but within chance
        (LATER, delivered(10**6, 105_000, 100_000, auc=0.79), "fine"),  # significant, but slight
        (OLDER, delivered(), "watch"),
        (OLDER, delivered(responders=200), "recalibrate"),
        (OLDER, delivered(60, 5, 6), "retrain"),  # too few outcomes to clear the model
    ],
)
def test_outcomes(drift_of, batch, outcomes, level):
    assert judge(drift_of(customers(), batch), outcomes).level == level


def test_a_trees_fold_scores_raise_no_alarm(drift_of):
    from sklearn.model_selection import cross_val_predict
    from sklearn.tree import DecisionTreeClassifier

    before = customers()
    old, new = (np.column_stack([rows["income"], rows["age"]]) for rows in (before, LATER))
    responded = np.random.default_rng(2).random(4_000) < before["age"] / 300
    tree = DecisionTreeClassifier(max_depth=2, min_samples_leaf=100, random_state=0)
    folds = cross_val_predict(tree, old, responded, method="predict_proba")[:, 1]
    drift = drift_of(before, LATER, scores=[folds, tree.fit(old, responded).predict_proba(new)[:, 1]])
    assert drift.score.psi > 0.25
    assert not drift.score.drifted
    assert judge(drift).level == "fine"


@pytest.mark.parametrize("cut", [8_000, 20_000, 28_000, 33_000])
def test_the_bank_files_later_rows_are_real_drift(db, shared_data, cut):
    file = sql.source_path(shared_data / "bank-additional-full.csv")
    db.run(f"CREATE TABLE bank AS SELECT * EXCLUDE (y, duration), age / 100 AS score FROM read_csv({file})")
    kinds = [(name, "text" if kind == "VARCHAR" else "number") for name, kind, *_ in db.rows("DESCRIBE bank")]
    bank = Relation("bank", tuple(Column(*kind) for kind in kinds[:-1]))

    def rows(start, end):
        return Relation(f"(FROM bank WHERE rowid >= {start} AND rowid < {end})", bank.columns)

    reference = freeze(db, rows(0, cut), rows(0, cut), dict.fromkeys(bank.names, 1 / len(bank.names)))
    for later in (rows(cut, 41_188), rows(37_000, 41_188), rows(40_000, 40_500)):
        assert judge(measure(db, reference, later, later)).level == "retrain"


def test_at_most_one_unchanged_batch_in_a_hundred_raises_an_alarm():
    alarms = false_alarms(20_000, 50, 100, 50) + false_alarms(1_000, 200, 100, 50)
    assert len(alarms) <= 2


def test_a_model_that_promised_no_more_than_chance_is_not_fine(db, tmp_path):
    useless = Delivered(4_000, 400, 400, 0.5, 1.0, promised_auc=0.489, promised_lift=1.0)
    verdict = judge(compared(db, tmp_path, customers(), LATER)[1], useless)
    assert verdict.level == "watch" and "cannot be relied on" in verdict.sentence
