"""The sections of the exploring views: an answer, a chart and the table behind it."""

from dataclasses import astuple, replace
from itertools import compress, pairwise

from dm_lib.core.errors import unknown
from dm_lib.core.words import count, listing, percent, series
from dm_lib.profile import results
from dm_lib.profile.bins import OTHER, value_text
from dm_lib.profile.groups import period_label
from dm_lib.profile.target import TargetStudy
from dm_lib.profile.views import Pivot, View
from dm_lib.report import charts
from dm_lib.report.cells import cell_text
from dm_lib.report.section import Answer, Block, Chart, Grid, Heading, Section, Style, Text

LISTED = 20

_ROWS = Heading("Rows", "integer")
_NOTHING = Answer("There are no values to show.", "warning")


def view_section(view: View, result: results.Result) -> Section:
    match result:
        case results.Distribution():
            section = _distribution(result)
        case results.Breakdown():
            section = _breakdown(result)
        case results.Boxes():
            section = _boxes(result)
        case results.Cloud():
            section = _cloud(result)
        case results.Series():
            section = _series(result)
        case results.Patterns():
            section = _patterns(result)
        case results.Matrix():
            section = _matrix(result)
        case results.PivotTable():
            assert isinstance(view, Pivot)
            section = _pivot(view, result)
    return section if section.blocks else replace(section, blocks=[_NOTHING])


def predictor_section(study: TargetStudy, column: str, target: str, positive: str | None) -> Section:
    """The target's rate, or its mean, in each bin of one predictor."""
    predictor = next((p for p in study.predictors if p.column == column), None)
    if predictor is None or study.mean is None:
        raise unknown("predictor", column, (p.column for p in study.predictors))
    style: Style = "percent" if study.of_classes else "number"
    measure = f"Share where {target} is {positive}" if study.of_classes else f"Mean of {target}"
    bins = study.solid_bins(predictor)
    answer = _extremes(measure, [(b.label, b.rate) for b in bins], style)
    if study.shares:
        names = [each.label for each in study.shares]
        chart = Chart(f"Classes of {target}", charts.mixes(predictor.bins, column, target, names))
        headings = [Heading(f"Share of {name}", style) for name in names]
    else:
        caption = f"The dashed line is all training rows: {cell_text(study.mean, style)}."
        chart = Chart(
            measure, charts.rates(predictor.bins, column, measure, study.mean, share=study.binary), caption
        )
        headings = [Heading(measure, style)]
    if study.sampled < study.rows:
        sampled = f"Estimated from a random sample of {count(study.sampled, 'row')}."
        chart = replace(chart, caption=f"{chart.caption} {sampled}".strip())
    rows = [(b.label, b.rows, *(b.shares or [b.rate])) for b in predictor.bins]
    return Section(f"{target} by {column}", [answer, chart, Grid([Heading(column), _ROWS, *headings], rows)])


def _extremes(measure: str, values: list[tuple[str, float | None]], style: Style) -> Answer:
    known = [(value, label) for label, value in values if value is not None and label != OTHER]
    if not known:
        return _NOTHING
    (low, lowest), (high, highest) = min(known), max(known)
    if any(label == OTHER for label, _ in values):
        measure += ", among the commonest values"
    if low == high:
        return Answer(f"{measure}: {cell_text(high, style)} throughout.")
    top, bottom = f"“{highest}” ({cell_text(high, style)})", f"“{lowest}” ({cell_text(low, style)})"
    return Answer(f"{measure}: highest for {top} and lowest for {bottom}.")


def _distribution(found: results.Distribution) -> Section:
    edges, counts = found.histogram.edges, found.histogram.counts
    labels = [charts.bin_label(low, high, dates=found.dates) for low, high in pairwise(edges)]
    rows = [(label, n, n / sum(counts)) for label, n in zip(labels, counts, strict=True)]
    label, _, share = max(rows, key=lambda row: row[1])
    omitted = [count(found.missing, "missing value")] if found.missing else []
    omitted += [count(found.left_out, "placeholder or outlier", "placeholders or outliers")] * bool(
        found.left_out
    )
    chart = charts.histogram(found.histogram, found.column, dates=found.dates)
    blocks: list[Block] = [
        Answer(
            f"The fullest bin, {label}, holds {percent(share)} of the {count(sum(counts), 'value')} shown."
        ),
        Chart("Histogram", chart, f"Leaves out {series(omitted)}." if omitted else ""),
        Grid([Heading(found.column), _ROWS, Heading("Share", "bar")], rows),
    ]
    return Section(f"Distribution of {found.column}", blocks)


def _breakdown(found: results.Breakdown) -> Section:
    what, title = found.measure, f"{found.measure.title} by {found.column}"
    if not (total := sum(part.rows for part in found.parts)):
        return Section(title, [])
    values = [(part.label, part.value) for part in found.parts]
    if found.pie:
        chart = Chart(
            "Pie chart", charts.pie([(part.label, part.rows) for part in found.parts], found.column)
        )
    else:
        chart = Chart(
            "Bar chart", charts.bars(values, found.column, what.title, share=what.style == "percent")
        )
    last = Heading("Share", "bar") if what.of_rows else Heading(what.title, what.style)
    rows = [
        (part.label, part.rows, part.rows / total if what.of_rows else part.value) for part in found.parts
    ]
    grid = Grid([Heading(found.column), _ROWS, last], rows)
    return Section(title, [_extremes(what.title, values, what.style), chart, grid])


def _boxes(found: results.Boxes) -> Section:
    title = f"{found.column} by {found.group}" if found.group else f"Spread of {found.column}"
    if not found.boxes:
        return Section(title, [])
    answer = _extremes(
        f"Median of {found.column}", [(box.label, box.median) for box in found.boxes], "number"
    )
    if not found.group:
        box = found.boxes[0]
        answer = Answer(f"Half of the values lie from {value_text(box.lower)} to {value_text(box.upper)}.")
    points = ("Low whisker", "Lower quartile", "Median", "Upper quartile", "High whisker")
    headings = [Heading(found.group or "Group"), _ROWS, *(Heading(point, "number") for point in points)]
    caption = "A box spans the middle half. Values beyond the whiskers are counted in the table, not drawn."
    grid = Grid([*headings, Heading("Beyond", "integer")], [astuple(box) for box in found.boxes])
    return Section(title, [answer, Chart("Box plot", charts.boxes(found), caption), grid])


def _cloud(found: results.Cloud) -> Section:
    title = f"{found.y} against {found.x}"
    if not found.rows:
        return Section(title, [])
    link = "undefined, since one does not vary" if found.correlation is None else f"{found.correlation:z.2f}"
    answer = Answer(f"Over {count(found.rows, 'row')}, the correlation of the two is {link}.")
    if not found.cells:
        grid = Grid(
            [Heading(found.x, "number"), Heading(found.y, "number")], found.points[:LISTED], "First rows"
        )
        return Section(title, [answer, Chart("Scatter plot", charts.cloud(found)), grid])
    caption = "There are too many rows to draw, so each cell is shaded by its count."
    if hidden := found.rows - sum(cell[-1] for cell in found.cells):
        caption += f" Leaves out {count(hidden, 'row')} with a placeholder or an outlier."
    fullest = sorted(found.cells, key=lambda cell: -cell[-1])[:LISTED]
    rows = [(charts.bin_label(a, b), charts.bin_label(c, d), n) for a, b, c, d, n in fullest]
    grid = Grid([Heading(found.x), Heading(found.y), _ROWS], rows, "Fullest cells")
    return Section(title, [answer, Chart("Scatter plot", charts.cloud(found), caption), grid])


def _series(found: results.Series) -> Section:
    what, title = found.measure, f"{found.measure.title} by {found.period}"
    if not found.points:
        return Section(title, [])
    rows = [(period_label(start, found.period), n, value) for start, n, value in found.points]
    answer = _extremes(what.title, [(label, value) for label, _, value in rows], what.style)
    headings = [Heading(found.period.capitalize()), _ROWS, Heading(what.title, what.style)][
        : 3 - what.of_rows
    ]
    chart = Chart("Time trend", charts.series(found), "The first and last periods may be incomplete.")
    return Section(title, [answer, chart, Grid(headings, [row[: len(headings)] for row in rows])])


def _patterns(found: results.Patterns) -> Section:
    if not found.columns:
        return Section("Missing values", [Answer("No value is missing.", "good")] if found.rows else [])
    gaps = f"Values are missing in {count(found.incomplete_columns, 'column')}"
    answer = Answer(f"{gaps}. Complete rows: {found.complete:,} ({percent(found.complete / found.rows)}).")
    caption = "Each line is a combination of missing values, with the commonest first."
    if len(found.columns) < found.incomplete_columns:
        caption += f" Shows the {len(found.columns)} columns that miss the most."
    rows = [
        (listing(compress(found.columns, flags), most=8) or "none of these", n, n / found.rows)
        for flags, n in found.patterns
    ]
    grid = Grid([Heading("Missing"), _ROWS, Heading("Share", "bar")], rows)
    return Section("Missing values", [answer, Chart("Patterns", charts.patterns(found), caption), grid])


def _matrix(found: results.Matrix) -> Section:
    if not found.links:
        return Section(
            "Associations", [Answer("Associations need two columns whose values vary.", "warning")]
        )
    top = found.links[0]
    answer = Answer(f"The closest pair is “{top.first}” and “{top.second}”, at {top.strength:z.2f}.")
    caption = "0 is no link and 1 a perfect one. Only two numbers can have a negative link."
    if found.sampled < found.rows:
        caption += f" Estimated from a random sample of {count(found.sampled, 'row')}."
    if found.left_out:
        caption += f" Leaves out {count(found.left_out, 'column')}."
    headings = [Heading("Column"), Heading("With"), Heading("Strength", "ratio"), Heading("Measure")]
    grid = Grid(headings, [astuple(link) for link in found.links[:LISTED]], "Closest pairs")
    return Section("Associations", [answer, Chart("Association matrix", charts.matrix(found), caption), grid])


def _pivot(view: Pivot, found: results.PivotTable) -> Section:
    """After its first column, the grid is `found.values()`, so a chosen cell can be drilled into."""
    what, values = found.measure, found.values()
    title = f"{what.title} by {view.rows}" + (f" and {view.columns}" if view.columns else "")
    if not found.rows:
        return Section(title, [Answer("No row passes the filters.", "warning")] if view.filters else [])
    totals = [(label, row[-1]) for label, row in zip(found.rows, values, strict=False)]
    blocks: list[Block] = [_extremes(what.title, totals, what.style)]
    if view.filters:
        blocks.append(Text(f"Only rows where {series(map(str, view.filters), most=20)}.", quiet=True))
    across = [*found.columns, "All" if view.columns else what.title]
    headings = [Heading(view.rows), *(Heading(label, what.style) for label in across)]
    rows = [(label, *row) for label, row in zip([*found.rows, "All"], values, strict=True)]
    return Section(title, [*blocks, Grid(headings, rows)])
