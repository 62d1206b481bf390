"""A later file, read as the model's own history was, and lined up with the model's series."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.table import Relation, fold
from dm_lib.core.words import count, listing, series
from dm_lib.discover.forecasts import moments
from dm_lib.discover.forecasts.forecaster import ForecastModel
from dm_lib.discover.forecasts.series import MOST_PERIODS, Gathered, Series, gather
from dm_lib.discover.forecasts.settings import SeriesSetup
from dm_lib.model.arrays import Array


class Amounts(Struct, frozen=True):
    """One batch, from period `start`: by series and period, the amount and then each indicator. NaN is unknown."""

    start: int
    cells: Array


@dataclass(frozen=True)
class Later:
    """One series for each of the model's, from where it stopped. The file's span `start` to just before `stop`."""

    series: tuple[Series, ...]
    start: int
    stop: int
    unreadable: float
    """The share of the amounts given that are no numbers."""
    absent: tuple[str, ...]
    """The model's series for which the file has no rows."""
    remarks: tuple[str, ...]

    @property
    def known(self) -> np.ndarray:
        """The periods for which any series has an amount."""
        some = ~np.isnan([each.values for each in self.series]).all(axis=0)
        return np.flatnonzero(some) + self.series[0].first

    @property
    def amounts(self) -> Amounts:
        own = (each.window(self.start, self.stop) for each in self.series)
        return Amounts(self.start, Array.of([np.column_stack([s.values, s.indicators]) for s in own]))


def read_later(
    db: Db, rows: Relation, setup: SeriesSetup, model: ForecastModel, earlier: Iterable[Amounts] = ()
) -> Later:
    """Periods that the model has seen are passed over.

    Those between them and the file come from the first of the `earlier` batches that has them, or are unknown.
    """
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
    start = max(found.start, model.stop)
    fresh = found.stop > start
    if fresh and found.stop - model.stop > MOST_PERIODS:
        raise UserError(
            f"The file runs to {label(found.stop - 1)}, over {MOST_PERIODS:,} periods after the model’s last,"
            f" {label(model.stop - 1)}. Check its dates, or fit a new model."
        )
    between = _carried(model, start, earlier)
    start, stop = (start, found.stop) if fresh else (model.stop + between.shape[1],) * 2
    given = {each.name: each for each in found.series}
    nothing = Series("", stop, np.empty(0), np.empty((0, len(layout.indicators))))
    lined = [
        _lined(given.get(own.name, nothing), cells, model, start, stop)
        for own, cells in zip(model.series, between, strict=True)
    ]
    absent = tuple(own.name for own in model.series if fresh and own.name not in given)
    unread, amounts = _unreadable(db, rows, setup)
    remarks = [
        *_on_periods(model, found, start, between),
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
    return Later(tuple(lined), start, stop, unread / max(amounts, 1), absent, tuple(remarks))


def _carried(model: ForecastModel, before: int, earlier: Iterable[Amounts]) -> np.ndarray:
    """Cells like those of `Amounts`, from where the model stopped to the last earlier amount before a period."""
    cells = np.empty((len(model.series), 0, 1 + len(model.layout.indicators)))
    for batch in earlier if before > model.stop else ():
        if batch.start < before:
            own, first = batch.cells.values[:, : before - batch.start], batch.start - model.stop
            if (lacking := first + own.shape[1] - cells.shape[1]) > 0:
                cells = np.pad(cells, ((0, 0), (0, lacking), (0, 0)), constant_values=np.nan)
            place = cells[:, first : first + own.shape[1]]
            np.copyto(place, own, where=np.isnan(place[..., :1]))
    return cells


def _respell(db: Db, model: ForecastModel) -> None:
    """Give the series the model's spellings, and move the rows of any others to `unmatched`."""
    import pyarrow as pa

    folded = {fold(own.name): own.name for own in model.series}
    given = [name for (name,) in db.rows("SELECT DISTINCT series FROM moments")]
    own = [folded.get(fold(name)) for name in given]
    db.register("spellings", pa.table({"series": given, "own": pa.array(own, pa.string())}))
    db.run("CREATE OR REPLACE TEMP TABLE unmatched AS SELECT series FROM spellings WHERE own IS NULL")
    db.run(
        "CREATE OR REPLACE TEMP TABLE moments AS SELECT moments.* REPLACE (own AS series)"
        " FROM moments JOIN spellings USING (series) WHERE own IS NOT NULL"
    )


def _lined(given: Series, carried: np.ndarray, model: ForecastModel, start: int, stop: int) -> Series:
    lined = given.since(model.stop, stop)
    lined.values[: len(carried)], lined.indicators[: len(carried)] = carried[:, 0], carried[:, 1:]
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


def _on_periods(model: ForecastModel, found: Gathered, start: int, carried: np.ndarray) -> list[str]:
    calendar, remarks = model.layout.calendar, []
    if partial := [calendar.label(period) for period in found.partial if period >= model.stop]:
        remarks.append(f"Left out as incomplete: {series(partial)}.")
    if taken := int((~np.isnan(carried[..., 0])).any(axis=0).sum()):
        remarks.append(f"Earlier batches gave the amounts of {count(taken, calendar.unit)}.")
    if unknown := start - model.stop - taken:
        remarks.append(
            f"No amounts were given for {count(unknown, calendar.unit)} between {calendar.label(model.stop - 1)}"
            f" and {calendar.label(start)}, so the intervals are wider. Include them for better forecasts."
        )
    return remarks
