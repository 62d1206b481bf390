"""One column's statistics, from its value counts."""

import math
from collections.abc import Callable

import numpy as np
from msgspec import structs

from dm_lib.core.table import Column
from dm_lib.profile import bins, kinds, suspects
from dm_lib.profile.counts import Numbers, Texts
from dm_lib.profile.summary import ColumnProfile, Frequency, Histogram, Outliers, Quantile, Value

FREQUENT = 30
BINS = 30
SHARES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
_CHUNK = 65_536


def describe_numbers(column: Column, numbers: Numbers, rows: int) -> ColumnProfile:
    kind = kinds.number_kind(column.name, numbers)
    counted = structs.replace(_counted(column, numbers, rows, lambda value: value), kind=kind)
    if not len(numbers):
        return counted
    measured = kind in ("discrete", "continuous")
    real = suspects.without_codes(numbers) if measured else slice(0, len(numbers))
    ordinary = numbers[real][suspects.without_outliers(numbers[real])] if measured else numbers
    low, high = float(ordinary.values[0]), float(ordinary.values[-1])
    outlying = numbers[real].rows - ordinary.rows
    quantiles = dict(zip(SHARES, numbers.quantiles(SHARES), strict=True))
    mean, deviation, skew = _moments(numbers)
    return structs.replace(
        counted,
        mean=mean,
        median=quantiles[0.5],
        deviation=deviation,
        skew=skew,
        quantiles=tuple(Quantile(*pair) for pair in quantiles.items()),
        histogram=_histogram(ordinary, bins.round_edges(low, high, BINS, whole=numbers.whole)),
        placeholders=_outside(numbers, real, lambda value: value),
        outliers=Outliers(low, high, outlying) if outlying else None,
    )


def describe_dates(column: Column, dates: Numbers, rows: int) -> ColumnProfile:
    def text(microseconds: float) -> str:
        return bins.date_text(microseconds / 1e6, time=column.type == "timestamp")

    counted = _counted(column, dates, rows, text)
    if not len(dates):
        return counted
    real = suspects.without_date_codes(dates)
    seconds = Numbers(dates[real].values / 1e6, dates[real].counts)
    edges = bins.date_edges(seconds.values[0], seconds.values[-1], BINS)
    return structs.replace(
        counted, histogram=_histogram(seconds, edges), placeholders=_outside(dates, real, text)
    )


def describe_texts(column: Column, texts: Texts, rows: int) -> ColumnProfile:
    kind = kinds.text_kind(column.name, texts)
    placeholders = suspects.text_placeholders(texts.levels)
    order: tuple[str, ...] = ()
    if kind == "nominal" and texts.distinct <= FREQUENT:
        order = kinds.level_order([str(level.value) for level in texts.levels if level not in placeholders])
    mixed = kind == "nominal" and 0.8 * texts.rows <= texts.numbers < texts.rows
    return ColumnProfile(
        name=column.name,
        type=column.type,
        kind="ordinal" if order else kind,
        order=order,
        present=texts.rows,
        missing=rows - texts.rows,
        distinct=texts.distinct,
        minimum=texts.first,
        maximum=texts.last,
        mode=texts.levels[0].value if texts.levels else None,
        frequent=tuple(texts.levels[:FREQUENT]),
        placeholders=placeholders,
        spellings=suspects.spellings(texts.levels) if kind == "nominal" else (),
        strays=tuple(texts.strays) if mixed and not order else (),
        stray_rows=texts.rows - texts.numbers if mixed and not order else 0,
    )


def _counted(column: Column, numbers: Numbers, rows: int, show: Callable[[float], Value]) -> ColumnProfile:
    """What numbers and dates have in common."""
    frequent = tuple(
        Frequency(show(numbers.values[i].item()), int(numbers.counts[i])) for i in _commonest(numbers.counts)
    )
    return ColumnProfile(
        name=column.name,
        type=column.type,
        kind="date",
        present=numbers.rows,
        missing=rows - numbers.rows,
        infinite=numbers.infinite,
        distinct=len(numbers),
        minimum=show(numbers.values[0].item()) if frequent else None,
        maximum=show(numbers.values[-1].item()) if frequent else None,
        mode=frequent[0].value if frequent else None,
        frequent=frequent,
    )


def _commonest(counts: np.ndarray) -> list[int]:
    """The positions of the largest counts. The earliest wins a tie."""
    least = np.sort(counts)[-FREQUENT] if len(counts) > FREQUENT else 0
    chosen = [*np.flatnonzero(counts > least), *np.flatnonzero(counts == least)[:FREQUENT]]
    return sorted(chosen, key=lambda i: -counts[i])[:FREQUENT]


def _moments(numbers: Numbers) -> tuple[float, float | None, float | None]:
    """The mean, and the deviation and skew of a sample."""
    n = numbers.rows
    if len(numbers) == 1:
        return float(numbers.values[0]), 0.0 if n > 1 else None, None
    # Dividing by a power of two is exact, and keeps the cubes of huge values finite.
    scale = 2.0 ** (math.frexp(max(abs(float(numbers.values[i])) for i in (0, -1)))[1] - 1)
    chunks = [numbers[start : start + _CHUNK] for start in range(0, len(numbers), _CHUNK)]
    mean = math.fsum((chunk.values / scale * chunk.counts).sum() for chunk in chunks) / n
    squares = cubes = 0.0
    for chunk in chunks:
        distance = chunk.values / scale - mean
        weighted = distance * distance * chunk.counts
        squares += float(weighted.sum())
        cubes += float((weighted * distance).sum())
    deviation = math.sqrt(squares / (n - 1))
    skew = n / (n - 1) / (n - 2) * cubes / deviation**3 if n > 2 and deviation else None
    return mean * scale, deviation * scale if math.isfinite(deviation * scale) else None, skew


def _histogram(numbers: Numbers, edges: list[float]) -> Histogram:
    cuts = numbers.values.searchsorted(edges[1:-1])
    return Histogram(tuple(edges), tuple(int(part.sum()) for part in np.split(numbers.counts, cuts)))


def _outside(numbers: Numbers, kept: slice, show: Callable[[float], Value]) -> tuple[Frequency, ...]:
    ends = [*range(kept.start), *range(kept.stop, len(numbers))]
    return tuple(Frequency(show(numbers.values[i].item()), int(numbers.counts[i])) for i in ends)
