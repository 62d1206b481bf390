"""The forecast itself, and the methods that competed for it."""

from dataclasses import replace

import numpy as np

from dm_lib.core.words import count, percent, series
from dm_lib.discover.forecasts.assessment import BASELINE, NEAR, Assessment, Trace
from dm_lib.discover.forecasts.forecaster import ForecastModel
from dm_lib.discover.forecasts.settings import SeriesSetup
from dm_lib.report.goals.forecasts import wording
from dm_lib.report.goals.forecasts.charts import ACTUAL, FORECAST, timeline
from dm_lib.report.goals.forecasts.wording import amount, rounded
from dm_lib.report.section import Answer, Block, Chart, Charts, Findings, Grid, Heading, Section, Text

BANDS = "The darker band is the 80% interval, and the lighter one the 95% interval."
MASE = (
    "The mean error, over that of a seasonal naive forecast one period ahead before the backtest."
    " Of several series, the median."
)
LISTED = 25


def forecast(setup: SeriesSetup, model: ForecastModel, assessment: Assessment) -> Section:
    blocks: list[Block] = [_answer(setup, model, assessment)]
    if assessment.findings:
        blocks.append(Findings(assessment.findings))
    outlook = assessment.outlook.values
    if model.technique == "nowcast" and not outlook[:, -1].all():
        blocks.append(Text(fallback(model, outlook)))
    if len(model.series) == 1:
        return Section("Forecast", [*blocks, *one_series(setup, model, assessment.traces[0], outlook[0])])
    charts = [
        _fan(setup, model, trace, outlook[n], trace.name, 220) for n, trace in enumerate(assessment.traces)
    ]
    charts[0] = replace(charts[0], caption=BANDS)
    blocks += [Charts(charts[n : n + 2]) for n in range(0, len(charts), 2)]
    return Section("Forecast", [*blocks, _by_series(setup, model, outlook)])


def one_series(setup: SeriesSetup, model: ForecastModel, trace: Trace, lines: np.ndarray) -> list[Block]:
    calendar = model.layout.calendar
    titles = ("Forecast", "80% low", "80% high", "95% low", "95% high")
    headings = [Heading(calendar.unit.capitalize()), *(Heading(title, "number") for title in titles)]
    rows: list[list[object]] = [
        [calendar.label(model.stop + n), *map(rounded, step[:-1])] for n, step in enumerate(lines.T)
    ]
    if lines[-1].any():
        headings.append(Heading("Indicators known"))
        rows = [[*row, bool(known)] for row, known in zip(rows, lines[-1], strict=True)]
    chart = _fan(setup, model, trace, lines, f"The next {wording.horizon(model)}", 300)
    return [replace(chart, caption=BANDS), Grid(headings, rows)]


def fallback(model: ForecastModel, outlook: np.ndarray) -> str:
    """Why some of a nowcasting model's forecasts are no nowcasts."""
    some = "some of these periods, so those" if outlook[:, -1].any() else "these periods, so they"
    return (
        f"The indicators are not known for {some} are forecast by {wording.phrase(model.usual_technique)}."
        " For a nowcast, score a file that has their dates and indicators."
    )


def methods(model: ForecastModel, assessment: Assessment) -> Section:
    best, baseline = assessment.standings[0].technique, assessment.standing(BASELINE).errors
    measure = "RMSE" if assessment.by_rmse else "MAE"
    kept = f" This model uses {wording.phrase(model.technique)}, as chosen."
    if assessment.picked:
        kept = f" The average of three came within {percent(NEAR)} of it, and is kept as the steadier choice."
    headings = [
        Heading("Method"),
        Heading("MAE", "number", "The mean size of an error, in the amount’s own units."),
        Heading("RMSE", "number", "The root of the mean squared error, which weighs large misses more."),
        Heading("MASE", "ratio", MASE),
        Heading("Gain over seasonal naive", "percent", f"The share of its {measure} that is saved."),
    ]
    rows = [
        (
            wording.title(each.technique),
            rounded(each.errors.mae),
            rounded(each.errors.rmse),
            each.mase,
            assessment.gain(each.errors, baseline),
        )
        for each in assessment.standings
    ]
    blocks: list[Block] = [
        Answer(
            f"Of {len(rows)} methods, {wording.phrase(best)} had the least {measure} in the backtest."
            + kept * (model.technique != best)
        ),
        Grid(headings, rows),
        Text(
            " ".join(" ".join(wording.TECHNIQUES[each.technique]) + "." for each in assessment.standings),
            True,
        ),
    ]
    if assessment.by_rmse:
        blocks.append(
            Text("RMSE ranks them, since with so many zeros MAE favours forecasting nothing.", True)
        )
    return Section("Methods compared", [*blocks, Text(_forms(model, assessment), quiet=True)])


def _quoted(lines: np.ndarray) -> int:
    """The step whose figures are quoted: the first on which the series is not shut."""
    return int(lines[:3].any(axis=0).argmax())


def _answer(setup: SeriesSetup, model: ForecastModel, assessment: Assessment) -> Answer:
    calendar, lines = model.layout.calendar, assessment.outlook.values[0]
    step = _quoted(lines)
    point, low, high = map(amount, lines[:3, step])
    by = wording.phrase(model.technique if lines[-1, step] else model.usual_technique)
    ahead = f"{count(model.horizon, calendar.unit)} ahead"
    opening = f"{by[0].upper()}{by[1:]} forecasts {wording.subject(setup)} {ahead}"
    whose = f" in the largest of {len(model.series):,} series, “{model.series[0].name}”" * (
        len(model.series) > 1
    )
    span = "" if low == high else f", with an 80% interval from {low} to {high}"
    text = f"{opening}. For {calendar.label(model.stop + step)} it expects {point}{whose}{span}."
    return Answer(text, "warning" if assessment.findings else "neutral")


def _fan(
    setup: SeriesSetup, model: ForecastModel, trace: Trace, lines: np.ndarray, title: str, height: int
) -> Chart:
    amounts = trace.amounts.values[-max(48, 5 * model.horizon) :]
    drawn = [(ACTUAL, model.stop - len(amounts), amounts), (FORECAST, model.stop, lines[0])]
    return Chart(
        title, timeline(model.layout.calendar, wording.amount_title(setup), drawn, lines[1:5], height)
    )


def _by_series(setup: SeriesSetup, model: ForecastModel, outlook: np.ndarray) -> Grid:
    calendar, means = model.layout.calendar, model.layout.combine == "mean"
    step = _quoted(outlook[0])
    titles = (calendar.label(model.stop + step), "80% low", "80% high")
    whole = f"{'Mean' if means else 'Total'} of {count(model.horizon, calendar.unit)}"
    rows = [
        (own.name, *map(rounded, lines[:3, step]), rounded(lines[0].mean() if means else lines[0].sum()))
        for own, lines in zip(model.series[:LISTED], outlook, strict=False)
    ]
    headings = [Heading(setup.group or ""), *(Heading(title, "number") for title in (*titles, whole))]
    return Grid(headings, rows, listed(model))


def listed(model: ForecastModel) -> str:
    return (
        f"The {LISTED} largest of {len(model.series):,} series"
        if len(model.series) > LISTED
        else "Each series"
    )


def _forms(model: ForecastModel, assessment: Assessment) -> str:
    largest = assessment.series[0]
    whose = f"For “{largest.name}”, the" if len(model.series) > 1 else "The"
    scale = ", on a logarithmic scale" if largest.logged else ""
    season = f" A season is {count(model.season, model.layout.calendar.unit)}." if model.season > 1 else ""
    return f"{whose} final fit is {series(largest.forms)}{scale}.{season}"
