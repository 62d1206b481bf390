"""Profit in tables: by depth, by approach, by cell of the cost matrix, and under other assumptions."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from dm_lib.core.words import money, number, percent
from dm_lib.evaluate.lift import lift_table
from dm_lib.evaluate.plans import SWING, Plan, Sensitivity, tried
from dm_lib.evaluate.policy import Policy
from dm_lib.evaluate.predictions import Predictions
from dm_lib.evaluate.ranking import Ranking
from dm_lib.evaluate.summary import bounds
from dm_lib.evaluate.terms import Terms, about
from dm_lib.report.decision import outcome_figures, share, span, with_span
from dm_lib.report.section import Answer, Block, Figure, Figures, Grid, Heading, Section, Text

_LARGE_RETURN = 10
"""From here on, a return reads better as a multiple than as a percentage."""


def depth_section(policy: Policy, predictions: Predictions, depth: float) -> Section:
    """What one depth gives."""
    economics, ranking = policy.economics, policy.ordered(predictions).ranking
    terms = about(policy.terms, predictions.task)
    profit = (
        tried(policy, predictions) if depth == policy.depth(ranking) else tried(policy, predictions, depth)
    ).profit
    figures, blocks = outcome_figures(policy, ranking, terms, depth), list[Block]()
    if ranking.has_lift and depth and not policy.approves:
        figures.append(Figure("Lift", f"{ranking.lift_at(depth):.2f}"))
    if economics and profit:
        cash = partial(money, currency=economics.currency)
        if economics.spends and (spent := economics.outlay(ranking, policy.population, np.array([depth]))[0]):
            times = profit.value / spent
            shown = percent(times, 0) if abs(times) < _LARGE_RETURN else f"{number(times)}×"
            figures.append(Figure("Return", shown, f"On {cash(spent)} spent."))
        blocks.append(Text(f"The profit’s 95% interval is {span(profit, cash)}.", quiet=True))
    if depth > policy.deepest:
        blocks.append(Answer(f"The budget and capacity allow {percent(policy.deepest)} at most.", "warning"))
    if not ranking.amounts:
        blocks.append(_matrix(policy, ranking, terms, depth))
    return Section("At one depth", [Figures(figures), *blocks])


def _matrix(policy: Policy, ranking: Ranking, terms: Terms, depth: float) -> Grid:
    """The population by outcome and action, with what each cell earns."""
    (whole,) = lift_table(ranking, 1, depth).groups
    counts = [whole.true_positives, whole.false_positives, whole.false_negatives, whole.true_negatives]
    people = np.array(counts) * policy.population / ranking.total
    cells = [f"{n:,.0f}" for n in people]
    if economics := policy.economics:
        pays, unit = economics.payoffs, 1 if economics.value_column else economics.usual_value
        above, all_rows = ranking.reached(ranking.value, np.array([depth, 1])) * unit / ranking.total
        worth = np.array([above * pays.acted_share, 0, (all_rows - above) * pays.left_share, 0])
        each = np.array([pays.acted_hit, pays.acted_other, pays.left_hit, pays.left_other])
        earned = people * each + worth * policy.population
        cells = [
            n + f", earning {money(x, economics.currency)}" * bool(x)
            for n, x in zip(cells, earned, strict=True)
        ]
    headings = [Heading(text[:1].upper() + text[1:]) for text in ("decision", terms.hits, terms.others)]
    return Grid(headings, [[terms.acted, *cells[:2]], [terms.left, *cells[2:]]])


def profit_section(policy: Policy, predictions: Predictions, groups: int = 10) -> Section:
    """Profit and return down to the end of each group, with a row for the cut-off."""
    economics, rows = policy.economics, policy.ordered(predictions)
    assert economics
    ranking, terms, chosen = rows.ranking, about(policy.terms, rows.task), policy.depth(rows.ranking)
    depths = np.union1d(np.arange(groups + 1) / groups, [chosen])
    profit = partial(economics.profit, population=policy.population, depths=depths)
    unit, earned = f" ({economics.currency})" * bool(economics.currency), profit(ranking)
    ends, own = bounds(rows, profit), tried(policy, predictions).profit
    assert own
    ends[depths == chosen] = own.interval  # a cut-off holds the score still, and not the depth
    low, high = ends.T
    columns: dict[Heading, Sequence[object] | np.ndarray] = {
        Heading("Depth", "percent", "The share acted on, from the top."): depths,
        Heading(terms.acted, "integer"): depths * policy.population,
        Heading(terms.gain, "integer"): ranking.reached(ranking.hits, depths)
        * policy.population
        / ranking.total,
    }
    if policy.approves and not ranking.amounts:
        columns[Heading("Approval rate", "percent")] = 1 - depths
        bad = [ranking.rate_below(depth) if depth < 1 else None for depth in depths]
        columns[Heading("Bad rate", "percent", "Among the approved.")] = bad
    columns[Heading(f"Profit{unit}", "integer")] = earned
    columns[Heading("Low", "integer", "The low end of the profit’s 95% interval.")] = low
    columns[Heading("High", "integer", "The high end of the profit’s 95% interval.")] = high
    if economics.spends:
        spent = economics.outlay(ranking, policy.population, depths)
        columns[Heading(f"Spent{unit}", "integer")] = spent
        returns = [gain / cost if cost else None for gain, cost in zip(earned, spent, strict=True)]
        large, meaning = (
            max(abs(each or 0) for each in returns) >= _LARGE_RETURN,
            "Profit divided by what is spent.",
        )
        columns[
            Heading("Return (×)", "ratio", meaning) if large else Heading("Return", "percent", meaning)
        ] = returns
    notes = [
        "Cut-off" if depth == chosen else "Over the limit" * int(depth > policy.deepest) for depth in depths
    ]
    columns[Heading("Note")] = notes
    basis = Text(f"Scaled to a population of {policy.population:,}.", quiet=True)
    return Section("Profit by depth", [Grid(list(columns), list(zip(*columns.values(), strict=True))), basis])


def approaches_section(
    policy: Policy, predictions: Predictions, rule: Mapping[str, Plan], note: str = ""
) -> Section:
    """The model beside acting on nobody, on everybody and by the `rule`, all on the same rows and resamples."""
    economics, terms, own = (
        policy.economics,
        about(policy.terms, predictions.task),
        tried(policy, predictions),
    )
    plans = {
        terms.nobody: tried(policy, predictions, 0.0, blind=True),
        terms.blindly(policy.deepest): tried(policy, predictions, policy.deepest, blind=True),
        **rule,
        "Follow the model": own,
    }
    headings = [Heading("Approach"), Heading(terms.acted, "integer"), Heading(terms.gain, "percent")]
    rows: list[list[object]] = [
        [name, plan.outcome.contacts, plan.outcome.gain if predictions.ranking.has_lift else None]
        for name, plan in plans.items()
    ]
    if economics and own.profit:
        cash = partial(money, currency=economics.currency)
        headings += [Heading("Profit"), Heading("The model’s lead (95% interval)")]
        for row, plan in zip(rows, plans.values(), strict=True):
            assert plan.profit
            row += [
                cash(plan.profit.value),
                None if plan is own else with_span(own.profit - plan.profit, cash),
            ]
    return Section("Against other approaches", [Grid(headings, rows), *[Text(note, quiet=True)] * bool(note)])


def sensitivity_section(policy: Policy, found: Sequence[Sensitivity]) -> Section:
    assert policy.economics
    cash = partial(money, currency=policy.economics.currency)
    best = "Best approval rate" if policy.approves else "Best depth"

    def row(each: Sensitivity) -> list[object]:
        spell = percent if each.relative or each.field.param.share else cash
        name = "Value of each row" if each.relative else each.field.param.label
        shifts = [f"{cash(shift.profit)} at {spell(shift.value)}" for shift in (each.lower, each.higher)]
        depths = " or ".join(
            share(1 - s.best_depth if policy.approves else s.best_depth) for s in (each.lower, each.higher)
        )
        return [name, spell(each.stated), *shifts, each.break_even and spell(each.break_even), depths]

    titles = (
        "Assumption",
        "Stated",
        "Profit if lower",
        "Profit if higher",
        "Breaks even at",
        best,
    )
    note = (
        f"Each assumption moves by {percent(SWING)} while the others and the rows acted on stay the same. "
        f"The one that matters most comes first. The {best.lower()} for each is found afresh on validation rows."
    )
    grid = Grid([Heading(title) for title in titles], [row(each) for each in found])
    return Section("Sensitivity", [grid, Text(note, quiet=True)] if found else [])
