"""The charts of data understanding. They set no text or page colour, so they suit light and dark themes.

Users' names go only in axis and legend titles. Vega-Lite pastes titles into the code of tooltips and of
marks' ARIA labels, where a backslash breaks the chart; so tooltips have fixed titles, and marks no such labels.
"""

import json
from collections.abc import Iterable, Sequence, Sized
from dataclasses import astuple
from itertools import pairwise
from typing import Any

import altair as alt

from dm_lib.core.words import percent
from dm_lib.profile.bins import DAY, EPOCH, date_text, value_text
from dm_lib.profile.groups import period_label
from dm_lib.profile.results import Boxes, Cloud, Matrix, Patterns, Series
from dm_lib.profile.summary import Histogram
from dm_lib.profile.target import Bin
from dm_lib.report import palette
from dm_lib.report.cells import printable

HEIGHT = 250
TALL = 380
ROW_HEIGHT = 22


def marks(
    mark: Any, fields: str, rows: Iterable[Sequence[object]], height: int = HEIGHT, **look: Any
) -> alt.Chart:
    # Altair takes seconds to check rows against its schema, unless they come as a plain dictionary.
    data: Any = {"values": [dict(zip(fields.split(), row, strict=True)) for row in rows]}
    return alt.Chart(
        data, mark=alt.MarkDef(mark, aria=False, **{"color": palette.MAIN, **look}), height=height
    )


def names_axis(labels: Sequence[str], **options: Any) -> alt.Axis:
    """An axis for positions in `labels`. So the order is kept, and equal labels stay apart."""
    return alt.Axis(
        labelExpr=label_lookup(labels),
        labelLimit=180,
        labelOverlap=False,
        labelPadding=6,
        ticks=False,
        **options,
    )


def label_lookup(labels: Sequence[str]) -> str:
    """A Vega expression for the label at a position."""
    return f"{json.dumps([printable(label) for label in labels])}[datum.value]"


def amounts_axis(share: bool) -> alt.Axis:
    return alt.Axis(format="~%" if share else ",~r", tickCount=6)


def tips(**titles: str) -> list[alt.Tooltip]:
    """A field whose name starts with `label` is text, and any other is a number."""
    return [
        alt.Tooltip(f"{field}:N", title=title)
        if field.startswith("label")
        else alt.Tooltip(f"{field}:Q", title=title, format=".1%" if field == "share" else ",.6~r")
        for field, title in titles.items()
    ]


def histogram(found: Histogram, title: str, *, dates: bool = False) -> alt.Chart:
    scale = 1000 if dates else 1
    rows = [
        (low * scale, high * scale, n, bin_label(low, high, dates=dates))
        for (low, high), n in zip(pairwise(found.edges), found.counts, strict=True)
    ]
    first, second, last = found.edges[0], found.edges[1], found.edges[-1]
    years = 1800 <= first < last <= 2200 and second - first >= 1
    ticks = alt.Axis(
        grid=False, tickCount=10, tickMinStep=second - first, format="d" if years else alt.Undefined
    )
    x = alt.X("low:Q", title=title, scale=alt.Scale(zero=False, nice=False), axis=ticks)
    return marks("rect", "low high rows label", rows, xOffset=0.5, x2Offset=-0.5).encode(
        x=time_axis("low", title) if dates else x,
        x2="high:Q",
        y=alt.Y("rows:Q", title="Rows", axis=amounts_axis(share=False)),
        y2=alt.datum(0),
        tooltip=tips(label="Values", rows="Rows"),
    )


def bin_label(low: float, high: float, *, dates: bool = False) -> str:
    if dates:
        return f"from {date_text(low, time=high - low < DAY)}"
    return f"{value_text(low)} to under {value_text(high)}"


def bars(
    items: Sequence[tuple[str, float | None]], title: str, measure: str, *, share: bool = False
) -> alt.Chart:
    field = "share" if share else "value"
    rows = [(i, *item) for i, item in enumerate(items)]
    return marks("bar", f"place label {field}", rows, _height(rows)).encode(
        y=alt.Y("place:O", title=title, axis=names_axis([label for label, _ in items])),
        x=alt.X(f"{field}:Q", title=measure, axis=amounts_axis(share)),
        tooltip=tips(label="Name", **{field: field.capitalize()}),
    )


def pie(items: Sequence[tuple[str, int]], title: str) -> alt.Chart:
    total = sum(n for _, n in items)
    names = label_lookup([f"{label} ({percent(n / total)})" for label, n in items])
    legend = alt.Legend(labelExpr=names, labelLimit=260, titleLimit=260)
    rows = [(i, label, n, n / total) for i, (label, n) in enumerate(items)]
    return marks("arc", "place label rows share", rows, innerRadius=60, padAngle=0.01).encode(
        theta="rows:Q",
        order="place:Q",
        color=alt.Color("place:N", title=title, scale=alt.Scale(range=palette.SERIES), legend=legend),
        tooltip=tips(label="Value", rows="Rows", share="Share"),
    )


def boxes(found: Boxes) -> alt.LayerChart:
    rows = [(i, *astuple(box)) for i, box in enumerate(found.boxes)]

    def part(mark: str, start: str, **look: Any) -> alt.Chart:
        fields = "place label rows low lower median upper high beyond"
        return marks(mark, fields, rows, max(80, 30 * len(rows)), **look).encode(
            x=alt.X(f"{start}:Q", title=found.column, scale=alt.Scale(zero=False)),
            y=alt.Y(
                "place:O", title=found.group or None, axis=names_axis([box.label for box in found.boxes])
            ),
            tooltip=tips(
                label="Group", rows="Rows", lower="Lower quartile", median="Median", upper="Upper quartile"
            ),
        )

    whiskers = part("rule", "low", color=palette.MUTED, strokeWidth=1.5).encode(x2="high:Q")
    middles = part("bar", "lower", size=16).encode(x2="upper:Q")
    medians = part("tick", "median", color=palette.CONTRAST, size=22, thickness=3, opacity=1)
    return alt.LayerChart(layer=[whiskers, middles, medians])


def cloud(found: Cloud) -> alt.Chart:
    free = alt.Scale(zero=False)
    x, y = alt.X("x:Q", title=found.x, scale=free), alt.Y("y:Q", title=found.y, scale=free)
    if not found.cells:
        dots = marks("circle", "x y", found.points, TALL, opacity=0.55)
        return dots.encode(x=x, y=y, tooltip=tips(x="Across", y="Up"))
    shade = alt.Scale(
        type="log", range=[_tint(palette.MAIN, 0.12), _tint(palette.MAIN, 1)], interpolate="rgb"
    )
    return marks("rect", "x x2 y y2 rows", found.cells, TALL).encode(
        x=x,
        x2="x2:Q",
        y=y,
        y2="y2:Q",
        color=alt.Color("rows:Q", title="Rows", scale=shade),
        tooltip=tips(x="Across from", y="Up from", rows="Rows"),
    )


def series(found: Series) -> alt.Chart:
    share = found.measure.style == "percent"
    field = "share" if share else "value"
    rows = [
        ((start - EPOCH).total_seconds() * 1000, period_label(start, found.period), n, value)
        for start, n, value in found.points
    ]
    dots = alt.OverlayMarkDef(color=palette.MAIN, size=30 if len(rows) <= 120 else 6, aria=False)
    scale = alt.Scale(zero=found.measure.style != "number")
    return marks("line", f"time label rows {field}", rows, point=dots).encode(
        x=time_axis("time", found.column),
        y=alt.Y(f"{field}:Q", title=found.measure.title, axis=amounts_axis(share), scale=scale),
        tooltip=tips(label="Period", rows="Rows", **{field: field.capitalize()}),
    )


def patterns(found: Patterns) -> alt.Chart:
    rows = [
        (j, i, "missing" if flag else "present", name, n)
        for i, (flags, n) in enumerate(found.patterns)
        for j, (name, flag) in enumerate(zip(found.columns, flags, strict=True))
    ]
    colours = alt.Scale(domain=["missing", "present"], range=[palette.CONTRAST, _tint(palette.MUTED, 0.25)])
    sizes = [f"{n:,}" for _, n in found.patterns]
    return _tiles("x y state label rows", rows, found.columns, sizes, "Rows").encode(
        color=alt.Color("state:N", title=None, scale=colours),
        tooltip=tips(label="Column", rows="Rows with this pattern"),
    )


def matrix(found: Matrix) -> alt.Chart:
    place = {name: i for i, name in enumerate(found.columns)}
    rows = [
        (place[a], place[b], round(link.strength, 3), f"{a} and {b}", link.method)
        for link in found.links
        for a, b in ((link.first, link.second), (link.second, link.first))
    ]
    # Weak links fade into the page, whatever its colour.
    tints = [
        _tint(palette.BAD, 1),
        _tint(palette.BAD, 0.03),
        _tint(palette.MAIN, 0.03),
        _tint(palette.MAIN, 1),
    ]
    colours = alt.Scale(domain=[-1, -1e-6, 0, 1], range=tints, interpolate="rgb")
    return _tiles("x y value label label2", rows, found.columns, found.columns, "Column").encode(
        color=alt.Color("value:Q", title="Strength", scale=colours),
        tooltip=tips(label="Columns", value="Strength", label2="Measure"),
    )


def rates(bins: Sequence[Bin], title: str, measure: str, mean: float, *, share: bool) -> alt.LayerChart:
    """The target's mean in each bin, against a line at its overall mean."""
    each = bars([(b.label, b.rate) for b in bins], title, measure, share=share)
    line = marks("rule", "mean", [[mean]], _height(bins), color=palette.CONTRAST, size=2, strokeDash=[5, 3])
    return alt.LayerChart(layer=[each, line.encode(x="mean:Q")])


def mixes(bins: Sequence[Bin], title: str, target: str, classes: Sequence[str]) -> alt.Chart:
    """The classes' shares of each bin: stacked, or as shaded tiles if there are more classes than colours."""
    fields, labels = "x y label label2 share", [b.label for b in bins]
    rows = [
        (k, n, b.label, classes[k], share) for n, b in enumerate(bins) for k, share in enumerate(b.shares)
    ]
    shown = tips(label="Values", label2="Class", share="Share")
    if len(classes) > len(palette.SERIES):
        shade = alt.Scale(range=[_tint(palette.MAIN, 0.03), _tint(palette.MAIN, 1)], interpolate="rgb")
        colour = alt.Color("share:Q", title="Share", scale=shade, legend=alt.Legend(format="%"))
        return _tiles(fields, rows, classes, labels, title, target).encode(color=colour, tooltip=shown)
    legend = alt.Legend(labelExpr=label_lookup(classes), labelLimit=200)
    return marks("bar", fields, rows, max(_height(bins), _height(classes))).encode(
        x=alt.X(
            "share:Q", title="Share of rows", axis=amounts_axis(share=True), scale=alt.Scale(domain=[0, 1])
        ),
        y=alt.Y("y:O", title=title, axis=names_axis(labels)),
        order="x:Q",
        color=alt.Color("x:N", title=target, scale=alt.Scale(range=palette.SERIES), legend=legend),
        tooltip=shown,
    )


def _tiles(
    fields: str,
    rows: Iterable[Sequence[object]],
    across: Sequence[str],
    down: Sequence[str],
    title: str,
    foot: str = "Column",
) -> alt.Chart:
    gaps = alt.Scale(paddingInner=0.08)
    return marks("rect", fields, rows, _height(down)).encode(
        x=alt.X("x:O", title=foot, scale=gaps, axis=names_axis(across, labelAngle=-45)),
        y=alt.Y("y:O", title=title, scale=gaps, axis=names_axis(down)),
    )


def _height(rows: Sized) -> int:
    return max(60, ROW_HEIGHT * len(rows))


def time_axis(field: str, title: str) -> alt.X:
    return alt.X(
        f"{field}:T", title=title, scale=alt.Scale(type="utc"), axis=alt.Axis(grid=False, tickCount=6)
    )


def _tint(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red}, {green}, {blue}, {opacity})"
