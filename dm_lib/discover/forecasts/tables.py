"""Forecasts and histories as rows that people can take away."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.table import Column, ColumnType, Relation, unique_names
from dm_lib.discover.forecasts.assessment import Trace
from dm_lib.discover.forecasts.forecaster import LINES, ForecastModel
from dm_lib.discover.forecasts.settings import SeriesSetup

Cells = tuple[str, ColumnType, np.ndarray]


def forecast_rows(
    db: Db, setup: SeriesSetup, model: ForecastModel, outlook: np.ndarray, stop: int
) -> Relation:
    """A row for each series and each period from `stop` on."""
    steps = np.tile(np.arange(model.horizon), len(model.series))
    *figures, nowcast = outlook.transpose(1, 0, 2).reshape(len(LINES), -1)
    cells: list[Cells] = [
        ("periods_ahead", "integer", steps + 1),
        *((name, "number", values) for name, values in zip(LINES, figures, strict=False)),
        ("method", "text", np.where(nowcast, "nowcast", model.usual_technique)),
    ]
    return _rows(db, "forecasts", setup, model, [model.horizon] * len(model.series), stop + steps, cells)


def history_rows(db: Db, setup: SeriesSetup, model: ForecastModel, traces: Sequence[Trace]) -> Relation:
    """The latest amounts of each series, beside what the backtest forecast."""
    amounts = [trace.amounts.values for trace in traces]
    replays = [
        np.r_[np.full(len(a), np.nan), t.replay.values][-len(a) :]
        for a, t in zip(amounts, traces, strict=True)
    ]
    periods = np.concatenate([np.arange(model.stop - len(each), model.stop) for each in amounts])
    cells: list[Cells] = [
        ("actual", "number", np.concatenate(amounts)),
        ("backtest", "number", np.concatenate(replays)),
    ]
    return _rows(db, "histories", setup, model, list(map(len, amounts)), periods, cells)


def _rows(
    db: Db,
    name: str,
    setup: SeriesSetup,
    model: ForecastModel,
    lengths: Sequence[int],
    periods: np.ndarray,
    cells: Sequence[Cells],
) -> Relation:
    """The series' name and the period's start, under the user's column names, and then the cells."""
    calendar = model.layout.calendar
    starts = calendar.starts(periods).astype("datetime64[s]")
    keys: list[Cells] = [(setup.time, "timestamp" if calendar.unit == "hour" else "date", starts)]
    if setup.group:
        names = np.array([own.name for own in model.series], object)
        keys.insert(0, (setup.group, "text", np.repeat(names, lengths)))
    own = [title for title, _, _ in cells]
    titles = [*unique_names([title for title, _, _ in keys], own), *own]
    every = [*keys, *cells]
    columns = tuple(Column(title, kind) for title, (_, kind, _) in zip(titles, every, strict=True))
    db.register(name, pa.table({f"c{n}": pa.array(v, from_pandas=True) for n, (_, _, v) in enumerate(every)}))
    chosen = ", ".join(
        f"c{n}::{column.sql_type} AS {sql.name(column.name)}" for n, column in enumerate(columns)
    )
    return Relation(f"(SELECT {chosen} FROM {name})", columns)
