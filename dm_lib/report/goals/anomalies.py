"""Unusual rows, how far their ranking can be trusted, and changes in a measure over time."""

from collections.abc import Sequence
from typing import Any

from dm_lib.core.words import count, listing, number, percent
from dm_lib.discover.anomalies.changes import LEAST_PERIODS
from dm_lib.discover.anomalies.search import Anomalies, Detecting
from dm_lib.discover.anomalies.timeline import Change, Timeline
from dm_lib.discover.axes import Category
from dm_lib.monitor.shares import Flagged
from dm_lib.report.section import Answer, Block, Chart, Charts, Figure, Figures, Grid, Heading, Section, Text

STABILITY = "The share of the top rows that two models, each fitted on half of the rows, have in common."
EXPECTED = "The share that the threshold should flag in rows that the model has not seen."
PREPARATION = "Extreme numbers keep their size, but do not set the scale. A rare or new level is odd."
STABLE = 0.5
PAGE_ROWS = 25

_MOST_DRIVERS = 10
_METHODS = {"both": "forest and distance"}
_SCALES = {
    "both": "A typical row scores 0, and about one in a hundred scores over 1.",
    "isolation forest": "A row that is easy to isolate scores near 1, and an ordinary one 0.5 or less.",
    "robust distance": "The score is the distance from the centre of the ordinary rows.",
}


def title(settings: Detecting) -> str:
    return f"{_METHODS.get(settings.method, settings.method)}, top {percent(settings.share, 2)}"


def treatment(category: Category) -> str:
    return f"By the rarity of its level, among {len(category.keys):,}"


def anomalies_section(found: Anomalies, threshold: float, settings: Detecting) -> Section:
    from dm_lib.report.charts import bars
    from dm_lib.report.goals import anomaly_charts

    figures = [
        Figure("Flagged", f"{found.flagged:,}", "Rows whose score is above the threshold."),
        Figure("Far apart", _apart(found), "Flagged rows with a value that chance does not explain."),
        Figure("Threshold", number(threshold), _SCALES[settings.method]),
    ]
    scores = anomaly_charts.scores(found.scores, threshold)
    charts = [
        Chart("Scores", scores, "The dashed line is the threshold. The last bar includes all higher scores.")
    ]
    if found.drivers:
        drivers = bars(found.drivers[:_MOST_DRIVERS], "Column", "Flagged rows")
        charts.append(Chart("What makes rows unusual", drivers, "The oddest column of each flagged row."))
    return Section("Anomalies", [_summary(found), Figures(figures), Charts(charts)])


def ranked_blocks(found: Anomalies, labels: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[Block]:
    """Each row has its rank, number, score, flag and reasons, then its labels."""
    headings = [
        Heading("Rank", "integer"),
        Heading("Row", "integer", "Its place among the rows that the model was fitted on."),
        *map(Heading, labels),
        Heading("Score", "ratio"),
        Heading("Flagged"),
        Heading("What makes it unusual"),
    ]
    cells = [(rank, row, *names, score, flag, why) for rank, row, score, flag, why, *names in rows]
    note = f"The download has the {count(found.listed, 'most unusual row')}, with all of their columns."
    return [Grid(headings, cells), Text(note, quiet=True)]


def changes_section(line: Timeline) -> Section:
    from dm_lib.report.goals import anomaly_charts

    title, subject = "Changes over time", f"{line.measure} by {line.period}"
    if not line.testable:
        periods = count(line.values.shape[0], line.period)
        return Section(
            title, [Answer(f"“{line.column}” gives {periods}, and finding changes takes {LEAST_PERIODS}.")]
        )
    chart = Chart(subject, anomaly_charts.levels(line), "The orange line is the mean of each level.")
    note = Text(
        "A cycle of weekdays or months, a lone spike or a short run of high values is not a change. "
        "About one steady series in a hundred shows one by chance.",
        quiet=True,
    )
    if not line.changes:
        return Section(
            title, [Answer(f"{subject} shows no change of level beyond its usual swings."), chart, note]
        )
    largest = max(line.changes, key=lambda change: abs(change.after - change.before))
    times = {1: "once", 2: "twice"}.get(len(line.changes), f"{len(line.changes)} times")
    answer = (
        f"{subject} changed its level {times}. {'The largest change was' if len(line.changes) > 1 else 'It went'} "
        f"from {number(largest.before)} to {number(largest.after)}, around {line.label(largest.place)}."
    )
    headings = [
        Heading("Around"),
        Heading("Mean before", "number"),
        Heading("Mean after", "number"),
        Heading("Change", "number"),
        Heading("Shape"),
    ]
    rows = [
        (line.label(c.place), c.before, c.after, _change(c), "Gradual" if c.gradual else "Step")
        for c in line.changes
    ]
    return Section(title, [Answer(answer), chart, Grid(headings, rows), note])


def trust_section(found: Anomalies) -> Section:
    trust = found.trust
    common = f"Models fitted on two separate halves of the rows share {percent(trust.stability, 0)} of their top rows"
    if trust.stability < STABLE:
        answer = Answer(
            f"The ranking is unstable. {common}, so read the reasons and not the ranks.", "warning"
        )
    else:
        answer = Answer(f"The ranking holds. {common}.", "good")
    figures = [
        Figure("Stability", percent(trust.stability, 0), STABILITY),
        Figure("Flagged in training", percent(found.flagged / found.rows)),
        Figure(
            "Flagged when unseen", percent(trust.flagged / trust.rows), "By a model fitted on the other half."
        ),
    ]
    if trust.agreement is not None:
        help = "The share of their top rows that the isolation forest and the robust distance have in common."
        figures.append(Figure("Methods agree", percent(trust.agreement, 0), help))
    note = "Unusual is not the same as wrong. Only somebody who knows the data can say which flagged rows matter."
    return Section("How far the ranking holds", [answer, Figures(figures), Text(note, quiet=True)])


def batch_figures(expected: Flagged, batch: Flagged) -> Figures:
    return Figures(
        [
            Figure("Flagged rows", f"{batch.flagged:,}"),
            Figure("Anomaly rate", percent(batch.rate)),
            Figure("Expected", percent(expected.rate), EXPECTED),
        ]
    )


def rates_chart(expected: Flagged, batches: Sequence[tuple[str, Flagged]]) -> Chart:
    from dm_lib.report.goals import anomaly_charts

    chart = anomaly_charts.rates([(name, batch.rate) for name, batch in batches], expected.rate)
    return Chart("Anomaly rate by batch", chart, "The dashed line is the expected rate.")


def _summary(found: Anomalies) -> Answer:
    if not found.flagged:
        return Answer("No row is flagged, since the highest score is shared by many. No row stands out.")
    flagged = (
        f"{found.flagged:,} of {count(found.rows, 'row')} {'is' if found.flagged == 1 else 'are'} flagged"
    )
    if not found.apart:
        return Answer(f"{flagged}, but no row stands far apart: these are only the edge of the ordinary.")
    leading = [name for name, rows in found.drivers[:3] if rows >= found.drivers[0][1] / 2]
    if found.flagged == 1:
        return Answer(f"{flagged}, for {listing(leading)}. It stands far apart from the rest.")
    some = "All" if found.apart == found.flagged else f"Of those, {_apart(found)}"
    stand = f"{some} {'stands' if found.apart == 1 else 'stand'} far apart from the rest"
    return Answer(f"{flagged}, most often for {listing(leading, 'or')}. {stand}.")


def _apart(found: Anomalies) -> str:
    """Only the listed rows were examined."""
    return f"{found.apart:,}" + " or more" * (found.flagged > found.listed)


def _change(change: Change) -> str:
    rise = change.after - change.before
    size = percent(abs(rise) / change.before, 0) if change.before > 0 else number(abs(rise))
    return f"{'+' if rise > 0 else '−'}{size}"
