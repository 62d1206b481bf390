"""A batch is read as the training file was."""

from datetime import date, datetime

import pytest

from tests.support import make_table

TRAINING = "Code;Count;Amount;Day;Flag\nA1;1;1,5;31/01/2024;x\nB2;2;2,5;01/02/2024;y\n"
HEADER = "code;COUNT;amount;day\n"


@pytest.fixture
def batch(load):
    expected = load(TRAINING).report.columns
    return lambda source, **options: load(source, expected=expected, **options)


def test_the_training_file_settles_what_one_row_leaves_open(batch):
    result = batch(HEADER + "12;3;1.234;02/03/2024\n")
    assert (result.rows, result.codes) == ([("12", 3, 1234.0, date(2024, 3, 2))], [])
    assert result.report.options.expected == ()


@pytest.mark.parametrize("rows", ["", "A;;;\n", "A;NA; ;-\n"])
def test_a_blank_batch_gets_the_expected_types(batch, rows):
    assert batch(HEADER + rows).types == ["text", "integer", "number", "date"]


def test_clear_evidence_in_the_batch_wins(batch):
    result = batch(HEADER + "A;1;1.234;02/03/2024\nB;2;0.5;02/28/2024\n")
    assert result.rows[0] == ("A", 1, 1.234, date(2024, 2, 3))


def test_values_that_do_not_fit_are_misfits(batch):
    result = batch(HEADER + "A;many;12 kg;soon\n")
    assert (result.types, result.rows) == (["text", "integer", "number", "date"], [("A", None, None, None)])
    assert result.misfits == [(0, "COUNT", "many"), (0, "amount", "12 kg"), (0, "day", "soon")]


def test_nothing_is_rounded(batch):
    assert batch(HEADER + "A;1,7;2;2024-01-31 10:00\n").rows == [("A", 1.7, 2.0, datetime(2024, 1, 31, 10))]


def test_expected_names_find_the_header(batch):
    assert batch("a;b;c;d\n" + HEADER + "A;1;2;2024-01-31\n").aside == [(1, "title")]


def test_a_sparse_last_row_with_a_misfit_is_still_a_row(batch):
    assert batch(HEADER + "A;1;2;2024-01-31\nB;2;2;2024-01-31\nC;many;;\n")["code"] == ["A", "B", "C"]


def test_open_dates_with_no_remembered_order_are_not_guessed(load):
    result = load("k,day\na,01/02/2024\n", expected=load("k,day\na,2024-01-31\n").report.columns)
    assert (result["day"], result.codes) == ([None], ["ambiguous-dates", "misfits"])


def test_a_chosen_type_beats_the_expected_one(batch):
    assert batch(HEADER + "12;3;4;\n", types={"code": "integer"})["code"] == [12]


def test_typed_formats_are_read_the_same_way(batch, tmp_path):
    columns = {
        "code": [12.0, 1.5],
        "count": [1.234, 2.0],
        "amount": ["1,5", "lots"],
        "day": [datetime(2024, 1, 31), None],
    }
    result = batch(make_table(tmp_path, columns).path)
    assert result.rows == [("12", 1.234, 1.5, date(2024, 1, 31)), ("1.5", 2.0, None, None)]
    assert result.misfits == [(1, "amount", "lots")]
    assert result.original == list(zip(*columns.values(), strict=True))


def test_the_original_of_json_keeps_its_types(batch):
    result = batch('[{"code": 12, "count": "many", "flag": true}]', name="batch.json")
    assert (result.rows, result.original) == ([("12", None, "true")], [(12, "many", True)])


def test_typed_booleans_take_the_spelling_of_the_training_text(load, tmp_path):
    expected = load("k,flag\na,True\nb,False\n").report.columns
    result = load(make_table(tmp_path, {"flag": [False, None, True]}).path, expected=expected)
    assert result["flag"] == ["False", None, "True"]
