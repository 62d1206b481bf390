"""Which task a target column sets."""

import pytest

from dm_lib.core.errors import UserError
from dm_lib.model.targets import task_of
from tests.support import make_table


def task(db, folder, sizes, **choices):
    values = [value for value, rows in sizes.items() for _ in range(rows)]
    return task_of(db, make_table(folder, {"y": values}), "y", **choices)


@pytest.mark.parametrize(
    ("sizes", "classes", "positive"),
    [
        ({1: 50, 2: 60, 3: 90, 4: 40, 5: 70}, ("1", "2", "3", "4", "5"), "4"),  # a rating
        ({1.0: 50, 2.0: 60, 10.0: 90}, ("1", "2", "10"), "1"),
        ({0: 900, 1: 90, 2: 20, 3: 4}, (), None),  # a count that thins out
        ({1: 300, 2: 200, 99: 6}, ("1", "2", "99"), "2"),  # codes
        ({0.5: 50, 1.0: 50, 1.5: 50}, (), None),
        ({"yes": 90, "no": 400, "Y": 30, "N": 2, "yse": 2, "no!": 1}, ("no", "yes"), "yes"),
        ({"yes": 90, "no": 400, "maybe": 20}, ("maybe", "no", "yes"), "yes"),
        ({"a": 60, "b": 50, "c": 40, "d": 2}, ("a", "b", "c"), "c"),
        ({"EU": 60, "NA": 50, "MEA": 45, "APAC": 40}, ("APAC", "EU", "MEA", "NA"), "APAC"),
        ({0: 900, 1: 90, 2: 1}, ("0", "1"), "1"),
        ({"GOOD": 60, "NA": 50, "BAD": 40}, ("GOOD", "BAD"), "BAD"),
        ({str(n / 4): 1 for n in range(90)} | {"?": 40, "tbc": 2}, (), None),
        ({f"{n:03}": 9 for n in range(12)}, tuple(f"{n:03}" for n in range(12)), "000"),
    ],
)
def test_the_default(db, tmp_path, sizes, classes, positive):
    found = task(db, tmp_path, sizes)
    assert (found.classes, found.positive) == (classes, positive)


def test_the_user_has_the_last_word(db, tmp_path):
    assert task(db, tmp_path, {1: 50, 2: 60, 3: 90}, aim="regression").kind == "regression"
    assert task(db, tmp_path, {0: 900, 1: 90, 2: 7}, aim="classification").classes == ("0", "1", "2")
    assert task(db, tmp_path, {"a": 60, "b": 50, "d": 4}, positive="D").classes == ("a", "b", "d")


@pytest.mark.parametrize(
    ("sizes", "aim", "cause"),
    [
        ({"a": 9, "?": 9}, None, "holds only “a”"),
        ({"a": 9, "b": 9}, "regression", "does not hold numbers"),
        (dict.fromkeys(range(60), 1), "classification", "Predict it as an amount"),
    ],
)
def test_refusals(db, tmp_path, sizes, aim, cause):
    with pytest.raises(UserError, match=cause):
        task(db, tmp_path, sizes, aim=aim)
