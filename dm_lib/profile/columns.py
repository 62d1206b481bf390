"""One column's statistics, from its value counts."""

import math
from collections.abc import Iterable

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
    """A numeric or date column."""

    def value(i: int) -> Value:
        found = numbers.values[i].item()
        return bins.date_text(found / 1e6, time=column.type == "timestamp") if column.temporal else found

    def frequencies(places: Iterable[int]) -> tuple[Frequency, ...]:
        return tuple(Frequency(value(i), int(numbers.counts[i])) for i in places)

    counted = ColumnProfile(
        name=column.name,
        type=column.type,
        kind="date" if column.temporal else kinds.number_kind(column.name, numbers),
        present=numbers.rows,
        missing=rows - numbers.rows,
        infinite=numbers.infinite,
        distinct=len(numbers),
    )
    if not len(numbers):
        return counted
    real, kept = (slice(0, len(numbers)), numbers) if counted.kind == "identifier" else sift(column, numbers)
    outlying = numbers[real].rows - kept.rows
    frequent = frequencies(_commonest(numbers.counts))
    counted = structs.replace(
        counted,
        minimum=value(0),
        maximum=value(-1),
        mode=frequent[0].value,
        frequent=frequent,
        histogram=histogram(column, kept, BINS),
        placeholders=frequencies([*range(real.start), *range(real.stop, len(numbers))]),
        outliers=Outliers(float(kept.values[0]), float(kept.values[-1]), outlying) if outlying else None,
    )
    if column.temporal:
        return counted
    quantiles = tuple(map(Quantile, SHARES, numbers.quantiles(SHARES)))
    mean, deviation, skew = _moments(numbers)
    median = quantiles[SHARES.index(0.5)].value
    return structs.replace(
        counted, mean=mean, median=median, deviation=deviation, skew=skew, quantiles=quantiles
    )


def sift(column: Column, numbers: Numbers) -> tuple[slice, Numbers]:
    """Which values are not placeholders, and those of them that are not outliers either."""
    if column.temporal:
        real = suspects.without_date_codes(numbers)
        return real, numbers[real]
    real = suspects.without_codes(numbers)
    with np.errstate(over="ignore", invalid="ignore"):
        return real, numbers[real][suspects.without_outliers(numbers[real])]


def histogram(column: Column, numbers: Numbers, most: int) -> Histogram:
    values = numbers.values / 1e6 if column.temporal else numbers.values
    low, high = float(values[0]), float(values[-1])
    if column.temporal:
        edges = bins.date_edges(low, high, most)
    else:
        edges = bins.round_edges(low, high, most, whole=numbers.whole)
    parts = np.split(numbers.counts, values.searchsorted(edges[1:-1]))
    return Histogram(tuple(edges), tuple(int(part.sum()) for part in parts))


def describe_texts(column: Column, texts: Texts, rows: int) -> ColumnProfile:
    kind = kinds.text_kind(column.name, texts)
    placeholders = suspects.text_placeholders(texts.levels)
    order: tuple[str, ...] = ()
    if kind == "nominal" and texts.distinct <= FREQUENT:
        order = kinds.level_order([str(level.value) for level in texts.levels if level not in placeholders])
    mixed = kind == "nominal" and texts.damaged and not order and not kinds.is_code(column.name)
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
        strays=tuple(texts.strays) if mixed else (),
        stray_rows=texts.rows - texts.numbers if mixed else 0,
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
