"""Later amounts against the forecasts that were made before them."""

from collections.abc import Sequence

from dm_lib.core.words import percent
from dm_lib.discover.forecasts.assessment import Assessment, Errors
from dm_lib.discover.forecasts.checking import Compared
from dm_lib.discover.forecasts.forecaster import ForecastModel
from dm_lib.discover.forecasts.settings import SeriesSetup
from dm_lib.report.goals.forecasts.charts import ACTUAL, FORECAST, timeline
from dm_lib.report.goals.forecasts.outlook import BANDS
from dm_lib.report.goals.forecasts.wording import amount, amount_title, horizon, rounded
from dm_lib.report.section import Block, Chart, Figure, Figures, Grid, Heading, Text

_BIAS = "The mean of the amount less its forecast: above zero if the forecasts ran low."
_HEADINGS = (
    Heading("MAE", "number"),
    Heading("Bias", "number", _BIAS),
    Heading("Inside the 95% interval", "percent"),
)


def batch(
    setup: SeriesSetup, model: ForecastModel, assessment: Assessment, compared: Compared
) -> list[Block]:
    remarks: list[Block] = [Text(remark, quiet=True) for remark in compared.remarks]
    if not compared.worst:
        return remarks
    calendar, errors, (amounts, points, *_) = model.layout.calendar, compared.errors, compared.drawn.values
    figures = [
        Figure("MAE", amount(errors.mae), "The mean size of an error in this batch."),
        Figure("MAE in the backtest", amount(assessment.standing(model.technique).errors.mae)),
        Figure("Bias", amount(compared.bias), _BIAS),
        Figure("Inside the 80% interval", percent(errors.covered[0], 0)),
        Figure("Inside the 95% interval", percent(errors.covered[1], 0)),
    ]
    first = compared.stop - len(amounts)
    lines = [(ACTUAL, first, amounts), (FORECAST, first, points)]
    whose = f": {compared.worst[0].name}, with the largest errors" if setup.group else ""
    again = f" After every {horizon(model)}, it took in the amounts and forecast again."
    blocks: list[Block] = [
        Figures(figures),
        Chart(
            f"Forecasts against what happened{whose}",
            timeline(calendar, amount_title(setup), lines, compared.drawn.values[2:6]),
            f"The model saw no amount before it had forecast it.{again * (len(amounts) > model.horizon)} {BANDS}",
        ),
    ]
    if setup.group:
        rows = [(each.name, *_cells(each.errors, each.bias)) for each in compared.worst]
        blocks.append(Grid([Heading(setup.group), *_HEADINGS], rows, "The series with the largest errors"))
    return [*blocks, *remarks]


def trend(
    model: ForecastModel, assessment: Assessment, batches: Sequence[tuple[str, Compared]]
) -> list[Block]:
    label = model.layout.calendar.label
    rows: list[Sequence[object]] = [
        ("Backtest", "", *_cells(assessment.standing(model.technique).errors, None))
    ]
    rows += [
        (name, f"{label(each.start)} to {label(each.stop - 1)}", *_cells(each.errors, each.bias))
        for name, each in batches
        if each.worst
    ]
    return [Grid([Heading("Batch"), Heading("Periods"), *_HEADINGS], rows, "Accuracy, batch by batch")]


def _cells(errors: Errors, bias: float | None) -> tuple[float | None, ...]:
    return rounded(errors.mae), bias and rounded(bias), errors.covered[1]
