import math
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from dm_lib.monitor import statistics


def test_psi_by_hand():
    # With 0.5 added, the shares are 50.5/101 twice, against 80.5/101 and 20.5/101.
    expected = 30 / 101 * math.log(80.5 / 50.5) - 30 / 101 * math.log(20.5 / 50.5)
    assert statistics.psi([50, 50], [80, 20]) == pytest.approx(expected) == pytest.approx(0.4063, abs=1e-4)


@given(st.lists(st.tuples(st.integers(1, 5_000), st.integers(0, 500)), min_size=2, max_size=12))
def test_psi_is_the_symmetric_divergence(bins):
    before, after = np.array([*bins, (1, 1)]).T
    expected = stats.entropy(before + 0.5, after + 0.5) + stats.entropy(after + 0.5, before + 0.5)
    assert statistics.psi(before, after) == pytest.approx(expected, abs=1e-12)


def test_bins_that_nobody_uses_add_nothing():
    assert statistics.psi([1_000_000, 0, 0, 0], [50, 0, 0, 0]) == 0


def test_the_chance_of_a_psi_is_close_to_pearsons():
    before, after = [3_000, 5_000, 2_000], [640, 950, 410]
    expected = stats.chi2_contingency([before, after]).pvalue
    assert statistics.psi_chance(before, after) == pytest.approx(expected, rel=0.05)


@given(st.lists(st.tuples(st.integers(1, 300), st.integers(1, 30)), min_size=2, max_size=10))
def test_a_shift_is_mann_and_whitneys_test(bins):
    before, after = zip(*bins, strict=True)
    sides = (np.repeat(range(len(bins)), side) for side in (before, after))
    expected = stats.mannwhitneyu(*sides, use_continuity=False, method="asymptotic").pvalue
    assert statistics.shift_chance(before, after) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    "counts", [(10, 1_000, 6, 100), (0, 10**6, 2, 50), (800, 1_000, 100, 100), (3, 9, 4, 5)]
)
def test_a_rise_is_fishers_exact_test(counts):
    before, reference_rows, after, rows = counts
    table = [[after, rows - after], [before, reference_rows - before]]
    expected = stats.fisher_exact(table, alternative="greater").pvalue
    assert statistics.rise_chance(*counts) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(("responders", "side"), [(0, "less"), (60, "less"), (105, "greater")])
def test_a_count_is_the_binomial_test(responders, side):
    expected = 2 * stats.binomtest(responders, 1_000, 0.08, alternative=side).pvalue
    assert statistics.count_chance(responders, 1_000, 0.08) == pytest.approx(expected, rel=1e-6)


def test_the_error_of_an_auc_of_one_half_is_mann_and_whitneys():
    assert statistics.auc_error(0.5, 40, 360) == pytest.approx(math.sqrt(401 / (12 * 40 * 360)))


def test_the_error_of_an_auc_matches_simulation():
    rng = np.random.default_rng(0)
    hits, misses = rng.exponential(3, (2_000, 40)), rng.exponential(1, (2_000, 200))
    aucs = stats.mannwhitneyu(hits, misses, axis=1).statistic / (40 * 200)
    assert statistics.auc_error(0.75, 40, 200) == pytest.approx(aucs.std(), rel=0.05)


def test_the_normal_tail():
    assert statistics.normal_chance(0.6, 0.2) == pytest.approx(stats.norm.sf(3))


@given(st.floats(0, 2_000), st.integers(1, 25))
def test_the_chi_square_tail(statistic, freedom):
    expected = stats.chi2.sf(statistic, freedom)
    assert statistics.chi_square_chance(statistic, freedom) == pytest.approx(expected, rel=1e-9, abs=1e-300)


@given(st.lists(st.integers(-3, 3) | st.integers(0, 500), min_size=12, max_size=12), st.integers(1, 11))
def test_the_chance_of_a_sum_is_never_understated(values, drawn):
    sums, mean = np.array([sum(draw) for draw in combinations(values, drawn)]), np.mean(values) * drawn
    for total in np.quantile(sums, [0, 0.05, 0.95, 1], method="nearest"):
        exact = np.mean(sums >= total if total > mean else sums <= total)
        assert exact <= statistics.sum_chance(np.array(values, float), drawn, total) * (1 + 1e-9)


@pytest.mark.parametrize(
    ("ones", "drawn", "total"), [(100, 50, 8), (2_500, 2_500, 1_340), (1_000, 4_900, 955)]
)
def test_the_chance_of_a_sum_is_not_far_above_fishers(ones, drawn, total):
    tails = stats.hypergeom(5_000, ones, drawn)
    exact = min(tails.sf(total - 1), tails.cdf(total))
    assert exact < statistics.sum_chance(1.0 * (np.arange(5_000) < ones), drawn, total) < 2_000 * exact < 0.02
