"""Words that the sections on forecasts share."""

from dm_lib.core.words import count, number
from dm_lib.discover.forecasts.forecaster import ForecastModel
from dm_lib.discover.forecasts.settings import SeriesSetup, Technique

TECHNIQUES: dict[Technique, tuple[str, str]] = {
    "seasonal naive": ("Seasonal naive", "repeats the amount of one season before, or else the last one"),
    "exponential smoothing": ("Exponential smoothing", "follows a level, trend and season as they move"),
    "ARIMA": ("ARIMA", "carries recent changes and errors forward"),
    "regression": ("Regression", "weighs earlier amounts, a trend and the calendar"),
    "average": ("Average of three", "takes the mean of exponential smoothing, ARIMA and regression"),
    "nowcast": ("Nowcast", "adds the effects of the period’s own indicators to the average of three methods"),
}


def title(technique: Technique) -> str:
    return TECHNIQUES[technique][0]


def phrase(technique: Technique) -> str:
    """Its name within a sentence."""
    return {"average": "the average of three methods", "nowcast": "the nowcast"}.get(technique, technique)


def horizon(model: ForecastModel) -> str:
    """To follow “every” or “the next”: `14 days`, `month`."""
    return count(model.horizon, model.layout.calendar.unit).removeprefix("1 ")


def amount_title(setup: SeriesSetup) -> str:
    return "Rows" if setup.counts else setup.value or ""


def subject(setup: SeriesSetup) -> str:
    return "the number of rows" if setup.counts else f"“{setup.value}”"


def rounded(value: float) -> float:
    """Without the digits that mean nothing in a forecast."""
    return float(f"{value:.3g}") if abs(value) < 100 else float(round(value))


def amount(value: float) -> str:
    return number(rounded(value))
