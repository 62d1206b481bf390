"""A drawn network: named boxes, joined by arrows that show their strength."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt

from dm_lib.report import palette
from dm_lib.report.cells import printable
from dm_lib.report.goals.placing import BOX, place

MOST_NODES = 24
MOST_ARROWS = 36

_ROW, _LINE, _WRAP = 84, 13, 17
_BOX, _BADGE = "#1f6aa5", "#59636e"  # white text reads on both
_TIP = 5  # pixels from an arrowhead's centre to its point


@dataclass(frozen=True)
class Arrow:
    start: str
    end: str
    weight: float
    figure: str
    """The weight as it is written on the arrow."""
    tip: str
    both_ways: bool = False


def fitting(arrows: Iterable[Arrow], most_nodes: int = MOST_NODES) -> list[Arrow]:
    """As many of the arrows as can be read, taking them in order."""
    chosen, names = list[Arrow](), set[str]()
    for arrow in arrows:
        if len(more := names | {arrow.start, arrow.end}) <= most_nodes and len(chosen) < MOST_ARROWS:
            chosen, names = [*chosen, arrow], more
    return chosen


def network_chart(arrows: Sequence[Arrow], marked: Sequence[str] = ()) -> alt.LayerChart:
    """Across, places are in columns, which stretch with the page; down, they are in pixels."""
    names = list(dict.fromkeys(name for arrow in arrows for name in (arrow.start, arrow.end)))
    points = place(len(names), tuple((names.index(a.start), names.index(a.end)) for a in arrows))
    boxes = {
        name: _box(name, x, y * _ROW, name in marked)
        for name, (x, y) in zip(names, points.tolist(), strict=True)
    }
    heaviest = max(arrow.weight for arrow in arrows) or 1
    lines = [_line(arrow, boxes[arrow.start], boxes[arrow.end], arrow.weight / heaviest) for arrow in arrows]
    heads = [_head(boxes[a.start], boxes[a.end]) for a in arrows]
    heads += [_head(boxes[a.end], boxes[a.start]) for a in arrows if a.both_ways]
    last, height = float(points[:, 0].max()), round(points[:, 1].max() * _ROW + 0.7 * _ROW)
    columns = max(last + 2 * BOX[0] + 0.05, 4)
    across = alt.Scale(domain=[(last - columns) / 2, (last + columns) / 2], nice=False, zero=False)
    down = alt.Scale(domain=[height - 0.35 * _ROW, -0.35 * _ROW], nice=False)

    def layer(mark: Any, rows: Iterable[object], x: str = "x", y: str = "y", **look: Any) -> alt.Chart:
        data: Any = {"values": list(rows)}
        encoded: alt.Chart = alt.Chart(data, mark=alt.MarkDef(mark, aria=False, **look)).encode(
            x=alt.X(f"{x}:Q", scale=across, axis=None), y=alt.Y(f"{y}:Q", scale=down, axis=None)
        )
        return encoded

    def own(expression: str) -> alt.ExprRef:
        return alt.ExprRef(expression)

    tip, column = alt.Tooltip("tip:N"), f"width / {columns}"
    turn = own(f"90 + atan2(datum.dy, datum.dx * {column}) * 180 / PI")
    badge = "M-1,-.6H1A.6,.6 0 0 1 1,.6H-1A.6,.6 0 0 1 -1,-.6Z"
    solid: dict[str, Any] = {"filled": True, "opacity": 1}
    layers = [
        layer("rule", lines, color=palette.MUTED, strokeWidth=own("datum.width")).encode(
            x2="x2:Q", y2="y2:Q"
        ),
        layer(
            "point",
            heads,
            shape="M0,0L.8,2H-.8Z",
            size=(2 * _TIP + 2) ** 2,
            angle=turn,
            color=palette.MUTED,
            **solid,
        ),
        layer("point", lines, "middle_x", "middle_y", shape=badge, size=520, color=_BADGE, **solid),
        layer("text", lines, "middle_x", "middle_y", color="white", fontSize=10, dy=0.5).encode(
            text="figure:N", tooltip=tip
        ),
        layer("rect", boxes.values(), "left", "top", cornerRadius=8, color=own("datum.colour")).encode(
            x2="right:Q", y2="bottom:Q"
        ),
        layer(
            "text",
            boxes.values(),
            y="text_y",
            color="white",
            fontSize=12,
            lineHeight=_LINE,
            lineBreak="\n",
            limit=own(f"{2 * BOX[0]} * {column} - 4"),
        ).encode(text="lines:N", tooltip=tip),
    ]
    return alt.LayerChart(layer=layers, height=height)


def _box(name: str, x: float, y: float, marked: bool) -> dict[str, Any]:
    lines = textwrap.wrap(printable(name), _WRAP, max_lines=3, placeholder="…") or [""]
    half = 7 + len(lines) * _LINE / 2
    return {
        "x": x,
        "left": x - BOX[0],
        "right": x + BOX[0],
        "y": y,
        "top": y - half,
        "bottom": y + half,
        "text_y": y + 1 - (len(lines) - 1) * _LINE / 2,
        "lines": lines,
        "tip": printable(name),
        "colour": palette.BAD if marked else _BOX,
    }


def _edge(start: dict[str, Any], end: dict[str, Any]) -> tuple[float, float]:
    """Where the line between two boxes' centres enters the second."""
    dx, dy = end["x"] - start["x"], end["y"] - start["y"]
    inside = 1 / max(abs(dx) / BOX[0], abs(dy) / (end["bottom"] - end["y"]))
    return end["x"] - inside * dx, end["y"] - inside * dy


def _head(start: dict[str, Any], end: dict[str, Any]) -> dict[str, float]:
    x, y = _edge(start, end)
    return {"x": x, "y": y, "dx": end["x"] - start["x"], "dy": end["y"] - start["y"]}


def _line(arrow: Arrow, start: dict[str, Any], end: dict[str, Any], weight: float) -> dict[str, Any]:
    (x, y), (x2, y2), along = _edge(end, start), _edge(start, end), 0.5 if arrow.both_ways else 0.42
    return {
        "x": x,
        "y": y,
        "x2": x2,
        "y2": y2,
        "middle_x": x + along * (x2 - x),
        "middle_y": y + along * (y2 - y),
        "width": 1 + 3 * weight,
        "figure": arrow.figure,
        "tip": printable(arrow.tip),
    }
