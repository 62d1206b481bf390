from datetime import date

import msgspec
import pytest

from dm_lib.core.errors import UserError
from dm_lib.core.params import declared
from dm_lib.profile.rules import RULES, Allowed, Range, Rule, Unique, check_rules
from tests.support import make_table


@pytest.fixture
def check(db, tmp_path):
    columns = {
        "age": [17, 18, 100, 130, None],
        "it's": ["a", "A", "it's", "a", None],
        "ratio": [0.5, 2.0, 2.5, float("inf"), float("nan")],
        "day": [date(2024, 1, 1)] * 4 + [date(2024, 1, 2)],
    }
    table = make_table(tmp_path, columns)
    return lambda rule: check_rules(db, table, [rule])


@pytest.mark.parametrize(
    ("rule", "broken"),
    [
        (Range("age", 18, 100), "2 rows (40%), with values such as “130” and “17”"),
        (Range("AGE", low=18), "1 row (20%), with values such as “17”"),
        (Range("ratio", high=2), "1 row (20%), with values such as “2.5”"),
        (Allowed("it's", ("a", "it's")), "1 row (20%), with values such as “A”"),
        (Allowed("age", ("17.4", "18.0", "100", "130", "old")), "1 row (20%), with values such as “17”"),
        (Allowed("day", ("2024-01-01",)), "1 row (20%), with values such as “2024-01-02”"),
        (Unique("it's"), "1 row (20%), with values such as “a”"),
    ],
)
def test_a_broken_rule_counts_its_rows(check, rule, broken):
    [finding] = check(rule)
    assert finding.severity == "problem"
    assert broken in finding.message
    assert msgspec.json.decode(msgspec.json.encode(rule), type=Rule) == rule


def test_a_kept_rule_finds_nothing(check):
    assert check(Range("age", 17, 130)) == check(Unique("age")) == ()


@pytest.mark.parametrize(("rule", "cause"), [(Unique("agee"), "Did you mean"), (Range("day", 1), "numbers")])
def test_an_unchecked_rule_does_not_pass(check, rule, cause):
    [finding] = check(rule)
    assert finding.code == "rule-unchecked"
    assert cause in finding.message


@pytest.mark.parametrize("make", [lambda: Range("a"), lambda: Range("a", 2, 1), lambda: Allowed("a")])
def test_a_senseless_rule_is_refused(make):
    with pytest.raises(UserError):
        make()


def test_every_rule_declares_its_column():
    assert {declared(rule)[0].name for rule in RULES} == {"column"}
