from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.impute import SimpleImputer

from dm_lib.core.errors import UserError
from dm_lib.core.table import OUTCOME
from dm_lib.prepare.steps.change_type import ChangeType
from dm_lib.prepare.steps.drop import DropRows, DropSparse
from dm_lib.prepare.steps.exclude import Exclude
from dm_lib.prepare.steps.impute import Impute
from dm_lib.prepare.steps.mark_missing import MarkMissing
from dm_lib.prepare.steps.merge_rare import MergeRare
from dm_lib.prepare.steps.outliers import Outliers
from dm_lib.prepare.steps.placeholders import Placeholders
from dm_lib.prepare.steps.recode import Recode, _pairs, line
from dm_lib.prepare.steps.tidy_text import TidyText
from tests.prepare.contract import AWKWARD, fitted, people, prepared

EXAMPLES = [
    DropRows(("x", "region")),
    DropRows(formula="y > 130 or region = 'north'"),
    DropSparse(share=0.06),
    *(Impute(method=method) for method in ("median", "mean", "mode", "constant", "a model")),
    Impute(("x", AWKWARD), "constant", "-1", indicator=False),
    MarkMissing(),
    Placeholders(values=("999", "Unknown", "2020-03-01")),
    Outliers(),
    Outliers(method="deviations", action="make missing"),
    Outliers(method="percentiles", action="drop the training rows"),
    Outliers(("y", AWKWARD), "given limits", high=120),
    TidyText(),
    Recode(("region", "code"), "north = N\nO'Brien; -- = it's\nunknown =\n= none"),
    Recode(("n",), "999 =\n3 = 2"),
    MergeRare(share=0.03),
    ChangeType(("digits",)),
    ChangeType(("n", "seen"), "text"),
]


def listed(series):
    return [None if pd.isna(value) else value for value in series]


def after(step, values, new=None):
    """The column `v` after the step: of the training rows, or of new ones."""
    frames = [pd.DataFrame({"v": each}) for each in (values, new) if each is not None]
    return listed(prepared([step], *frames)["v"])


@pytest.mark.parametrize(
    ("method", "strategy"), [("mean", "mean"), ("median", "median"), ("mode", "most_frequent")]
)
def test_fills_match_scikit_learn(method, strategy):
    train, new = (people(seed=seed)[["x", "n", AWKWARD]].astype(float) for seed in (0, 1))
    expected = SimpleImputer(strategy=strategy, add_indicator=True).fit(train).transform(new)
    np.testing.assert_allclose(prepared([Impute(method=method)], train, new), expected, rtol=1e-13)


def test_the_mode_of_text_counts_all_spellings_and_fills_with_the_usual_one():
    values = ["South"] * 3 + ["North", "North", "north ", "NORTH"] + [None] * 5
    assert after(Impute(method="mode"), values)[-1] == "North"


def test_a_mean_is_the_same_however_threads_share_the_rows():
    frame = pd.DataFrame({"v": np.random.default_rng(0).lognormal(0, 3, 400_000) - 80})
    fits = [fitted(Impute(method="mean"), rows) for rows in (frame, frame[::-1])]
    assert fits[0] == fits[1]
    assert fits[0].transform.outputs[0].expr.args[1].value == pytest.approx(frame["v"].mean(), rel=1e-12)


def test_a_model_recovers_numbers_and_text_without_the_target():
    rng = np.random.default_rng(0)
    size, plan = rng.normal(size=3000), rng.choice(["Basic", "Plus"], 3000)
    truth = pd.DataFrame({"size": size, "plan": plan, "fee": 10 * size + 30 * (plan == "Plus")})
    truth = truth.assign(band=np.where(size > 0.5, "High", "Low"), noise=rng.normal(size=3000))
    holed = truth.copy()
    holed.loc[:299, ["fee", "band", "noise"]] = None
    step = Impute(("fee", "band", "noise"), "a model")
    filled = prepared([step], holed)[:300]
    assert (filled["fee"] - truth["fee"][:300]).std() < 0.15 * truth["fee"].std()
    assert (filled["band"] == truth["band"][:300]).mean() > 0.98
    assert filled["noise"].nunique() == 1
    assert fitted(step, holed.assign(**{OUTCOME: truth["noise"]})) == fitted(step, holed)


def test_dropped_rows_leave_training_only_and_an_unknown_condition_keeps_a_row():
    frame = pd.DataFrame({"v": [1, 20, None, 4], "w": ["a", "b", "c", None]})
    step = DropRows(("w",), "v > 10")
    assert sorted(prepared([step], frame)["w"]) == ["a", "c"]
    assert len(prepared([step], frame, frame)) == 4
    assert fitted(step, frame).learned == {
        "w": "1 row dropped for a gap",
        "v": "1 row dropped by the condition",
    }
    with pytest.raises(UserError, match="An earlier step takes “v” away"):
        prepared([Exclude(("v",)), step], frame)


def test_sparse_and_constant_columns_go_but_a_flag_stays():
    frame = pd.DataFrame(
        {"sparse": [1, None, None, None], "same": ["a", "A ", "a", "a"], "flag": ["y", "y", None, None]}
    )
    assert fitted(DropSparse(share=0.5), frame).transform.drops == ("sparse", "same")
    assert fitted(DropSparse(share=0.5, constant=False), frame).transform.drops == ("sparse",)


def test_gaps_are_marked():
    frame = pd.DataFrame({"v": [1, None, np.inf], "full": [1, 2, 3]})
    rows = prepared([MarkMissing()], frame, frame)
    assert list(rows) == ["v", "full", "v missing"] and listed(rows["v missing"]) == [0, 1, 1]


def test_placeholders_in_numbers_text_and_dates():
    step = Placeholders(values=("999", "N/A", "1900-01-01", "İ"))
    assert after(step, [1, 999, 999.5]) == [1, None, 999.5]
    assert after(step, [" n/a", "999", "nab", "İ"]) == [None, None, "nab", None]
    assert after(step, [datetime(1900, 1, 1, 12), datetime(1900, 1, 2)]) == [None, datetime(1900, 1, 2)]


@pytest.mark.parametrize(
    ("step", "limits"),
    [
        (Outliers(ranges=1.5), lambda v: np.quantile(v, [0.25, 0.75]) @ [[2.5, -1.5], [-1.5, 2.5]]),
        (Outliers(method="deviations"), lambda v: v.mean() + np.array([-3, 3]) * v.std()),
        (Outliers(method="percentiles"), lambda v: np.quantile(v, [0.01, 0.99])),
        (Outliers(method="given limits", low=-1), lambda v: (-1, None)),
    ],
)
def test_caps_match_numpy(step, limits):
    values = np.random.default_rng(0).standard_t(2, 500)
    np.testing.assert_allclose(after(step, values), values.clip(*limits(values)))


def test_outliers_can_be_blanked_or_dropped_from_training():
    values = [2, 3, 4, 5, 100, None]
    assert after(Outliers(action="make missing"), values) == [2, 3, 4, 5, None, None]
    assert set(after(Outliers(action="drop the training rows"), values)) == {2, 3, 4, 5, None}
    assert after(Outliers(action="drop the training rows"), values, values) == values


@pytest.mark.parametrize("method", ["interquartile range", "deviations", "percentiles"])
def test_a_rare_flag_is_no_outlier(method):
    assert after(Outliers(method=method), [0] * 200 + [1])[-1] == 1


def test_text_is_tidied():
    assert after(TidyText(), [" Ab ", "  ", None]) == ["ab", None, None]
    assert after(TidyText(case="upper", trim=False), [" Ab "]) == [" AB "]


def test_recoding():
    step = Recode(("v",), '<=50K = low\r\n\na=b\nB = a\n"x = y" = z\n? =\n = none')
    assert after(step, ["<=50k", " A", "b", "x = y", "?", None, "Kept"]) == [
        *("low", "b", "a", "z", None, "none", "Kept")
    ]
    assert after(Recode(("v",), "1 = 2\n9 =\n= 0"), [1, 9, None, 5]) == [2, None, 0, 5]
    assert after(Recode(("v",), "1 = one"), [1, 2]) == ["one", "2"]
    assert (
        "no training row has “c”" in fitted(Recode(("v",), "c = d"), pd.DataFrame({"v": ["a"]})).learned["v"]
    )


@given(st.text('a=" <', min_size=1).map(str.strip), st.text('a=" <').map(str.strip))
def test_any_replacement_can_be_written(old, new):
    assert _pairs(line(old, new)) == [(old, new)]


def test_rare_and_unseen_levels_merge_and_gaps_stay():
    train = ["North"] * 5 + ["north", "South", "South", "East", None]
    new = ["NORTH", "South", "East", "Mars", None]
    assert after(MergeRare(share=0.2), train, new) == ["North", "South", "other", "other", None]
    assert after(MergeRare(share=0, most=1), train, new) == ["North", "other", "other", "other", None]


@pytest.mark.parametrize("odd", ["it's", "a\0b", "ü"])
def test_hundreds_of_levels_are_told_apart(odd):
    levels = [odd, *(f"Level {n}" for n in range(300))]
    assert after(MergeRare(share=0), levels, [*levels, "new", None]) == [*levels, "other", None]


def test_text_becomes_numbers_without_misreading_a_comma():
    values = [" 1.5", "1,234.5", "1,234,567", "1,5", "ten", "inf", "-2"]
    assert after(ChangeType(("v",)), values) == [1.5, 1234.5, 1234567, None, None, None, -2]
    assert after(ChangeType(("v",), decimal="comma"), ["1,5", "1.234,5", "1.5"]) == [1.5, 1234.5, None]
    assert after(ChangeType(("v",), "text"), [3.0, 2.5, None]) == ["3", "2.5", None]


def test_text_becomes_dates_only_with_a_full_year():
    day, noon = datetime(2024, 2, 1), datetime(2024, 2, 1, 12, 30)
    assert after(ChangeType(("v",), "date"), ["2024-02-01", "2024.2.1", "01/02/24"]) == [day, day, None]
    values = ["01/02/2024", "1.2.2024 12:30", "01/02/24"]
    assert after(ChangeType(("v",), "date", order="day first"), values) == [day, noon, None]
    assert after(ChangeType(("v",), "date", order="month first"), ["2/1/2024", "2/1/2024 1:30 PM"]) == [
        day,
        None,
    ]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: DropRows(), "which rows"),
        (lambda: DropRows(formula="1 = 1"), "No training row is left"),
        (lambda: Outliers(method="given limits"), "No limit"),
        (lambda: Outliers(method="given limits", low=2, high=1), "Swap"),
        (lambda: Recode(("region",), "north"), "old = new"),
        (lambda: Recode(("region",), "<=50K=low"), "old = new"),
        (lambda: Recode(("region",), "a = b\nA = c"), "both “b” and “c”"),
        (lambda: Recode(("n",), "a = b"), "holds numbers"),
        (lambda: ChangeType(("region",)), "cannot be read as a number"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(UserError, match=message):
        fitted(make(), people())
