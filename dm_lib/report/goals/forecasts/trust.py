"""How far a forecast can be trusted: the backtest, and the intervals' coverage."""

from dm_lib.core.words import count, percent
from dm_lib.discover.forecasts.assessment import BASELINE, Assessment, Errors, SeriesResult, Trace, loss
from dm_lib.discover.forecasts.forecaster import LEVELS, ForecastModel
from dm_lib.discover.forecasts.settings import SeriesSetup
from dm_lib.report.goals.forecasts import wording
from dm_lib.report.goals.forecasts.charts import ACTUAL, BACKTEST, by_step, timeline
from dm_lib.report.goals.forecasts.outlook import LISTED, MASE, listed
from dm_lib.report.goals.forecasts.wording import amount, rounded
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
    Text,
)

_FEW_ORIGINS = 10
_TOLERANCE = 0.1
_GAIN = "Gain over seasonal naive"


def backtest(setup: SeriesSetup, model: ForecastModel, assessment: Assessment) -> Section:
    own, baseline = assessment.standing(model.technique), assessment.standing(BASELINE)
    gain = assessment.gain(own.errors, baseline.errors)
    blocks: list[Block] = [_answer(model, assessment, own.errors, gain)]
    if assessment.findings:
        blocks.append(Findings(assessment.findings))
    figures = [
        Figure("MAE", amount(own.errors.mae), "The mean size of an error, in the amount’s own units."),
        Figure("RMSE", amount(own.errors.rmse), "The root of the mean squared error."),
        *([] if own.mase is None else [Figure("MASE", f"{own.mase:.2f}", MASE)]),
        *([] if gain is None else [Figure(_GAIN, percent(gain, 0))]),
    ]
    blocks += [
        Figures(figures),
        Text(_honesty(model, assessment)),
        *replay(setup, model, assessment.traces[0]),
    ]
    if len(own.steps) > 1:
        lines = {
            wording.title(each.technique): [loss(step, by_rmse=assessment.by_rmse) for step in each.steps]
            for each in (own, baseline)
        }
        chart = by_step(
            model.layout.calendar.unit, "RMSE" if assessment.by_rmse else "MAE", list(lines.items())
        )
        blocks.append(Chart("Error by how far ahead", chart))
    return Section("Backtest", [*blocks, Text(_design(model, assessment), quiet=True)])


def intervals(model: ForecastModel, assessment: Assessment) -> Section:
    errors = assessment.standing(model.technique).errors
    (usual, wide), shortfall = errors.covered, max(a - b for a, b in zip(LEVELS, errors.covered, strict=True))
    held = (
        f"The 80% interval held {percent(usual, 0)} of the amounts, and the 95% interval {percent(wide, 0)}."
    )
    if shortfall > _TOLERANCE:
        answer = Answer(
            f"{held} They have been too narrow, so plan for larger misses than they show.", "warning"
        )
    elif usual > LEVELS[0] + _TOLERANCE:
        answer = Answer(f"{held} They err on the safe side.")
    else:
        answer = Answer(f"{held} That is close to what they promise.", "good")
    how = (
        f"This is measured on {count(errors.count, 'forecast')} in the backtest. Each interval took its width only"
        " from errors that were known before it was made. The model’s own intervals use all of those errors."
    )
    return Section("Intervals", [answer, Text(how, quiet=True)])


def replay(setup: SeriesSetup, model: ForecastModel, trace: Trace) -> list[Block]:
    """The backtest of one series, if it had one."""
    forecasts, calendar = trace.replay.values, model.layout.calendar
    if not len(forecasts):
        return [Text("This series is too short for a backtest.", quiet=True)]
    amounts = trace.amounts.values[-2 * len(forecasts) :]
    lines = [(ACTUAL, model.stop - len(amounts), amounts), (BACKTEST, model.stop - len(forecasts), forecasts)]
    return [
        Chart(
            f"Forecasts against what happened{f': {trace.name}' if setup.group else ''}",
            timeline(calendar, wording.amount_title(setup), lines),
            f"The line shows a new forecast every {wording.horizon(model)}.",
        )
    ]


def _answer(model: ForecastModel, assessment: Assessment, errors: Errors, gain: float | None) -> Answer:
    unit, mean = model.layout.calendar.unit, assessment.mean_amount
    share = f", or {percent(errors.mae / mean, 0)} of the mean amount" if mean and errors.mae else ""
    tested = len(assessment.standing(model.technique).steps)
    missed = (
        f"In the backtest, {wording.phrase(model.technique)} missed by {amount(errors.mae)} on average{share},"
        f" up to {count(tested, unit)} ahead."
    )
    if assessment.findings:
        return Answer(f"{missed} That cannot be trusted, since the indicators give the amount away.", "bad")
    if model.technique == BASELINE:
        beaten = assessment.standings[0].technique != BASELINE
        return Answer(f"{missed} {'Other methods did better' if beaten else 'No other method did better'}.")
    if not gain or gain <= 0:
        return Answer(f"{missed} That is no better than a seasonal naive forecast.", "warning")
    measure = "RMSE" if assessment.by_rmse else "error"
    better = f"{missed} Its {measure} is {percent(gain, 0)} less than a seasonal naive forecast’s."
    if assessment.origins < _FEW_ORIGINS:
        return Answer(
            f"{better} With only {count(assessment.origins, unit)} to test on, that may be luck.", "warning"
        )
    return Answer(better, "good")


def _honesty(model: ForecastModel, assessment: Assessment) -> str:
    sentences = []
    if assessment.picked:
        sentences.append("This method was picked on this same backtest, so its figures flatter it.")
    if (check := assessment.confirmation) and (
        gain := assessment.gain(check.errors, check.baseline)
    ) is not None:
        picked = f"Picking on the first half alone gives {wording.phrase(check.technique)}"
        side = f"{percent(abs(gain), 0)} {'less' if gain > 0 else 'more'}"
        later = f", which then had {side} error than seasonal naive in the second half"
        sentences.append(f"{picked}{later * (check.technique != BASELINE)}.")
    if model.technique == "nowcast":
        other = assessment.standing(model.usual_technique).errors.mae
        sentences.append(
            "The nowcast was given each period’s true indicators, so its figures hold only if you know them in time."
            f" Without them, {wording.phrase(model.usual_technique)} missed by {amount(other)}."
        )
    if (tested := len(assessment.standing(model.technique).steps)) < model.horizon:
        sentences.append(
            f"The history is too short to test forecasts beyond {count(tested, 'period')} ahead."
        )
    return " ".join(sentences) or "The method was chosen by you, and not by this backtest."


def _design(model: ForecastModel, assessment: Assessment) -> str:
    fits = min(assessment.refits, assessment.origins)
    return (
        f"A forecast was made before each of the last {count(assessment.origins, model.layout.calendar.unit)}"
        f"{', or fewer for a shorter series' * (len(model.series) > 1)}. Each method was fitted"
        f" {'once' if fits == 1 else f'afresh {fits} times'}, and took in the amounts that followed one by one."
        " Nothing later than a forecast informed its fit, orders, scale or filled gaps."
    )


def by_series(setup: SeriesSetup, model: ForecastModel, assessment: Assessment) -> Section:
    def figures(each: SeriesResult) -> tuple[float | None, float | None, float | None, float | None]:
        if not (each.errors and each.baseline):
            return None, None, None, None
        gain = assessment.gain(each.errors, each.baseline)
        return rounded(each.errors.mae), each.mase, gain, each.errors.covered[0]

    headings = [
        Heading(setup.group or ""),
        Heading(f"{model.layout.calendar.unit.capitalize()}s known", "integer"),
        Heading("MAE", "number"),
        Heading("MASE", "ratio", MASE),
        Heading(_GAIN, "percent"),
        Heading("Inside the 80% interval", "percent"),
    ]
    rows = [(each.name, each.periods, *figures(each)) for each in assessment.series]
    gains = [gain for *_, gain, _ in rows if gain is not None]
    answer = Answer(
        f"The model beat seasonal naive in {sum(gain > 0 for gain in gains):,} of the {len(gains):,} series that could"
        " be compared. One method serves them all, and the large ones weigh most in its choice."
    )
    return Section("Series by series", [answer, Grid(headings, rows[:LISTED], listed(model))])
