"""A later file, read as the model's own history was, and lined up with the model's series."""

from dataclasses import dataclass

import numpy as np

from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.table import Relation, fold
from dm_lib.core.words import count, listing, series
from dm_lib.discover.forecasts import moments
from dm_lib.discover.forecasts.forecaster import ForecastModel
from dm_lib.discover.forecasts.series import MOST_PERIODS, Gathered, Series, gather
from dm_lib.discover.forecasts.settings import SeriesSetup


@dataclass(frozen=True)
class Later:
    """One series for each of the model's, from where it stopped. New amounts span `start` to just before `stop`."""

    series: tuple[Series, ...]
    start: int
    stop: int
    unreadable: float
    """The share of the amounts given that are no numbers."""
    remarks: tuple[str, ...]


def read_later(db: Db, rows: Relation, setup: SeriesSetup, model: ForecastModel) -> Later:
    """Periods that the model has seen are passed over, and any between those and the file are unknown."""
    layout, label = model.layout, model.layout.calendar.label
    skipped = moments.stage(db, rows, setup, layout.indicators)
    _respell(db, model)
    unmatched = [name for (name,) in db.rows("SELECT DISTINCT series FROM unmatched ORDER BY 1")]
    if not db.value("SELECT count(*) FROM moments"):
        raise UserError(
            f"The model knows none of these values of “{setup.group}”: {listing(unmatched)}."
            " Check the file, or fit a model on rows that have them."
        )
    found = gather(db, layout)
    fresh = found.stop > max(found.start, model.stop)
    start, stop = (max(found.start, model.stop), found.stop) if fresh else (model.stop, model.stop)
    if stop - model.stop > MOST_PERIODS:
        raise UserError(
            f"The file runs to {label(stop - 1)}, over {MOST_PERIODS:,} periods after the model’s last,"
            f" {label(model.stop - 1)}. Check its dates, or fit a new model."
        )
    given = {each.name: each for each in found.series}
    nothing = Series("", stop, np.empty(0), np.empty((0, len(layout.indicators))))
    lined = [_lined(given.get(own.name, nothing), model, start, stop) for own in model.series]
    absent = [own.name for own in model.series if fresh and own.name not in given]
    unread, amounts = _unreadable(db, rows, setup)
    remarks = [
        *_on_periods(model, found, start),
        *[
            f"{count(n, 'row')} with no usable date left out."
            for n in [skipped.undated + skipped.strays]
            if n
        ],
        *[f"{count(unread, 'value')} of “{setup.value}” could not be read as a number."] * bool(unread),
        *[f"Left out, since the model has no series for them: {listing(unmatched)}."] * bool(unmatched),
        *[f"With no rows, and so taken as {'zero' if layout.zero_gaps else 'unknown'}: {listing(absent)}."]
        * bool(absent),
    ]
    return Later(tuple(lined), start, stop, unread / max(amounts, 1), tuple(remarks))


def _respell(db: Db, model: ForecastModel) -> None:
    """Give the series the model's spellings, and move the rows of any others to `unmatched`."""
    import pyarrow as pa

    exact = {own.name for own in model.series}
    folded = {fold(own.name): own.name for own in reversed(model.series)}
    given = [name for (name,) in db.rows("SELECT DISTINCT series FROM moments")]
    own = [name if name in exact else folded.get(fold(name)) for name in given]
    db.register("spellings", pa.table({"series": given, "own": pa.array(own, pa.string())}))
    db.run("CREATE OR REPLACE TEMP TABLE unmatched AS SELECT series FROM spellings WHERE own IS NULL")
    db.run(
        "CREATE OR REPLACE TEMP TABLE moments AS SELECT moments.* REPLACE (own AS series)"
        " FROM moments JOIN spellings USING (series) WHERE own IS NOT NULL"
    )


def _lined(given: Series, model: ForecastModel, start: int, stop: int) -> Series:
    lined = given.since(model.stop, stop)
    if model.layout.zero_gaps:  # the file covers these periods, though this series' rows begin later
        lined.values[start - model.stop : max(given.first - model.stop, 0)] = 0
    return lined


def _unreadable(db: Db, rows: Relation, setup: SeriesSetup) -> tuple[int, int]:
    """How many amounts are no numbers, and how many there are."""
    column = rows.find(setup.value) if setup.value and not setup.counts else None
    if not column:
        return 0, 0
    number = moments.numbers(rows, moments.Indicator(column.name))
    given, read = db.row(f"SELECT count({column.sql}), count({number}) FROM {rows.sql}")
    return given - read, given


def _on_periods(model: ForecastModel, found: Gathered, start: int) -> list[str]:
    calendar, remarks = model.layout.calendar, []
    if partial := [calendar.label(period) for period in found.partial if period >= model.stop]:
        remarks.append(f"Left out as incomplete: {series(partial)}.")
    if start > model.stop:
        remarks.append(
            f"No amounts were given for the {count(start - model.stop, calendar.unit)} after"
            f" {calendar.label(model.stop - 1)}, so the intervals are wider. Include them for better forecasts."
        )
    return remarks
