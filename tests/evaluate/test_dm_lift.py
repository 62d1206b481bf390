import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pytest import approx
from sklearn.metrics import roc_auc_score

from dm_lib.cli.lift import lift
from dm_lib.core.errors import UserError
from dm_lib.evaluate.economics import Economics
from tests.evaluate import plain

RNG = np.random.default_rng(4)
SCORE = RNG.random(400).round(1)
HIT = RNG.random(400) < SCORE / 2
FRAME = pd.DataFrame(
    {
        "s": SCORE,
        "y": np.where(HIT, "Yes", "no"),
        "plan": np.where(HIT, "gold", RNG.choice(["none", "basic"], 400)),
        "spend": HIT * RNG.uniform(5, 50, 400),
        "w": RNG.uniform(1, 4, 400),
    }
)


@pytest.fixture
def run(tmp_path):
    def run(options, frame=FRAME, suffix=".csv"):
        path = tmp_path / f"scored{suffix}"
        (frame.to_csv if suffix == ".csv" else frame.to_parquet)(path, index=False)
        return CliRunner().invoke(lift, [str(path), "--score", "s", *options.split()], catch_exceptions=False)

    return run


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize("actual", ["y", "plan --positive Gold"])
def test_weights_ties_and_profit(run, suffix, actual):
    found = json.loads(
        run(f"--actual {actual} --weight w --cost 5 --value 20 --intervals --json", suffix=suffix).stdout
    )
    w = FRAME.w.to_numpy()
    assert found["auc"] == approx(roc_auc_score(HIT, SCORE, sample_weight=w))
    assert found["groups"][0]["responders"] == approx(plain.acted(SCORE, w, 0.1) @ (w * HIT))
    assert found["profit"] == approx(
        plain.profit(Economics(5, 20), SCORE, HIT, w, found["depth"], round(w.sum()))
    )
    assert found["auc_interval"][0] < found["auc"] < found["auc_interval"][1]


def test_amounts_and_a_file_of_the_table(run, tmp_path):
    found = json.loads(run(f"--actual spend --cost 6 --groups 4 --json --out {tmp_path / 'out.csv'}").stdout)
    assert found["profit"] == approx((FRAME.spend - 6)[found["cutoff"] <= SCORE].sum())
    assert (found["auc"], found["mae"]) == (None, approx((FRAME.spend - SCORE).abs().mean()))
    top = np.average(FRAME.spend, weights=plain.acted(SCORE, np.ones(400), 0.25))
    assert pd.read_csv(tmp_path / "out.csv").Actual[0] == approx(top)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_rows_with_no_score_or_outcome_are_left_out_and_counted(run, suffix):
    gaps = FRAME.assign(
        s=FRAME.s.astype(str).mask(FRAME.index < 3, "pending"), y=FRAME.y.mask(FRAME.index == 9)
    )
    result = run("--actual y", gaps, suffix)
    assert "Left out 4 rows" in result.stderr and "396 rows hold" in result.stdout


@pytest.mark.parametrize(
    ("options", "frame", "message"),
    [
        ("--actual plan", FRAME, "--positive"),
        ("--actual y --weight w", FRAME.assign(w=-1), "negative"),
        ("--actual y", FRAME.assign(s=FRAME.plan), "numbers"),
        ("--actual y", FRAME.assign(s=FRAME.s.mask(HIT)), "both outcomes"),
        ("--actual y --groups 0", FRAME, "1 to 1,000"),
    ],
)
def test_refusals(run, options, frame, message):
    with pytest.raises(UserError, match=message):
        run(options, frame)


def test_a_cost_needs_a_value(run):
    assert [run(f"--actual y {half}").exit_code for half in ("--cost 1", "--value 1")] == [2, 2]
