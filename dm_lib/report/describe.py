"""The sections that describe a table and verify its quality. Only their charts import Altair."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType

from msgspec import structs

from dm_lib.core.finding import Finding
from dm_lib.core.words import count, listing, number, percent, series
from dm_lib.profile.bins import OTHER, value_text
from dm_lib.profile.checks import worst_first
from dm_lib.profile.notes import ColumnNote, noted
from dm_lib.profile.summary import ColumnProfile, Histogram, Profile, Value
from dm_lib.profile.target import Predictor, TargetStudy
from dm_lib.report.section import (
    Answer,
    Block,
    Chart,
    Figure,
    Figures,
    Findings,
    Grid,
    Heading,
    Section,
    Style,
    Text,
    Tone,
)

ALIKE = 3  # findings of one code and severity that are shown in full
SPARK_LEVELS = 12
CHARTED_PREDICTORS = 15
LONG_TAIL = 1  # skew


def describe_section(
    profile: Profile, notes: Iterable[ColumnNote] = (), roles: Mapping[str, str] = MappingProxyType({})
) -> Section:
    by_name = {note.column: note for note in notes}
    columns = [noted(column, by_name.get(column.name)) for column in profile.columns]
    kinds = series((f"{n:,} {kind}" for kind, n in Counter(c.kind for c in columns).most_common()), most=7)
    size = f"The table has {count(profile.rows, 'row')} and {count(len(columns), 'column')}"
    cells = profile.rows * len(columns)
    figures = [
        Figure("Rows", f"{profile.rows:,}"),
        Figure("Columns", f"{len(columns):,}"),
        Figure("Missing cells", percent(sum(c.missing for c in columns) / max(cells, 1))),
        Figure(
            "Duplicate rows", f"{profile.duplicates:,}", "Rows that repeat an earlier one in every column."
        ),
    ]
    descriptions = {note.column: note.description for note in by_name.values() if note.description}
    table: list[tuple[Heading, list[object]]] = [
        (Heading("Column"), [c.name for c in columns]),
        (Heading("Kind"), [c.kind for c in columns]),
        (Heading("Role"), [roles.get(c.name) for c in columns]),
        (Heading("Shape", "spark", "The histogram, or the counts of the levels."), [*map(shape, columns)]),
        (Heading("Missing", "percent"), [c.missing / c.rows if c.rows else None for c in columns]),
        (Heading("Distinct", "integer"), [c.distinct for c in columns]),
        (Heading("Mean", "number"), [c.mean if c.kind != "identifier" else None for c in columns]),
        (Heading("Median", "number"), [c.median if c.kind != "identifier" else None for c in columns]),
        (
            Heading("Range"),
            [f"{shown(c.minimum)} to {shown(c.maximum)}" if c.histogram else None for c in columns],
        ),
        (Heading("Commonest"), [shown(c.mode, 30) if repeats(c) else None for c in columns]),
        (Heading("Description"), [descriptions.get(c.name) for c in columns]),
    ]
    used = [(heading, cells) for heading, cells in table if any(cell is not None for cell in cells)]
    grid = Grid([heading for heading, _ in used], list(zip(*(cells for _, cells in used), strict=True)))
    return Section(
        "Describe data", [Answer(f"{size}: {kinds}." if kinds else f"{size}."), Figures(figures), grid]
    )


def column_section(column_profile: ColumnProfile, note: ColumnNote | None = None) -> Section:
    from dm_lib.report import charts

    column = noted(column_profile, note)
    blocks: list[Block] = [Answer(_summary(column))]
    if note and note.description:
        blocks.append(Text(note.description))
    if column.order:
        blocks.append(Text(f"Order: {' < '.join(column.order)}", quiet=True))
    facts = statistics(column)
    blocks += [Figures(facts[start : start + 5]) for start in range(0, len(facts), 5)]
    counts = frequencies(column)
    if histogram := drawn_histogram(column):
        chart = charts.histogram(histogram, column.name, dates=not column.numeric)
        blocks.append(Chart("Distribution", chart, left_out(column)))
    elif repeats(column):
        blocks.append(Chart("Distribution", charts.bars(counts, column.name, "Rows")))
    if column.quantiles and column.kind != "identifier":
        headings = [Heading(percent(quantile.share), "number") for quantile in column.quantiles]
        blocks.append(Grid(headings, [[quantile.value for quantile in column.quantiles]], "Quantiles"))
    if repeats(column):
        headings = [Heading("Value"), Heading("Rows", "integer"), Heading("Share", "bar")]
        blocks.append(Grid(headings, [(label, n, n / column.rows) for label, n in counts], "Frequencies"))
    return Section(column.name, blocks)


def quality_section(findings: Iterable[Finding]) -> Section:
    ordered = worst_first(findings)
    severities = Counter(finding.severity for finding in ordered)
    tone: Tone = "bad" if severities["problem"] else "warning" if severities["warning"] else "good"
    found = series(count(n, severity) for severity, n in severities.items()) or "nothing wrong"
    blocks: list[Block] = [Answer(f"The checks found {found}.", tone)]
    if ordered:
        aspects = Counter[str](finding.aspect for finding in ordered)
        names = ("accuracy", "completeness", "consistency", "timeliness")
        blocks.append(Figures([Figure(name.capitalize(), f"{aspects[name]:,}") for name in names]))
        blocks.append(Findings(list(_condensed(ordered))))
    return Section("Verify data quality", blocks)


def target_section(study: TargetStudy, target: str, positive: str | None) -> Section:
    from dm_lib.report import charts

    title = "The target and its predictors"
    if study.mean is None:
        return Section(title, [Answer(f"No training row has a value of “{target}”.", "bad")])
    mean = percent(study.mean) if study.of_classes else number(study.mean)
    state = f"is “{positive}” in {mean} of" if study.of_classes else f"averages {mean} over"
    if study.shares:
        state = f"has {len(study.shares)} classes, and {state}"
    answer = f"“{target}” {state} {count(study.rows, 'training row')}{', by weight' * study.weighted}."
    leaks = [leak.column for leak in study.leaks]
    useful = [p for p in study.predictors if p.column not in leaks and p.information > 0.001 * study.entropy]
    if useful:
        answer += f" The most telling: {listing(p.column for p in useful[:3])}."
    if leaks:
        answer += f" It is given away by {listing(leaks)}."
    blocks: list[Block] = [Answer(answer, "warning" if leaks or study.dominant else "neutral")]
    if study.shares:
        bars = charts.bars([(b.label, b.rate) for b in study.shares], target, "Share of rows", share=True)
        blocks.append(Chart("Classes", bars))
    if study.spread:
        blocks += _spread(study.spread, target, study.weighted)
    if study.findings:
        blocks.append(Findings(list(_condensed(study.findings))))
    if useful:
        best = [(p.column, p.information / study.entropy) for p in useful[:CHARTED_PREDICTORS]]
        chart = charts.bars(best, "Column", "Share of the target’s information", share=True)
        caption = "What each column tells by itself, beyond chance." + " Leaks are left out." * bool(leaks)
        blocks.append(Chart("Strongest predictors", chart, caption))
    if study.predictors:
        blocks.append(_predictors(study, positive))
    if study.sampled < study.rows:
        blocks.append(Text(f"Estimated from a random sample of {count(study.sampled, 'row')}.", quiet=True))
    return Section(title, blocks)


def _spread(column: ColumnProfile, target: str, weighted: bool) -> list[Block]:
    from dm_lib.report import charts

    wanted = ("Minimum", "Median", "Maximum", "Deviation", "Skew")
    facts = {figure.label: figure for figure in statistics(column)}
    blocks: list[Block] = [Figures([facts[label] for label in wanted if label in facts])]
    notes = [left_out(column), "Each row counts once here, whatever its weight." * weighted]
    if abs(column.skew or 0) >= LONG_TAIL:
        side = "high" if (column.skew or 0) > 0 else "low"
        notes.insert(
            0, f"It has a long tail of {side} values, which will weigh far more in RMSE than in MAE."
        )
    if column.histogram:
        caption = " ".join(filter(None, notes))
        blocks.append(Chart("Distribution", charts.histogram(column.histogram, target), caption))
    return blocks


def _predictors(study: TargetStudy, positive: str | None) -> Grid:
    measure = "rate" if study.of_classes else "mean"
    style: Style = "percent" if study.of_classes else "number"
    remarks = dict.fromkeys(study.dominant, "dominant") | {leak.column: "leak" for leak in study.leaks}

    def row(p: Predictor) -> list[object]:
        rates = [b.rate for b in study.solid_bins(p)]
        floor = min(0, *rates)
        spark = [rate - floor for rate in rates]
        return [p.column, p.information, spark, min(rates), max(rates), remarks.get(p.column)]

    headings = [
        Heading("Column"),
        Heading("Information", "decimal", "Information gain in bits, less what chance would give."),
        Heading(f"{measure.capitalize()} by bin", "spark", "Bins with very few rows are left out."),
        Heading(f"Lowest {measure}", style),
        Heading(f"Highest {measure}", style),
        Heading("Remark"),
    ]
    title = f"Predictors, with the rate of “{positive}”" if study.shares else "Predictors"
    return Grid(headings, [row(predictor) for predictor in study.predictors], title)


def _condensed(findings: Sequence[Finding]) -> Iterator[Finding]:
    """The findings, with a long run of like ones summed up, so that it buries nothing else."""
    groups = defaultdict(list)
    for finding in findings:
        groups[finding.severity, finding.code].append(finding)
    for (severity, _), group in groups.items():
        if len(group) <= ALIKE + 1 or severity == "problem":
            yield from group
        else:
            yield from group[:ALIKE]
            names = listing((str(finding.column) for finding in group[ALIKE:]), most=30)
            yield structs.replace(group[-1], column=None, message=f"Likewise {names}.")


def _summary(column: ColumnProfile) -> str:
    if not column.present:
        return f"“{column.name}” has no values."
    kind = {"identifier": "an identifier", "date": "a date"}.get(column.kind, column.kind)
    text = f"“{column.name}” is {kind}, with {count(column.distinct, 'distinct value')}"
    if drawn_histogram(column):
        return f"{text} from {shown(column.minimum)} to {shown(column.maximum)}."
    if repeats(column):
        share = percent(column.frequent[0].rows / column.rows)
        return f"{text}. The commonest is “{shown(column.mode, 60)}”, in {share} of rows."
    return f"{text}."


def statistics(column: ColumnProfile) -> list[Figure]:
    measured = column.kind != "identifier"
    facts: dict[str, Value | None] = {
        "Missing": f"{column.missing:,}",
        "Distinct": f"{column.distinct:,}",
        "Minimum": column.minimum if column.histogram else None,
        "Maximum": column.maximum if column.histogram else None,
        "Mode": column.mode if repeats(column) else None,
    }
    moments = {"Mean": column.mean, "Median": column.median, "Deviation": column.deviation}
    facts |= {label: _rounded(value) for label, value in moments.items() if measured and value is not None}
    ratios = {"Skew": column.skew, "VIF": column.vif}
    facts |= {label: f"{value:z,.2f}" for label, value in ratios.items() if measured and value is not None}
    return [Figure(label, shown(value, 30)) for label, value in facts.items() if value is not None]


def _rounded(value: float) -> str:
    return value_text(float(number(value).replace(",", "")))


def frequencies(column: ColumnProfile, most: int | None = None) -> list[tuple[str, int]]:
    """The commonest values, in the column's own order if it has one, and then all the others as one."""
    levels = list(column.frequent[:most])
    if order := column.order:
        levels.sort(key=lambda f: order.index(str(f.value)) if str(f.value) in order else len(order))
    elif column.numeric and len(levels) == column.distinct:
        levels.sort(key=lambda f: f.value)
    others = column.present - sum(level.rows for level in levels)
    return [(shown(level.value), level.rows) for level in levels] + [(OTHER, others)] * (others > 0)


def drawn_histogram(column: ColumnProfile) -> Histogram | None:
    """The histogram, unless the column's kind calls for a bar for each level."""
    few = column.kind in ("nominal", "ordinal") or (column.kind == "discrete" and column.distinct <= 3)
    return None if few else column.histogram


def shape(column: ColumnProfile) -> list[int] | None:
    if histogram := drawn_histogram(column):
        return list(histogram.counts)
    return (
        [n for label, n in frequencies(column, SPARK_LEVELS) if label != OTHER] if repeats(column) else None
    )


def left_out(column: ColumnProfile) -> str:
    """What a column's histogram does not show."""
    parts = [f"{count(found.rows, 'row')} of {shown(found.value)}" for found in column.placeholders]
    parts += [count(column.outliers.rows, "extreme value")] if column.outliers else []
    return f"Leaves out {series(parts)}." if parts else ""


def repeats(column: ColumnProfile) -> bool:
    return column.distinct < column.present or column.distinct == 1


def shown(value: Value | None, most: int = 200) -> str:
    """A value of a column as text, cut to `most` characters."""
    if isinstance(value, int):
        return f"{value:,}" if abs(value) >= 10_000 else str(value)
    text = value_text(value) if isinstance(value, float) else value or ""
    return text if len(text) <= most else f"{text[: most - 1]}…"
