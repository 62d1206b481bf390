"""From a set-up and its rows to series, with an account of all that was decided on the way."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.finding import Finding
from dm_lib.core.table import Relation
from dm_lib.core.words import count, listing
from dm_lib.discover.forecasts import moments
from dm_lib.discover.forecasts.layout import Layout, infer
from dm_lib.discover.forecasts.moments import Indicator
from dm_lib.discover.forecasts.series import Gathered, Series, gather
from dm_lib.discover.forecasts.settings import SeriesSetup
from dm_lib.model.arrays import Array

FEWEST_PERIODS = 6
REPRODUCES = 0.999
"""The R² from which indicators are taken to be the amount itself, in parts or in other units."""
_SHOWN = 1500


class Prepared(Struct, frozen=True, kw_only=True):
    """Counts of periods are summed over the series."""

    layout: Layout
    rows: int
    series: int
    start: int
    stop: int
    partial: tuple[int, ...]
    undated: int
    strays: int
    blanks: int
    repeats: int
    """Rows beyond the first of their series and date."""
    periods: int
    gaps: int
    unknown: int
    scaled: int
    earlier: int
    short: int
    """Series with too few amounts for a backtest."""
    empty: int
    """Series with none, which are left out."""
    overall: Array
    """For the latest periods, the series' total, or their mean if each is a mean. NaN is unknown."""
    doubts: tuple[Finding, ...]


@dataclass(frozen=True)
class Study:
    layout: Layout
    gathered: Gathered
    series: tuple[Series, ...]
    """Those with an amount."""
    skipped: moments.Skipped
    doubts: tuple[Finding, ...]

    @property
    def longest(self) -> int:
        return max(map(_known, self.series), default=0)


def study(db: Db, rows: Relation, setup: SeriesSetup) -> Study:
    moments.check_roles(db, rows, setup)
    indicators = moments.indicators_of(db, rows, setup)
    skipped = moments.stage(db, rows, setup, indicators)
    layout = infer(db, setup, indicators)
    gathered = gather(db, layout)
    series = tuple(each for each in gathered.series if _known(each))
    found = Study(layout, gathered, series, skipped, _doubts(db, rows, setup, indicators))
    if found.longest < FEWEST_PERIODS:
        whose = "The longest series" if setup.group else "The series"
        raise UserError(
            f"{whose} has {count(found.longest, f'whole {layout.calendar.unit}')} with an amount, and a forecast"
            f" needs {FEWEST_PERIODS}. Load a longer history, or choose a shorter period or other columns."
        )
    if not setup.value and all(np.nanmin(each.values) == np.nanmax(each.values) == 1 for each in series):
        raise UserError(
            f"Every {layout.calendar.unit} has one row, so there is nothing to count. Choose an amount to forecast; "
            "if its column was read as text, correct the values that are no numbers."
        )
    return found


def account(db: Db, found: Study) -> Prepared:
    gathered, skipped = found.gathered, found.skipped
    rows, known, dates = db.row("SELECT sum(entries)::BIGINT, sum(known)::BIGINT, count(*) FROM moments")
    periods = sum(len(each.values) for each in found.series)
    start = max(gathered.start, gathered.stop - _SHOWN)
    latest = np.array([each.window(start, gathered.stop).values for each in found.series])
    present = np.count_nonzero(~np.isnan(latest), axis=0)
    shares = present if found.layout.combine == "mean" else 1
    return Prepared(
        layout=found.layout,
        rows=rows,
        series=len(found.series),
        start=gathered.start,
        stop=gathered.stop,
        partial=gathered.partial,
        undated=skipped.undated,
        strays=skipped.strays,
        blanks=rows - known,
        repeats=rows - dates,
        periods=periods,
        gaps=gathered.gaps,
        unknown=periods - sum(map(_known, found.series)),
        scaled=gathered.scaled,
        earlier=gathered.earlier,
        short=sum(_known(each) < FEWEST_PERIODS for each in found.series),
        empty=len(gathered.series) - len(found.series),
        overall=Array.of(np.nansum(latest, axis=0) / np.where(present, shares, np.nan)),
        doubts=found.doubts,
    )


def _known(series: Series) -> int:
    return int(np.count_nonzero(~np.isnan(series.values)))


def _doubts(
    db: Db, rows: Relation, setup: SeriesSetup, indicators: tuple[Indicator, ...]
) -> tuple[Finding, ...]:
    """A finding if the indicators add up to the amount, naming only those that it takes."""
    if not indicators or not setup.value:
        return ()
    columns = [moments.numbers(rows, each) for each in (Indicator(setup.value), *indicators)]
    chosen = ", ".join(f"{column} AS x{n}" for n, column in enumerate(columns))
    amount, *values = db.arrays(f"FROM (SELECT {chosen} FROM {rows.sql}) WHERE x0 IS NOT NULL LIMIT 20000")

    def reproduce(names: list[str]) -> bool:
        own = [value for value, each in zip(values, indicators, strict=True) if each.column in names]
        design = np.column_stack([np.ones(len(amount)), *own])
        whole = ~np.isnan(design).any(axis=1)
        design, target = design[whole], amount[whole]
        if len(target) < design.shape[1] + 5 or not target.std():
            return False
        design /= np.abs(design).max(axis=0) + 1e-300
        errors = target - design @ np.linalg.lstsq(design, target)[0]
        return bool(1 - errors.var() / target.var() >= REPRODUCES)

    needed = list(setup.indicators)
    if not reproduce(needed):
        return ()
    for name in setup.indicators:
        if reproduce(rest := [other for other in needed if other != name]):
            needed = rest
    return (
        Finding(
            code="indicators-reproduce-amount",
            severity="problem",
            aspect="timeliness",
            column=needed[0],
            message=f"“{setup.value}” can be worked out almost exactly from {listing(needed)}.",
            why="Such columns are usually the amount itself, in parts or in other units, and are known no"
            " sooner than it is. The nowcast’s accuracy then says nothing about the future.",
            remedy="Take them out of the indicators.",
        ),
    )
