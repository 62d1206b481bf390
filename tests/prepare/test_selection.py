import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import mutual_info_score, roc_auc_score
from statsmodels.stats.outliers_influence import variance_inflation_factor

from dm_lib.core.errors import UserError
from dm_lib.core.table import OUTCOME
from dm_lib.prepare.sampling.balance import Balance
from dm_lib.prepare.selection import quick
from dm_lib.prepare.selection.collinear import DropCollinear
from dm_lib.prepare.selection.embedded import ModelSelect
from dm_lib.prepare.selection.filters import FilterColumns
from dm_lib.prepare.selection.search import SearchColumns, backward, best_first, forward
from dm_lib.prepare.steps.encode import Encode
from tests.prepare.contract import fitted, people, prepared

SUPERVISED = [
    *(
        FilterColumns(method=m, top=3)
        for m in ("information gain", "KL divergence", "chi-square", "correlation")
    ),
    *(SearchColumns(method=m, most=3) for m in ("forward", "backward", "best-first")),
    *(ModelSelect(method=m, top=3) for m in ("tree importance", "L1")),
]
EXAMPLES = [
    *SUPERVISED,
    FilterColumns(columns=("x", "region", "born"), keep="those above a threshold", threshold=0.1),
    DropCollinear(limit=2),
]
each_supervised = pytest.mark.parametrize("step", SUPERVISED, ids=lambda step: step.describe())


def planted(rows=4000):
    """The target depends on `number`, `text` and `date`, and on nothing else."""
    rng = np.random.default_rng(0)
    number, level, days = rng.normal(size=rows), rng.integers(0, 4, rows), rng.integers(0, 1000, rows)
    frame = pd.DataFrame(
        {
            "id": [f"c{n}" for n in range(rows)],
            "shop": [f"s{n}" for n in rng.integers(0, 150, rows)],
            "same": 1.0,
            "empty": np.nan,
            **{f"noise {n}": rng.normal(size=rows) for n in range(5)},
            "number": np.where(rng.random(rows) < 0.1, np.nan, number),
            "text": np.array(["a", "b", "c", None])[level],
            "date": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
        }
    )
    return frame.assign(
        **{OUTCOME: (number + 2 * (level % 2) + days / 300 + rng.normal(size=rows) > 3.5) * 1.0}
    )


def figures(step, frame):
    return {name: figure for name, figure, _ in fitted(step, frame).exhibits[0].rows}


def left(step, frame):
    return set(frame) - {OUTCOME, *fitted(step, frame).transform.drops}


@each_supervised
def test_raw_columns_that_matter_are_found(step):
    assert left(step, planted()) == {"number", "text", "date"}
    assert figures(step, planted()).keys() == set(planted()) - {OUTCOME}


@each_supervised
def test_copies_and_encoding_do_not_mislead(step):
    rows = prepared([Encode(), Balance(method="over-sample"), step], planted())
    assert {"number", "date"} < set(rows) and any(name.startswith("text = ") for name in rows)


@pytest.mark.parametrize("step", [s for s in SUPERVISED if "KL" not in s.method], ids=lambda s: s.describe())
def test_a_numeric_target(step):
    frame = planted()
    assert "noise 2" in left(step, frame.assign(**{OUTCOME: frame["noise 2"] * 1000 + frame["noise 1"]}))


def test_filters_match_scipy_and_scikit_learn():
    frame = planted()
    text, y = frame.text.fillna("gap"), frame[OUTCOME]
    table = pd.crosstab(text, y).to_numpy()
    p, q = (table + 0.5).T
    found = {s.method: figures(s, frame) for s in SUPERVISED[:4]}
    assert found["information gain"]["text"] == pytest.approx(
        mutual_info_score(text, y) / np.log(2), abs=0.001
    )
    assert found["KL divergence"]["text"] == pytest.approx(
        (stats.entropy(p, q, 2) + stats.entropy(q, p, 2)) / 2
    )
    assert found["chi-square"]["text"] == pytest.approx(-np.log10(stats.chi2_contingency(table).pvalue))
    assert found["correlation"]["noise 0"] == pytest.approx(
        abs(stats.pearsonr(frame["noise 0"], y).statistic)
    )
    assert found["correlation"]["text"] == pytest.approx(y.groupby(text).transform("mean").corr(y), abs=0.002)


def test_chi_square_still_ranks_where_p_underflows():
    frame = planted().assign(leak=lambda f: f[OUTCOME])
    # With one degree of freedom, the statistic is a squared normal; here it equals the number of rows.
    expected = -(np.log(2) + stats.norm.logsf(np.sqrt(len(frame)))) / np.log(10)
    assert figures(FilterColumns(method="chi-square"), frame)["leak"] == pytest.approx(expected)


def test_one_column_stays_when_none_passes_and_unnamed_ones_always():
    step = FilterColumns(columns=("number", "same"), keep="those above a threshold", threshold=9)
    fit = fitted(step, planted())
    assert fit.transform.drops == ("same",) and "none passed" in fit.learned["number"]


def test_a_sample_is_stated_and_holds_the_rare_class():
    x = np.random.default_rng(0).normal(size=(120_000, 3))
    frame = pd.DataFrame(x, columns=list("abc")).assign(**{OUTCOME: (x[:, 1] > 3.3) * 1.0})
    fit = fitted(ModelSelect(top=1), frame)
    assert fit.transform.drops == ("a", "c") and "sample of 40,000 of the 120,000" in fit.exhibits[0].title


@pytest.mark.parametrize("seed", range(5))
def test_vif_matches_statsmodels_after_exact_dependences_go(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(500, 6)) @ rng.normal(size=(6, 6)), columns=list("abcdef"))
    frame = frame.assign(total=frame.a + frame.b, twice=2 * frame.c, more=frame.a - frame.d)
    found, kept = figures(DropCollinear(limit=5), frame), sorted(left(DropCollinear(limit=5), frame))
    assert list(found)[:3] == ["more", "twice", "total"]
    design = frame[kept].assign(one=1).to_numpy()
    for n, name in enumerate(kept):
        assert 5 > found[name] == pytest.approx(variance_inflation_factor(design, n), rel=1e-4)


def test_text_goes_when_all_its_levels_are_explained_but_not_for_one():
    rng = np.random.default_rng(0)
    offline = rng.random(1000) < 0.2
    backup, tv = (np.where(offline, "no internet", rng.choice(["yes", "no"], 1000)) for _ in range(2))
    frame = pd.DataFrame({"backup": backup, "tv": tv, "copy": np.char.add("tv ", tv), "same": 1.0})
    assert left(DropCollinear(), frame) == {"backup", "tv", "same"}


def test_vif_refuses_more_columns_than_the_rows_can_judge():
    with pytest.raises(UserError, match="would seem collinear"):
        fitted(DropCollinear(), people(20))


def test_the_quick_model_matches_scikit_learn_and_never_sees_what_it_tests():
    rng = np.random.default_rng(0)
    codes, part = rng.integers(0, 6, (4, 2000)), np.arange(2000) % quick.PARTS
    y = (codes[0] + codes[1] % 2 + rng.normal(size=2000) > 4) * 1.0
    errors, variance = 0, 0
    for held in range(quick.PARTS):
        x, tested = quick.effects(codes, y, part, held).T, part == held
        assert (x == quick.effects(codes, np.where(tested, 1 - y, y), part, held).T).all()
        centred = y - y[~tested].mean()
        guess = LinearRegression(fit_intercept=False).fit(x[~tested], centred[~tested]).predict(x[tested])
        errors, variance = (
            errors + ((centred[tested] - guess) ** 2).sum(),
            variance + (centred[tested] ** 2).sum(),
        )
        assert quick.Fold.of(codes, y, part, held).auc() == pytest.approx(
            roc_auc_score(y[tested], guess), abs=1e-3
        )
    assert quick.CrossValidation(codes, y[None], part).score(range(4)) == pytest.approx(
        1 - errors / variance, abs=1e-3
    )


def test_best_first_and_backward_escape_a_greedy_first_choice():
    merits = {(0,): 5, (1,): 4, (2,): 3, (0, 1): 5.5, (0, 2): 5.2, (1, 2): 9, (0, 1, 2): 8}

    def merit(subset):
        return merits[tuple(sorted(subset))]

    ends = [
        max(search(frozenset(range(3)), merit, 2), key=merit) for search in (forward, backward, best_first)
    ]
    assert ends == [{0, 1}, {1, 2}, {1, 2}]


def test_a_search_states_its_shortlist_and_skips_a_duplicate():
    frame = planted().assign(again=lambda f: f.number)
    fit = fitted(SearchColumns(shortlist=5), frame)
    assert sum("not on the shortlist of 5" in said for said in fit.learned.values()) == 8
    assert fit.exhibits[1].chosen == 3 and left(SearchColumns(shortlist=5), frame) == {
        "number",
        "text",
        "date",
    }


def test_l1_matches_another_solver():
    rng = np.random.default_rng(0)
    x = stats.zscore(rng.normal(size=(2000, 6)))
    y = (x[:, 0] - x[:, 1] / 2 + rng.normal(size=2000) > 1) * 1.0
    strength = 0.2 * np.abs((y - y.mean()) @ x).max()
    expected = LogisticRegression(C=1 / strength, l1_ratio=1, solver="saga", tol=1e-8).fit(x, y).coef_[0]
    frame, step = (
        pd.DataFrame(x, columns=list("abcdef")).assign(**{OUTCOME: y}),
        ModelSelect(method="L1", penalty=0.2),
    )
    assert [figures(step, frame)[name] for name in "abcdef"] == pytest.approx(np.abs(expected), abs=0.005)
    assert left(step, frame) == {"a", "b"}


def test_trees_find_an_interaction():
    x = np.random.default_rng(0).normal(size=(4000, 6))
    frame = pd.DataFrame(x, columns=list("abcdef")).assign(**{OUTCOME: (x[:, 2] * x[:, 4] > 0) * 1.0})
    assert left(ModelSelect(top=2), frame) == {"c", "e"}
