from datetime import date, timedelta

import numpy as np
import pytest

from dm_lib.core.errors import UserError
from dm_lib.learn.split import SplitSettings, make_split, with_split
from dm_lib.model.targets import task_of, two_classes
from tests.support import make_table

IN_ORDER = {"validation": "in time order"}


def split(db, folder, columns, key="id", **settings):
    table = make_table(folder, columns)
    path = table.path.with_suffix(".split")
    make_split(db, table, task_of(db, table, "y"), key, None, SplitSettings(**settings), path)
    return db.frame(f"FROM {with_split(table, path).sql}").rename(columns={"__fold": "fold"})


def people(ids):
    return {"id": [int(n) for n in ids], "y": ["yes" if n % 10 == 0 else "no" for n in ids]}


def test_a_re_sorted_import_keeps_the_split_and_a_longer_one_the_holdout(db, tmp_path):
    first = split(db, tmp_path, people(range(2000))).set_index("id").fold
    shuffled = split(db, tmp_path, people(np.random.default_rng(0).permutation(2000))).set_index("id").fold
    longer = split(db, tmp_path, people(range(3000))).set_index("id").fold
    assert first.equals(shuffled.sort_index())
    assert (first < 0).equals(longer[:2000] < 0)
    assert (first < 0).mean() == pytest.approx(0.2, abs=0.03)


def test_folds_are_stratified_and_the_seed_matters(db, tmp_path):
    rows = split(db, tmp_path, people(range(2000)))
    positives = rows[(rows.fold >= 0) & (rows.y == "yes")].fold.value_counts()
    assert len(positives) == 5 and np.ptp(positives) <= 1
    assert not rows.fold.equals(split(db, tmp_path, people(range(2000)), seed=2).fold)


def test_rows_that_share_a_key_stay_together(db, tmp_path):
    assert split(db, tmp_path, people(np.arange(2000) // 4)).groupby("id").fold.nunique().max() == 1


def test_a_time_column_holds_out_the_latest_days_whole(db, tmp_path):
    days = [date(2026, 1, 1) + timedelta(days=n % 7) for n in range(700)]
    rows = split(db, tmp_path, people(range(700)) | {"day": days}, time="day")
    assert rows[rows.fold >= 0].day.max() < rows[rows.fold < 0].day.min()


def test_row_order_can_serve_as_time(db, tmp_path):
    assert (
        list(split(db, tmp_path, people(range(500)), pick="the latest").fold < 0)
        == [False] * 400 + [True] * 100
    )


def test_spellings_of_a_class_are_one_and_unknown_outcomes_get_no_fold(db, tmp_path):
    rows = split(
        db, tmp_path, {"y": ["Yes", "YES ", "yes", "Yes", "no", "No", "NA", None] * 20}, key=None, holdout=0
    )
    assert list(rows["__outcome"][:6]) == [1, 1, 1, 1, 0, 0]
    assert rows.fold.isna().sum() == 40


@pytest.mark.parametrize(
    ("values", "positive", "expected"),
    [
        (["yes", "yes", "no"], None, "yes"),
        (["stayed", "stayed", "left"], None, "left"),
        ([1.0, 1.0, 0.0], None, "1"),
        ([1, 2, 2], "2.0", "2"),
        ([True, False], "FALSE", "false"),
    ],
)
def test_the_positive_class(db, tmp_path, values, positive, expected):
    assert two_classes(db, make_table(tmp_path, {"y": values}), "Y", positive).positive == expected


@pytest.mark.parametrize(
    ("columns", "settings", "cause"),
    [
        ({"y": ["no"] * 50}, {}, "holds only “no”"),
        ({"y": list("ab") * 5 + ["c"]}, {"holdout": 0}, "is “c” in only 1 training row"),
        ({"y": [0.5, 1.5, 2.5] * 3}, {"holdout": 0}, "a value in only 9 training rows"),
        ({"y": list("ab") * 50 + ["c"] * 50}, IN_ORDER | {"holdout": 0}, "first period “y” is never “c”"),
        ({"y": list("ab") * 50, "t": [1] * 80 + [2] * 20}, IN_ORDER | {"time": "t"}, "only one period"),
        ({"y": list("ab") * 50, "t": [None, *range(99)]}, IN_ORDER | {"time": "t"}, "missing in 1 row"),
        (
            {"y": list("ab") * 50, "w": [None, -1, *[1] * 98]},
            {"weight": "w"},
            "missing or negative in 2 rows",
        ),
        ({"y": list("ab") * 50, "w": [0] * 100}, {"weight": "w"}, "zero in every training row"),
        ({"y": [0, 1] * 50}, {"weight": "y"}, "both the target and the weight"),
        ({"y": ["yes"] * 3 + ["no"] * 50}, {}, "is “yes” in only"),
        ({"y": ["yes", "no"] * 50, "id": [1, 2] * 50}, {"key": "id", "holdout": 0}, "key has too few values"),
        ({"y": ["yes"] * 50 + ["no"] * 50}, {"pick": "the latest"}, "would not have both outcomes"),
        ({"y": ["yes", "no"] * 50, "t": ["x"] * 100}, {"time": "t"}, "no order in time"),
    ],
)
def test_an_impossible_split_is_refused(db, tmp_path, columns, settings, cause):
    with pytest.raises(UserError, match=cause):
        split(db, tmp_path, columns, **{"key": None} | settings)


def test_training_outcomes_are_known_before_the_holdout_starts(db, tmp_path):
    days = [date(2026, month, 1) for month in (1, 2, 3, 4) for _ in range(200)]
    rows = split(db, tmp_path, people(range(800)) | {"day": days}, time="day", window=45)
    sides = rows.groupby(rows.day.dt.month).fold.agg(lambda f: "unused" if f.isna().all() else f.min() < 0)
    assert list(sides) == [False, False, "unused", True]


def test_many_classes_and_amounts_are_stratified(db, tmp_path):
    rng = np.random.default_rng(0)
    kinds = {"y": rng.choice(list("abc"), 2000, p=[0.5, 0.02, 0.48]), "id": np.arange(2000) // 4}
    rows = split(db, tmp_path, kinds, holdout=0)
    assert np.ptp(rows[rows.y == "b"].groupby("fold").id.nunique()) <= 1
    amounts = split(db, tmp_path, {"y": rng.lognormal(size=2000)}, key=None, holdout=0)
    assert list(amounts.nlargest(50, "y").fold.value_counts()) == [10] * 5


@pytest.mark.parametrize(
    ("days", "window", "sizes"),
    [
        (range(600), 0, [100] * 6),
        (range(630), 30, [130] + [100] * 5),
        ([0] * 500 + [7] * 20 + [14] * 80, 0, [500, 20, 80]),
        ([0, 30, 60, 90] * 100, 45, [200, 100, 100]),
    ],
)
def test_folds_in_time_order_are_whole_consecutive_periods(db, tmp_path, days, window, sizes):
    rng = np.random.default_rng(0)
    day = [date(2026, 1, 1) + timedelta(days=int(n)) for n in rng.permutation(days)]
    columns = {"y": rng.normal(size=len(day)), "day": day}
    rows = split(db, tmp_path, columns, key=None, time="day", window=window, holdout=0, **IN_ORDER)
    assert list(rows.sort_values("day").fold) == list(np.repeat(range(len(sizes)), sizes))
