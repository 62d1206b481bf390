"""A drawn tree. Each node has a line of its own, indented under its parent, so no label crowds another."""

from collections.abc import Callable, Iterator
from typing import Any

import altair as alt

from dm_lib.core.words import percent
from dm_lib.explain.segments import Group, Segment
from dm_lib.report import palette
from dm_lib.report.cells import printable
from dm_lib.report.section import Chart

MOST_LEAVES = 40

_LINE = 22
_INK = "#737d88"  # reads on light and dark pages
# Shares of the width.
_INDENT, _DEEPEST, _TEXT_END, _SHARES, _BARS, _BAR = 0.024, 0.25, 0.62, 0.68, 0.7, 0.16

Reading = Callable[[Group], tuple[float, str, int]]
"""What a group's bar shows: its length, its text and its colour's place."""


def tree_chart(root: Segment, heading: str, reading: Reading) -> Chart:
    opened = _opened(root)
    caption = "Follow the lines from the top. Filled dots are leaves, and the figures are of training rows."
    if (leaves := len(root.leaves)) > (shown := 1 + sum(len(each.children) - 1 for each in opened)):
        caption += f" Of {leaves:,} leaves, {shown} ends are drawn: the smallest branches are folded."
    lines = _lines(root, {id(each) for each in opened}, reading)
    return Chart("Each branch and its rows", _drawing(lines, heading), caption)


def _opened(root: Segment) -> list[Segment]:
    """The nodes whose children are drawn: the largest first, while there is room."""
    opened, ends = list[Segment](), [root]
    while fitting := [e for e in ends if e.children and len(ends) + len(e.children) - 1 <= MOST_LEAVES]:
        opened.append(largest := max(fitting, key=lambda each: each.group.share))
        ends = [each for each in ends if each is not largest] + list(largest.children)
    return opened


def _lines(root: Segment, opened: set[int], reading: Reading) -> list[dict[str, Any]]:
    def walk(node: Segment, depth: int, parent: Segment) -> Iterator[tuple[Segment, int, Segment]]:
        yield node, depth, parent
        for child in node.children if id(node) in opened else ():
            yield from walk(child, depth + 1, node)

    nodes = list(walk(root, 0, root))
    places = {id(node): place for place, (node, _, _) in enumerate(nodes)}
    indent = min(_INDENT, _DEEPEST / max(1, *(depth for _, depth, _ in nodes)))
    sizes = [0, *(reading(node.group)[0] for node, _, _ in nodes)]
    lines = []
    for place, (node, depth, parent) in enumerate(nodes):
        size, figure, colour = reading(node.group)
        start, end = (_BARS + _BAR * (x - min(sizes)) / (max(sizes) - min(sizes) or 1) for x in (0, size))
        folded = f" (folded: {len(node.leaves)} leaves)" * bool(node.children and id(node) not in opened)
        lines.append(
            {
                "x": 0.006 + depth * indent,
                "y": place,
                "parent_x": 0.006 + max(0, depth - 1) * indent,
                "parent_y": min(place, places[id(parent)] + 0.2),
                "label": printable((node.step or "All rows") + folded),
                "rule": printable(" and ".join(node.phrases) or "All rows"),
                "share": percent(node.group.share),
                "figure": printable(figure),
                "start": start,
                "end": end,
                "after": max(start, end),
                "colour": palette.SERIES[colour % len(palette.SERIES)],
                "leaf": not node.children,
            }
        )
    return lines


def _drawing(lines: list[dict[str, Any]], heading: str) -> alt.LayerChart:
    across, down = (
        alt.Scale(domain=[0, 1], nice=False),
        alt.Scale(domain=[len(lines) - 0.5, -1.6], nice=False),
    )
    tips = [
        alt.Tooltip(f"{f}:N", title=t) for f, t in (("rule", "If"), ("share", "Rows"), ("figure", "Then"))
    ]

    def layer(mark: Any, x: str | float, y: str = "y", data: Any = alt.Undefined, **look: Any) -> alt.Chart:
        place = alt.X(f"{x}:Q", scale=across, axis=None) if isinstance(x, str) else alt.XDatum(x, axis=None)
        chart = alt.Chart(data, mark=alt.MarkDef(mark, aria=False, **{"color": _INK, **look}))
        encoded: alt.Chart = chart.encode(x=place, y=alt.Y(f"{y}:Q", scale=down, axis=None))
        return encoded

    def text(field: str, x: str | float, align: str = "left", **look: Any) -> alt.Chart:
        encoded: alt.Chart = layer("text", x, align=align, fontSize=13, **look).encode(text=f"{field}:N")
        return encoded

    def either(leaf: object, branch: object) -> alt.ExprRef:
        return alt.ExprRef(f"datum.leaf ? {leaf!r} : {branch!r}")

    heads = {"values": [{"y": -1.1, "share": "Rows", "figure": printable(heading)}]}
    colour, bold = alt.Color("colour:N", scale=None), either("bold", "normal")
    room = alt.ExprRef(f"width * ({_TEXT_END} - datum.x)")
    layers = [
        layer("rule", "parent_x", "parent_y", opacity=0.6).encode(y2="y:Q"),
        layer("rule", "parent_x", opacity=0.6).encode(x2="x:Q"),
        layer("point", "x", filled=True, size=55, opacity=1, fillOpacity=either(1, 0), stroke=_INK),
        text("label", "x", dx=9, limit=room, fontWeight=bold).encode(tooltip=tips),
        text("share", _SHARES, "right"),
        layer("rule", "start", strokeWidth=12, opacity=either(1, 0.35)).encode(
            x2="end:Q", color=colour, tooltip=tips
        ),
        text("figure", "after", dx=6, fontWeight=bold, limit=alt.ExprRef("width * (0.99 - datum.after)")),
        text("share", _SHARES, "right", data=heads, fontWeight="bold"),
        text("figure", _BARS, data=heads, fontWeight="bold", limit=alt.ExprRef(f"width * {1 - _BARS}")),
    ]
    data: Any = {"values": lines}
    return alt.LayerChart(data=data, layer=layers, height=_LINE * (len(lines) + 1))
