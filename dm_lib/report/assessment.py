"""One model's errors, in tables and charts."""

from collections.abc import Iterable, Sequence
from typing import Any

import altair as alt
import numpy as np

from dm_lib.core.words import number, percent
from dm_lib.evaluate import diagnostics
from dm_lib.evaluate.measures import MEASURES, Measure, skill
from dm_lib.evaluate.predictions import Predictions
from dm_lib.report.palette import CONTRAST, MUTED
from dm_lib.report.section import Answer, Block, Chart, Charts, Figure, Figures, Grid, Heading, Section, Text
from dm_lib.store.assessments import LearningCurve

_HEIGHT = 260
_DOTS = 1500
_WIDE_GAP = 0.2  # of what the model gains over knowing nothing
_STILL_GAINING = 0.02


def assessment_section(
    predictions: Predictions, colour: str, features: int, cutoff: float, dots: bool
) -> Section:
    """`features` counts the prepared columns. `cutoff` applies to two classes, and `dots` to amounts."""
    if predictions.task.classes:
        return Section("Errors", [*_confusion(predictions, cutoff), *_ranking_charts(predictions, colour)])
    return Section("Errors", _residuals(predictions, colour, features, dots))


def _confusion(predictions: Predictions, cutoff: float) -> list[Block]:
    task, table = predictions.task, diagnostics.confusion(predictions, cutoff)
    classes = task.classes
    order = range(len(classes)) if len(classes) > 2 else (1, 0)
    own = classes.index(task.positive or "")
    rates = {
        "Sensitivity": (table.sensitivity, "Of the rows in the class, the share predicted so (recall)."),
        "Specificity": (table.specificity, "Of the other rows, the share not predicted so."),
        "Precision": (table.precision, "Of the rows predicted so, the share that is in the class."),
    }
    figures = [Figure("Misclassified", percent(table.misclassified))]
    headings = [Heading("Actual"), *(Heading(f"Predicted {classes[n]}", "integer") for n in order)]
    rows: list[list[object]] = [[classes[n], *table.counts[n, order].round().tolist()] for n in order]
    if len(classes) > 2:
        headings += [Heading(name, "percent", help) for name, (_, help) in rates.items()]
        rows = [[*row, *(rate(n) for rate, _ in rates.values())] for n, row in enumerate(rows)]
        found = skill(predictions) or {}
        figures += [
            Figure(MEASURES[c].title, MEASURES[c].spell(v), MEASURES[c].help)
            for c, v in found.items()
            if c == "log_loss"
        ]
        note = f"Each row is given its likeliest class. The charts set “{task.positive}” against the rest."
    else:
        shares = {name: (rate(own), help) for name, (rate, help) in rates.items()}
        figures += [
            Figure(name, "–" if share is None else percent(share), help)
            for name, (share, help) in shares.items()
        ]
        balanced = diagnostics.balanced_cutoff(predictions.ranking)
        note = (
            f"A score of {cutoff:g} or more counts as “{task.positive}” here. Sensitivity plus specificity is "
            f"highest at {balanced:.2f}. The cut-off to act on is chosen in Evaluation."
        )
    return [Figures(figures), Grid(headings, rows, "Confusion matrix"), Text(note, quiet=True)]


def _ranking_charts(predictions: Predictions, colour: str) -> list[Block]:
    ranking = predictions.ranking
    scores, rates = diagnostics.reliability(ranking)
    top = float(max(scores.max(), rates.max()))
    roc = _lines(diagnostics.roc(ranking), "False positive rate", "Sensitivity", colour, [(0, 0), (1, 1)])
    level = [(0, ranking.rate), (1, ranking.rate)]
    recall = _lines(diagnostics.precision_recall(ranking), "Recall", "Precision", colour, level)
    calibration = _lines(
        (scores, rates), "Mean score", "Actual rate", colour, [(0, 0), (top, top)], dots=True
    )
    precision = diagnostics.average_precision(ranking)
    charts = [
        Chart("ROC curve", roc, f"The area under it (AUC) is {ranking.auc:.3f}. The dashes are chance."),
        Chart(
            "Precision and recall",
            recall,
            f"Average precision is {precision:.3f}, against {ranking.rate:.3f} by chance.",
        ),
        Chart(
            "Calibration", calibration, "A dot for each decile. On the dashes, scores are true probabilities."
        ),
    ]
    return [Charts(charts)]


def _residuals(predictions: Predictions, colour: str, features: int, dots: bool) -> list[Block]:
    found = skill(predictions) or {}
    figures = [
        Figure(MEASURES[code].title, MEASURES[code].spell(value), MEASURES[code].help)
        for code, value in found.items()
    ]
    if found and (adjusted := diagnostics.adjusted_r2(found["r2"], len(predictions), features)) is not None:
        help = f"Charged for {features:,} prepared columns. On rows that the model has not seen, this is cautious."
        figures.append(Figure("Adjusted R²", f"{adjusted:.3f}", help))
    errors = predictions.outcome - predictions.scores
    bias = float(np.average(errors, weights=predictions.weight))
    some = np.argsort(predictions.unit * 2654435761 % 2**32, kind="stable")[:_DOTS]
    scores, ends = predictions.scores[some], (predictions.scores[some].min(), predictions.scores[some].max())
    fit = _dots(scores, predictions.outcome[some], "Actual", colour, zip(ends, ends, strict=True))
    spread = _dots(scores, errors[some], "Actual less predicted", colour, ((end, 0) for end in ends))
    low, high = np.quantile(errors, [0.05, 0.95], weights=predictions.weight, method="inverted_cdf")
    charts = [
        Chart("Actual against predicted", fit, f"The dots are {len(some):,} validation rows."),
        Chart(
            "Residuals", spread, "A bend shows a missed effect, and a fan shows errors that grow with size."
        ),
        Chart(
            "How large the residuals are",
            _histogram(errors, predictions.weight, colour),
            f"Nine in ten lie between {number(low)} and {number(high)}. Their mean is {number(bias)}.",
        ),
    ]
    return [Figures(figures), Charts(charts) if dots else charts[-1]]


def learning_section(curve: LearningCurve, measure: Measure, nothing: float, colour: str) -> Section:
    """`nothing` is the measure's value for a model that knows nothing."""
    before, last = curve.points[-2:]
    gain = max(measure.merit(last.seen - nothing), 1e-12)
    gap = measure.merit(last.seen - last.unseen) / gain
    gaining = measure.merit(last.unseen - before.unseen) / gain > _STILL_GAINING
    seen, unseen = measure.spell(last.seen), measure.spell(last.unseen)
    figures = f"{measure.noun} is {seen} on its own rows and {unseen} on unseen ones"
    if gap > _WIDE_GAP:
        reading = f"Variance limits this model: its {figures}, so part of what it learned is noise."
        advice = "More rows should help." if gaining else "More rows no longer help, so try simpler settings."
    else:
        reading = (
            f"Variance is low: its {figures}. What it misses is bias, or noise that no model can remove."
        )
        advice = (
            "It still gains from more rows."
            if gaining
            else "More rows will not help; better columns or a more flexible technique may."
        )
    sides = {"Its own training rows": MUTED if colour == CONTRAST else CONTRAST, "Unseen rows": colour}
    values = [
        {"rows": point.rows, "figure": figure, "side": side}
        for point in curve.points
        for side, figure in zip(sides, (point.seen, point.unseen), strict=True)
    ]
    ticks = alt.Axis(values=[point.rows for point in curve.points], format=",d")
    chart = (
        alt.Chart({"values": values}, height=_HEIGHT)
        .mark_line(point=True)
        .encode(
            x=alt.X(
                "rows:Q",
                title="Training rows",
                scale=alt.Scale(type="log", nice=False, padding=20),
                axis=ticks,
            ),
            y=alt.Y("figure:Q", title=measure.title, scale=alt.Scale(zero=False)),
            color=alt.Color(
                "side:N",
                title=None,
                scale=alt.Scale(domain=list(sides), range=list(sides.values())),
                legend={"orient": "top"},
            ),
            tooltip=[
                alt.Tooltip("rows:Q", title="Rows"),
                alt.Tooltip("figure:Q", title=measure.title, format=",.4~r"),
            ],
        )
    )
    return Section("Bias and variance", [Answer(f"{reading} {advice}"), Chart("Learning curve", chart)])


def _points(points: Iterable[Sequence[Any]]) -> alt.Chart:
    return alt.Chart({"values": [{"x": float(x), "y": float(y)} for x, y in points]}, height=_HEIGHT)


def _guide(ends: Iterable[Sequence[Any]]) -> alt.Chart:
    guide: alt.Chart = _points(ends).mark_line(color=MUTED, strokeDash=[4, 4], strokeWidth=1)
    return guide.encode(x="x:Q", y="y:Q")


def _lines(
    series: Sequence[np.ndarray],
    x: str,
    y: str,
    colour: str,
    guide: Iterable[Sequence[float]],
    dots: bool = False,
) -> Any:
    line = _points(zip(*series, strict=True)).mark_line(color=colour, point=dots and {"color": colour})
    return _guide(guide) + line.encode(
        x=alt.X("x:Q", title=x, axis={"format": "~%", "tickCount": 5}, sort=None),
        y=alt.Y("y:Q", title=y, axis={"format": "~%", "tickCount": 5}),
        tooltip=[alt.Tooltip("x:Q", title=x, format=".1%"), alt.Tooltip("y:Q", title=y, format=".1%")],
    )


def _dots(scores: np.ndarray, values: np.ndarray, y: str, colour: str, guide: Iterable[Sequence[Any]]) -> Any:
    dots = _points(zip(scores, values, strict=True)).mark_circle(color=colour, size=16, opacity=0.4)
    free = alt.Scale(zero=False)
    return _guide(guide) + dots.encode(
        x=alt.X("x:Q", title="Predicted", scale=free, axis={"tickCount": 4}),
        y=alt.Y("y:Q", title=y, scale=free),
    )


def _histogram(errors: np.ndarray, weight: np.ndarray, colour: str) -> Any:
    """The outer bars take in all that lies beyond them."""
    low, high = np.quantile(errors, [0.005, 0.995])
    shares, edges = np.histogram(errors.clip(low, high), 30, weights=weight / weight.sum())
    values = [
        {"x": a, "end": b, "y": share} for a, b, share in np.array([edges[:-1], edges[1:], shares]).T.tolist()
    ]
    return (
        alt.Chart({"values": values}, height=_HEIGHT)
        .mark_rect(color=colour)
        .encode(
            x=alt.X("x:Q", title="Actual less predicted", axis={"tickCount": 4}),
            x2="end:Q",
            y=alt.Y("y:Q", title="Share of rows", axis={"format": "~%"}),
            y2=alt.datum(0),
        )
    )
