"""Sections on a deployed model's batches: one batch, one of its columns, and all of them over time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dm_lib.core.table import unique_names
from dm_lib.core.words import count, percent
from dm_lib.monitor.drift import MATERIAL_PSI, SEVERE_PSI, ColumnDrift, Drift, shares, shortened, worst_first
from dm_lib.monitor.reference import Reference
from dm_lib.monitor.verdict import Delivered, Level, Verdict, broken_columns
from dm_lib.report import palette
from dm_lib.report.delivery import Pair, outcome_blocks, pairs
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
NAMED_BATCHES = 20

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


@dataclass(frozen=True)
class BatchPoint:
    name: str
    verdict: Verdict
    drift: Drift
    delivered: Delivered | None = None


def batch_section(verdict: Verdict, drift: Drift, delivered: Delivered | None) -> Section:
    """The verdict on one batch, and its columns with the worst first."""
    blocks: list[Block] = [Answer(verdict.sentence, TONES[verdict.level]), _drift_figures(drift)]
    if delivered:
        blocks += outcome_blocks(delivered)
    return Section("Batch health", [*blocks, _column_grid(drift)])


def column_drift_section(reference: Reference, column_drift: ColumnDrift) -> Section:
    """One input, or the score, in training and in the batch."""
    column, frozen = column_drift, reference.column(column_drift.name)
    if column.changed:
        answer = Answer(f"“{column.label}” has changed: {column.change}.", "warning")
    else:
        answer = Answer(f"“{column.label}” shows no drift that counts (PSI {column.psi:.3f}).")
    every_bin = zip(frozen.labels, shares(frozen.counts), shares(column.counts), column.counts, strict=True)
    bins = [(label, before, after, rows) for label, before, after, rows in every_bin if before or after]
    headings = [
        Heading("Value"),
        Heading("Training", "percent"),
        Heading("This batch", "percent"),
        Heading("Rows in this batch", "integer"),
    ]
    caption = ""
    if column.unseen.reference:
        caption = "For training, (new) is the share of new values to expect when nothing has changed."
    chart = Chart("Training against this batch", _bin_chart(column.label, bins), caption)
    return Section(f"Drift in “{column.label}”", [answer, chart, Grid(headings, bins)])


def history_section(batches: Sequence[BatchPoint]) -> Section:
    """Drift and delivery over `batches`, which are in time order."""
    title = "Drift over time"
    if not batches:
        return Section(title, [Text("No batch has been scored yet. Score one to start the history.")])
    latest, alarms = batches[-1], sum(batch.verdict.needs_action for batch in batches)
    sentence = f"The verdict on the latest batch, “{latest.name}”, is: {latest.verdict.level}."
    if len(batches) > 1:
        sentence += f" Of {count(len(batches), 'batch', 'batches')}, {alarms or 'none'} needed action."
    blocks: list[Block] = [Answer(sentence, TONES[latest.verdict.level])]
    named = dict(zip(_axis_labels([batch.name for batch in batches]), batches, strict=True))
    if any(batch.drift.columns or batch.drift.absent for batch in batches):
        blocks.append(_heat_map(named))
    if any(batch.drift.score and not batch.drift.too_small for batch in batches):
        blocks.append(_score_chart(named))
    if any(batch.delivered for batch in batches):
        blocks.append(_delivery_charts(named))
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
    # Deployments may differ in their task, and so batches in their figures.
    outcomes = {p.title: p.style for batch in batches if batch.delivered for p in pairs(batch.delivered)}
    headings += [Heading(title, style) for title, style in outcomes.items()]
    rows = []
    for batch in reversed(batches):
        drift, got = batch.drift, batch.delivered
        changed = sum(column.changed for column in drift.columns) + len(drift.absent)
        row = [
            batch.name,
            batch.verdict.level.capitalize(),
            drift.rows,
            changed,
            drift.score and drift.score.psi,
        ]
        values = {pair.title: pair.value for pair in pairs(got)} if got else {}
        rows.append([*row, *map(values.get, outcomes), batch.verdict.sentence])
    return Grid([*headings, Heading("Why")], rows, "Batches, latest first")


def _axis_labels(names: Sequence[str]) -> list[str]:
    """Names that stay apart on an axis, which would merge equal ones."""
    return unique_names([shortened(name) for name in names], taken=())


def _data(rows: Sequence[dict[str, Any]]) -> alt.Chart:
    import altair as alt

    return alt.Chart({"values": list(rows)})


def _batch_axis(names: Sequence[str], most: int = NAMED_BATCHES) -> alt.X:
    import altair as alt

    step = -(-len(names) // most)
    axis = alt.Axis(
        values=list(names[::-step]), labelAngle=-40 if len(names) > most // 2 else 0, labelLimit=140
    )
    return alt.X("batch:N", title="Batch", scale=alt.Scale(domain=list(names)), axis=axis)


def _legend(field: str, colours: dict[str, str]) -> alt.Color:
    import altair as alt

    scale = alt.Scale(domain=list(colours), range=list(colours.values()))
    return alt.Color(f"{field}:N", scale=scale, legend=alt.Legend(title=None, orient="top"))


def _bin_chart(name: str, bins: Sequence[tuple[str, float, float, int]]) -> alt.Chart:
    import altair as alt

    colours = {"Training": palette.MUTED, "This batch": palette.MAIN}
    labels = _axis_labels([label for label, *_ in bins])
    rows = [
        {"bin": label, "side": side, "share": share}
        for label, (_, before, after, _) in zip(labels, bins, strict=True)
        for side, share in zip(colours, (before, after), strict=True)
    ]
    bars: alt.Chart = _data(rows).mark_bar()
    return bars.properties(height=28 * len(bins)).encode(
        alt.X("share:Q", title="Share of rows", axis=alt.Axis(format="%", tickCount=6)),
        alt.Y("bin:N", title=shortened(name), sort=None, axis=alt.Axis(labelLimit=220)),
        alt.YOffset("side:N", sort=list(colours)),
        _legend("side", colours),
        tooltip=[alt.Tooltip("bin:N", title="Value"), alt.Tooltip("share:Q", title="Share", format=".1%")],
    )


def _heat_map(batches: dict[str, BatchPoint]) -> Chart:
    import altair as alt

    states = {name: _states(batch.drift) for name, batch in batches.items()}
    importance = {c.name: c.importance for batch in batches.values() for c in batch.drift.columns}
    changed = {c.name for batch in batches.values() for c in batch.drift.columns if c.changed}
    changed |= {name for batch in batches.values() for name in batch.drift.absent}
    ranked = sorted({*importance, *changed}, key=lambda c: (c not in changed, -importance.get(c, 0), c))
    shown = dict(zip(ranked[:HEAT_MAP_COLUMNS], _axis_labels(ranked[:HEAT_MAP_COLUMNS]), strict=True))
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
    cells = _data(rows).mark_rect(cornerRadius=2)
    chart = cells.properties(height=22 * len(shown)).encode(
        _batch_axis(list(batches)).scale(domain=list(batches), paddingInner=0.06),
        alt.Y("column:N", title="Input", scale=alt.Scale(domain=list(shown.values()), paddingInner=0.12)),
        _legend("state", {state: colour for state, colour in STATE_COLOURS.items() if state in present}),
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
        _data(rows)
        .mark_bar(width=alt.RelativeBandSize(min(0.8, len(batches) / 10)))
        .encode(
            _batch_axis(list(batches)),
            alt.Y(
                "psi:Q",
                title="PSI (square-root scale)",
                scale=alt.Scale(type="sqrt"),
                axis=alt.Axis(tickCount=5),
            ),
            _legend("state", {"Stable": palette.MUTED, "Shifted": palette.BAD}),
            tooltip=[alt.Tooltip("batch:N", title="Batch"), alt.Tooltip("psi:Q", title="PSI", format=".3f")],
        )
    )
    limit = _data([{"psi": MATERIAL_PSI}]).mark_rule(color=palette.MUTED, strokeDash=[4, 4]).encode(y="psi:Q")
    caption = f"A shift counts above the dashed line at {MATERIAL_PSI}, and only if inputs changed too."
    return Chart("Drift in the score", (bars + limit).properties(height=150), caption)


def _delivery_charts(batches: dict[str, BatchPoint]) -> Charts:
    """For the latest task, over the batches that share it."""
    known = {
        name: {pair.chart: pair for pair in pairs(batch.delivered) if pair.chart}
        for name, batch in batches.items()
        if batch.delivered
    }
    return Charts(
        [
            Chart(title, _delivery({name: own[title] for name, own in known.items() if title in own}, latest))
            for title, latest in [*known.values()][-1].items()
        ]
    )


def _delivery(values: Mapping[str, Pair], latest: Pair) -> alt.Chart:
    import altair as alt

    title, style = latest.title, latest.axis_format
    colours = {"Delivered": palette.MAIN, latest.side: palette.CONTRAST}
    rows = [
        {"batch": name, "side": side, "value": value}
        for name, pair in values.items()
        for side, value in zip(colours, (pair.value, pair.promise), strict=True)
    ]
    lines: alt.Chart = _data(rows).mark_line(point=alt.OverlayMarkDef(size=60 if len(values) < 25 else 15))
    return lines.properties(height=190).encode(
        _batch_axis(list(values), NAMED_BATCHES // 2),
        alt.Y("value:Q", title=title, axis=alt.Axis(format=style, tickCount=5)),
        _legend("side", colours),
        alt.StrokeDash("side:N", scale=alt.Scale(domain=list(colours), range=[[1, 0], [4, 4]]), legend=None),
        tooltip=[alt.Tooltip("batch:N", title="Batch"), alt.Tooltip("value:Q", title=title, format=style)],
    )
