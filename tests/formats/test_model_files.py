"""A model file of every released format loads, and scores as its project did."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import dm_lib
from dm_lib.export.portable import FORMAT


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_stored_file_gives_its_stored_scores(number, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(f"model-{number}.zip"), tmp_path)
    model, rows = dm_lib.load_model(tmp_path / "vote.dmmodel"), pd.read_csv(tmp_path / "scored.csv")
    assert (model.target, model.inputs["joined"], model.holds_rows) == ("bought", "date", True)
    assert rows.score.nunique() > 30
    assert list(model.score(rows).score) == pytest.approx(list(rows.score), abs=1e-9, nan_ok=True)
