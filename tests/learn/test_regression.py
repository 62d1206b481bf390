"""Regression against statsmodels, which is given the raw features and none of the learner's workings."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest
import statsmodels.api as sm

from dm_lib.core.errors import UserError
from dm_lib.learn.examples import Feature
from dm_lib.learn.learners.regression import LinearRegression, Logistic
from dm_lib.learn.registry import AnyLearner
from tests.learn.examples import KINDS, examples

GROUPS = {"x0": [0], "x1": [1], "x2": [2], "x3": [3], "region": [4, 5]}


def whole(kind, weighted=False, seed=0):
    rows = examples(kind, 400, seed)
    rows.features[:, 3] = np.nan_to_num(rows.features[:, 3]) * 50 + 1000
    if weighted:
        rows.weight[:] = np.random.default_rng(1).uniform(0.2, 3, len(rows))
        rows.weight[:] /= rows.weight.mean()
    return rows


def added(rows, **columns):
    named = tuple(Feature(name, frozenset([name])) for name in columns)
    features = np.column_stack([rows.features, *columns.values()])
    return replace(rows, features=features, columns=rows.columns + named)


def tables(rows, *settings):
    learned = (Logistic if rows.classes else LinearRegression)(*settings).fit(rows)
    return {e.title: [dict(zip(e.headings, row, strict=True)) for row in e.rows] for e in learned.exhibits()}


def peer(rows, places):
    x, weighted = np.column_stack([np.ones(len(rows)), rows.features[:, places]]), np.ptp(rows.weight) > 0
    if rows.many:
        return sm.MNLogit(rows.outcome, x).fit(disp=0)
    if not rows.classes:
        return sm.WLS(rows.outcome, x, rows.weight).fit(
            cov_type="HC1" if weighted else "nonrobust", use_t=True
        )
    model = sm.GLM(rows.outcome, x, sm.families.Binomial(), var_weights=rows.weight)
    return model.fit(cov_type="HC0" if weighted else "nonrobust", tol=1e-12)


def sbc(result):
    return result.bic_llf if hasattr(result, "bic_llf") else result.bic


@pytest.mark.parametrize(
    "kind, weighted", [*((kind, False) for kind in KINDS), ("two classes", True), ("regression", True)]
)
def test_the_statistics_match_statsmodels(kind, weighted):
    rows = whole(kind, weighted)
    commonest = 4 + rows.features[:, 4:].sum(axis=0).argmax()
    found, expected = tables(rows, "plain"), peer(rows, [n for n in range(7) if n != commonest])
    assert {row["Term"] for row in found["Coefficients"] if row["Remark"] == "Reference"} == {
        rows.columns[commonest].name
    }
    terms, (fit,) = [row for row in found["Coefficients"] if not row["Remark"]], found["Fit"]
    low, high = np.reshape(expected.conf_int(), (-1, 2)).T
    for heading, values in {
        "Coefficient": expected.params.T,
        "Standard error": expected.bse.T,
        "z" if rows.classes else "t": expected.tvalues.T,
        "p-value": expected.pvalues.T,
        "95% from": low,
        "95% to": high,
    }.items():
        np.testing.assert_allclose([row[heading] for row in terms], values.ravel(), 1e-4, err_msg=heading)
    assert (fit["AIC"], fit["SBC"]) == pytest.approx((expected.aic, sbc(expected)))
    if rows.classes:
        assert terms[1]["Odds ratio"] == pytest.approx(np.exp(terms[1]["Coefficient"]))
        assert fit["McFadden’s R²"] == pytest.approx(1 - expected.llf / expected.llnull)
    else:
        assert fit["Adjusted R²"] == pytest.approx(expected.rsquared_adj)


def test_weights_with_many_classes_act_as_repeated_rows_do():
    rows = whole("many classes")
    rows.weight[:100] = 3
    repeated = replace(rows, weight=np.ones(400)).rows(np.repeat(np.arange(400), rows.weight.astype(int)))
    margins = [Logistic("plain").fit(each).predictor.margin(rows.features) for each in (rows, repeated)]
    np.testing.assert_allclose(*margins, atol=1e-7)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("method, criterion", [("forward", "SBC"), ("backward", "AIC"), ("stepwise", "AIC")])
def test_selection_takes_the_steps_that_refitting_every_move_would(kind, method, criterion):
    rows = whole(kind, seed=4)
    # The blur enters first, and is of no use once its parts are in.
    blur = 1.5 * rows.features[:, 0] + rows.features[:, 3] / 50 + np.random.default_rng(0).normal(0, 0.6, 400)
    rows, groups = added(rows, blur=blur), GROUPS | {"blur": [7]}

    def value(names):
        result = peer(rows, [n for name in names for n in groups[name]])
        return result.aic if criterion == "AIC" else sbc(result)

    chosen = set(groups) if method == "backward" else set()
    values = [value(chosen)]
    while True:
        moves = [n for n in groups if method != ("forward" if n in chosen else "backward")]
        best, name = min(((value(chosen ^ {n}), n) for n in moves), default=(np.inf, ""))
        if best >= values[-1]:
            break
        values.append(best)
        chosen ^= {name}
    found = tables(rows, method, 1.0, criterion)
    assert [step[criterion] for step in found["Selection"]] == pytest.approx(values, abs=0.01)
    assert {row["Term"].split(" = ")[0] for row in found["Coefficients"]} == chosen | {"Intercept"}


def test_repeated_and_constant_features_are_named_and_change_nothing():
    rows = whole("regression")
    found = tables(added(rows, twice=2 * rows.features[:, 0] + 1, same=np.full(400, 0.1)), "plain")
    *terms, twice, same = found["Coefficients"]
    assert (twice["Remark"], twice["Coefficient"]) == ("Redundant", None)
    assert same["Remark"] == "Constant"
    assert terms[1] == pytest.approx(tables(rows, "plain")["Coefficients"][1])


def test_a_total_is_redundant_even_if_a_filled_row_breaks_its_sum():
    rows, gap = whole("regression"), np.arange(400) == 0
    rows = added(rows, total=rows.features[:, 0] + rows.features[:, 1] + 0.3 * gap, **{"total missing": gap})
    assert tables(rows, "plain")["Coefficients"][-2]["Remark"] == "Redundant"


def test_nearly_collinear_terms_are_named():
    rows = whole("regression")
    near = rows.features[:, 1] + np.random.default_rng(5).normal(0, 0.1, 400)
    assert (
        "nearly repeat “x1” and “near”"
        in LinearRegression("plain").fit(added(rows, near=near)).exhibits()[1].note
    )


@pytest.mark.parametrize("kind", ["two classes", "many classes"])
def test_a_separating_level_is_not_tested_and_the_other_terms_still_are(kind):
    rows = whole(kind)
    rare = np.isin(np.arange(400), np.flatnonzero(rows.outcome == 0)[:4])
    _, x0, *_, last = terms = tables(added(rows, rare=rare), "plain")["Coefficients"]
    assert (last["Remark"], last["p-value"], last["Odds ratio"]) == ("Separating", None, None)
    assert -5 < last["Coefficient"] < 0 and x0["p-value"] < 1e-6
    assert {row["Term"] for row in terms if row["Remark"] == last["Remark"]} == {"rare"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["plain", "stepwise"])
def test_complete_separation_gives_no_p_value(method):
    rows = whole("two classes")
    terms = tables(added(rows, leak=rows.outcome), method)["Coefficients"]
    assert all(row["p-value"] is None for row in terms) and 3 < terms[-1]["Coefficient"] < 20


def test_an_outlier_is_not_taken_for_separation():
    rows = whole("two classes")
    rows.features[rows.outcome.argmax(), 0] = 999_999
    x0 = tables(rows, "plain")["Coefficients"][1]
    assert x0["p-value"] < 1e-6 and x0["Coefficient"] > 1


@pytest.mark.parametrize("kind", ["two classes", "regression"])
def test_the_lasso_drops_noise_and_gives_no_p_values(kind):
    terms = {row["Term"]: row for row in tables(whole(kind), "lasso", 25.0)["Coefficients"]}
    assert terms["x1"]["Remark"] == "Dropped by the penalty" and terms["x0"]["Coefficient"] > 0.5
    assert "p-value" not in terms["x0"]


def test_a_penalty_alone_means_ridge():
    assert msgspec.json.decode('{"type":"logistic","penalty":10.0}', type=AnyLearner) == Logistic(
        "ridge", 10.0
    )


def test_sizes_that_it_cannot_handle_are_refused():
    with pytest.raises(UserError, match="stepwise by AIC handles up to 300 features"):
        Logistic("stepwise").check("two classes", 5000, 301)
    with pytest.raises(UserError, match="5 rows cannot settle 5 coefficients"):
        LinearRegression("plain").fit(examples("regression", 5))
