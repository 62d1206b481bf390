"""What the user chooses: which series to forecast, and how."""

from typing import Annotated, Literal

from dm_lib.core.params import Param, Settings

Technique = Literal["seasonal naive", "exponential smoothing", "ARIMA", "regression", "average", "nowcast"]

MOST_STEPS = 400


class SeriesSetup(Settings, frozen=True):
    time: Annotated[
        str, Param("Date", "Dates, times, months such as 1949-01, quarters or years.", pick="column")
    ]
    value: Annotated[
        str | None, Param("Amount to forecast", "With none, rows are counted.", pick="numeric column")
    ] = None
    group: Annotated[
        str | None, Param("One series for each", "A shop, product or country, say.", pick="column")
    ] = None
    indicators: Annotated[
        tuple[str, ...],
        Param(
            "Indicators",
            "Only columns that you will know before the period’s amount, such as holidays or planned prices.",
            pick="column",
        ),
    ] = ()
    period: Annotated[
        Literal["auto", "hour", "day", "weekday", "week", "month", "quarter", "year"],
        Param("Period", "The length of one step. “auto” follows the dates; “weekday” is Monday to Friday."),
    ] = "auto"
    combine: Annotated[
        Literal["auto", "sum", "mean", "count"],
        Param(
            "Rows in one period",
            "“auto” adds them up, but averages a date that is repeated in a table with one row for each.",
            advanced=True,
        ),
    ] = "auto"
    gaps: Annotated[
        Literal["auto", "zero", "unknown"],
        Param(
            "A period with no rows",
            "“auto” takes it as zero among transactions, and as unknown among regular readings.",
            advanced=True,
        ),
    ] = "auto"

    @property
    def counts(self) -> bool:
        return self.value is None or self.combine == "count"


class ForecastMethod(Settings, frozen=True):
    horizon: Annotated[
        int | None,
        Param("Periods ahead", "Left empty, it suits the period: 14 days, say.", low=1, high=MOST_STEPS),
    ] = None
    technique: Annotated[
        Literal["best", Technique],
        Param("Method", "All are compared. “best” keeps the one that does best in the backtest."),
    ] = "best"
    season: Annotated[
        int | None,
        Param(
            "Season",
            "Periods in one cycle, or 1 for none. Left empty, it follows the calendar: 12 for months, say.",
            low=1,
            high=366,
            advanced=True,
        ),
    ] = None
