import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from dm_lib.cli.drift import drift
from dm_lib.core.errors import UserError
from tests.support import customers, saved

TESTED = ["spend", "age", "region", "shop", "bought", "zip", "member", "vat"]


def people(seed, rows=600):
    rng, frame = np.random.default_rng([seed, 1]), customers(rows, seed)
    return frame.assign(
        zip=rng.choice(["01234", "00501", "90210"], rows),
        member=rng.integers(0, 2, rows),
        vat=(frame.spend * rng.uniform(0.15, 0.25, rows)).round(2),
        line=np.arange(rows) + seed * rows,
        invoice_no=[f"A{seed}{n // 4}" for n in range(rows)],
        note=[f"called about order {seed} and {n}" for n in range(rows)],
        day=pd.Timestamp(2024 + seed, 1, 1) + pd.to_timedelta(rng.integers(0, 300, rows), "D"),
        opened=20240101 + 10_000 * seed + rng.integers(0, 28, rows),
        month=f"{2024 + seed}-03",
    )


OLD, NEW = people(0), people(1)


@pytest.fixture
def run(tmp_path):
    def run(old, new, *options, status=0, as_json=True):
        files = [
            side if isinstance(side, Path) else saved(side, tmp_path / name)
            for side, name in ((old, "old.csv"), (new, "new.csv"))
        ]
        arguments = [*map(str, [*files, *options]), *["--json"] * as_json]
        result = CliRunner().invoke(drift, arguments, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if as_json else result.stdout

    return run


def drifted(found):
    return [column["name"] for column in found["columns"] if column["drifted"]]


def test_what_is_new_in_every_file_is_not_tested(run):
    found = run(OLD, NEW)
    assert (found["verdict"], [column["name"] for column in found["columns"]]) == ("fine", TESTED)
    kinds = {"id": "identifier", "line": "identifier", "note": "free text", "day": "date", "month": "date"}
    assert {each["name"]: each["kind"] for each in found["not_tested"]} == kinds | {
        "invoice_no": "identifier",
        "opened": "date",
    }
    assert {column["psi"] for column in run(OLD, OLD[::-1])["columns"]} == {0}


def test_drift_needs_action_unless_excluded(run):
    older = NEW.assign(age=NEW.age + 20)
    text = run(OLD, older, status=3, as_json=False)
    assert "Drifted. “age” has drifted from the reference." in text
    assert "in the reference" in text and "train" not in text and "Not tested: “id” (identifier)" in text
    assert run(OLD, older, "--exclude", "AGE")["verdict"] == "fine"


def test_the_way_a_file_was_saved_changes_nothing(run, tmp_path):
    expected = run(OLD, NEW)["columns"]
    respelled = NEW.assign(
        region=NEW.region.str.upper() + " ",
        zip=NEW.zip.astype(int),
        bought=NEW.bought == "yes",
        member=NEW.member.map({0: "No", 1: "Yes"}),
        age=NEW.age.astype(float),
    ).rename(columns=str.upper)[::-1]
    german = saved(
        respelled, tmp_path / "de.csv", sep=";", decimal=",", date_format="%d.%m.%Y", encoding="utf-16"
    )
    respelled.assign(MEMBER=NEW.member == 1).to_parquet(tmp_path / "new.parquet")
    OLD.to_parquet(tmp_path / "old.parquet")
    for old, new in [(OLD, german), (OLD, tmp_path / "new.parquet"), (tmp_path / "old.parquet", german)]:
        assert run(old, new)["columns"] == expected
    assert run(german, OLD)["verdict"] == "fine"


def test_a_broken_file(run):
    broken = NEW.assign(spend=NEW.spend * 100, age="n/a yet", bonus=1, shop=NEW.shop.mask(NEW.index < 200))
    found = run(OLD, broken.drop(columns=["region", "day"]), status=3)
    assert (found["verdict"], found["absent"], found["extra"]) == (
        "fix the feed",
        ["region", "day"],
        ["bonus"],
    )
    assert drifted(found) == ["spend", "age", "shop"]
    assert "“age” has 600 values that cannot be read" in found["reason"]
    assert "100 times larger" in found["reason"]


def test_a_date_that_is_no_longer_one_is_a_fault_but_a_column_that_filled_up_is_drift(run, tmp_path):
    found = run(OLD.assign(vat=None), NEW.assign(day="soon"), "--html", tmp_path / "out.html", status=3)
    page = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert "0% in the reference" in page and "could not be read" in page
    assert found["reason"].endswith(
        "“day” has 600 values that cannot be read. “vat” has drifted from the reference."
    )


def test_a_bad_join(run):
    found = run(OLD, NEW.assign(vat=NEW.vat.to_numpy()[::-1]), status=3)
    assert (found["verdict"], drifted(found)) == ("drifted", [])
    assert found["joint"][0]["columns"] == ["spend", "vat"]


def test_a_small_file_is_not_called_fine(run):
    assert run(OLD[:30], NEW)["reason"].startswith("A file of 30 rows is too small to judge")


@pytest.mark.parametrize(
    ("new", "options", "words"),
    [
        (NEW, ["--exclude", "spent"], "Did you mean “spend”"),
        (NEW[:0], [], "“new.csv” has no rows"),
        (NEW.add_prefix("x"), [], "share no column: the reference has “id”"),
        (NEW[["id", "day"]], [], "no column that can be tested"),
        (NEW, ["--html", "absent/out.html"], "cannot be written"),
    ],
)
def test_refusals(run, new, options, words):
    with pytest.raises(UserError, match=words):
        run(OLD[:60], new, *options)


@pytest.mark.parametrize("name", ["Telco-Customer-Churn.csv", "benchmark/ames_train.csv"])
def test_random_halves_of_a_real_table_agree(run, shared_data, name):
    rows = pd.read_csv(shared_data / name, dtype=str, keep_default_na=False).sample(frac=1, random_state=0)
    assert run(rows[::2], rows[1::2])["verdict"] == "fine"
