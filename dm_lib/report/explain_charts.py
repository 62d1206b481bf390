"""The charts that explain a model."""

import math
from collections.abc import Sequence
from itertools import pairwise

import altair as alt
import numpy as np

from dm_lib.explain.background import position, spelled
from dm_lib.explain.dependence import Dependence
from dm_lib.report import palette
from dm_lib.report.charts import amounts_axis, bars, marks, time_axis, tips

_BANDS = 30
_BARS_HEIGHT = 0.25  # of the chart's


def curve(found: Dependence, scores: Sequence[float], title: str, *, share: bool) -> alt.LayerChart:
    """The scores as a line, above the input's distribution."""
    column, field = found.spread.column, "share" if share else "value"
    unit = 1000 if column.temporal else 1
    points = [(unit * position(v), spelled(v), s) for v, s in zip(found.values, scores, strict=True)]
    first, last = points[0][0], points[-1][0]
    ticks = alt.Axis(grid=False, tickCount=7, format="d" if 1800 <= first < last <= 2200 else alt.Undefined)
    x = alt.X("x:Q", title=column.name, scale=alt.Scale(zero=False, nice=False), axis=ticks)
    x = time_axis("x", column.name) if column.temporal else x
    dots = alt.OverlayMarkDef(color=palette.MAIN, size=24, aria=False)
    line = marks("line", f"x label {field}", points, point=dots).encode(
        x=x,
        y=alt.Y(f"{field}:Q", title=title, axis=amounts_axis(share), scale=alt.Scale(zero=share)),
        tooltip=tips(label="Value", **{field: "Score"}),
    )
    along = [unit * position(value) for value in found.spread.values]
    edges = _edges(first, last, whole=column.type == "integer")
    rows = np.histogram(along, edges, weights=found.spread.shares)[0]
    bands = [(*ends, n) for ends, n in zip(pairwise(edges.tolist()), rows.tolist(), strict=True)]
    crowd = marks("rect", "x x2 share", bands, color=palette.MUTED, opacity=0.35, x2Offset=-1).encode(
        x=x,
        x2="x2:Q",
        y=alt.Y("share:Q", axis=None, scale=alt.Scale(domain=[0, float(rows.max()) / _BARS_HEIGHT])),
        y2=alt.datum(0),
        tooltip=tips(share="Share of rows"),
    )
    return alt.LayerChart(layer=[crowd, line], resolve=alt.Resolve(scale={"y": "independent"}))


def _edges(first: float, last: float, *, whole: bool) -> np.ndarray:
    """Every bar of whole numbers spans as many of them."""
    if not whole:
        return np.unique(np.linspace(first, last, _BANDS + 1))
    width = math.ceil((last - first + 1) / _BANDS)
    return np.asarray(first - 0.5 + width * np.arange((last - first) // width + 2))


def levels(scores: Sequence[tuple[str, float]], title: str, *, share: bool) -> alt.Chart:
    return bars(scores, "", title, share=share).properties(height=max(120, 26 * len(scores)))


def effects(items: Sequence[tuple[str, float]], title: str) -> alt.Chart:
    colour = alt.condition("datum.value > 0", alt.value(palette.CONTRAST), alt.value(palette.MAIN))
    return bars(items, "", title).encode(color=colour)
