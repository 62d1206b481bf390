"""Gains, lift, response, KS and profit by depth, as charts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt
import numpy as np

from dm_lib.core.words import money, percent
from dm_lib.evaluate.lift import lift_table
from dm_lib.evaluate.plans import DEPTHS
from dm_lib.evaluate.policy import Policy
from dm_lib.evaluate.ranking import Ranking
from dm_lib.evaluate.terms import RESPONSE, Terms
from dm_lib.report.lift import group_noun
from dm_lib.report.palette import MUTED
from dm_lib.report.section import Chart

_HEIGHT = 270
_RANDOM = "At random"
_FROM_THE_TOP = "Share of rows, from the top"


@dataclass(frozen=True)
class Curve:
    """One model's line."""

    label: str
    colour: str
    ranking: Ranking


def gains_chart(curves: Sequence[Curve], terms: Terms = RESPONSE) -> Chart:
    hits = "the total amount" if terms == RESPONSE and curves[0].ranking.amounts else terms.hits
    return Chart("Cumulative gains", _overlay(curves, Ranking.gain_at, f"Share of {hits}", ".0%", DEPTHS))


def lift_chart(curves: Sequence[Curve]) -> Chart:
    return Chart("Cumulative lift", _overlay(curves, Ranking.lift_at, "Lift (1 is random)", ".1f"))


def response_chart(curves: Sequence[Curve], terms: Terms = RESPONSE) -> Chart:
    def rate(ranking: Ranking, depth: float) -> float:
        return ranking.hits_at(depth) / (depth * ranking.total)

    style = ",.4~r" if curves[0].ranking.amounts else ".1~%"
    return Chart(f"{terms.rate} down to each depth", _overlay(curves, rate, terms.rate, style))


def profits_chart(curves: Sequence[Curve], policy: Policy) -> Chart:
    def profit(ranking: Ranking, depth: float) -> float:
        return policy.profit(ranking, depth) or 0.0

    return Chart("Profit by depth", _overlay(curves, profit, _profit_title(policy), ",.0f", DEPTHS))


def ks_chart(curve: Curve, terms: Terms) -> Chart:
    ranking = curve.ranking
    widest = float(ranking.rows[np.abs(ranking.gaps).argmax()] / ranking.total)
    depths = np.union1d(DEPTHS, [widest])
    others = ranking.rows - ranking.hits
    lines = {
        (terms.hits, curve.colour): ranking.reached(ranking.hits, depths) / ranking.responders,
        (terms.others, MUTED): ranking.reached(others, depths) / others[-1],
    }
    chart = alt.layer(_lines(lines, depths, "Share reached", ".0%"), rule(x=alt.datum(widest)))
    caption = f"The curves are furthest apart, by {ranking.ks:.3f}, at a depth of {percent(widest)}."
    return Chart("Kolmogorov–Smirnov (KS)", chart, caption)


def approval_chart(curve: Curve, policy: Policy) -> Chart:
    """Credit risk, as lenders read it: from the lowest score upward."""
    ranking, chosen = curve.ranking, policy.depth(curve.ranking)
    lines = {(curve.label, curve.colour): np.array([ranking.rate_below(1 - share) for share in DEPTHS[1:]])}
    drawn = _lines(lines, DEPTHS[1:], "Bad rate among the approved", ".1~%", "Approval rate")
    chart = alt.layer(drawn, rule(x=alt.datum(1 - chosen)))
    return Chart("Approval rate against bad rate", chart, f"The cut-off approves {percent(1 - chosen)}.")


def groups_chart(curve: Curve, groups: int = 10) -> Chart:
    """Each group's own lift, and where that falls to chance."""
    table, noun = lift_table(curve.ranking, groups), group_noun(groups)
    points = [
        {"group": n, "lift": g.lift, "strength": 0.9 if n <= table.crossover else 0.35}
        for n, g in enumerate(table.groups, 1)
    ]
    bars = alt.Chart({"values": points}).mark_bar(color=curve.colour)
    bars = bars.encode(
        x=_group_axis(groups),
        y=alt.Y("lift:Q", title="Lift (1 is random)"),
        opacity=alt.Opacity("strength:Q", scale=None),
        tooltip=[alt.Tooltip("lift:Q", title="Lift", format=".2f")],
    )
    caption = f"The crossover comes after {noun} {table.crossover}." * bool(table.crossover)
    return Chart(
        f"Incremental lift by {noun}", alt.layer(bars, rule(y=alt.datum(1)), height=_HEIGHT), caption
    )


def accuracy_chart(curve: Curve, target: str, groups: int = 10) -> Chart:
    table = lift_table(curve.ranking, groups)
    points = [
        {"group": n, "actual": g.rate, "predicted": g.mean_score} for n, g in enumerate(table.groups, 1)
    ]
    tips = [
        alt.Tooltip(f"{field}:Q", title=field.capitalize(), format=",.4~r")
        for field in ("actual", "predicted")
    ]
    base = alt.Chart({"values": points}).encode(x=_group_axis(groups), tooltip=tips)
    bars = base.mark_bar(color=MUTED, opacity=0.45).encode(
        y=alt.Y("actual:Q", title=f"Average {target}", axis={"format": ",.6~r"})
    )
    line = base.mark_line(color=curve.colour, point={"color": curve.colour}).encode(y="predicted:Q")
    title = f"Actual (bars) against predicted (line), by {group_noun(groups)}"
    return Chart(title, alt.layer(bars, line, height=_HEIGHT))


def profit_chart(curve: Curve, policy: Policy, band: np.ndarray | None = None) -> Chart:
    """`band` is the interval at each of DEPTHS. Credit risk is drawn by approval rate."""
    economics, chosen = policy.economics, policy.depth(curve.ranking)
    assert economics
    risk, depths = policy.approves, np.union1d(DEPTHS, [chosen])
    profits = economics.profit(curve.ranking, policy.population, depths)
    ends = [profits] * 2 if band is None else [np.interp(depths, DEPTHS, end) for end in band.T]
    points = [
        {"depth": 1 - depth if risk else depth, "profit": profit, "low": low, "high": high}
        | {"amount": money(profit, economics.currency), "chosen": depth == chosen}
        for depth, profit, low, high in np.column_stack([depths, profits, *ends]).tolist()
    ]
    across = "Approval rate" if risk else f"Share {policy.terms.acted.lower()}, from the top"
    base = alt.Chart({"values": points}).encode(x=_depth_axis(across))
    line = base.encode(
        y=alt.Y("profit:Q", title=_profit_title(policy), axis={"format": ",.0f"}),
        tooltip=[alt.Tooltip("depth:Q", title=across, format=".0%"), alt.Tooltip("amount:N", title="Profit")],
    )
    layers = [
        rule(y=alt.datum(0)),
        base.mark_area(color=curve.colour, opacity=0.15).encode(y="low:Q", y2="high:Q"),
        line.mark_line(color=curve.colour),
        line.transform_filter("datum.chosen").mark_point(
            color=curve.colour, size=140, filled=True, opacity=1
        ),
    ]
    caption = f"The dot is the cut-off, at {percent(1 - chosen if risk else chosen)}."
    caption += " The band is the 95% interval." * (band is not None)
    if policy.deepest < 1:
        layers.append(rule(x=alt.datum(policy.deepest)))
        caption += f" The budget and capacity allow {percent(policy.deepest)} at most."
    title = "Profit by approval rate" if risk else "Profit by depth"
    return Chart(title, alt.layer(*layers, height=_HEIGHT), caption)


def rule(**position: Any) -> alt.Chart:
    """A dashed line across a chart."""
    line: alt.Chart = alt.Chart({"values": [{}]}).mark_rule(color=MUTED, strokeDash=[4, 4])
    return line.encode(**position)


def _overlay(
    curves: Sequence[Curve],
    figure: Callable[[Ranking, float], float],
    title: str,
    style: str,
    depths: np.ndarray = DEPTHS[1:],
) -> alt.Chart:
    """A figure by depth, for each model and for picking at random."""
    drawn = [*curves, Curve(_RANDOM, MUTED, curves[0].ranking.shuffled)]
    lines = {(c.label, c.colour): np.array([figure(c.ranking, at) for at in depths.tolist()]) for c in drawn}
    return _lines(lines, depths, title, style)


def _lines(
    lines: dict[tuple[str, str], np.ndarray],
    depths: np.ndarray,
    title: str,
    style: str,
    across: str = _FROM_THE_TOP,
) -> alt.Chart:
    """Each line is keyed by its label and its colour."""
    points = [
        {"depth": depth, "value": value, "line": label}
        for (label, _), values in lines.items()
        for depth, value in zip(depths.tolist(), values.tolist(), strict=True)
    ]
    colours = alt.Scale(domain=[label for label, _ in lines], range=[colour for _, colour in lines])
    legend: Any = {"orient": "bottom", "labelLimit": 240, "columns": 3} if len(lines) > 1 else None
    chart: alt.Chart = alt.Chart({"values": points}, height=_HEIGHT + 22 * -(-len(lines) // 3)).mark_line()
    return chart.encode(
        x=_depth_axis(across),
        y=alt.Y("value:Q", title=title, axis={"format": style}),
        color=alt.Color("line:N", scale=colours, title=None, legend=legend),
        strokeDash=alt.condition(f"datum.line == '{_RANDOM}'", alt.value([4, 4]), alt.value([1, 0])),
        tooltip=[
            alt.Tooltip("line:N", title="Line"),
            alt.Tooltip("depth:Q", title=across, format=".0%"),
            alt.Tooltip("value:Q", title=title, format=style),
        ],
    )


def _profit_title(policy: Policy) -> str:
    currency = policy.economics.currency if policy.economics else ""
    return f"Profit ({currency})" if currency else "Profit"


def _depth_axis(title: str) -> alt.X:
    return alt.X("depth:Q", title=title, axis={"format": "%", "tickCount": 10})


def _group_axis(groups: int) -> alt.X:
    title = f"{group_noun(groups).capitalize()}, from the top"
    return alt.X("group:O", title=title, axis={"labelAngle": 0, "labelOverlap": True})
