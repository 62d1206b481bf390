"""The charts of data understanding. They set no text or page colour, so they suit light and dark themes."""

import json
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import altair as alt

from dm_lib.profile.bins import date_text, value_text
from dm_lib.profile.summary import Histogram
from dm_lib.report import palette

HEIGHT = 280
ROW_HEIGHT = 22


def _chart(fields: str, rows: Iterable[Sequence[object]], height: int = HEIGHT) -> alt.Chart:
    # A plain dictionary is not checked row by row against Vega-Lite's schema, which takes seconds.
    data: Any = {"values": [dict(zip(fields.split(), row, strict=True)) for row in rows]}
    return alt.Chart(data, height=height)


def _names(labels: Sequence[str], **options: Any) -> alt.Axis:
    """An axis for positions in `labels`. So the order is kept, and equal labels stay apart."""
    return alt.Axis(
        labelExpr=f"{json.dumps(list(labels))}[datum.value]", labelLimit=180, ticks=False, **options
    )


def _tips(**titles: str) -> list[alt.Tooltip]:
    """`label` is text; any other field is a number. Vega would read a user's title as code, so none is used."""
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
    x = alt.X("low:T", scale=alt.Scale(type="utc")) if dates else alt.X("low:Q", bin="binned")
    chart = _chart("low high rows label", rows).mark_bar(color=palette.MAIN, x2Offset=-0.5, xOffset=0.5)
    return chart.encode(
        x=x.title(title),
        x2="high",
        y=alt.Y("rows:Q", title="Rows"),
        y2=alt.datum(0),
        tooltip=_tips(label="Values", rows="Rows"),
    )


def bin_label(low: float, high: float, *, dates: bool = False) -> str:
    if dates:
        return f"from {date_text(low, time=high - low < 86_400)}"
    return f"{value_text(low)} to under {value_text(high)}"


def bars(
    items: Sequence[tuple[str, float | None]], title: str, measure: str, *, share: bool = False
) -> alt.Chart:
    field = "share" if share else "value"
    rows = [(i, *item) for i, item in enumerate(items)]
    chart = _chart(f"place label {field}", rows, max(60, ROW_HEIGHT * len(rows))).mark_bar(color=palette.MAIN)
    return chart.encode(
        y=alt.Y("place:O", title=title, axis=_names([label for label, _ in items])),
        x=alt.X(f"{field}:Q", title=measure, axis=alt.Axis(format="~%" if share else ",~r", tickCount=6)),
        tooltip=_tips(label="Name", **{field: "Share" if share else "Value"}),
    )
