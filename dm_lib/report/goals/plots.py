"""Charts that the rules and the dependencies share: two figures side by side, and a figure batch by batch."""

from collections.abc import Sequence

import altair as alt

from dm_lib.report import palette
from dm_lib.report.charts import amounts_axis, marks, names_axis, tips


def paired_bars(
    items: Sequence[tuple[str, float, float]], first: str, second: str, measure: str
) -> alt.Chart:
    """Two shares for each name: the first in grey, for comparison."""
    rows = [
        (place, label, series, share)
        for place, (label, *shares) in enumerate(items)
        for series, share in zip((first, second), shares, strict=True)
    ]
    colours = alt.Scale(domain=[first, second], range=[palette.MUTED, palette.MAIN])
    return marks("bar", "place label label2 share", rows, max(90, 30 * len(items))).encode(
        y=alt.Y("place:O", title=None, axis=names_axis([label for label, _, _ in items])),
        yOffset=alt.YOffset("label2:N", sort=[first, second]),
        x=alt.X("share:Q", title=measure, axis=amounts_axis(share=True)),
        color=alt.Color("label2:N", title=None, scale=colours),
        tooltip=tips(label="Name", label2="Of", share="Share"),
    )


def by_batch(
    points: Sequence[tuple[str, float | None]], promised: float | None, measure: str, *, share: bool
) -> alt.LayerChart:
    field = "share" if share else "value"
    rows = [(place, *point) for place, point in enumerate(points)]
    line = marks(
        "line", f"place label {field}", rows, point=alt.OverlayMarkDef(color=palette.MAIN, aria=False)
    ).encode(
        x=alt.X("place:O", title="Batch", axis=names_axis([name for name, _ in points], labelAngle=-30)),
        y=alt.Y(f"{field}:Q", title=measure, axis=amounts_axis(share)),
        tooltip=tips(label="Batch", **{field: field.capitalize()}),
    )
    bar = marks("rule", field, [[promised]], color=palette.CONTRAST, size=2, strokeDash=[5, 3])
    return alt.LayerChart(layer=[line, bar.encode(y=f"{field}:Q")])
