import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

from dm_lib.core.db import connect
from dm_lib.prepare.remedies import remedy
from dm_lib.prepare.steps.exclude import Exclude
from dm_lib.profile import describe
from tests.prepare.contract import prepared
from tests.support import make_table


def messy():
    rng, n = np.random.default_rng(0), np.arange(400)
    days = pd.Series(pd.Timestamp("2026-01-01") + pd.to_timedelta(n % 90, "D")).astype("datetime64[us]")
    return pd.DataFrame(
        {
            "age": np.where(n % 10, rng.integers(18, 80, 400), np.nan),
            "plan": np.where(n % 10, rng.choice(["a", "b"], 400), None),
            "calls": np.where(n % 10, rng.integers(0, 20, 400), 999),
            "job": rng.choice(["clerk", "cook", "Unknown"], 400),
            "joined": days.mask(n % 10 == 0, pd.Timestamp("1900-01-01")),
            "left": days.mask(n % 10 == 0),
            "spend": np.where(n < 2, 1e6 + n, rng.normal(100, 10, 400)),
            "town": rng.choice(
                ["St. Gallen", "St. Gallen", "ST GALLEN", "st. gallen ", "a = b", "A = B"], 400
            ),
            "fee": [f"{k % 37},5" if k % 20 else "waived" for k in n],
            "same": "x",
            "void": np.nan,
            "customer id": [f"C{k}" for k in n],
            "note": [f"called about bill number {k}" for k in n],
        }
    )


def profiled(folder, frame):
    cells = {name: [None if pd.isna(v) else v for v in frame[name]] for name in frame}
    table = make_table(folder, {name: v if any(v) else [np.nan] * len(v) for name, v in cells.items()})
    with connect() as db:
        return describe.profile(db, table)


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    return profiled(tmp_path_factory.mktemp("messy"), messy())


def found(profile, code, name):
    return next((f for f in profile.findings if (f.code, f.column) == (code, name)), None)


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("missing", "age"),
        ("missing", "plan"),
        ("placeholder", "calls"),
        ("placeholder", "job"),
        ("placeholder", "joined"),
        ("outliers", "spend"),
        ("spelling", "town"),
        ("mixed-types", "fee"),
        ("constant", "same"),
        ("empty", "void"),
        ("identifier", "customer id"),
        ("free-text", "note"),
    ],
)
def test_the_step_mends_its_finding(profile, tmp_path, code, name):
    finding = found(profile, code, name)
    step = remedy(finding, profile.column(name))
    assert step.reason == finding.message
    assert not found(profiled(tmp_path, prepared([step], messy(), messy())), code, name)


def test_decimal_commas_survive_a_change_of_type(profile):
    step = remedy(found(profile, "mixed-types", "fee"), profile.column("fee"))
    assert prepared([step], messy(), messy())["fee"][1] == 1.5


def test_only_the_side_with_outliers_is_capped(profile):
    step = remedy(found(profile, "outliers", "spend"), profile.column("spend"))
    assert (step.low, step.high) == (None, messy()["spend"][2:].max())


def test_missing_dates_are_marked(profile):
    step = remedy(found(profile, "missing", "left"), profile.column("left"))
    assert prepared([step], messy())["left missing"].sum() == 40


@pytest.mark.parametrize("code", ["leak", "dominant"])
def test_what_is_made_from_a_leak_goes_with_it(profile, code):
    finding = replace(found(profile, "missing", "age"), code=code)
    assert remedy(finding, None) == Exclude(("age",), derived=True, reason=finding.message)


def test_some_findings_have_no_step(profile):
    finding, age = found(profile, "missing", "age"), profile.column("age")
    assert remedy(finding, None) is None
    assert remedy(replace(finding, column=None), age) is None
    for code in ("stale", "duplicate-keys", "placeholder", "outliers", "spelling", "mixed-types"):
        assert remedy(replace(finding, code=code), age) is None
