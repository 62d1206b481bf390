import csv

import pandas as pd
import pytest

from dm_lib.core.errors import UserError
from dm_lib.core.output import check_destination, write_rows
from tests.support import make_table


def test_text_never_becomes_a_formula_and_numbers_stay_as_they_are(tmp_path):
    formulas = ["=1+1", "@SUM(A1)", "+cmd|' /C calc'!A0", "-2+SUM(A1)", " =A1", "\t=A1", "-A1"]
    harmless = ["-5", "-1.5e-3", "+44 (0) 20 7946", "-", "=", "a=b", "-3 points"]
    write_rows(make_table(tmp_path, {"=name": formulas + harmless}), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        cells = [cell for (cell,) in csv.reader(file)]
    assert cells == ["'=name", *(f"'{formula}" for formula in formulas), *harmless]


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("a.CSV", pd.read_csv),
        ("a.csv.gz", pd.read_csv),
        ("a.tsv", pd.read_table),
        ("a.parquet", pd.read_parquet),
        ("a.json", pd.read_json),
        ("a.jsonl", lambda path: pd.read_json(path, lines=True)),
    ],
)
def test_the_suffix_sets_the_format(tmp_path, name, read):
    write_rows(make_table(tmp_path, {"n": [2, 1], "t": ["x,y", "é"]}), tmp_path / name)
    assert read(tmp_path / name).to_dict("list") == {"n": [2, 1], "t": ["x,y", "é"]}


@pytest.mark.parametrize("name", ["a.doc", "nowhere/a.csv"])
def test_a_bad_destination_is_refused(tmp_path, name):
    with pytest.raises(UserError, match=name):
        check_destination(tmp_path / name, tmp_path / "in.csv")
