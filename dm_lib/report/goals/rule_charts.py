"""Rules as a scatter and as a network."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import altair as alt

from dm_lib.core.words import percent
from dm_lib.discover.rules.rules import Measured
from dm_lib.report import palette
from dm_lib.report.cells import printable
from dm_lib.report.charts import TALL, amounts_axis, marks, tips
from dm_lib.report.goals.network import Arrow, fitting, network_chart
from dm_lib.report.goals.rule_table import conditions
from dm_lib.report.section import Chart

MOST_POINTS = 1_500

_ITEMS_DRAWN = 20
_ITEMS_ROUND_ONE = 11
_ENOUGH_PAIRS = 5
_LINKS_EACH = 2


def spread(total: int) -> range:
    """The places of as many rules as a scatter can take, evenly from all of them."""
    return range(0, total, -(-total // MOST_POINTS) or 1)


def label(rule: Measured) -> str:
    return printable(f"{conditions(rule)} → {rule.consequent}")


def scatter(rules: Sequence[Measured]) -> Chart:
    rows = [(r.support, r.confidence, round(r.lift, 2), label(r)) for r in reversed(rules)]
    shades = alt.Scale(
        range=[palette.SERIES[4], palette.CONTRAST, palette.BAD], interpolate="rgb", type="log"
    )
    chart = marks("circle", "support share lift label", rows, TALL, opacity=0.75, size=45).encode(
        x=alt.X(
            "support:Q",
            title="Support",
            scale=alt.Scale(type="log", nice=False, padding=12),
            axis=amounts_axis(share=True),
        ),
        y=alt.Y("share:Q", title="Confidence", scale=alt.Scale(zero=False), axis=amounts_axis(share=True)),
        color=alt.Color("lift:Q", title="Lift", scale=shades, legend=alt.Legend(format="~r", tickCount=4)),
        tooltip=tips(label="Rule", share="Confidence", lift="Lift"),
    )
    caption = "Each dot is a rule. Those further right apply to more baskets, and those higher up are right more often."
    return Chart("Support, confidence and lift", chart, caption)


def held_out_scatter(points: Sequence[tuple[Measured, float]]) -> Chart:
    rows = [(rule.confidence, held, label(rule)) for rule, held in points]
    shares, axis = alt.Scale(domain=[0, 1]), amounts_axis(share=True)
    x = alt.X("mined:Q", title="Confidence where mined", scale=shares, axis=axis)
    y = alt.Y("share:Q", title="Confidence when held out", scale=shares, axis=axis)
    dots = marks("circle", "mined share label", rows, TALL, opacity=0.5).encode(
        tooltip=tips(label="Rule", share="Held out")
    )
    line = marks("line", "mined share", [(0, 0), (1, 1)], TALL, color=palette.MUTED, strokeDash=[5, 3])
    chart = alt.layer(line, dots).encode(x=x, y=y)
    return Chart(
        "Each rule, mined and held out", chart, "A rule on the dashed line does just as it promised."
    )


def network(rules: Sequence[Measured], marked: Sequence[str] = ()) -> Chart:
    """The rules come strongest first. Those with one condition are drawn, unless there are hardly any."""
    simple = [rule for rule in rules if len(rule.antecedent) == 1]
    plain = len(simple) >= min(_ENOUGH_PAIRS, len(rules))
    arrows, links = dict[tuple[str, str], Arrow](), Counter[str]()
    for rule in (simple if plain else rules)[:MOST_POINTS]:
        tip = f"{label(rule)} (confidence {percent(rule.confidence, 0)})"
        for item in rule.antecedent:
            if back := arrows.get((rule.consequent, item)):
                arrows[rule.consequent, item] = replace(back, both_ways=True)
            elif (item, rule.consequent) not in arrows and min(
                links[item], links[rule.consequent]
            ) < _LINKS_EACH:
                figure = f"{rule.lift:.{1 if rule.lift < 10 else 0}f}×"
                arrows[item, rule.consequent] = Arrow(item, rule.consequent, rule.lift, figure, tip)
                links.update((item, rule.consequent))
    drawn = fitting(arrows.values(), _ITEMS_ROUND_ONE if marked else _ITEMS_DRAWN)
    what = "a rule with one condition" if plain else "from one of a rule’s conditions to its item"
    caption = f"Each arrow is {what}, marked with its lift. Only the strongest links of the strongest items are drawn."
    return Chart(
        "The strongest links between items",
        network_chart(drawn, marked),
        caption,
    )
