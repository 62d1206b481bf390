"""Trees, induced rules and expert rules, against SciPy and cases worked by hand."""

import math

import msgspec
import numpy as np
import pytest
from scipy import stats

from dm_lib.core.errors import UserError
from dm_lib.learn.chaid import Chaid
from dm_lib.learn.examples import Examples, Feature
from dm_lib.learn.learners.expert import ExpertRule, ExpertRules
from dm_lib.learn.learners.induction import RuleInduction
from dm_lib.learn.learners.tree import DecisionTree
from dm_lib.learn.registry import AnyLearner
from dm_lib.learn.tallies import Tallies
from tests.learn.examples import KINDS, examples

CHAID = DecisionTree(method="CHAID", depth=1)


def rows_of(columns, outcome, classes=("no", "yes")):
    features = tuple(Feature(name, frozenset([name.split()[0]])) for name in columns)
    matrix, count = np.column_stack([*columns.values()]).astype(float), len(outcome)
    return Examples(matrix, np.array(outcome, float), np.ones(count), np.arange(count), features, classes, 1)


def with_rates(rates):
    """A hundred rows for each rate, with exactly that percentage of positives."""
    group = np.repeat(np.arange(len(rates)), 100)
    return group, np.arange(len(group)) % 100 < np.array(rates)[group]


def sharing_a_leaf(rows, group):
    margin = CHAID.fit(rows).predictor.margin(rows.features)
    return sorted(np.unique(group[margin == value]).tolist() for value in np.unique(margin))


@pytest.mark.parametrize("kind", KINDS)
def test_the_tests_of_a_split_agree_with_scipy(kind):
    rows = examples(kind)
    group, tallies = rows.features[:, 4:].argmax(axis=1), Tallies.of(rows)
    (table,) = tallies.by(group[None], 3, np.arange(len(rows)))
    if rows.classes:
        expected = stats.chi2_contingency(stats.contingency.crosstab(group, rows.outcome).count, False)
    else:
        expected = stats.f_oneway(*(rows.outcome[group == n] for n in range(3)))
    assert math.exp(tallies.log_p(table)) == pytest.approx(expected.pvalue, rel=1e-9, abs=0)


def test_a_p_value_that_underflows_still_has_its_logarithm():
    table = np.array([[2000, 2000, 2000, 0], [2000, 2000, 0, 2000]], float)
    exact = math.log(2) + stats.norm.logsf(math.sqrt(4000))
    assert Tallies.of(examples()).log_p(table) == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize(
    "shape, rates, groups, ways",
    [
        ("category", [10, 50, 11, 90, 52], [[0, 2], [1, 4], [3]], 25),
        ("number", [10, 11, 50, 52, 10], [[0, 1], [2, 3], [4]], 6),
        ("gaps", [10, 50, 52, 90, 11], [[0, 4], [1, 2], [3]], 12),
        ("filled gaps", [10, 50, 52, 90, 11], [[0, 4], [1, 2], [3]], 12),
        ("filled gaps", [10, 11, 50, 52, 90], [[0, 1], [2, 3], [4]], 12),
    ],
)
def test_chaid_merges_what_is_alike_and_adjusts_for_the_ways_to_do_so(shape, rates, groups, ways):
    group, outcome = with_rates(rates)
    columns = {
        "category": {f"x = {n}": group == n for n in range(5)},
        "number": {"x": group},
        "gaps": {"x": np.where(group == 4, np.nan, group)},
        "filled gaps": {"x": np.where(group == 4, 2, group), "x missing": group == 4},
    }
    rows = rows_of(columns[shape], outcome)
    assert sharing_a_leaf(rows, group) == groups
    chaid = Chaid.of(rows, 5, 0.05)
    (variable,), (table,) = chaid.variables, chaid.tallies.by(chaid.bins, 6, np.arange(500))
    counts = [np.bincount(outcome[np.isin(group, each)]) for each in groups]
    expected = math.log(ways * stats.chi2_contingency(counts, correction=False).pvalue)
    assert chaid.merged(variable, table)[0] == pytest.approx(expected)


def test_noise_seldom_gives_a_rule():
    found = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        rows = rows_of({f"x{n}": rng.normal(size=2000) for n in range(8)}, rng.random(2000) < 0.03)
        found += bool(RuleInduction().fit(rows).predictor.rules)
    assert found <= 3


def test_induction_finds_the_pockets_of_a_rare_class():
    rng = np.random.default_rng(0)
    a, b, c, noise = rng.integers(0, 10, (4, 30_000))
    chance = np.select([(a > 7) & (b <= 0), (c > 8) & (a <= 3)], [0.3, 0.08], 0.003)
    rows = rows_of({"a": a, "b": b, "c": c, "noise": noise}, rng.random(len(a)) < chance)
    found = RuleInduction().fit(rows).predictor
    assert [len(rule.all_of) for rule in found.rules] == [2, 2]
    assert (np.array([0.3, 0.08, 0.003])[found.first(rows.features)] == chance).all()


def test_pruning_shrinks_a_tree_whatever_the_units():
    rows = examples("regression")
    full, pruned = (DecisionTree(pruning=share).fit(rows).predictor.sizes.values[0] for share in (0, 0.01))
    rows.outcome[:] *= 1024
    assert 1 < DecisionTree(pruning=0.01).fit(rows).predictor.sizes.values[0] == pruned < full / 2


def test_the_first_formats_settings_still_mean_gini():
    stored = msgspec.json.decode('{"type":"tree","depth":6,"leaf_share":0.01}', type=AnyLearner)
    assert stored == DecisionTree(6, 0.01, "Gini or variance", pruning=0)


def test_beliefs_accrue_as_worked_by_hand():
    rules = (
        ExpertRule("p", "A", belief=0.6, else_disbelief=0.3),
        ExpertRule("q", "a", belief=0.5, disbelief=0.2),
        ExpertRule("q", "b", belief=0.4, else_belief=0.1),
    )
    rows = rows_of({"p": [1, 0, np.nan, np.nan], "q": [1, 1, 0, np.nan]}, [0, 1, 2, 0], ("a", "b", "c"))
    beliefs = ExpertRules(rules).fit(rows).predictor
    # 0.6 + 0.5 − 0.3 − 0.2 in the first row, and 0.5 − (0.3 + 0.2 − 0.06) in the second.
    expected = [[0.6, 0.4, 0], [0.06, 0.4, 0], [0, 0.1, 0], [0, 0, 0]]
    np.testing.assert_allclose(beliefs.margin(rows.features), expected)
    assert beliefs.verdicts(rows.features).tolist() == [0, 1, 1, -1]
    backward = ExpertRules(rules[::-1]).fit(rows.narrowed([1, 0])).predictor
    np.testing.assert_allclose(backward.margin(rows.features[:, ::-1]), expected)


def test_learned_numbers_are_the_move_from_the_overall_rate():
    group, outcome = with_rates([18, 62])
    (rule,) = ExpertRules((ExpertRule("p"),)).fit(rows_of({"p": group}, outcome)).predictor.rules
    # With ten rows at the overall 40%, the rates are 66 / 110 = 0.6 and 22 / 110 = 0.2.
    numbers = [rule.belief, rule.disbelief, rule.else_belief, rule.else_disbelief]
    np.testing.assert_allclose(numbers, [[0, 1 / 3], [1 / 3, 0], [1 / 2, 0], [0, 1 / 2]])


@pytest.mark.parametrize(
    "act, message",
    [
        (lambda: ExpertRules().check("two classes", 100, 1), "need at least one rule"),
        (lambda: ExpertRule("p", belief=0.5), "have no class"),
        (lambda: ExpertRule("p", "yes", 1.5), "Belief cannot be 1.5"),
        (lambda: ExpertRules((ExpertRule("p", "yess"),)).fit(examples()), "Did you mean “yes”"),
        (lambda: DecisionTree(method="entropy").check("regression", 100, 1), "by variance"),
        (lambda: RuleInduction().check("regression", 100, 5000), "up to 2,000 features"),
    ],
)
def test_refusals_say_why(act, message):
    with pytest.raises(UserError, match=message):
        act()
