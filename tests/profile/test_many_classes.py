"""The study of a target with more than two classes."""

import numpy as np
import pytest
from sklearn.metrics import mutual_info_score

from dm_lib.learn.survey import survey_target
from dm_lib.model.targets import task_of
from dm_lib.profile.describe import profile
from tests.support import make_table

ROWS, NAMES = 3000, np.array(["a", "b", "c", "d"])
RNG = np.random.default_rng(0)
SCORE, NOISE = RNG.normal(size=(2, ROWS))
PLACE = np.array([2, 0, 3, 1])[np.digitize(SCORE, [-0.7, 0.1, 1.8])]


def study(db, folder, place=PLACE, **columns):
    table = make_table(folder, {"y": NAMES[place], "noise": NOISE, **columns})
    return survey_target(db, table, profile(db, table), task_of(db, table, "y", "b"))


def test_information_and_shares_are_of_the_classes(db, tmp_path):
    shop = np.where(RNG.random(ROWS) < np.array([0.1, 0.9, 0.5, 0.1])[PLACE], "x", "y")
    found = study(db, tmp_path, shop=shop)
    best = found.predictors[0]
    assert best.information == pytest.approx(mutual_info_score(shop, PLACE) / np.log(2), abs=0.003)
    (x,) = (each for each in best.bins if each.label == "x")
    assert x.shares == pytest.approx(np.bincount(PLACE[shop == "x"]) / x.rows, abs=1e-5)
    assert (found.mean, x.rate) == pytest.approx(((PLACE == 1).mean(), x.shares[1]), abs=1e-5)
    assert [f.code for f in found.findings if "rarest class, “b”" in f.message] == ["imbalance"]


def test_leaks_are_told_from_strong_columns(db, tmp_path):
    found = study(
        db,
        tmp_path,
        score=SCORE,
        subclass=np.char.add(NAMES[PLACE], RNG.choice(["1", "2"], ROWS)),
        reason=np.where(PLACE == 3, RNG.choice(["price", "service"], ROWS), None).tolist(),
        petal=(PLACE == 0) * 20 + RNG.normal(size=ROWS),
        proxy=SCORE + RNG.normal(0, 0.2, ROWS),
    )
    assert {leak.column for leak in found.leaks} == {"score", "subclass", "reason"}
    assert "proxy" in found.dominant


def test_a_trend_that_leaves_the_mean_place_alone_is_found_and_a_sorted_file_is_none(db, tmp_path):
    middle = RNG.random(ROWS) < np.linspace(0.1, 0.7, ROWS)
    assert study(db, tmp_path, np.where(middle, 1, RNG.choice([0, 2], ROWS))).trend.of == "b"
    assert study(db, tmp_path, np.repeat([2, 0, 3, 1], ROWS // 4)).trend is None
