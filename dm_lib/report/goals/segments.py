"""Segments: what they are, why there are so many, and how well they hold."""

from collections.abc import Sequence

from dm_lib.core.words import count, listing, percent
from dm_lib.discover.axes import Category
from dm_lib.discover.segments.evidence import STABLE, elbow
from dm_lib.discover.segments.layout import common_levels
from dm_lib.discover.segments.maps import Map
from dm_lib.discover.segments.portrait import Facet
from dm_lib.discover.segments.segmentation import Segmentation
from dm_lib.monitor.drift import MATERIAL_PSI, shares
from dm_lib.monitor.statistics import psi
from dm_lib.report.section import Answer, Block, Chart, Charts, Figure, Figures, Grid, Heading, Section, Text

SILHOUETTE = "How much nearer rows are to their own segment than to the next: from −1 to 1."
STABILITY = "How well segments found in two separate halves of the rows agree: 0 by chance, 1 if exactly."
EXPLAINED = "The share of the variation that lies between segments, and not within them."
PREPARATION = "Extreme numbers are held in, so that a few rows cannot form a segment of their own."

_MOST_FACETS = 24
_NEARLY_ALL = 0.98
_CHOICE = (
    "The automatic choice is a stable number whose silhouette leads that of data without groups by far, "
    "near the elbow if several do. To have another, fit a model with the number of segments given."
)


def treatment(category: Category) -> str:
    flags = common_levels(category)
    rest = 1 - float(category.shares[list(flags)].sum())
    return count(len(flags), "common level") + f"; the other {percent(rest)} of rows count as alike" * (
        rest > 1e-9
    )


def segments_section(found: Segmentation, names: Sequence[str]) -> Section:
    total, size = sum(found.counts), len(names)
    rows = [
        (n, name, segment.rows, segment.rows / total, segment.description)
        for n, (name, segment) in enumerate(zip(names, found.segments, strict=True), 1)
    ]
    headings = [
        Heading("No.", "integer"),
        Heading("Segment"),
        Heading("Rows", "integer"),
        Heading("Share", "percent"),
    ]
    largest = f"The largest, “{names[0]}”, has {percent(found.counts[0] / total, 0)} of them."
    answer = {
        "clear": Answer(f"The {count(total, 'row')} fall into {size} distinct segments. {largest}", "good"),
        "overlapping": Answer(
            f"The {count(total, 'row')} fall into {size} segments, which lie close together. {largest}"
        ),
        "none": Answer(
            f"{_flaw(found)}. These {size} segments are only one way to slice the table.", "warning"
        ),
    }["none" if _lopsided(found) else found.chosen.structure]
    return Section(
        "Segments",
        [
            answer,
            Grid([*headings, Heading("What sets it apart")], rows),
            map_chart(found.map, names),
        ],
    )


def map_chart(found: Map, names: Sequence[str], dots: Sequence[Sequence[float]] = ()) -> Chart:
    """Each dot is a row's two coordinates and its segment. Reports get none."""
    from dm_lib.report.goals import segment_charts

    caption = f"Each dot is one of {count(len(dots), 'row')}. " * bool(dots) + (
        f"An outline holds about {percent(segment_charts.OUTLINED)} of its segment. The map shows "
        f"{percent(found.shown, 0)} of the variation, so segments can be further apart than they look."
    )
    return Chart("Map", segment_charts.segment_map(found, names, dots), caption)


def profile_section(found: Segmentation, names: Sequence[str]) -> Section:
    from dm_lib.report.goals import segment_charts

    ranked = sorted(found.between, key=lambda each: -each[1])
    leading = [name for name, share in ranked[:3] if share >= ranked[0][1] / 2]
    facets, shown = _arranged(found.facets)
    caption = "Medians of numbers, and shares of levels. Blue is above the population, and orange below."
    caption += f" These are the {len(shown)} most telling of {len(facets)}." * (len(shown) < len(facets))
    rows = [(_title(facet), facet.overall, *facet.values) for facet in facets]
    headings = [Heading("Column"), Heading("All rows", "number")]
    headings += [Heading(f"Segment {n}", "number", name) for n, name in enumerate(names, 1)]
    chart = segment_charts.profile(shown, [*map(_title, shown)], names)
    return Section(
        "Profile against the population",
        [
            Answer(f"The segments differ most in {listing(leading)}."),
            Chart("Profile", chart, caption),
            Grid(headings, rows),
        ],
    )


def choice_section(found: Segmentation, automatic: bool) -> Section:
    from dm_lib.report.goals import segment_charts

    trials, chosen = found.trials, found.chosen
    lead = f"{chosen.segments} segments were {'chosen' if automatic else 'asked for'}"
    figures = (
        f"Their silhouette is {chosen.silhouette:z.2f}, against {chosen.shapeless:z.2f} in data without groups, "
        f"and their stability is {chosen.stability:z.2f}. The elbow is at {elbow(trials)}."
    )
    headings = [
        Heading("Segments", "integer"),
        Heading("Variation within", "percent"),
        Heading("Silhouette", "ratio", SILHOUETTE),
        Heading("Without groups", "ratio", "The silhouette of similar, generated rows that have no groups."),
        Heading("Stability", "ratio", STABILITY),
        Heading("Smallest segment", "percent"),
    ]
    rows = [(t.segments, t.within, t.silhouette, t.shapeless, t.stability, t.smallest) for t in trials]
    charts = Charts(segment_charts.evidence(trials, chosen.segments))
    return Section(
        "How many segments",
        [Answer(f"{lead}. {figures}"), charts, Grid(headings, rows), Text(_CHOICE, quiet=True)],
    )


def quality_section(found: Segmentation, names: Sequence[str]) -> Section:
    from dm_lib.report.charts import bars

    chosen = found.chosen
    figures = [
        Figure("Silhouette", f"{chosen.silhouette:z.2f}", SILHOUETTE),
        Figure("Stability", f"{chosen.stability:z.2f}", STABILITY),
        Figure("Variation between", percent(found.explained), EXPLAINED),
        Figure("Variation within", percent(1 - found.explained), "What the segments leave unexplained."),
    ]
    headings = [
        Heading("Segment"),
        Heading("Rows", "integer"),
        Heading("Spread", "ratio", "The usual distance of its rows from its centre, in standard deviations."),
        Heading("Silhouette", "ratio", SILHOUETTE),
    ]
    rows = [(name, s.rows, s.spread, s.silhouette) for name, s in zip(names, found.segments, strict=True)]
    ranked = sorted(found.between, key=lambda each: -each[1])[:_MOST_FACETS]
    sums = (
        f"Over {count(found.sampled, 'row')}, the sum of squares is {found.within_squares:,.1f} within segments "
        f"and {found.between_squares:,.1f} between them."
    )
    chart = Chart(
        "What the segments explain", bars(ranked, "Column", "Variation between segments", share=True)
    )
    return Section(
        "How well the segments hold",
        [_verdict(found), Figures(figures), Grid(headings, rows), chart, Text(sums, quiet=True)],
    )


def batch_blocks(names: Sequence[str], reference: Sequence[int], batch: Sequence[int]) -> list[Block]:
    headings = [
        Heading("Segment"),
        Heading("Rows", "integer"),
        Heading("Share", "percent"),
        Heading("In training", "percent"),
    ]
    rows = list(zip(names, batch, shares(batch), shares(reference), strict=True))
    note = f"The PSI of the shares is {psi(reference, batch):.3f}. An alarm needs {MATERIAL_PSI}, and more than chance."
    return [Grid(headings, rows, "Segment shares"), Text(note, quiet=True)]


def shares_chart(names: Sequence[str], batches: Sequence[tuple[str, Sequence[int]]]) -> Chart:
    from dm_lib.report.goals import segment_charts

    return Chart(
        "Segment shares by batch", segment_charts.stacked(names, [(n, shares(c)) for n, c in batches])
    )


def _arranged(facets: Sequence[Facet]) -> tuple[list[Facet], list[Facet]]:
    """All the facets, and the most telling. Each column's stay together, the most telling column first."""
    ranked = sorted(facets, key=lambda facet: (not facet.used, -max(map(abs, facet.leans))))
    aside = [facet for facet in ranked if not facet.used][: _MOST_FACETS // 3]
    telling = {*[facet for facet in ranked if facet.used][: _MOST_FACETS - len(aside)], *aside}
    places = {column: n for n, column in enumerate(dict.fromkeys(facet.column for facet in ranked))}
    ordered = sorted(facets, key=lambda facet: places[facet.column])
    return ordered, [facet for facet in ordered if facet in telling]


def _title(facet: Facet) -> str:
    return facet.title + " (not used)" * (not facet.used)


def _lopsided(found: Segmentation) -> bool:
    return found.counts[0] >= _NEARLY_ALL * sum(found.counts)


def _flaw(found: Segmentation) -> str:
    if _lopsided(found):
        return "Nearly all rows are alike, and the few others are better sought as anomalies"
    if not any(trial.sound for trial in found.trials):
        return "The rows have no natural groups in these columns"
    return "Another number of segments fits the rows better"


def _verdict(found: Segmentation) -> Answer:
    chosen = found.chosen
    if chosen.structure == "none" or _lopsided(found):
        return Answer(f"{_flaw(found)}. Use these as a convenient division, and not as a finding.", "warning")
    if chosen.stability < STABLE:
        advice = "Try fewer." if chosen.segments > 2 else "Try other columns."
        return Answer(
            f"The segments are unstable: other rows would give rather different ones. {advice}", "warning"
        )
    if chosen.structure == "clear":
        return Answer("The segments are distinct, and come back when they are sought in other rows.", "good")
    return Answer(
        "The segments come back when they are sought in other rows, though they lie close together."
    )
