"""The table of columns in a report, each with its bins and, if it is a number, a histogram."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from evidently.legacy.renderers.html_widgets import (
    ColumnDefinition,
    ColumnType,
    RichTableDataRow,
    RowDetails,
    plotly_data,
    rich_table_data,
)

from dm_lib.core.db import Db
from dm_lib.core.table import Relation
from dm_lib.core.words import percent
from dm_lib.monitor.drift import MIN_ROWS, ColumnDrift, Drift, shares, shortened
from dm_lib.monitor.evidence.checks import MAX_COLUMNS, drift_score, listed
from dm_lib.monitor.evidence.subject import SAMPLE_ROWS, Subject
from dm_lib.monitor.evidence.text import inert
from dm_lib.monitor.reference import ColumnReference

Sample = dict[str, np.ndarray]

HISTOGRAM_BINS = 24
COLOURS = {"Reference": "#8b949e", "Current": "#2b83c6"}


def drift_table(db: Db, subject: Subject) -> list[Any]:
    def histogram(side: str) -> Any:
        options = {"xField": "x", "yField": "y", "color": COLOURS[side]}
        return ColumnDefinition(f"{side} Distribution", side, ColumnType.HISTOGRAM, options=options)

    reference, drift, shown = subject.reference, subject.drift, listed(subject.drift)
    numeric = [column.name for column in shown if reference.column(column.name).numeric]
    before, after = (_numbers(db, sample, numeric) for sample in subject.samples)
    rows = [_row(reference.column(column.name), column, drift, before, after) for column in shown]
    mixed = any(column.tested for column in shown)
    columns = [
        ColumnDefinition("Column", "column"),
        *[ColumnDefinition("Importance", "importance")] * subject.has_model,
        *map(histogram, COLOURS),
        ColumnDefinition("Data Drift", "drift"),
        *[ColumnDefinition("Stat Test", "test")] * mixed,
        ColumnDefinition("Drift Score" if mixed else "Drift Score (PSI)", "score"),
        ColumnDefinition("What Changed", "change"),
    ]
    title = "Data Drift Summary"
    if len(drift.columns) > MAX_COLUMNS:
        title += f": {MAX_COLUMNS} of {len(drift.columns):,} columns, the changed and then the most important"
    return [rich_table_data(title=title, columns=columns, data=rows, rows_per_page=10)] if rows else []


def _numbers(db: Db, sample: Relation, names: Sequence[str]) -> Sample:
    """The values of the named columns, without nulls. One that the sample lacks is empty."""
    given = {column.name: f"{column.sql}::DOUBLE" for column in sample.columns}
    values = [f"{given.get(name, 'NULL::DOUBLE')} AS x{i}" for i, name in enumerate(names)]
    arrays = db.arrays(f"SELECT {', '.join(values)} FROM {sample.sql} LIMIT {SAMPLE_ROWS}") if names else []
    return {name: array[~np.isnan(array)] for name, array in zip(names, arrays, strict=True)}


def _row(frozen: ColumnReference, column: ColumnDrift, drift: Drift, before: Sample, after: Sample) -> Any:
    used = [i for i, pair in enumerate(zip(frozen.counts, column.counts, strict=True)) if any(pair)]
    heights = [[side[i] for i in used] for side in (shares(frozen.counts), shares(column.counts))]
    labels = frozen.labels
    bins = {"title": "Bins, on all rows", "tickvals": list(range(len(used)))}
    bins["ticktext"] = [inert(shortened(labels[i])) for i in used]
    details = RowDetails().with_part("DATA DRIFT", _bars(bins["tickvals"], heights, bins))
    if frozen.numeric and (histogram := _histogram(before[column.name], after[column.name])):
        middles, heights = histogram
        axis = {"title": "Value, in a sample of rows. The end bars include anything beyond them."}
        details.with_part("DATA DISTRIBUTION", _bars(middles, heights, axis))
    method, score = drift_score(column)
    fields = {
        "column": inert(column.label),
        "importance": "" if column is drift.score else percent(column.importance),
        **{side: {"x": list(range(len(y))), "y": y} for side, y in zip(COLOURS, heights, strict=True)},
        "drift": "Too Few Rows" if drift.too_small else "Detected" if column.drifted else "Not Detected",
        "test": method.title,
        "score": float(f"{score:.3g}") if method.is_p_value else round(score, 3),
        "change": inert(column.change),
    }
    return RichTableDataRow(fields, details)


def _histogram(*sides: np.ndarray) -> tuple[list[float], list[list[float]]] | None:
    """The middles of equal bars and each side's shares, over a range that no outlier can stretch."""
    if min(map(len, sides)) < MIN_ROWS:  # or it would show single rows
        return None
    ends = [np.quantile(side, [0.01, 0.99], method="nearest") for side in sides]
    low, high = float(np.min(ends)), float(np.max(ends))
    width = high / HISTOGRAM_BINS - low / HISTOGRAM_BINS
    if not 0 < width < 1e300:
        return None
    if all((side == side.round()).all() for side in sides):
        # Each bar must span as many whole numbers as the next.
        width, low = float(np.ceil(width)), low - 0.5
    edges = low + width * np.arange((high - low) // width + 2)
    heights = [shares(np.histogram(side.clip(low, high), edges)[0].tolist()) for side in sides]
    return (edges[:-1] + width / 2).tolist(), heights


def _bars(places: Any, heights: Sequence[Sequence[float]], axis: dict[str, Any]) -> Any:
    """Plain Plotly data: a `Figure` would take far longer to validate than all else takes to compute."""
    traces = [
        {"type": "bar", "name": side, "x": places, "y": y, "marker": {"color": colour}}
        for (side, colour), y in zip(COLOURS.items(), heights, strict=True)
    ]
    layout = {
        "margin": {"t": 30, "b": 60},
        "xaxis": {**axis, "automargin": True},
        "yaxis": {"title": "Share of rows", "tickformat": ".0%", "hoverformat": ".1%"},
    }
    return plotly_data(title="", data=traces, layout=layout)
