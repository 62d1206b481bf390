"""Promised against delivered: a deployment's figures over its batches, its calibration and its criteria."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from dm_lib.core.words import series
from dm_lib.monitor.delivered import Band, Gauge
from dm_lib.report import palette
from dm_lib.report.batch_axes import NAMED_BATCHES, axis_labels, batch_axis, data, legend
from dm_lib.report.delivery import ESTIMATED, BatchPoint, Wording, extent
from dm_lib.report.section import Answer, Block, Chart, Charts, Grid, Heading, Section, Text

_TITLE = "Promised against delivered"
_CHARTS: dict[Gauge, str] = {
    "profit": "Profit against the promise",
    "lift": "Lift against the promise",
    "auc": "AUC against the promise",
    "log_loss": "Log loss against the promise",
    "misclassified": "Mistakes against the promise",
    "mae": "Error against the promise",
    "level": "Outcomes against the scores",
}
_DELIVERED, _SO_FAR, _ESTIMATED = "Delivered", "So far", "Estimated"


def performance_section(batches: Sequence[BatchPoint]) -> Section:
    """`batches` are in time order. Only those whose figures are of the latest one's kind are drawn."""
    if not (told := [batch for batch in batches if batch.readings]):
        return Section(_TITLE, [])
    words = told[-1].wording
    told = [batch for batch in told if batch.wording.amounts == words.amounts]
    named = dict(zip(axis_labels([batch.name for batch in told]), told, strict=True))
    measured = [batch for batch in told if batch.delivered]
    gauges = [gauge for gauge in _CHARTS if any(gauge in batch.readings for batch in told)]
    charts = [_over_time(named, gauge, words) for gauge in gauges]
    last = measured[-1] if measured else None
    if last and last.delivered and last.delivered.bands:
        charts.append(calibration_chart(last.delivered.bands, words, f"Calibration in “{last.name}”"))
    blocks: list[Block] = [
        _answer(measured, words),
        *(Charts(charts[n : n + 2]) for n in range(0, len(charts), 2)),
    ]
    notes = ["Bars are 95% intervals."] * bool(measured)
    notes += [f"Grey marks stand for batches with no outcomes. {ESTIMATED}"] * (len(measured) < len(told))
    return Section(
        _TITLE, [*blocks, Text(" ".join(notes), quiet=True), *_criteria(measured), _grid(told, words)]
    )


def calibration_chart(bands: Sequence[Band], words: Wording, title: str) -> Chart:
    import altair as alt

    style = words.axis_format("level")
    rows = [{"x": band.expected, "y": band.actual, "low": band.low, "high": band.high} for band in bands]
    ends = [{"x": pick(band.expected for band in bands)} for pick in (min, max)]
    axis, free = alt.Axis(format=style, tickCount=5), alt.Scale(zero=not words.amounts)
    x = alt.X("x:Q", title="Expected, in each tenth of the rows by score", axis=axis, scale=free)
    y = alt.Y("y:Q", title=words.title("level"), axis=axis, scale=free)
    tips = [
        alt.Tooltip(f"{field}:Q", title=name, format=style)
        for field, name in (("x", "Expected"), ("y", "Actual"))
    ]
    layers = (
        data(rows).mark_circle(color=palette.MAIN, size=60, opacity=1).encode(x, y, tooltip=tips),
        data(rows).mark_rule(color=palette.MAIN).encode(x, alt.Y("low:Q"), alt.Y2("high:Q")),
        data(ends).mark_line(color=palette.CONTRAST, strokeDash=[4, 4]).encode(x, alt.Y("x:Q")),
    )
    return Chart(
        title, alt.layer(*layers).properties(height=200), "On the dashed line, the scores are right."
    )


def _answer(measured: Sequence[BatchPoint], words: Wording) -> Answer:
    closed = [batch for batch in measured if batch.delivered and not batch.delivered.open_until]
    if not (measured and (last := (closed or measured)[-1]).delivered):
        return Answer("No outcomes have come yet, so all of these figures are estimates.")
    figures = [
        f"{_noun(words.title(gauge))} was {words.spell(gauge, each.value)} against {words.spell(gauge, each.promise)}"
        for gauge, each in last.readings.items()
        if gauge not in ("level", "rmse") and each.value is not None and each.promise is not None
    ]
    text = f"In “{last.name}”, {series(figures)} promised. " * bool(figures) + extent(last.delivered)
    profits = [
        (each.value, each.promise)
        for batch in closed
        if (each := batch.readings.get("profit")) and each.value is not None and each.promise is not None
    ]
    if len(profits) > 1:
        earned, promised = (words.spell("profit", sum(side)) for side in zip(*profits, strict=True))
        text += f" Over {len(profits):,} batches, profit comes to {earned} against {promised} promised."
    return Answer(
        text, "bad" if last.verdict.by_outcomes else "good" if last.verdict.level == "fine" else "neutral"
    )


def _noun(title: str) -> str:
    return title if title.isupper() else title.lower()


def _over_time(batches: Mapping[str, BatchPoint], gauge: Gauge, words: Wording) -> Chart:
    import altair as alt

    promised, rows = "Expected" if gauge == "level" else "Promised", []
    for name, batch in batches.items():
        if not (each := batch.readings.get(gauge)):
            continue
        if each.value is not None:
            side = _SO_FAR if batch.delivered and batch.delivered.open_until else _DELIVERED
            low, high = each.interval or (None, None)
            rows.append({"batch": name, "side": side, "value": each.value, "low": low, "high": high})
        else:
            rows.append({"batch": name, "side": _ESTIMATED, "value": each.estimate})
        rows += [{"batch": name, "side": promised, "value": each.promise}] * (each.promise is not None)
    colours = {
        _DELIVERED: palette.MAIN,
        _SO_FAR: palette.SERIES[4],
        _ESTIMATED: palette.MUTED,
        promised: palette.CONTRAST,
    }
    shapes = dict(zip(colours, ("circle", "triangle-up", "diamond", "M-1,-.25H1V.25H-1Z"), strict=True))
    present = [side for side in colours if any(row["side"] == side for row in rows)]
    title, style = words.title(gauge), words.axis_format(gauge)
    title += f" ({words.currency})" * bool(gauge == "profit" and words.currency)
    colour = legend("side", {side: colours[side] for side in present})
    y = alt.Y(
        "value:Q", title=title, axis=alt.Axis(format=style, tickCount=5), scale=alt.Scale(zero=gauge != "auc")
    )
    shape = alt.Shape(
        "side:N",
        scale=alt.Scale(domain=present, range=[shapes[side] for side in present]),
        legend=colour["legend"],
    )
    tips = [alt.Tooltip("batch:N", title="Batch"), alt.Tooltip("side:N", title="Figure")]
    # The layers get their rows last and once, since Altair copies them at every step.
    marks = alt.Chart().mark_point(filled=True, opacity=1, size=70 if len(batches) < 25 else 22)
    chart = alt.layer(
        marks.encode(y, shape, tooltip=[*tips, alt.Tooltip("value:Q", title=title, format=style)]),
        alt.Chart().transform_filter(f"datum.side == '{promised}'").mark_line(strokeDash=[4, 4]).encode(y),
        alt.Chart()
        .transform_filter("isValid(datum.low)")
        .mark_rule()
        .encode(alt.Y("low:Q"), alt.Y2("high:Q")),
        height=180,
    ).encode(batch_axis(list(batches), NAMED_BATCHES // 2), colour)
    chart.data = {"values": rows}
    return Chart(_CHARTS[gauge], chart)


def _criteria(measured: Sequence[BatchPoint]) -> list[Block]:
    closed = [
        (batch.name, got.criteria)
        for batch in measured
        if (got := batch.delivered) and got.counts and got.criteria
    ]
    if not closed:
        return []
    rows = []
    for latest in closed[-1][1]:
        verdicts = [each.verdict for _, own in closed for each in own if each.criterion == latest.criterion]
        record = series(f"{verdicts.count(verdict)} {verdict}" for verdict in dict.fromkeys(verdicts))
        rows.append((latest.criterion, latest.measured, latest.verdict.capitalize(), record))
    headings = [
        Heading("Success criterion"),
        Heading(f"In “{closed[-1][0]}”"),
        Heading("Verdict"),
        Heading("All batches"),
    ]
    return [Grid(headings, rows, "Success criteria")]


def _grid(batches: Sequence[BatchPoint], words: Wording) -> Grid:
    gauges = list(dict.fromkeys(gauge for batch in batches for gauge in batch.readings))

    def cell(batch: BatchPoint, gauge: Gauge) -> str:
        if not (each := batch.readings.get(gauge)):
            return ""
        if each.value is None:
            return "" if each.estimate is None else f"≈ {words.spell(gauge, each.estimate)}"
        ends = " to ".join(words.spell(gauge, end) for end in each.interval or ())
        return words.spell(gauge, each.value) + f" ({ends})" * bool(ends)

    def outcomes(batch: BatchPoint) -> str:
        if not (got := batch.delivered):
            return "None: estimates"
        return f"{got.rows:,}" + " so far" * bool(got.open_until) + ", in part" * bool(got.scope)

    headings = [Heading("Batch"), Heading("Outcomes"), *(Heading(words.title(gauge)) for gauge in gauges)]
    rows = [
        (batch.name, outcomes(batch), *(cell(batch, gauge) for gauge in gauges))
        for batch in reversed(batches)
    ]
    return Grid(headings, rows, "The figures, with their 95% intervals")
