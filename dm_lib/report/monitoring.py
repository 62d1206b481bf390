"""Sections on a deployed model's batches: one batch, one of its columns, and all of them over time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dm_lib.core.words import count, percent
from dm_lib.monitor.drift import (
    MATERIAL_PSI,
    MIN_ROWS,
    SEVERE_PSI,
    ColumnDrift,
    Drift,
    shares,
    shortened,
    worst_first,
)
from dm_lib.monitor.reference import Reference
from dm_lib.monitor.verdict import Level, broken_columns
from dm_lib.report import palette
from dm_lib.report.batch_axes import axis_labels, batch_axis, data, legend
from dm_lib.report.delivery import BatchPoint, outcome_blocks
from dm_lib.report.performance import calibration_chart
from dm_lib.report.section import (
    Answer,
    Block,
    Chart,
    Charts,
    Figure,
    Figures,
    Grid,
    Heading,
    Section,
    Text,
    Tone,
)

if TYPE_CHECKING:
    import altair as alt

HEAT_MAP_COLUMNS = 20
NAMED_POINTS = 5

TONES: dict[Level, Tone] = {
    "fine": "good",
    "watch": "warning",
    "fix the feed": "bad",
    "recalibrate": "bad",
    "retrain": "bad",
}
# They differ in lightness as well as hue. The first two let the page show through, so they suit either theme.
STATE_COLOURS = {
    "Stable": palette.MUTED + "40",
    "Too few rows": palette.MUTED + "14",
    "Drifted": palette.CONTRAST,
    "Severe drift": palette.BAD,
    "Feed fault": palette.MAIN,
    "Absent": palette.MUTED,
}
PSI_HELP = (
    f"Population stability index: 0 is no change, {MATERIAL_PSI} is material and {SEVERE_PSI} severe. "
    "It counts only if it is also larger than chance allows."
)


def batch_section(point: BatchPoint) -> Section:
    """The verdict on one batch, its figures, and its columns with the worst first."""
    verdict, drift = point.verdict, point.drift
    blocks: list[Block] = [Answer(verdict.sentence, TONES[verdict.level]), _drift_figures(drift)]
    charts = [_importance_chart(drift)] * bool(drift.columns and not drift.too_small)
    if point.delivered and point.delivered.bands and point.delivered.rows >= MIN_ROWS:
        charts.append(calibration_chart(point.delivered.bands, point.wording, "Calibration"))
    blocks += [*outcome_blocks(point), *[Charts(charts)] * bool(charts)]
    return Section("Batch health", [*blocks, _column_grid(drift)])


def column_drift_section(reference: Reference, column_drift: ColumnDrift) -> Section:
    """One input, or the score, in the reference and in the batch."""
    column, frozen = column_drift, reference.column(column_drift.name)
    before = reference.name[0].upper() + reference.name[1:]
    if column.changed:
        answer = Answer(f"“{column.label}” has changed: {column.change}.", "warning")
    else:
        answer = Answer(f"“{column.label}” shows no drift that counts (PSI {column.psi:.3f}).")
    every_bin = zip(frozen.labels, shares(frozen.counts), shares(column.counts), column.counts, strict=True)
    bins = [(label, then, now, rows) for label, then, now, rows in every_bin if then or now]
    headings = [
        Heading("Value"),
        Heading(before, "percent"),
        Heading("This batch", "percent"),
        Heading("Rows in this batch", "integer"),
    ]
    caption = ""
    if column.unseen.reference:
        caption = (
            f"For {reference.name}, (new) is the share of new values to expect when nothing has changed."
        )
    chart = Chart(f"{before} against this batch", _bin_chart(column.label, bins, before), caption)
    return Section(f"Drift in “{column.label}”", [answer, chart, Grid(headings, bins)])


def history_section(batches: Sequence[BatchPoint]) -> Section:
    """Drift over `batches`, which are in time order."""
    title = "Drift over time"
    if not batches:
        return Section(title, [Text("No batch has been scored yet. Score one to start the history.")])
    latest, alarms = batches[-1], sum(batch.verdict.needs_action for batch in batches)
    sentence = f"The verdict on the latest batch, “{latest.name}”, is: {latest.verdict.level}."
    if len(batches) > 1:
        sentence += f" Of {count(len(batches), 'batch', 'batches')}, {alarms or 'none'} needed action."
    blocks: list[Block] = [Answer(sentence, TONES[latest.verdict.level])]
    named = dict(zip(axis_labels([batch.name for batch in batches]), batches, strict=True))
    if any(batch.drift.columns or batch.drift.absent for batch in batches):
        blocks.append(_heat_map(named))
    if any(batch.drift.score and not batch.drift.too_small for batch in batches):
        blocks.append(_score_chart(named))
    return Section(title, [*blocks, _batch_grid(batches)])


def _states(drift: Drift) -> dict[str, str]:
    """Each column's key in `STATE_COLOURS`."""
    quiet = "Too few rows" if drift.too_small else "Stable"
    states = {
        c.name: "Severe drift" if c.severe else "Drifted" if c.changed else quiet for c in drift.columns
    }
    states |= {column.name: "Feed fault" for column in broken_columns(drift)}
    return states | dict.fromkeys(drift.absent, "Absent")


def _drift_figures(drift: Drift) -> Figures:
    changed = [column for column in drift.columns if column.changed]
    items = [Figure("Rows", f"{drift.rows:,}")]
    if drift.absent:
        items.append(Figure("Inputs absent", f"{len(drift.absent):,}"))
    if changed or not drift.too_small:
        importance = percent(sum(column.importance for column in changed), 0)
        items.append(Figure("Inputs changed", f"{len(changed):,} of {len(drift.columns):,}"))
        items.append(Figure("Importance affected", importance, "The share that the changed inputs carry."))
    if drift.score and not drift.too_small:
        note = f"PSI {drift.score.psi:.3f}. A shift in the score counts only if inputs changed too."
        items.append(Figure(drift.score.label, "Shifted" if drift.score.drifted else "Stable", note))
    return Figures(items)


def _column_grid(drift: Drift) -> Grid:
    states = _states(drift)
    columns = sorted(worst_first(drift.columns), key=lambda column: states[column.name] != "Feed fault")
    headings = [
        Heading("Column"),
        Heading("Status"),
        Heading("PSI", "decimal", PSI_HELP),
        Heading("Importance", "bar", "The column’s share of the model’s importance."),
        Heading("Missing", "percent"),
        Heading("What changed"),
    ]
    rows: list[Sequence[object]] = [
        (name, "Absent", None, None, None, "not in the batch") for name in drift.absent
    ]
    rows += [(c.name, states[c.name], c.psi, c.importance, c.nulls.current, c.change) for c in columns]
    return Grid(headings, rows, "Inputs, worst first")


def _batch_grid(batches: Sequence[BatchPoint]) -> Grid:
    headings = [Heading("Batch"), Heading("Verdict"), Heading("Rows", "integer")]
    headings += [Heading("Inputs changed", "integer"), Heading("Score PSI", "decimal", PSI_HELP)]
    rows = [
        (
            batch.name,
            batch.verdict.level.capitalize(),
            batch.drift.rows,
            sum(column.changed for column in batch.drift.columns) + len(batch.drift.absent),
            batch.drift.score and batch.drift.score.psi,
            batch.verdict.sentence,
        )
        for batch in reversed(batches)
    ]
    return Grid([*headings, Heading("Why")], rows, "Batches, latest first")


def _importance_chart(drift: Drift) -> Chart:
    import altair as alt

    states = _states(drift)
    named = _apart(drift.columns)
    rows = [
        {
            "column": c.name,
            "x": c.importance,
            "psi": c.psi,
            "state": states[c.name],
            "name": shortened(c.name, 20) * (c.name in named),
        }
        for c in drift.columns
    ]
    colours = {state: colour[:7] for state, colour in STATE_COLOURS.items() if state in states.values()}
    widest = 1.35 * max(0.01, *(column.importance for column in drift.columns))
    points = data(rows).encode(
        alt.X(
            "x:Q",
            title="Share of the model’s importance",
            axis=alt.Axis(format="%", tickCount=5),
            scale=alt.Scale(domain=[0, widest]),
        ),
        _psi_axis(),
        legend("state", colours),
    )
    tips = [alt.Tooltip("column:N", title="Input"), alt.Tooltip("psi:Q", title="PSI", format=".3f")]
    layers = (
        points.mark_circle(size=70, opacity=0.9).encode(tooltip=tips),
        points.mark_text(align="left", dx=8).encode(text="name:N"),
        _material_line(),
    )
    caption = "Drift matters most at the top right. It is material above the dashed line."
    return Chart("Drift against importance", alt.layer(*layers).properties(height=180), caption)


def _apart(columns: Sequence[ColumnDrift]) -> set[str]:
    """The worst of the changed columns, less those whose names would be printed over another's."""
    tallest, heights = max(MATERIAL_PSI, *(column.psi for column in columns)), dict[str, float]()
    for column in worst_first(columns)[:NAMED_POINTS]:
        height = (column.psi / tallest) ** 0.5
        if column.changed and all(abs(height - other) > 0.07 for other in heights.values()):
            heights[column.name] = height
    return set(heights)


def _psi_axis() -> alt.Y:
    import altair as alt

    return alt.Y(
        "psi:Q", title="PSI (square-root scale)", scale=alt.Scale(type="sqrt"), axis=alt.Axis(tickCount=5)
    )


def _material_line() -> alt.Chart:
    line: alt.Chart = data([{"psi": MATERIAL_PSI}]).mark_rule(color=palette.MUTED, strokeDash=[4, 4])
    return line.encode(y="psi:Q")


def _bin_chart(name: str, bins: Sequence[tuple[str, float, float, int]], reference: str) -> alt.Chart:
    import altair as alt

    colours = {shortened(reference): palette.MUTED, "This batch": palette.MAIN}
    labels = axis_labels([label for label, *_ in bins])
    rows = [
        {"bin": label, "side": side, "share": share}
        for label, (_, before, after, _) in zip(labels, bins, strict=True)
        for side, share in zip(colours, (before, after), strict=True)
    ]
    bars: alt.Chart = data(rows).mark_bar()
    return bars.properties(height=28 * len(bins)).encode(
        alt.X("share:Q", title="Share of rows", axis=alt.Axis(format="%", tickCount=6)),
        alt.Y("bin:N", title=shortened(name), sort=None, axis=alt.Axis(labelLimit=220)),
        alt.YOffset("side:N", sort=list(colours)),
        legend("side", colours),
        tooltip=[alt.Tooltip("bin:N", title="Value"), alt.Tooltip("share:Q", title="Share", format=".1%")],
    )


def _heat_map(batches: dict[str, BatchPoint]) -> Chart:
    import altair as alt

    states = {name: _states(batch.drift) for name, batch in batches.items()}
    importance = {c.name: c.importance for batch in batches.values() for c in batch.drift.columns}
    changed = {c.name for batch in batches.values() for c in batch.drift.columns if c.changed}
    changed |= {name for batch in batches.values() for name in batch.drift.absent}
    ranked = sorted({*importance, *changed}, key=lambda c: (c not in changed, -importance.get(c, 0), c))
    shown = dict(zip(ranked[:HEAT_MAP_COLUMNS], axis_labels(ranked[:HEAT_MAP_COLUMNS]), strict=True))
    rows = []
    for name, batch in batches.items():
        psi = {column.name: f"{column.psi:.3f}" for column in batch.drift.columns}
        rows += [
            {"batch": name, "column": label, "state": states[name][column], "psi": psi.get(column, "")}
            for column, label in shown.items()
            if column in states[name]
        ]
    present = {row["state"] for row in rows}
    titles = {"batch": "Batch", "column": "Column", "state": "Status", "psi": "PSI"}
    cells = data(rows).mark_rect(cornerRadius=2)
    chart = cells.properties(height=22 * len(shown)).encode(
        batch_axis(list(batches)).scale(domain=list(batches), paddingInner=0.06),
        alt.Y("column:N", title="Input", scale=alt.Scale(domain=list(shown.values()), paddingInner=0.12)),
        legend("state", {state: colour for state, colour in STATE_COLOURS.items() if state in present}),
        tooltip=[alt.Tooltip(f"{field}:N", title=title) for field, title in titles.items()],
    )
    caption = "Inputs that have changed come first, then the most important."
    if len(ranked) > len(shown):
        caption += f" These are the first {len(shown)} of {len(ranked):,}."
    return Chart("Inputs by batch", chart, caption)


def _score_chart(batches: dict[str, BatchPoint]) -> Chart:
    import altair as alt

    rows = [
        {"batch": name, "psi": score.psi, "state": "Shifted" if score.drifted else "Stable"}
        for name, batch in batches.items()
        if (score := batch.drift.score) and not batch.drift.too_small
    ]
    bars = (
        data(rows)
        .mark_bar(width=alt.RelativeBandSize(min(0.8, len(batches) / 10)))
        .encode(
            batch_axis(list(batches)),
            _psi_axis(),
            legend("state", {"Stable": palette.MUTED, "Shifted": palette.BAD}),
            tooltip=[alt.Tooltip("batch:N", title="Batch"), alt.Tooltip("psi:Q", title="PSI", format=".3f")],
        )
    )
    caption = f"A shift counts above the dashed line at {MATERIAL_PSI}, and only if inputs changed too."
    return Chart("Drift in the score", (bars + _material_line()).properties(height=150), caption)
