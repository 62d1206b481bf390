"""The goal of finding association rules."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np

from dm_lib.core.db import Db
from dm_lib.core.params import Param, Settings
from dm_lib.core.progress import Progress, part
from dm_lib.core.table import Table
from dm_lib.core.words import count, listing, percent
from dm_lib.discover.rules.applying import OFFERS, offers
from dm_lib.discover.rules.baskets import Baskets
from dm_lib.discover.rules.checking import BasketCheck, check_baskets, judge_baskets
from dm_lib.discover.rules.model import Contents, RuleAssessment, RuleModel, contents, fit_rules
from dm_lib.discover.rules.reading import Lines, attributes, order_lines, read_baskets, suggest_setup
from dm_lib.discover.rules.rules import Measured
from dm_lib.discover.rules.settings import BasketSetup, RuleSearch
from dm_lib.discover.rules.writing import offer_rows, rule_rows
from dm_lib.project.goals.goal import Checked, Described, Fit, Goal, Kept, Measure, Mined, Output, View
from dm_lib.report.goals.rule_table import left_out
from dm_lib.report.section import Block, Section

Rules = Mined[BasketSetup, RuleSearch, RuleModel, RuleAssessment]
Order = Literal["lift", "confidence", "support", "leverage", "conviction"]


class Filters(Settings, frozen=True):
    item: Annotated[str | None, Param("Item", pick="option")] = None
    side: Annotated[Literal["either side", "if", "then"], Param("On which side")] = "either side"
    confidence: Annotated[float, Param("Least confidence", low=0, high=1, share=True)] = 0.0
    order: Annotated[Order, Param("Highest first")] = "lift"


class Chosen(Settings, frozen=True):
    items: Annotated[tuple[str, ...], Param("Items in the basket", pick="option")] = ()


class FindRules(Goal[BasketSetup, Contents, RuleSearch, RuleModel, RuleAssessment, BasketCheck]):
    key, title = "rules", "Find association rules"
    question = "Which items go together, and what should be offered next?"
    scoring = (
        f"Give baskets like those that were mined, and get up to {OFFERS} likely items that each one lacks."
    )
    measures = (
        Measure(
            "Rules that hold",
            "The share of rules with a lift above 1 on held-out baskets.",
            True,
            0.9,
            share=True,
        ),
        Measure(
            "Held-out confidence", "How often the rules are right on held-out baskets.", True, 0.3, share=True
        ),
        Measure("Hit rate", "How often a hidden item is among the recommendations.", True, 0.2, share=True),
        Measure("Gain on best-sellers", "The hit rate over that of offering best-sellers.", True, 1.1),
    )
    setup, method, prepared = BasketSetup, RuleSearch, Contents
    model, assessment, figures = RuleModel, RuleAssessment, BasketCheck

    def suggest(self, table: Described, given: Mapping[str, Any]) -> BasketSetup:
        usable = [column.name for column in table.usable]
        if given.get("columns") or given.get("layout") == "attributes":
            return BasketSetup("attributes", columns=tuple(usable))
        return suggest_setup(table.columns, usable, given.get("basket"), given.get("item"))

    def prepare(self, db: Db, rows: Table, setup: BasketSetup, progress: Progress) -> Contents:
        progress(0, "Gathering baskets")
        return contents(*read_baskets(db, rows, setup, RuleSearch().holdout))

    def preparation(self, setup: BasketSetup, prepared: Contents) -> Section:
        from dm_lib.report.goals.rules import baskets_section

        return baskets_section(prepared)

    def fit(
        self, db: Db, rows: Table, setup: BasketSetup, method: RuleSearch, folder: Path, progress: Progress
    ) -> Fit[RuleModel, RuleAssessment]:
        progress(0, "Gathering baskets")
        baskets, _, variables = read_baskets(db, rows, setup, method.holdout)
        model, found = fit_rules(baskets, variables, method, part(progress, 0.2, 1))
        listed = rule_rows(map(model.measure, model.rules), folder)
        table = Table.write(db, listed.query, folder / "rules.parquet", listed.columns)
        values: Sequence[float | None] = ()
        if held := found.held:
            gain = held.trial.rules / held.trial.best_sellers if held.trial.best_sellers else None
            values = held.holding(model.rules), held.confidence, held.trial.rate, gain
        title = f"{count(len(model.rules), 'rule')}, support {percent(found.support, 4)}"
        measures = {measure.name: value for measure, value in zip(self.measures, values, strict=False)}
        return Fit(title, model, found, measures, {"All rules": Kept(table, private=False)})

    def inputs(self, mined: Rules) -> Sequence[str]:
        """Any of a table's attributes may be absent, since those are what the rules can fill in."""
        setup = mined.setup
        return [] if mined.model.variables else [name for name in (setup.basket, setup.item) if name]

    def modeling(self, mined: Rules) -> Sequence[Section]:
        from dm_lib.report.goals.rules import rules_section

        return [rules_section(mined.model, mined.assessment, mined.method)]

    def evaluation(self, mined: Rules) -> Sequence[Section]:
        from dm_lib.report.goals.rules import held_out_section, recommender_section

        model, held = mined.model, mined.assessment.held
        tried = [recommender_section(model, held.trial)] if held and held.trial.baskets else []
        return [held_out_section(model, held), *tried]

    def views(self, mined: Rules) -> Sequence[View[Any]]:
        model = mined.model
        listed = sorted({model.items[item] for rule in model.rules for item in (*rule.given, rule.then)})
        telling = sorted({model.items[item] for rule in model.recommending for item in rule.given})
        start = Chosen(tuple(model.items[item] for item in model.rules[0].given))
        return [
            View("Explore rules", Filters(), partial(_explore, model), {"item": listed}),
            View("Try a basket", start, partial(_try_basket, model), {"items": telling}),
        ]

    def score(self, db: Db, mined: Rules, rows: Table, folder: Path, progress: Progress) -> Output:
        model, (baskets, lines) = mined.model, _new_baskets(db, mined, rows)
        progress(0.4, "Recommending")
        rules, remarks = model.recommending, [*left_out(lines)]
        if new := baskets.items[len(model.items) :]:
            remarks.append(f"The rules have never met {count(len(new), 'item')}: {listing(new, most=3)}.")
        if model.attributes:
            remarks.append("Each is a value that the rules expect of a row, where it has none or another.")
        key = rows.column(mined.setup.basket or "") if lines else None
        made = offers(replace(baskets, columns=()), rules, OFFERS)
        return Output(
            offer_rows(db, made, [model.measure(r) for r in rules], key, folder), False, tuple(remarks)
        )

    def check(
        self, db: Db, mined: Rules, rows: Table, folder: Path, progress: Progress
    ) -> Checked[BasketCheck]:
        model, held = mined.model, mined.assessment.held
        found = check_baskets(model, held, _new_baskets(db, mined, rows)[0])
        return Checked(judge_baskets(model, held, found), found)

    def watched(self, mined: Rules) -> Mapping[str, float]:
        return {variable.name: 1 / len(mined.model.variables) for variable in mined.model.variables}

    def batch(self, mined: Rules, figures: BasketCheck) -> Sequence[Block]:
        from dm_lib.report.goals.rules import batch_blocks

        return batch_blocks(mined.model, mined.assessment.held, figures)

    def trend(self, mined: Rules, batches: Sequence[tuple[str, BasketCheck]]) -> Sequence[Block]:
        from dm_lib.report.goals.rules import trend_blocks

        return trend_blocks(mined.assessment.held, batches)


def _new_baskets(db: Db, mined: Rules, rows: Table) -> tuple[Baskets, Lines | None]:
    if variables := mined.model.variables:
        return attributes(db, rows, variables), None
    return order_lines(db, rows, mined.setup, mined.model.items)


def _explore(model: RuleModel, filters: Filters) -> Sequence[Block]:
    from dm_lib.report.goals.rules import explored

    def wanted(rule: Measured) -> bool:
        sides = [*rule.antecedent] * (filters.side != "then") + [rule.consequent] * (filters.side != "if")
        return rule.confidence >= round(filters.confidence, 12) and (
            not filters.item or filters.item in sides
        )

    def height(rule: Measured) -> float:
        value: float | None = getattr(rule, filters.order)
        return np.inf if value is None else value

    rules = sorted(filter(wanted, map(model.measure, model.rules)), key=height, reverse=True)
    return explored(rules, len(model.rules), filters.item)


def _try_basket(model: RuleModel, chosen: Chosen) -> Sequence[Block]:
    from dm_lib.report.goals.rules import recommended

    members = {place for place, item in enumerate(model.items) if item in chosen.items}
    basket = Baskets(model.items, np.array([0, len(members)]), np.fromiter(members, int))
    rules = [rule for rule in model.recommending if members.issuperset(rule.given)]
    return recommended([model.measure(rules[place]) for place in offers(basket, rules, OFFERS).rules])


GOAL = FindRules()
