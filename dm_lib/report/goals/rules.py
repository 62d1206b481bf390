"""Association rules: the baskets, the rules, how they fare on other baskets, and what they recommend."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from dm_lib.core.words import count, number, percent
from dm_lib.discover.rules.applying import OFFERS, Trial
from dm_lib.discover.rules.checking import BasketCheck
from dm_lib.discover.rules.model import FEWEST_FIRED, Contents, Recount, RuleAssessment, RuleModel
from dm_lib.discover.rules.rules import Measured
from dm_lib.discover.rules.settings import RuleSearch
from dm_lib.report import charts
from dm_lib.report.goals import rule_charts
from dm_lib.report.goals.plots import by_batch, paired_bars
from dm_lib.report.goals.rule_table import conditions, in_words, left_out, rule_grid, thresholds
from dm_lib.report.goals.states import states_grid
from dm_lib.report.section import (
    Answer,
    Block,
    Chart,
    Charts,
    Figure,
    Figures,
    Grid,
    Heading,
    Section,
    Text,
    Tone,
)

_SHOWN = 15
_EXPLORED = 500
_EACH = 3
_HUGE = 100
_VARIED = "The rules with the highest lift, without near repeats"
_AIM = (
    "Those with no exception often just restate how the columns are defined. To see what goes with one value,"
    " fit again with it in “Leading to one of these items” (--then)."
)
_KEPT = {
    "all": "No rule was pruned.",
    "not redundant": "A rule was pruned if a simpler one is as confident.",
    "significant": "A rule was pruned unless it beats the simpler ones by more than chance.",
}


def baskets_section(found: Contents) -> Section:
    answer = (
        f"There are {count(found.baskets, 'basket')} of {count(found.items, 'different item')}. A typical one "
        f"holds {number(found.median)}, and the largest {found.largest:,}."
    )
    shares = [(name, baskets / found.baskets) for name, baskets in found.commonest]
    commonest = Chart("The commonest items", charts.bars(shares, "", "Share of baskets", share=True))
    if found.variables:
        lead = "Each row is a basket, and each of its values an item. A missing value adds no item."
        return Section("Baskets", [Answer(f"{lead} {answer}"), states_grid(found.variables), commonest])
    blocks: list[Block] = [Answer(answer), *map(Text, left_out(found.lines))]
    if found.largest > max(_HUGE, 10 * found.median):
        blocks.append(
            Text(
                "Very large baskets, such as wholesale orders, link items that have little in common. "
                "To leave them out, set “Largest basket” under Advanced on the Modeling page."
            )
        )
    sizes = [(f"{2**n // 2 + 1:,} to {2**n:,}" if n > 1 else str(2**n), k) for n, k in enumerate(found.sizes)]
    by_size = Chart("The sizes of baskets", charts.bars(sizes, "Items", "Baskets"))
    return Section("Baskets", [*blocks, Charts([commonest, by_size])])


def rules_section(model: RuleModel, found: RuleAssessment, search: RuleSearch) -> Section:
    noun, total = model.noun, len(model.rules)
    figures = [
        Figure("Rules", f"{total:,}"),
        Figure(f"{noun.capitalize()}s mined", f"{model.baskets:,}", "Those held out are not among them."),
        Figure("Frequent sets", f"{found.itemsets:,}", "Sets of items that have the least support or more."),
        Figure("Least support", percent(found.support, 4), _chosen(search.support)),
        Figure("Least confidence", percent(found.confidence, 4), _chosen(search.confidence)),
    ]
    notes = [f"Each rule has {thresholds(found.support, found.confidence)}.", _KEPT[search.keep]]
    notes += [f"{count(found.too_large, 'basket')} had too many items to be mined."] * bool(found.too_large)
    notes += ["Rules show what goes together, and not what causes what."]
    if model.attributes and not (search.then or search.having):
        notes += [_AIM]
    strongest = in_words(model.measure(model.rules[0]), noun)
    blocks: list[Block] = [
        Answer(f"{count(total, 'rule was', 'rules were')} found. The strongest: o{strongest[1:]}"),
        Figures(figures),
        Text(" ".join(notes), quiet=True),
        rule_charts.network([model.measure(rule) for rule in model.rules]),
        rule_grid((model.measure(model.rules[n]) for n in _varied(model, range(total))), _VARIED),
        rule_charts.scatter([model.measure(model.rules[n]) for n in rule_charts.spread(total)]),
    ]
    return Section("Association rules", blocks)


def _varied(model: RuleModel, places: Iterable[int]) -> list[int]:
    """The first few rules that each bring a new item. Neither one clique nor one item may fill the table."""
    chosen, met, reached = list[int](), set[int](), Counter[int]()
    for place in places:
        rule = model.rules[place]
        if len(chosen) < _SHOWN and reached[rule.then] < _EACH and not met >= {*rule.given, rule.then}:
            chosen.append(place)
            met |= {*rule.given, rule.then}
            reached[rule.then] += 1
    return chosen


def _chosen(given: float | None) -> str:
    return "Chosen to suit the data." if given is None else "As you set it."


def held_out_section(model: RuleModel, held: Recount | None) -> Section:
    title, noun = f"Held-out {model.noun}s", model.noun
    holding = held.holding(model.rules) if held else None
    if not held or holding is None:
        cause = f"Too few {noun}s were held out" if held else f"No {noun}s were held out"
        advice = "Hold out more, under Advanced on the Modeling page, and fit again."
        return Section(title, [Answer(f"{cause}, so the rules have not been checked. {advice}", "warning")])
    judged, promised = held.judged, held.expected(model.rules)
    answer = (
        f"On {count(held.baskets, f'held-out {noun}')}, {percent(holding, 0)} of the rules still have a lift "
        f"above 1. They were right {percent(held.confidence or 0)} of the time, "
        f"against {percent(promised)} where mined."
    )
    tone: Tone = "good" if holding >= 0.9 and (held.confidence or 0) >= 0.85 * promised else "warning"
    blocks: list[Block] = [Answer(answer, tone)]
    if unjudged := len(model.rules) - len(judged):
        text = f"{count(unjudged, 'rule')} applied to fewer than {FEWEST_FIRED} of them, too few to judge."
        blocks.append(Text(text, quiet=True))
    shown = [judged[n] for n in rule_charts.spread(len(judged))]
    points = [(model.measure(model.rules[n]), held.hits[n] / held.fired[n]) for n in shown]
    return Section(title, [*blocks, rule_charts.held_out_scatter(points), _held_out_grid(model, held)])


def _held_out_grid(model: RuleModel, held: Recount) -> Grid:
    headings = [Heading("If"), Heading("Then"), Heading("Confidence", "percent")]
    headings += [Heading("Held out", "percent", "Its confidence there."), Heading("Lift", "ratio")]
    headings += [Heading("Lift held out", "ratio"), Heading("Applied to", "integer", "Of those held out.")]
    rules = ((n, model.measure(model.rules[n])) for n in _varied(model, held.judged))
    rows = [
        (
            conditions(r),
            r.consequent,
            r.confidence,
            held.hits[n] / held.fired[n],
            r.lift,
            held.lift(n, model.rules[n]),
            held.fired[n],
        )
        for n, r in rules
    ]
    return Grid(headings, rows, _VARIED)


def recommender_section(model: RuleModel, trial: Trial) -> Section:
    ours, theirs = trial.rules / trial.baskets, trial.best_sellers / trial.baskets
    gap, differing = ours - theirs, (trial.rules + trial.best_sellers - 2 * trial.both) / trial.baskets
    margin = 1.96 * math.sqrt(max(0, differing - gap**2) / trial.baskets)
    if model.attributes:
        thing, success, rival = "value", "The rules guessed it", "the commonest value"
    else:
        thing, success, rival = "item", f"It was among the {OFFERS} recommended", "best-sellers"
    text = (
        f"One {thing} was hidden in each of {count(trial.baskets, f'held-out {model.noun}')}. "
        f"{success} {percent(ours)} of the time, against {percent(theirs)} for {rival}."
    )
    doubt = "" if gap > margin else " That is no clear gain."
    low, points, high = (f"{100 * (gap + side):z.1f}" for side in (-margin, 0, margin))
    interval = f"The gain is {points} percentage points (95% interval {low} to {high})."
    bars = charts.bars([("Rules", ours), (rival.capitalize(), theirs)], "", "Hit rate", share=True)
    answer = Answer(text + doubt, "warning" if doubt else "good")
    return Section("Recommendations", [answer, Chart("How often the hidden item was found", bars, interval)])


def explored(rules: Sequence[Measured], total: int, item: str | None) -> list[Block]:
    """`rules` are in the order asked for."""
    if not rules:
        return [Answer("No rule passes these filters. Loosen one.", "warning")]
    cut = f" The first {_EXPLORED} are listed." * (len(rules) > _EXPLORED)
    lead = Text(f"Rules that pass these filters: {len(rules):,} of {total:,}.{cut}")
    return [lead, rule_grid(rules[:_EXPLORED]), *([rule_charts.network(rules, [item])] if item else [])]


def recommended(offers: Sequence[Measured]) -> list[Block]:
    if not offers:
        return [Answer("No rule applies to these items. Add another.")]
    headings = [
        Heading("Item"),
        Heading("Confidence", "percent"),
        Heading("Lift", "ratio"),
        Heading("Because of"),
    ]
    rows = [(r.consequent, r.confidence, r.lift, conditions(r) or "Best-seller") for r in offers]
    return [Grid(headings, rows, "What is most likely to go with these")]


def batch_blocks(model: RuleModel, held: Recount | None, check: BasketCheck) -> list[Block]:
    def share(label: str, value: float | None, before: float | None, help: str) -> Figure:
        then = "" if before is None else f" When held out: {percent(before)}."
        return Figure(label, "–" if value is None else percent(value), help + then)

    figures = [
        Figure(f"{model.noun.capitalize()}s", f"{check.baskets:,}"),
        share(
            "Confidence",
            check.confidence,
            held.confidence if held else None,
            "How often the rules were right.",
        ),
        share(
            "Hit rate",
            check.trial.rate,
            held.trial.rate if held else None,
            "How often a hidden item was found.",
        ),
        Figure(
            "Weaker rules", f"{len(check.weaker):,} of {check.tested:,}", "Of those that apply most often."
        ),
    ]
    blocks: list[Block] = [Figures(figures)]
    if weaker := check.weaker[:_SHOWN]:
        rules = [model.measure(model.rules[change.place]) for change in weaker]
        headings = [
            Heading("If"),
            Heading("Then"),
            Heading("When held out", "percent"),
            Heading("In this batch", "percent"),
        ]
        rows = [(conditions(r), r.consequent, c.before, c.after) for r, c in zip(rules, weaker, strict=True)]
        blocks.append(Grid(headings, rows, "Rules whose confidence fell"))
    title = "Items whose share changed" if check.moved else "The commonest items"
    items = [(model.items[c.place], c.before, c.after) for c in (check.moved or check.commonest)[:_SHOWN]]
    return [*blocks, Chart(title, paired_bars(items, "When mined", "This batch", f"Share of {model.noun}s"))]


def trend_blocks(held: Recount | None, batches: Sequence[tuple[str, BasketCheck]]) -> list[Block]:
    def chart(measure: str, values: Sequence[float | None], promised: float | None) -> Chart:
        points = [(name, value) for (name, _), value in zip(batches, values, strict=True)]
        caption = "The dashed line is the figure when held out." if promised else ""
        return Chart(measure, by_batch(points, promised, measure, share=True), caption)

    confidence = chart("Confidence", [c.confidence for _, c in batches], held.confidence if held else None)
    return [
        Charts(
            [
                confidence,
                chart("Hit rate", [c.trial.rate for _, c in batches], held.trial.rate if held else None),
            ]
        )
    ]
