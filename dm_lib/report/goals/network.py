"""A drawn network: named boxes, joined by arrows that show their strength."""

import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt
import numpy as np

from dm_lib.report import palette
from dm_lib.report.cells import printable
from dm_lib.report.charts import marks
from dm_lib.report.goals.placing import BOX, place

MOST_NODES = 24
MOST_ARROWS = 36

_ROW, _MARGIN, _LINE, _WRAP = 96, 30, 13, 17
_BOX, _BADGE = "#1f6aa5", "#59636e"  # white text reads on both
_HEAD, _PILL = "M0,0L.8,2H-.8Z", "M-.9,-.65H.9A.65,.65 0 0 1 .9,.65H-.9A.65,.65 0 0 1 -.9,-.65Z"
_BADGE_SIZE = (0.2, 16)
_RAISED = 12  # above a level line, which is too short to show both its figure and its arrowhead
_ALONG = np.linspace(0.15, 0.75, 13)

Point = tuple[float, float]
Layer = Callable[..., alt.Chart]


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


@dataclass(frozen=True)
class _Box:
    """Across, places are in columns, which stretch with the page; down, they are in pixels."""

    name: str
    x: float
    y: float

    @property
    def lines(self) -> list[str]:
        return textwrap.wrap(printable(self.name), _WRAP, max_lines=3, placeholder="…")

    @property
    def half(self) -> float:
        return 7 + len(self.lines) * _LINE / 2

    def entry(self, start: "_Box") -> Point:
        """Where the line from the centre of another box enters this one."""
        dx, dy = self.x - start.x, self.y - start.y
        inside = 1 / max(abs(dx) / BOX[0], abs(dy) / self.half)
        return self.x - inside * dx, self.y - inside * dy


def network_chart(arrows: Sequence[Arrow], marked: Sequence[str] = ()) -> alt.LayerChart:
    names = list(dict.fromkeys(name for arrow in arrows for name in (arrow.start, arrow.end)))
    points = place(len(names), tuple((names.index(a.start), names.index(a.end)) for a in arrows))
    boxes = {name: _Box(name, x, y * _ROW) for name, (x, y) in zip(names, points.tolist(), strict=True)}
    last, bottom = max(box.x for box in boxes.values()), max(box.y for box in boxes.values())
    columns = max(last + 2 * BOX[0] + 0.05, 4)
    across = alt.Scale(domain=[(last - columns) / 2, (last + columns) / 2], nice=False, zero=False)
    down = alt.Scale(domain=[bottom + _MARGIN, -_MARGIN], nice=False)

    def layer(mark: Any, fields: str, rows: Iterable[Sequence[object]], **look: Any) -> alt.Chart:
        chart = marks(mark, f"x y {fields}", rows, round(bottom + 2 * _MARGIN), **look)
        return chart.encode(x=alt.X("x:Q", scale=across, axis=None), y=alt.Y("y:Q", scale=down, axis=None))

    layers = [*_boxes(layer, boxes.values(), marked, columns), *_arrows(layer, arrows, boxes, columns)]
    return alt.LayerChart(layer=layers)


def _boxes(layer: Layer, boxes: Collection[_Box], marked: Sequence[str], columns: float) -> list[alt.Chart]:
    frames = [
        (b.x - BOX[0], b.y - b.half, b.x + BOX[0], b.y + b.half, palette.BAD if b.name in marked else _BOX)
        for b in boxes
    ]
    lines = [
        (box.x, box.y + 1 + (n - (len(box.lines) - 1) / 2) * _LINE, line, printable(box.name))
        for box in boxes
        for n, line in enumerate(box.lines)
    ]
    # On paper the boxes are narrow, and smaller letters tell more than a name that is cut short.
    room = f"(width * {2 * BOX[0] / columns} - 4)"
    ems = max((sum(0.7 if letter.isupper() else 0.52 for letter in line[2]) for line in lines), default=1)
    size = alt.ExprRef(f"clamp({room} / {ems:.2f}, 8, 12)")
    return [
        layer("rect", "x2 y2 colour", frames, cornerRadius=8).encode(
            x2="x2:Q", y2="y2:Q", color=alt.Color("colour:N", scale=None)
        ),
        layer("text", "line tip", lines, color="white", fontSize=size, limit=alt.ExprRef(room)).encode(
            text="line:N", tooltip="tip:N"
        ),
    ]


def _arrows(
    layer: Layer, arrows: Sequence[Arrow], boxes: Mapping[str, _Box], columns: float
) -> list[alt.Chart]:
    ends = [(boxes[a.start].entry(boxes[a.end]), boxes[a.end].entry(boxes[a.start])) for a in arrows]
    heaviest, paired = max(arrow.weight for arrow in arrows) or 1, list(zip(arrows, ends, strict=True))
    lines = [(*start, *end, 1 + 3 * arrow.weight / heaviest) for arrow, (start, end) in paired]
    pointing = [*ends, *(own[::-1] for arrow, own in paired if arrow.both_ways)]
    heads = [(x2, y2, x2 - x, y2 - y) for (x, y), (x2, y2) in pointing]
    badges = [(*at, a.figure, printable(a.tip)) for a, at in zip(arrows, _badge_places(ends), strict=True)]
    turn = alt.ExprRef(f"90 + atan2(datum.dy, datum.dx * width / {columns}) * 180 / PI")
    solid: dict[str, Any] = {"filled": True, "opacity": 1}
    return [
        layer(
            "rule", "x2 y2 width", lines, color=palette.MUTED, strokeWidth=alt.ExprRef("datum.width")
        ).encode(x2="x2:Q", y2="y2:Q"),
        layer("point", "dx dy", heads, shape=_HEAD, size=144, angle=turn, color=palette.MUTED, **solid),
        layer("point", "figure tip", badges, shape=_PILL, size=400, color=_BADGE, **solid),
        layer("text", "figure tip", badges, color="white", fontSize=10, dy=0.5).encode(
            text="figure:N", tooltip="tip:N"
        ),
    ]


def _badge_places(lines: Sequence[tuple[Point, Point]]) -> list[Point]:
    """A point on each line, near its middle but clear of the other lines, so that a figure has one owner."""
    starts, ends = (np.array(each)[:, None] for each in zip(*lines, strict=True))
    points = starts + _ALONG[:, None] * (ends - starts)
    in_badges = points / _BADGE_SIZE
    apart = np.linalg.norm(in_badges[:, :, None, None] - in_badges, axis=-1).min(axis=-1)
    apart[np.arange(len(lines)), :, np.arange(len(lines))] = np.inf
    best = (apart.min(axis=-1).clip(max=1) - np.abs(_ALONG - 0.5) / 2).argmax(axis=1)
    points[..., 1] -= _RAISED * (starts[..., 1] == ends[..., 1])
    return [(x, y) for x, y in points[np.arange(len(lines)), best].tolist()]
