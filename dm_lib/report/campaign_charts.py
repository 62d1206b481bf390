"""Charts of campaigns. Altair is imported only when one is drawn, since the commands print none."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from dm_lib.campaign.intervals import Estimate
from dm_lib.campaign.results import FEWEST_IN_A_BAND, Band, Results
from dm_lib.evaluate.terms import Terms
from dm_lib.report.cells import printable
from dm_lib.report.palette import CONTRAST, MAIN, MUTED
from dm_lib.report.section import Chart, Charts

if TYPE_CHECKING:
    import altair as alt

_PROMISED = "Promised"
_Point = tuple[float, str, Estimate]


def curve(bands: Sequence[Band], selected: int, terms: Terms, rates: bool) -> Chart:
    import altair as alt

    from dm_lib.report.curves import rule

    people, points = bands[-1].last, list[_Point]()
    for band in bands:
        depth = (band.first - 1 + band.last) / 2 / people
        points.append((depth, _PROMISED, _exact(band.promised)))
        arms = (terms.acted, band.contacted), (terms.left, band.left)
        points += [(depth, line, arm.mean) for line, arm in arms if arm]
    across = alt.X(
        "x:Q", title="Place in the ranking", axis={"format": "%", "tickCount": 10}, scale={"domain": [0, 1]}
    )
    drawn = _ranged(points, across, terms.rate, _style(rates), (terms.acted, terms.left, _PROMISED))
    caption = f"The dashed line is the cut-off. A point needs {FEWEST_IN_A_BAND} outcomes; its bar is a 95% interval."
    return Chart(f"{terms.rate} down the ranking", drawn + rule(x=alt.datum(selected / people)), caption)


def trends(finished: Sequence[tuple[str, Results]], terms: Terms, rates: bool, currency: str) -> list[Charts]:
    import altair as alt

    names = json.dumps([printable(name) for name, _ in finished])
    across = alt.X("x:O", title="Campaign", axis={"labelExpr": f"{names}[datum.value]", "labelAngle": -30})
    levels, profits, lines = list[_Point](), list[_Point](), (terms.acted, "Control group", _PROMISED)
    for n, (_, results) in enumerate(finished):
        arms = zip(lines, (results.contact, results.control), strict=False)
        levels += [(n, line, arm.mean) for line, arm in arms if arm]
        levels += [(n, _PROMISED, _exact(results.contact.promised))] if results.contact else []
        profits += [(n, "Incremental profit", results.profit)] if results.profit else []
    drawn = [Chart(f"{terms.rate} by campaign", _ranged(levels, across, terms.rate, _style(rates), lines))]
    if profits:
        title = f"Profit ({currency})" if currency else "Profit"
        drawn.append(Chart("Profit by campaign", _ranged(profits, across, title, ",.0f", [profits[0][1]])))
    return [Charts(drawn)] if levels else []


def _ranged(points: Sequence[_Point], across: alt.X, title: str, style: str, lines: Sequence[str]) -> Any:
    """Lines through estimates, each with its interval as a bar."""
    import altair as alt

    values = [{"x": x, "line": line, "value": e.value, "low": e.low, "high": e.high} for x, line, e in points]
    drawn = {line for _, line, _ in points}
    colours = {line: c for line, c in zip(lines, (MAIN, CONTRAST, MUTED), strict=False) if line in drawn}
    scale = alt.Scale(domain=list(colours), range=list(colours.values()))
    tips = [
        alt.Tooltip(f"{field}:Q", title=field.capitalize(), format=style)
        for field in ("value", "low", "high")
    ]
    base = alt.Chart({"values": values}, height=300).encode(
        x=across,
        color=alt.Color("line:N", scale=scale, title=None, legend={"orient": "bottom"}),
        tooltip=tips,
    )
    height = alt.Y("value:Q", title=title, axis={"format": style})
    bars = base.mark_rule(aria=False, strokeWidth=2, opacity=0.5).encode(y="low:Q", y2="high:Q")
    return base.mark_line(aria=False, point={"aria": False}).encode(y=height) + bars


def _exact(value: float) -> Estimate:
    return Estimate(value, value, value)


def _style(rates: bool) -> str:
    return ".1~%" if rates else ",.4~r"
