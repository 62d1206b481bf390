"""The charts of anomalies and of changes over time."""

from collections.abc import Sequence
from itertools import pairwise

import altair as alt

from dm_lib.discover.anomalies.timeline import Timeline
from dm_lib.profile.summary import Histogram
from dm_lib.report import palette
from dm_lib.report.charts import amounts_axis, bars, marks, time_axis, tips
from dm_lib.report.curves import rule


def scores(found: Histogram, threshold: float) -> alt.LayerChart:
    """On a scale that lets a bar of one row be seen."""
    rows = [(low, high, n) for (low, high), n in zip(pairwise(found.edges), found.counts, strict=True) if n]
    powers = alt.Axis(values=[0, *(10**n for n in range(len(str(max(found.counts)))))], format=",d")
    counts = marks("rect", "low high rows", rows, xOffset=0.5, x2Offset=-0.5).encode(
        x=alt.X(
            "low:Q",
            title="Anomaly score",
            scale=alt.Scale(zero=False),
            axis=alt.Axis(grid=False, tickCount=6),
        ),
        x2="high:Q",
        y=alt.Y("rows:Q", title="Rows (log scale)", scale=alt.Scale(type="symlog"), axis=powers),
        y2=alt.datum(0),
        tooltip=tips(low="From", rows="Rows"),
    )
    return alt.LayerChart(layer=[counts, rule(x=alt.datum(threshold))])


def levels(line: Timeline) -> alt.LayerChart:
    times, values = (line.starts.values * 1000).tolist(), line.values.values
    rows = [
        (time, line.label(n), value)
        for n, (time, value) in enumerate(zip(times, values.tolist(), strict=True))
    ]
    edges = [0, *(change.place for change in line.changes), len(times)]
    means = [(times[n], float(values[a:b].mean())) for a, b in pairwise(edges) for n in (a, b - 1)]
    x = time_axis("time", line.column)
    y = alt.Y("value:Q", title=line.measure, axis=amounts_axis(share=False), scale=alt.Scale(zero=False))
    series = marks("line", "time label value", rows, strokeWidth=1).encode(
        x=x, y=y, tooltip=tips(label="Period", value="Value")
    )
    steps = marks("line", "time value", means, color=palette.CONTRAST, strokeWidth=3).encode(x=x, y=y)
    return alt.LayerChart(layer=[series, steps])


def rates(batches: Sequence[tuple[str, float]], expected: float) -> alt.LayerChart:
    return alt.LayerChart(
        layer=[bars(batches, "Batch", "Rows flagged", share=True), rule(x=alt.datum(expected))]
    )
