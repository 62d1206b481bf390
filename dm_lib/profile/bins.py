"""Histogram bins with edges that people would choose."""

import math
from datetime import datetime, timedelta

EPOCH = datetime(1970, 1, 1)
DAY = 86_400
MISSING = "(missing)"
OTHER = "(other)"


def round_edges(low: float, high: float, most: int, *, whole: bool = False) -> list[float]:
    """About `most` equal bins or fewer, 1, 2 or 5 times a power of ten wide. The last edge exceeds `high`."""
    # Bins narrower than the gaps between floats would have equal edges.
    least = max(high / most - low / most, max(abs(low), abs(high)) * 1e-12, 1e-300)
    if whole or low == high:
        least = max(least, 1)
    power = math.floor(math.log10(least))
    step = next(step for step in (1, 2, 5, 10) if step * 10.0**power >= least)
    width = step * 10.0**power
    edges = [float(f"{i * step}e{power}") for i in range(int(low // width) - 1, int(high // width) + 3)]
    start = max(i for i, edge in enumerate(edges) if edge <= low)
    end = min(i for i, edge in enumerate(edges) if edge > high)
    largest = math.nextafter(math.inf, 0)
    return [max(-largest, min(largest, edge)) for edge in edges[start : end + 1]]


def date_edges(low: float, high: float, most: int) -> list[float]:
    """Like `round_edges`, in seconds from 1970: whole hours, days, weeks, months or years."""
    for width in (60, 600, 3600, 6 * 3600, DAY, 7 * DAY):
        if high - low <= width * most and (width >= DAY or low % DAY or high % DAY):
            return [float(i * width) for i in range(int(low // width), int(high // width) + 2)]
    first, last = (12 * day.year + day.month - 1 for day in (moment(low), moment(high)))
    step = next(
        months for months in (1, 3, 6, 12, 24, 60, 120, 1200, 12_000) if last - first <= months * most
    )
    starts = range(first // step * step, last + 1, step)
    edges = [(datetime(max(m // 12, 1), m % 12 + 1, 1) - EPOCH).total_seconds() for m in starts]
    return [*edges, max(edges[-1] + step * 30.44 * DAY, high + 1)]


def moment(seconds: float) -> datetime:
    """The time at so many seconds from 1970, kept within the years 1 to 9999."""
    return EPOCH + timedelta(seconds=min(max(seconds, -62_135_596_800), 253_402_300_799))


def date_text(seconds: float, *, time: bool = False) -> str:
    return moment(seconds).isoformat(" ") if time else moment(seconds).date().isoformat()


def value_text(value: float) -> str:
    """A value of a column, to six digits or more. A year has no thousands separator."""
    if abs(value) < 10_000 or abs(value) >= 1e15:
        return f"{value:z.6g}"
    return f"{value:,.0f}" if abs(value) >= 100_000 else f"{value:,.6g}"
