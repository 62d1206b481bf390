"""The search and the measures, against brute force, hand-worked cases and the published counts."""

import json
from collections import Counter
from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from dm_lib.cli.rules import rules as command
from dm_lib.core.errors import UserError
from dm_lib.discover.rules import itemsets
from dm_lib.discover.rules.applying import offers, recount
from dm_lib.discover.rules.baskets import Baskets
from dm_lib.discover.rules.itemsets import frequent_itemsets, least_count
from dm_lib.discover.rules.rules import Rule, Wanted, best_pairs, derive

SOME_BASKETS = st.lists(st.sets(st.integers(0, 5)), min_size=1, max_size=80)


def baskets_of(sets, items=6):
    pairs = np.array([(owner, item) for owner, own in enumerate(sets) for item in own], int).reshape(-1, 2)
    return Baskets.of(list(map(str, range(items))), pairs[:, 0], pairs[:, 1], len(sets))


def subsets(items, sizes):
    return (frozenset(each) for size in sizes for each in combinations(items, size))


def run(*arguments):
    result = CliRunner().invoke(command, [*map(str, arguments), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)


@given(SOME_BASKETS, st.integers(1, 6), st.integers(0, 10), st.integers(2, 6), st.booleans())
def test_rules_equal_brute_force(sets, least, tenths, longest, pruned):
    counts = Counter(part for own in sets for part in subsets(own, range(longest + 1)))

    def confidence(conditions, item):
        return Fraction(counts[conditions | {item}], counts[conditions])

    frequent = [part for part, n in counts.items() if part and n >= least]
    expected = {
        (conditions, item, counts[part], counts[conditions])
        for part in frequent
        for item in part
        if (conditions := part - {item}) and (own := confidence(conditions, item)) >= Fraction(tenths, 10)
        if not pruned or all(confidence(s, item) < own for s in subsets(conditions, range(len(conditions))))
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(itemsets, "_BATCH_WORDS", 3)
        patch.setattr(itemsets, "_SPARSE", tenths % 2)
        found = frequent_itemsets(baskets_of(sets), least, longest)
    rules = derive(found, Wanted(tenths / 10, "not redundant" if pruned else "all"))
    assert (len(found), len(rules)) == (len(frequent), len(expected))
    assert {(frozenset(rule.given), rule.then, rule.hits, rule.fired) for rule in rules} == expected
    hits, fired = recount(baskets_of(sets), rules)
    assert list(zip(hits, fired, strict=True)) == [(rule.hits, rule.fired) for rule in rules]


@given(SOME_BASKETS, SOME_BASKETS)
def test_offers_equal_brute_force(mined, new):
    rules = derive(frequent_itemsets(baskets_of(mined), 1, 3), Wanted(0))
    made = offers(baskets_of(new), rules, 2)
    for place, own in enumerate(new):
        best = Counter()
        for rule in rules:
            if own >= set(rule.given) and rule.then not in own:
                best[rule.then] = max(best[rule.then], rule.confidence)
        offered = [rules[n] for n in made.rules[made.baskets == place]]
        assert [rule.confidence for rule in offered] == [value for _, value in best.most_common(2)]
        assert all(best[rule.then] == rule.confidence for rule in offered)


def test_each_item_keeps_its_most_confident_pairs():
    sets = frequent_itemsets(baskets_of([{0, 1}] * 3 + [{0, 2}] * 2 + [{2, 3}] * 4), 1, 2)
    expected = [Rule((0,), 1, 3, 5), Rule((1,), 0, 3, 3), Rule((2,), 3, 4, 6), Rule((3,), 2, 4, 4)]
    assert best_pairs(sets, Wanted(0), 1) == expected


@pytest.mark.parametrize("share", [0.07, 7 / 100, 0.7 / 10, 0.14 / 2, 7.0 * 0.01])
def test_a_threshold_is_inclusive_despite_floating_point(share):
    assert [least_count(share, baskets) for baskets in (100, 101, 10**8)] == [7, 8, 7_000_000]
    sets = frequent_itemsets(baskets_of([{0, 1}] * 7 + [{0}] * 93), 7)
    assert [len(derive(sets, Wanted(bar))) for bar in (share, 0.0700001)] == [2, 1]


def test_only_a_planted_rule_is_significant():
    held = np.random.default_rng(0).random((4000, 6)) < 0.4
    held[:, 0] |= held[:, 1] & held[:, 2]
    sets = frequent_itemsets(baskets_of([np.flatnonzero(row) for row in held]), 20)
    kept = {keep: derive(sets, Wanted(0.9, keep)) for keep in ("all", "significant")}
    assert [(set(rule.given), rule.then) for rule in kept["significant"]] == [({1, 2}, 0)]
    assert len(kept["all"]) == 8


@pytest.mark.parametrize("baskets", [100, 20_000])
def test_a_dense_table_is_refused(baskets):
    owners, members = np.nonzero(np.random.default_rng(0).random((baskets, 60)) < 0.95)
    with pytest.raises(UserError, match=r"more than 1,000,000 frequent sets.*Raise the support"):
        frequent_itemsets(Baskets.of([""] * 60, owners, members, baskets), baskets // 10)


def test_the_measures_of_a_worked_case(tmp_path):
    (file := tmp_path / "b.txt").write_text(
        "tea,milk,milk\ntea,milk\ntea,milk\ntea\n=jam\n" + "milk,=jam\n" + "egg\n" * 4
    )
    found = run(file, "--baskets", "--support", 0.1, "--confidence", 0.5, "--out", tmp_path / "rules.csv")
    assert (found["itemsets"], len(found["rules"])) == (6, 3)
    assert next(rule for rule in found["rules"] if rule["antecedent"] == ["tea"]) == {
        "antecedent": ["tea"],
        "consequent": "milk",
        "baskets": 3,
        "support": 0.3,
        "confidence": 0.75,
        "lift": 0.75 / 0.4,
        "leverage": 0.14,
        "conviction": 2.4,
    }
    assert list(pd.read_csv(tmp_path / "rules.csv").antecedent) == ["tea", "milk", "'=jam"]


@pytest.mark.parametrize(
    ("name", "counts"), [("groceries.csv", (13_492, 5_668)), ("retail.dat", (7_589, 5_731))]
)
def test_the_published_counts(shared_data, name, counts):
    found = run(shared_data / name, "--baskets", "--support", 0.001, "--confidence", 0.5)
    assert (found["itemsets"], len(found["rules"])) == counts


def test_filters_by_item(shared_data):
    def rules(*more):
        found = run(shared_data / "groceries.csv", "--support", 0.01, "--confidence", 0.2, *more)["rules"]
        return [(rule["consequent"], *rule["antecedent"]) for rule in found]

    every = rules()
    assert rules("--then", "YOGURT", "--without", "whole milk") == [
        rule for rule in every if rule[0] == "yogurt" and "whole milk" not in rule
    ]
    assert rules("--having", "curd") == [rule for rule in every if "curd" in rule] != []
    with pytest.raises(UserError, match="Did you mean “yogurt”"):
        rules("--then", "yoghurt")


def test_order_lines_and_flags_give_the_same_rules(tmp_path):
    orders = [["a", "b"], ["a", "b", "c"], ["a"], ["b", "c"]] * 3
    lines = [(f"n{n}", f" {item}", 1) for n, own in enumerate(orders) for item in own]
    lines += [("n2", "c", -1), ("C1", "a", -1), ("n2", None, 1), (None, "a", 1), ("n0", "a", 2)]
    pd.DataFrame(lines, columns=["Order ID", "Product", "Qty"]).to_csv(tmp_path / "lines.csv", index=False)
    flags = pd.DataFrame([{item: int(item in own) for item in "abc"} for own in orders])
    flags.to_csv(tmp_path / "flags.csv", index=False)
    first, second = (
        run(tmp_path / f, "--support", 0.2, "--confidence", 0) for f in ("lines.csv", "flags.csv")
    )
    assert first == second and (first["baskets"], first["itemsets"], len(first["rules"])) == (12, 7, 9)


def test_another_spelling_of_an_item_gives_the_same_rules(tmp_path):
    (clean := tmp_path / "a.txt").write_text("green tea,milk\n" * 3 + "milk\nbun\n")
    (file := tmp_path / "b.txt").write_text("GREEN  Tea,milk,Milk\n" + "green tea,milk\n" * 2 + "milk\nbun\n")
    found = run(file, "--baskets", "--support", 0.5, "--having", "Green   tea")
    assert found == run(clean, "--baskets", "--support", 0.5) and found["rules"][0]["baskets"] == 3
    assert "“GREEN  Tea”, count as one" in CliRunner().invoke(command, [str(file), "--baskets"]).stderr


def test_keys_that_differ_only_in_case_are_pointed_out(tmp_path):
    (file := tmp_path / "a.csv").write_text("basket,item\nab,tea\nab,milk\nAB,tea\n")
    assert "count as different baskets" in CliRunner().invoke(command, [str(file)]).stderr


def test_a_table_s_values_are_items(shared_data):
    rows = pd.read_csv(shared_data / "penguins.csv")
    found = run(shared_data / "penguins.csv", "--then", "species", "--having", "island = Torgersen")
    [rule] = [rule for rule in found["rules"] if rule["antecedent"] == ["island: Torgersen"]]
    assert (rule["consequent"], rule["baskets"]) == ("species: Adelie", (rows.island == "Torgersen").sum())
    assert rule["lift"] == pytest.approx(1 / (rows.species == "Adelie").mean()) and rule["conviction"] is None
