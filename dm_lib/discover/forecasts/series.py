"""`moments` as evenly spaced series, in which NaN is an unknown amount."""

from dataclasses import dataclass

import numpy as np

from dm_lib.core.db import Db
from dm_lib.discover.forecasts.layout import Layout
from dm_lib.discover.forecasts.periods import DAY, MONDAY

MOST_PERIODS = 10_000
"""Earlier periods are left out: no method looks so far back."""
ENOUGH_READINGS = 0.75
"""The share of a period's readings from which its total is scaled up. With fewer it is unknown."""


@dataclass(frozen=True)
class Series:
    """`values[0]` is that of period `first`. `indicators` has a row for each period, and may run on further."""

    name: str
    first: int
    values: np.ndarray
    indicators: np.ndarray

    def window(self, start: int, stop: int) -> "Series":
        """The periods from `start` to just before `stop`, with unknown ones where the series has none."""
        offset, length = start - self.first, stop - start
        return Series(
            self.name, start, _cut(self.values, offset, length), _cut(self.indicators, offset, length)
        )

    def since(self, start: int, stop: int) -> "Series":
        """Like `window`, but the indicators run on as far as they are known."""
        indicators = self.window(start, max(stop, self.first + len(self.indicators))).indicators
        return Series(self.name, start, self.window(start, stop).values, indicators)

    @property
    def stop(self) -> int:
        return self.first + len(self.values)


@dataclass(frozen=True)
class Gathered:
    """The series, largest first. Amounts span the periods from `start` to just before `stop`."""

    series: tuple[Series, ...]
    start: int
    stop: int
    partial: tuple[int, ...]
    """The first or last period, or both, if left out as incomplete."""
    gaps: int
    scaled: int
    earlier: int
    """The periods beyond `MOST_PERIODS`."""


def gather(db: Db, layout: Layout) -> Gathered:
    """Each series runs from its own first rows to the last period for which any has an amount."""
    start, stop, partial = _span(db, layout)
    earlier = max(0, stop - start - MOST_PERIODS)
    start += earlier
    names = [name for (name,) in db.rows("SELECT DISTINCT series FROM moments ORDER BY 1")]
    number, period, amount, readings, *columns = db.arrays(_cells(layout, start, stop + MOST_PERIODS))
    scaled = _scale_up(layout, period, amount, readings) & (period < stop)
    indicators = np.column_stack(columns) if columns else np.empty((len(period), 0))
    found, gaps = [], 0
    for own in np.split(np.arange(len(number)), np.flatnonzero(np.diff(number)) + 1) if len(number) else ():
        first = min(int(period[own[0]]), stop)
        places, past = period[own] - first, period[own] < stop
        values = np.full(stop - first, 0.0 if layout.zero_gaps else np.nan)
        values[places[past]] = amount[own[past]]
        known = np.full((max(len(values), places[-1] + 1), len(columns)), np.nan)
        known[places] = indicators[own]
        gaps += len(values) - int(past.sum())
        found.append(Series(names[number[own[0]]], first, values, known))
    found.sort(key=lambda series: -np.nansum(np.abs(series.values)))
    return Gathered(tuple(found), start, stop, partial, gaps, int(scaled.sum()), earlier)


def _span(db: Db, layout: Layout) -> tuple[int, int, tuple[int, ...]]:
    calendar = layout.calendar
    query = (
        f"SELECT a, b, {calendar.number('a')}, {calendar.number('b')}"
        " FROM (SELECT min(second) AS a, max(second) AS b FROM moments"
    )
    first, last, start, end = db.row(f"{query} WHERE known > 0)")
    if first is None:  # a file of indicators alone
        start = db.row(f"{query})")[2]
        return start, start, ()
    while (first // DAY - 1 - MONDAY) % 7 in layout.idle:
        first -= DAY
    while (last // DAY + 1 - MONDAY) % 7 in layout.idle:
        last += DAY
    late = layout.opens is not None and first - int(calendar.starts(start)) > layout.opens
    early = layout.closes is not None and int(calendar.ends(end)) - last > layout.closes
    partial = {period for period, cut in ((start, late), (end, early)) if cut}
    return start + late, max(start + late, end + 1 - early), tuple(sorted(partial))


def _cells(layout: Layout, start: int, stop: int) -> str:
    if layout.averages_repeats:
        amount = f"{'favg' if layout.combine == 'mean' else 'fsum'}(total / nullif(known, 0))"
    else:
        amount = "fsum(total) / nullif(sum(known), 0)" if layout.combine == "mean" else "fsum(total)"
    means = "".join(f", favg(x{n})" for n in range(len(layout.indicators)))
    names = "SELECT series, row_number() OVER (ORDER BY series) - 1 AS n FROM moments GROUP BY series"
    return (
        f"SELECT n, {layout.calendar.number('second')} AS period, {amount}, count(total){means}"
        f" FROM moments JOIN ({names}) USING (series) WHERE period >= {start} AND period < {stop}"
        " GROUP BY 1, 2 ORDER BY 1, 2"
    )


def _scale_up(layout: Layout, period: np.ndarray, amount: np.ndarray, readings: np.ndarray) -> np.ndarray:
    """Make up, in place, for readings that a period's total lacks. Gives the periods that were scaled."""
    if not layout.step:
        return np.zeros(len(period), bool)
    share = readings / np.rint((layout.calendar.ends(period) - layout.calendar.starts(period)) / layout.step)
    amount /= np.where(share >= ENOUGH_READINGS, np.minimum(share, 1), np.nan)
    return np.asarray((share >= ENOUGH_READINGS) & (share < 1))


def _cut(values: np.ndarray, offset: int, length: int) -> np.ndarray:
    piece = np.full((length, *values.shape[1:]), np.nan)
    low, high = max(offset, 0), min(offset + length, len(values))
    if low < high:
        piece[low - offset : high - offset] = values[low:high]
    return piece
