"""The charts of segments. A segment has one colour in all of them."""

import json
from collections.abc import Iterable, Sequence
from textwrap import wrap

import altair as alt

from dm_lib.discover.segments.evidence import Trial
from dm_lib.discover.segments.maps import Map
from dm_lib.discover.segments.portrait import Facet
from dm_lib.report import palette
from dm_lib.report.cells import printable
from dm_lib.report.charts import ROW_HEIGHT, TALL, amounts_axis, label_lookup, marks, names_axis, tips
from dm_lib.report.curves import rule
from dm_lib.report.section import Chart

OUTLINED = 0.8  # the share of a segment’s rows
_INK = "#1b1f24"
_FULL_LEAN = 1.5
_LETTERS = 115  # that fit across the profile


def segment_map(found: Map, names: Sequence[str], dots: Sequence[Sequence[float]]) -> alt.LayerChart:
    titles = [f"Mainly {' and '.join(leaders)}" for leaders in found.leaders] + [""]
    bare, scale = alt.Axis(labels=False, ticks=False, grid=False), alt.Scale(nice=False, padding=10)

    def layer(mark: str, places: Iterable[Sequence[float]], **look: object) -> alt.Chart:
        rows = [(round(x, 3), round(y, 3), n, names[int(n)], n + 1, i) for i, (x, y, n) in enumerate(places)]
        return marks(mark, "x y segment label number place", rows, TALL, **look).encode(
            x=alt.X("x:Q", title=titles[0], axis=bare, scale=scale),
            y=alt.Y("y:Q", title=titles[1], axis=bare, scale=scale),
            color=_colour([f"{n}. {name}" for n, name in enumerate(names, 1)]),
            tooltip=tips(label="Segment"),
        )

    outlines = [(x, y, each.segment) for each in found.regions for x, y in each.outline(OUTLINED).tolist()]
    centres = [(*each.centre, each.segment) for each in found.regions]
    return alt.LayerChart(
        layer=[
            layer("point", dots, filled=True, opacity=0.55, size=30),
            layer("line", outlines, strokeWidth=2).encode(order="place:Q"),
            layer("point", centres, filled=True, opacity=1, size=480),
            layer("text", centres, fontWeight="bold", fontSize=12).encode(
                text="number:N", color=alt.value(_INK)
            ),
        ]
    )


def profile(facets: Sequence[Facet], titles: Sequence[str], names: Sequence[str]) -> alt.LayerChart:
    columns = ["All rows", *names]
    rows = [
        (x, y, max(-_FULL_LEAN, min(_FULL_LEAN, lean)), value, columns[x], titles[y])
        for y, facet in enumerate(facets)
        for x, (lean, value) in enumerate(zip((0, *facet.leans), (facet.overall, *facet.values), strict=True))
    ]
    heads = [columns[0], *(f"{n}. {name}" for n, name in enumerate(names, 1))]
    lines = [wrap(printable(head), _LETTERS // len(heads), max_lines=3, placeholder="…") for head in heads]
    top = alt.Axis(
        labelExpr=f"{json.dumps(lines)}[datum.value]",
        orient="top",
        labelAngle=0,
        ticks=False,
        labelOverlap=False,
        labelBaseline="top",
        labelPadding=4 + 14 * max(map(len, lines)),
    )
    gaps = alt.Scale(paddingInner=0.05)

    def layer(mark: str, **look: object) -> alt.Chart:
        return marks(
            mark, "x y lean label label2 label3", rows, (ROW_HEIGHT + 4) * len(facets), **look
        ).encode(
            x=alt.X("x:O", title=None, scale=gaps, axis=top),
            y=alt.Y("y:O", title=None, scale=gaps, axis=names_axis(titles)),
            tooltip=tips(label2="Segment", label3="Column", label="Value"),
        )

    # Solid tiles, so that their dark text can be read on a light page and on a dark one.
    shades = alt.Scale(
        domain=[-_FULL_LEAN, 0, _FULL_LEAN], range=["#f0b13c", "#f1f3f5", "#6fb0e0"], interpolate="rgb"
    )
    tiles = layer("rect").encode(color=alt.Color("lean:Q", scale=shades, legend=None))
    return alt.LayerChart(layer=[tiles, layer("text", color=_INK, fontSize=12).encode(text="label:N")])


def evidence(trials: Sequence[Trial], chosen: int) -> list[Chart]:
    def curve(field: str, title: str, **look: object) -> alt.Chart:
        rows = [(trial.segments, getattr(trial, field)) for trial in trials]
        sizes = alt.Axis(values=[trial.segments for trial in trials], format="d", grid=False)
        return marks("line", "size value", rows, 180, **look).encode(
            x=alt.X(
                "size:Q", title="Segments", axis=sizes, scale=alt.Scale(zero=False, nice=False, padding=10)
            ),
            y=alt.Y("value:Q", title=title, axis=amounts_axis(share=field == "within")),
            tooltip=tips(size="Segments", value=title),
        )

    def chart(field: str, title: str, *more: alt.Chart) -> alt.LayerChart:
        dots = alt.OverlayMarkDef(color=palette.MAIN, aria=False)
        return alt.LayerChart(layer=[rule(x=alt.datum(chosen)), *more, curve(field, title, point=dots)])

    chance = curve("shapeless", "Silhouette", color=palette.MUTED)
    return [
        Chart("Elbow", chart("within", "Variation within"), "Look for where the fall slows."),
        Chart("Silhouette", chart("silhouette", "Silhouette", chance), "Grey is data without groups."),
        Chart("Stability", chart("stability", "Stability"), "At 1, other rows give the same segments."),
    ]


def stacked(names: Sequence[str], batches: Sequence[tuple[str, Sequence[float]]]) -> alt.Chart:
    rows = [
        (y, n, batch, names[n], share)
        for y, (batch, shares) in enumerate(batches)
        for n, share in enumerate(shares)
    ]
    height = max(ROW_HEIGHT * len(names), 30 * len(batches))
    return marks("bar", "y segment label label2 share", rows, height).encode(
        x=alt.X(
            "share:Q", title="Share of rows", axis=amounts_axis(share=True), scale=alt.Scale(domain=[0, 1])
        ),
        y=alt.Y("y:O", title="Batch", axis=names_axis([batch for batch, _ in batches])),
        order="segment:Q",
        color=_colour(names),
        tooltip=tips(label="Batch", label2="Segment", share="Share"),
    )


def _colour(names: Sequence[str]) -> alt.Color:
    legend = alt.Legend(labelExpr=label_lookup(names), labelLimit=260, symbolOpacity=1)
    scale = alt.Scale(domain=list(range(len(names))), range=palette.SERIES)
    return alt.Color("segment:N", title="Segment", scale=scale, legend=legend)
