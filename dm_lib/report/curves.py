"""Gains, lift and profit by depth, as charts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt
import numpy as np

from dm_lib.core.words import money, percent
from dm_lib.evaluate.lift import lift_table
from dm_lib.evaluate.policy import Policy
from dm_lib.evaluate.ranking import Ranking
from dm_lib.report.palette import MUTED
from dm_lib.report.section import Block, Chart, Charts, Section

_DEPTHS = np.linspace(0, 1, 101)
_HEIGHT = 250


@dataclass(frozen=True)
class Curve:
    """One model's line."""

    label: str
    colour: str
    ranking: Ranking


def curves_section(curve: Curve, policy: Policy) -> Section:
    """The profit curve if there are economics, then the gains and lift charts."""
    blocks: list[Block] = [Charts([gains_chart([curve]), _lift_chart(curve)])]
    if policy.economics:
        blocks.insert(0, _profit_chart(curve, policy))
    return Section("Profit, gains and lift", blocks)


def gains_chart(curves: Sequence[Curve]) -> Chart:
    points = [
        {"depth": depth, "gain": curve.ranking.gain_at(depth), "model": curve.label}
        for curve in curves
        for depth in _DEPTHS.tolist()
    ]
    points += [{"depth": end, "gain": end, "model": "At random"} for end in (0, 1)]
    labels = [*(curve.label for curve in curves), "At random"]
    colours = alt.Scale(domain=labels, range=[*(curve.colour for curve in curves), MUTED])
    chart = (
        alt.Chart({"values": points}, height=_HEIGHT)
        .mark_line()
        .encode(
            x=_depth_axis(),
            y=alt.Y("gain:Q", title="Share of responders reached", axis={"format": "%"}),
            color=alt.Color(
                "model:N", scale=colours, title=None, legend={"orient": "bottom-right", "labelLimit": 220}
            ),
            strokeDash=alt.condition("datum.model == 'At random'", alt.value([4, 4]), alt.value([1, 0])),
            tooltip=[_depth_tip(), alt.Tooltip("gain:Q", title="Reached", format=".1%")],
        )
    )
    return Chart("Cumulative gains", chart)


def _lift_chart(curve: Curve) -> Chart:
    groups = lift_table(curve.ranking).groups
    points = [{"decile": n, "lift": g.lift, "cumulative": g.cumulative_lift} for n, g in enumerate(groups, 1)]
    tips = [
        alt.Tooltip(f"{field}:Q", title=field.capitalize(), format=".2f") for field in ("lift", "cumulative")
    ]
    base = alt.Chart({"values": points}).encode(
        x=alt.X("decile:O", title="Decile, highest scores first", axis={"labelAngle": 0}), tooltip=tips
    )
    bars = base.mark_bar(color=curve.colour, opacity=0.55).encode(
        y=alt.Y("lift:Q", title="Lift (1 is random)")
    )
    line = base.mark_line(color=curve.colour, point={"color": curve.colour}).encode(y="cumulative:Q")
    layers = alt.layer(bars, line, _rule(y=alt.datum(1)), height=_HEIGHT)
    return Chart("Lift by decile (bars) and cumulative (line)", layers)


def _profit_chart(curve: Curve, policy: Policy) -> Chart:
    economics, chosen = policy.economics, policy.depth(curve.ranking)
    assert economics
    depths = np.union1d(_DEPTHS, [chosen])
    profits = economics.profit(curve.ranking, policy.population, depths)
    points = [
        {
            "depth": depth,
            "profit": profit,
            "amount": money(profit, economics.currency),
            "chosen": depth == chosen,
        }
        for depth, profit in zip(depths.tolist(), profits.tolist(), strict=True)
    ]
    unit = f" ({economics.currency})" if economics.currency else ""
    base = alt.Chart({"values": points}).encode(
        x=_depth_axis(),
        y=alt.Y("profit:Q", title=f"Profit{unit}", axis={"format": ",.0f"}),
        tooltip=[_depth_tip(), alt.Tooltip("amount:N", title="Profit")],
    )
    marker = base.transform_filter("datum.chosen").mark_point(
        color=curve.colour, size=140, filled=True, opacity=1
    )
    layers = [_rule(y=alt.datum(0)), base.mark_line(color=curve.colour), marker]
    caption = f"The dot is the cut-off, at {percent(chosen)}, which was chosen on validation rows."
    if policy.deepest < 1:
        layers.append(_rule(x=alt.datum(policy.deepest)))
        caption += f" The budget and capacity allow {percent(policy.deepest)} at most."
    return Chart("Profit by depth", alt.layer(*layers, height=_HEIGHT), caption)


def _depth_axis() -> alt.X:
    return alt.X(
        "depth:Q", title="Share contacted, highest scores first", axis={"format": "%", "tickCount": 10}
    )


def _depth_tip() -> alt.Tooltip:
    return alt.Tooltip("depth:Q", title="Contacted", format=".0%")


def _rule(**position: Any) -> alt.Chart:
    rule: alt.Chart = alt.Chart({"values": [{}]}).mark_rule(color=MUTED, strokeDash=[4, 4])
    return rule.encode(**position)
