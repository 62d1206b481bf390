"""A batch's drift as an Evidently report.

Evidently's own drift tests drop nulls, bin on both samples and ignore the batch size, so it is handed our
figures, counted on all rows, through a custom metric. The samples only supply the histograms of numbers.
"""

from __future__ import annotations

import html
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from dm_lib.core.db import Db
from dm_lib.core.table import Relation
from dm_lib.core.words import count, listing, percent
from dm_lib.monitor.delivered import Delivered
from dm_lib.monitor.drift import MATERIAL_PSI, MIN_ROWS, ColumnDrift, Drift, shares, shortened, worst_first
from dm_lib.monitor.promise import Standing, read
from dm_lib.monitor.reference import SCORE_COLUMN, ColumnReference, Reference

if TYPE_CHECKING:
    import numpy as np

    Sample = dict[str, np.ndarray]

__all__ = ["SAMPLE_ROWS", "SCORE_COLUMN", "report_html", "snapshot"]

Status = Literal["SUCCESS", "WARNING", "FAIL"]

SAMPLE_ROWS = 5_000
MAX_COLUMNS = 100
HISTOGRAM_BINS = 24
COLOURS = {"Reference": "#8b949e", "Current": "#2b83c6"}

# Nothing in the page may fetch anything, whatever a later release of Evidently does with a value.
POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; "
    "img-src data: blob:; font-src data:"
)


@dataclass(frozen=True)
class _Test:
    title: str
    value: float
    status: Status
    note: str


def report_html(
    db: Db,
    reference: Reference,
    drift: Drift,
    reference_sample: Relation,
    batch_sample: Relation,
    delivered: Delivered | None = None,
) -> str:
    """A page that works offline. The samples hold the inputs and `SCORE_COLUMN`; either may lack some."""
    page: str = snapshot(db, reference, drift, reference_sample, batch_sample, delivered).get_html_str(
        as_iframe=False
    )
    # The first script holds the data as two lines of JSON, in which Evidently leaves `</script>` as it is.
    head, _, rest = page.partition("<script>")
    data, end, body = rest.partition("\n</script>")
    policy = f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
    script = data.replace("<", "\\u003c")
    return f"{head.strip()}\n{policy}\n<title>Drift report</title>\n<script>{script}{end}{body}"


def snapshot(
    db: Db,
    reference: Reference,
    drift: Drift,
    reference_sample: Relation,
    batch_sample: Relation,
    delivered: Delivered | None = None,
) -> Any:
    """Evidently's `Snapshot` of the batch, with a metric and a test for each check."""
    os.environ["DO_NOT_TRACK"] = "1"
    import pandas as pd
    from evidently import Report

    shown = [*filter(None, [drift.score]), *worst_first(_chosen(drift.columns))]
    numeric = [column.name for column in shown if reference.column(column.name).numeric]
    before, after = (_numbers(db, sample, numeric) for sample in (reference_sample, batch_sample))
    rows = [_row(reference.column(column.name), column, drift, before, after) for column in shown]
    outcomes = _outcome_tests(delivered) if delivered and delivered.rows >= MIN_ROWS else []
    widgets = [*_headline(drift, outcomes), *_table(rows, drift)]
    report = Report([_preset([*outcomes, *_tests(drift, shown)], widgets)], include_tests=True)
    # The metrics carry their values, but Evidently insists on a table.
    return report.run(pd.DataFrame({"rows": [float(drift.rows)]}))


def _chosen(columns: Sequence[ColumnDrift]) -> list[ColumnDrift]:
    return sorted(columns, key=lambda column: (not column.changed, -column.importance))[:MAX_COLUMNS]


def _numbers(db: Db, sample: Relation, names: Sequence[str]) -> Sample:
    """The values of the named columns, without nulls. One that the sample lacks is empty."""
    import numpy as np

    given = {column.name: f"{column.sql}::DOUBLE" for column in sample.columns}
    values = [f"{given.get(name, 'NULL::DOUBLE')} AS x{i}" for i, name in enumerate(names)]
    arrays = db.arrays(f"SELECT {', '.join(values)} FROM {sample.sql} LIMIT {SAMPLE_ROWS}") if names else []
    return {name: array[~np.isnan(array)] for name, array in zip(names, arrays, strict=True)}


def _headline(drift: Drift, outcomes: Sequence[_Test]) -> list[Any]:
    """In place of Evidently's own, which sees no dataset drift until half of the columns have drifted."""
    from evidently.legacy.renderers.html_widgets import CounterData, counter

    drifted = [column for column in drift.columns if column.drifted]
    if drift.absent:
        finding = f"The batch lacks {listing(drift.absent)}."
    elif drift.too_small:
        finding = f"A batch of {count(drift.rows, 'row')} is too small to judge."
    elif drifted:
        finding = f"Drift is detected in {listing(column.name for column in worst_first(drifted))}."
    elif changed := [column.name for column in drift.columns if column.changed]:
        finding = f"Missing values, new values or units have changed in {listing(changed)}."
    else:
        finding = "Drift is not detected in any input."
    figures = {
        "Rows": f"{drift.rows:,}",
        "Columns": f"{len(drift.columns):,}",
        "Drifted Columns": f"{len(drifted):,}",
        "Their Importance": percent(sum(column.importance for column in drifted), 0),
    }
    return [
        counter(counters=[CounterData(finding, "Dataset Drift")]),
        counter(counters=[CounterData(label, value) for label, value in figures.items()]),
        *[counter(counters=[CounterData(" ".join(test.note for test in outcomes), "Outcomes")])]
        * bool(outcomes),
    ]


def _table(rows: list[Any], drift: Drift) -> list[Any]:
    from evidently.legacy.renderers.html_widgets import ColumnDefinition, ColumnType, rich_table_data

    def histogram(side: str) -> Any:
        options = {"xField": "x", "yField": "y", "color": COLOURS[side]}
        return ColumnDefinition(f"{side} Distribution", side, ColumnType.HISTOGRAM, options=options)

    columns = [
        ColumnDefinition("Column", "column"),
        ColumnDefinition("Importance", "importance"),
        *map(histogram, COLOURS),
        ColumnDefinition("Data Drift", "drift"),
        ColumnDefinition("Drift Score (PSI)", "psi"),
        ColumnDefinition("What Changed", "change"),
    ]
    title = "Data Drift Summary"
    if len(drift.columns) > MAX_COLUMNS:
        title += f": {MAX_COLUMNS} of {len(drift.columns):,} columns, the changed and then the most important"
    return [rich_table_data(title=title, columns=columns, data=rows, rows_per_page=20)] if rows else []


def _row(frozen: ColumnReference, column: ColumnDrift, drift: Drift, before: Sample, after: Sample) -> Any:
    from evidently.legacy.renderers.html_widgets import RichTableDataRow, RowDetails

    used = [i for i, pair in enumerate(zip(frozen.counts, column.counts, strict=True)) if any(pair)]
    heights = [[side[i] for i in used] for side in (shares(frozen.counts), shares(column.counts))]
    labels = frozen.labels
    bins = {"title": "Bins, on all rows", "tickvals": list(range(len(used)))}
    bins["ticktext"] = [html.escape(shortened(labels[i]), quote=False) for i in used]  # Plotly reads tags.
    details = RowDetails().with_part("DATA DRIFT", _bars(bins["tickvals"], heights, bins))
    if frozen.numeric and (histogram := _histogram(before[column.name], after[column.name])):
        middles, heights = histogram
        axis = {"title": "Value, in a sample of rows. The end bars include anything beyond them."}
        details.with_part("DATA DISTRIBUTION", _bars(middles, heights, axis))
    fields = {
        "column": column.label,
        "importance": "" if column is drift.score else percent(column.importance),
        **{side: {"x": list(range(len(y))), "y": y} for side, y in zip(COLOURS, heights, strict=True)},
        "drift": "Too Few Rows" if drift.too_small else "Detected" if column.drifted else "Not Detected",
        "psi": round(column.psi, 3),
        "change": column.change,
    }
    return RichTableDataRow(fields, details)


def _histogram(*sides: np.ndarray) -> tuple[list[float], list[list[float]]] | None:
    """The middles of equal bars and each side's shares, over a range that no outlier can stretch."""
    import numpy as np

    if not all(map(len, sides)):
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
    from evidently.legacy.renderers.html_widgets import plotly_data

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


def _outcome_tests(delivered: Delivered) -> list[_Test]:
    reading = read(delivered)
    skill: dict[Standing, tuple[Status, str]] = {
        "intact": ("SUCCESS", "as promised"),
        "unclear": ("WARNING", "neither clearly worse nor as promised"),
        "worse": ("FAIL", "worse than it did"),
    }
    status, how = skill[reading.skill]
    level = f"Its level is off: {reading.level}." if reading.level else "Its level matches the outcomes."
    return [
        _Test(
            "Outcomes that test the promise",
            delivered.rows,
            status,
            f"The model {reading.verb} {how} ({reading.figures}).",
        ),
        _Test("Outcomes that test the level", delivered.rows, "FAIL" if reading.level else "SUCCESS", level),
    ]


def _tests(drift: Drift, shown: Sequence[ColumnDrift]) -> Iterator[_Test]:
    """A test of drift for each column, and one for each other check that it fails."""
    note = f"The batch lacks {listing(drift.absent)}." if drift.absent else "Every input is present."
    yield _Test("Absent columns", len(drift.absent), "FAIL" if drift.absent else "SUCCESS", note)
    for column in shown:
        name = "the model’s score" if column is drift.score and not column.title else f"“{column.label}”"
        title, psi = f"Value drift for {name}", f"PSI is {column.psi:.3f}"
        if drift.too_small:
            yield _Test(title, column.psi, "WARNING", "The batch is too small to judge.")
        elif column.drifted:
            yield _Test(title, column.psi, "FAIL", f"{psi}: {column.change}.")
        elif column.psi < MATERIAL_PSI:
            yield _Test(title, column.psi, "SUCCESS", f"{psi}, under {MATERIAL_PSI}.")
        else:
            why = "within chance" + " or not explained by any input" * (column is drift.score)
            yield _Test(title, column.psi, "SUCCESS", f"{psi}, which is {why}.")
        for what, rate in (("Missing values", column.nulls), ("New values", column.unseen)):
            if rate.rose:
                note = f"They rose from {percent(rate.reference)} to {percent(rate.current)} of rows."
                yield _Test(f"{what} in {name}", rate.current, "FAIL", note)
        if column.unit_factor:
            yield _Test(f"Units of {name}", column.unit_factor, "FAIL", f"Its {column.change}.")


def _plain(text: str) -> str:
    """Evidently shows a test's description as Markdown."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))


def _preset(tests: Sequence[_Test], widgets: list[Any]) -> Any:
    from evidently.core.container import MetricContainer

    metric = _metric_class()

    class CountedDrift(MetricContainer):  # type: ignore[misc]
        def generate_metrics(self, context: Any) -> list[Any]:
            return [metric(**vars(test)) for test in tests]

        def render(self, context: Any, child_widgets: Any = None) -> list[Any]:
            return widgets

    return CountedDrift()


@cache
def _metric_class() -> Any:
    """Defined once and late, since Evidently registers each metric class and takes seconds to import."""
    from evidently.core.metric_types import MetricTestResult, SingleValueCalculation, SingleValueMetric

    class Counted(SingleValueMetric):  # type: ignore[misc]
        title: str
        value: float
        status: str
        note: str

    class Calculation(SingleValueCalculation[Counted]):  # type: ignore[misc]
        def calculate(self, context: Any, current_data: Any, reference_data: Any) -> Any:
            result = self.result(self.metric.value)
            test = MetricTestResult(
                id="drift",
                name=self.metric.title,
                description=_plain(self.metric.note),
                status=self.metric.status,
                metric_config=self.to_metric_config(),
                test_config={},
            )
            result.set_tests([test])
            return result

        def display_name(self) -> str:
            return str(self.metric.title)

    return Counted
