"""The goal of forecasting and nowcasting."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from dm_lib.core import sql
from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError
from dm_lib.core.params import Param, Settings
from dm_lib.core.progress import Progress
from dm_lib.core.table import Table
from dm_lib.core.words import count
from dm_lib.discover.forecasts.assessment import BASELINE, Assessment, Trace
from dm_lib.discover.forecasts.checking import Compared, compare
from dm_lib.discover.forecasts.forecaster import ForecastModel
from dm_lib.discover.forecasts.guessing import amount_column, date_column
from dm_lib.discover.forecasts.later import Amounts, read_later
from dm_lib.discover.forecasts.preparing import Prepared, account, study
from dm_lib.discover.forecasts.settings import ForecastMethod, SeriesSetup
from dm_lib.model.arrays import Array
from dm_lib.project.goals.goal import Checked, Described, Fit, Goal, Kept, Measure, Mined, Output, View
from dm_lib.report.goals.forecasts import monitoring, outlook, trust, wording
from dm_lib.report.goals.forecasts.preparation import preparation
from dm_lib.report.section import Block, Section

Forecast = Mined[SeriesSetup, ForecastMethod, ForecastModel, Assessment]

GAIN = Measure(
    "Gain over seasonal naive",
    "The share of that forecast’s error that is saved in the backtest.",
    True,
    0.1,
    True,
)
MASE = Measure("MASE", outlook.MASE, False, 1.0)
MAE = Measure("MAE", "The mean size of an error in the backtest, in the amount’s own units.", False, 100.0)
RMSE = Measure("RMSE", "The root of the mean squared error in the backtest.", False, 100.0)
COVERAGE = Measure(
    "Coverage of the 80% interval", "The share of the backtest’s amounts inside it.", True, 0.7, True
)
HISTORY = "History and backtest"


class OneSeries(Settings, frozen=True):
    series: Annotated[str, Param("Series", "The largest come first.", pick="option")]


class Forecasts(Goal[SeriesSetup, Prepared, ForecastMethod, ForecastModel, Assessment, Compared]):
    key = "forecasts"
    title = "Forecast a series"
    question = "What will an amount be in the coming periods, and how sure is that?"
    scoring = (
        "Give dated rows, with any newer amounts and any indicators of the periods ahead, and get the next periods’"
        " forecasts with their intervals."
    )
    measures = (GAIN, MASE, MAE, RMSE, COVERAGE)
    setup, method, prepared = SeriesSetup, ForecastMethod, Prepared
    model, assessment, figures = ForecastModel, Assessment, Compared

    def suggest(self, table: Described, given: Mapping[str, Any]) -> SeriesSetup:
        time = given.get("time") or date_column(table.columns)
        taken = [time, given.get("group", ""), *given.get("indicators", ())]
        return SeriesSetup(time, amount_column(table.columns, taken))

    def prepare(self, db: Db, rows: Table, setup: SeriesSetup, progress: Progress) -> Prepared:
        return account(db, study(db, rows, setup))

    def preparation(self, setup: SeriesSetup, prepared: Prepared) -> Section:
        return preparation(setup, prepared)

    def fit(
        self,
        db: Db,
        rows: Table,
        setup: SeriesSetup,
        method: ForecastMethod,
        folder: Path,
        progress: Progress,
    ) -> Fit[ForecastModel, Assessment]:
        from dm_lib.discover.forecasts.tables import forecast_rows, history_rows
        from dm_lib.discover.forecasts.train import train

        model, assessment, traces = train(study(db, rows, setup), method, progress)
        ahead = forecast_rows(db, setup, model, assessment.outlook.values, model.stop)
        past = history_rows(db, setup, model, traces)
        tables = {
            "Forecast": Kept(
                Table.write(db, ahead.query, folder / "ahead.parquet", ahead.columns), private=False
            ),
            HISTORY: Kept(Table.write(db, past.query, folder / "past.parquet", past.columns)),
        }
        own = assessment.standing(model.technique)
        measures = {
            GAIN.name: assessment.gain(own.errors, assessment.standing(BASELINE).errors),
            MASE.name: own.mase,
            MAE.name: own.errors.mae,
            RMSE.name: own.errors.rmse,
            COVERAGE.name: own.errors.covered[0],
        }
        title = f"{wording.title(model.technique)}, {count(model.horizon, model.layout.calendar.unit)} ahead"
        return Fit(title, model, assessment, measures, tables)

    def inputs(self, mined: Forecast) -> Sequence[str]:
        return [name for name in (mined.setup.time, mined.setup.group) if name]

    def modeling(self, mined: Forecast) -> Sequence[Section]:
        model, assessment = mined.model, mined.assessment
        return [outlook.forecast(mined.setup, model, assessment), outlook.methods(model, assessment)]

    def evaluation(self, mined: Forecast) -> Sequence[Section]:
        model, assessment = mined.model, mined.assessment
        each = [trust.by_series(mined.setup, model, assessment)] if len(model.series) > 1 else []
        return [trust.backtest(mined.setup, model, assessment), trust.intervals(model, assessment), *each]

    def views(self, mined: Forecast) -> Sequence[View[Any]]:
        names = [each.name for each in mined.model.series]

        def show(chosen: OneSeries) -> list[Block]:
            trace, lines = (
                _trace(mined, chosen.series),
                mined.assessment.outlook.values[names.index(chosen.series)],
            )
            return [
                *outlook.one_series(mined.setup, mined.model, trace, lines),
                *trust.replay(mined.setup, mined.model, trace),
            ]

        view = View("One series", OneSeries(names[0]), show, {"series": names}, private=True)
        return [view] if len(names) > 1 else []

    def score(self, db: Db, mined: Forecast, rows: Table, folder: Path, progress: Progress) -> Output:
        from dm_lib.discover.forecasts.tables import forecast_rows

        model, calendar = mined.model, mined.model.layout.calendar
        later = read_later(db, rows, mined.setup, model, mined.carried(Amounts))
        lines = model.outlook(later.series)
        newer = count(len(later.known), f"newer {calendar.unit}")
        basis = (
            f"after taking in {newer}" if later.stop > model.stop else "since the rows hold no newer amounts"
        )
        remarks = [f"The forecasts start at {calendar.label(later.stop)}, {basis}.", *later.remarks]
        if model.technique == "nowcast" and not lines[:, -1].all():
            remarks.append(outlook.fallback(model, lines))
        return Output(forecast_rows(db, mined.setup, model, lines, later.stop), False, tuple(remarks))

    def check(
        self, db: Db, mined: Forecast, rows: Table, folder: Path, progress: Progress
    ) -> Checked[Compared]:
        setup = mined.setup
        if setup.value and not setup.counts and not rows.find(setup.value):
            raise UserError(
                f"The batch has no “{setup.value}” to hold the forecasts against. Add that column."
            )
        later = read_later(db, rows, setup, mined.model, mined.carried(Amounts))
        verdict, figures = compare(mined.model, later)
        sound = later.stop > later.start and verdict.level != "fix the feed"
        return Checked(verdict, figures, later.amounts if sound else None)

    def batch(self, mined: Forecast, figures: Compared) -> Sequence[Block]:
        return monitoring.batch(mined.setup, mined.model, mined.assessment, figures)

    def trend(self, mined: Forecast, batches: Sequence[tuple[str, Compared]]) -> Sequence[Block]:
        return monitoring.trend(mined.model, mined.assessment, batches)


def _trace(mined: Forecast, name: str) -> Trace:
    table = mined.table(HISTORY)
    group, time, *figures = map(sql.name, table.names)
    with connect() as db:
        query = f"SELECT {', '.join(figures)} FROM {table.sql} WHERE {group} = {sql.literal(name)} ORDER BY {time}"
        amounts, replay = db.arrays(query)
    return Trace(name, Array.of(amounts), Array.of(replay[np.cumsum(~np.isnan(replay)) > 0]))


GOAL = Forecasts()
