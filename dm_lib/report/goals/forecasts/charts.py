"""Amounts over time, with their forecasts and intervals. Altair is imported only when one is drawn."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from dm_lib.discover.forecasts.periods import Calendar
from dm_lib.report import palette

if TYPE_CHECKING:
    import altair as alt

ACTUAL, FORECAST, BACKTEST = "Actual", "Forecast", "Forecast in the backtest"
_COLOURS = {ACTUAL: palette.MAIN, FORECAST: palette.CONTRAST, BACKTEST: palette.CONTRAST}

Line = tuple[str, int, np.ndarray]
"""Its name, its first period and its values."""


def timeline(
    calendar: Calendar, measure: str, lines: Sequence[Line], ends: np.ndarray | None = None, height: int = 300
) -> alt.LayerChart:
    """`ends` has the low and high ends of two intervals round the last line."""
    import altair as alt

    from dm_lib.report.charts import marks, time_axis, tips

    def placed(first: int, values: np.ndarray) -> list[tuple[object, ...]]:
        periods = range(first, first + values.shape[-1])
        cells = np.where(np.isnan(values), None, values).reshape(-1, len(periods)).tolist()  # type: ignore[call-overload]
        times = (calendar.starts(periods) * 1000).tolist()
        return list(zip(times, map(calendar.label, periods), *cells, strict=True))

    x = time_axis("time", calendar.unit.capitalize())
    names = [name for name, _, _ in lines]
    colour = alt.Color(
        "label2:N",
        title=None,
        scale=alt.Scale(domain=names, range=[_COLOURS[name] for name in names]),
        legend=alt.Legend(orient="top", offset=4, labelLimit=240) if len(names) > 1 else None,
    )

    def y(field: str) -> alt.Y:
        axis = alt.Axis(format=",~r", tickCount=6)
        return alt.Y(f"{field}:Q", title=measure, axis=axis, scale=alt.Scale(zero=False))

    layers = []
    if ends is not None:
        for pair in (ends[2:4], ends[:2]):
            look = ("area", {}) if ends.shape[1] > 1 else ("bar", {"size": 12})
            band = marks(
                look[0], "time label low high", placed(lines[-1][1], pair), height,
                color=palette.CONTRAST, opacity=0.2, **look[1],
            )  # fmt: skip
            layers.append(band.encode(x=x, y=y("low"), y2="high:Q"))
    rows = [(*row, name) for name, first, values in lines for row in placed(first, values)]
    dots = alt.OverlayMarkDef(size=24 if len(rows) <= 60 else 5, aria=False)
    drawn = marks("line", "time label value label2", rows, height, point=dots, strokeWidth=1.6)
    tooltip = tips(label="Period", label2="Line", value="Amount")
    return alt.LayerChart(layer=[*layers, drawn.encode(x=x, y=y("value"), color=colour, tooltip=tooltip)])


def by_step(unit: str, measure: str, lines: Sequence[tuple[str, Sequence[float]]]) -> alt.Chart:
    """The first line is the chosen method's, and any other is the baseline's."""
    import altair as alt

    from dm_lib.report.charts import amounts_axis, marks, tips

    rows = [(name, step, value) for name, values in lines for step, value in enumerate(values, 1)]
    colours = alt.Scale(domain=[name for name, _ in lines], range=[palette.CONTRAST, palette.MUTED])
    steps = alt.Axis(tickMinStep=1, format="d", grid=False)
    return marks("line", "label step value", rows, point=alt.OverlayMarkDef(aria=False)).encode(
        x=alt.X(
            "step:Q", title=f"{unit.capitalize()}s ahead", axis=steps, scale=alt.Scale(zero=False, nice=False)
        ),
        y=alt.Y("value:Q", title=measure, axis=amounts_axis(share=False)),
        color=alt.Color("label:N", title=None, scale=colours, legend=alt.Legend(orient="top", offset=4)),
        tooltip=tips(label="Method", step="Ahead", value="Error"),
    )
