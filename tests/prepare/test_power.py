import math

import msgspec
import pytest
from statsmodels.stats.power import TTestIndPower
from statsmodels.stats.proportion import samplesize_confint_proportion, samplesize_proportions_2indep_onetail

from dm_lib.core.errors import UserError
from dm_lib.core.params import declared
from dm_lib.prepare.sampling.power import QUESTIONS, AnyQuestion, OneRate, TwoMeans, TwoRates


@pytest.mark.parametrize("kind", QUESTIONS)
def test_defaults_work_and_are_stored(kind):
    size = kind().size()
    assert kind.title and declared(kind) and f"{size.rows:,}" in size.sentence
    assert msgspec.json.decode(msgspec.json.encode(kind()), type=AnyQuestion) == kind()


@pytest.mark.parametrize("ratio", [1, 0.1, 3])
@pytest.mark.parametrize(
    ("first", "second", "power"), [(0.05, 0.06, 0.8), (0.5, 0.3, 0.95), (0.001, 0.002, 0.9)]
)
def test_two_rates_match_statsmodels(first, second, power, ratio):
    expected = samplesize_proportions_2indep_onetail(first - second, second, power, ratio, 0.01)
    size = TwoRates(first, second, power=power, significance=0.01, ratio=ratio).size()
    assert size.groups == (math.ceil(expected), math.ceil(expected * ratio))


@pytest.mark.parametrize("ratio", [1, 0.25, 3])
@pytest.mark.parametrize("difference", [0.1, -5, 16, 30])
def test_two_means_match_statsmodels(difference, ratio):
    expected = TTestIndPower().solve_power(abs(difference) / 20, alpha=0.05, power=0.8, ratio=ratio)
    assert TwoMeans(difference, 20, ratio=ratio).size().groups[0] == math.ceil(expected)


def test_one_rate_matches_statsmodels_and_the_survey_tables():
    assert OneRate(0.1, 0.01, 0.99).size().rows == math.ceil(samplesize_confint_proportion(0.1, 0.01, 0.01))
    assert [OneRate(margin=0.05, population=n).size().rows for n in (None, 1000, 1)] == [385, 278, 1]


def test_a_huge_difference_needs_two_rows_a_group():
    assert TwoMeans(1e300, 1e-300).size().groups == TwoMeans(50, 1).size().groups == (2, 2)


@pytest.mark.parametrize(
    "question",
    [TwoRates(0.1, 0.1), TwoRates(0.1, 0.1 + 1e-12), TwoMeans(0), TwoMeans(1, 0), TwoMeans(1e-200)],
)
def test_a_question_without_an_answer_is_refused(question):
    with pytest.raises(UserError):
        question.size()
