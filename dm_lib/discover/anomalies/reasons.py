"""The values that make a row unusual, in the table's own words."""

from collections.abc import Iterator

import numpy as np

from dm_lib.core.words import percent
from dm_lib.discover.anomalies.detector import Detector
from dm_lib.discover.axes import Amount, Category

MOST_REASONS = 3
NOTABLE = 2.0  # standard deviations
_EXTREME = 3.0


def reasons(detector: Detector, cells: np.ndarray) -> list[str]:
    """For each row, up to three values, the oddest first."""
    axes, said = detector.space.axes, [list[str]() for _ in cells]
    for turn, found in enumerate(oddest(detector, cells)):
        for row, (place, oddness, alone, expected) in enumerate(
            zip(*(f.tolist() for f in found), strict=True)
        ):
            if oddness >= NOTABLE or (turn == 0 and oddness > 0):
                axis, value = axes[place], cells[row, place]
                words = (
                    _level(axis, int(value))
                    if isinstance(axis, Category)
                    else _amount(axis, value, alone, expected)
                )
                said[row].append(f"{axis.column.name} {words}")
    return ["; ".join(each) for each in said]


def oddest(detector: Detector, cells: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """In turns, each row's oddest column, how odd it is, whether it is so on its own, and its expected value.

    A value is odd if it is far from its column's middle, or from what the rest of its row leads one to expect.
    Once named it is blanked, since beside one wild value all that move with it would seem odd too.
    """
    points, ellipse, rows = detector.points(cells), detector.ellipse, np.arange(len(cells))
    precision, centre = ellipse.precision.values, ellipse.centre.values
    spreads = np.sqrt(np.linalg.inv(precision).diagonal())
    for _ in range(MOST_REASONS):
        filled, known = ellipse.filled(points), ~np.isnan(points)
        excess = (filled - centre) @ precision / precision.diagonal()
        alone, beside = abs(filled - centre) / spreads, abs(excess) * np.sqrt(precision.diagonal())
        oddness = np.maximum(alone, beside) * known
        at = rows, oddness.argmax(axis=1)
        yield at[1], oddness[at], alone[at] >= np.minimum(_EXTREME, 0.75 * beside[at]), (filled - excess)[at]
        points[at] = np.nan


def _amount(amount: Amount, value: float, alone: bool, expected: float) -> str:
    usual = amount.typical if alone else amount.unscaled(expected)
    side = (("early", "late") if amount.column.temporal else ("low", "high"))[bool(value > usual)]
    if alone:
        return f"is {side} at {amount.text(value)} (typical {amount.roughly(usual)})"
    return (
        f"is {side} for this row at {amount.text(value)} (its other values suggest {amount.roughly(usual)})"
    )


def _level(category: Category, place: int) -> str:
    if place == len(category.keys):
        return "has a value that is rare or new"
    share = category.counts[place] / sum(category.counts)
    what = f"“{category.levels[place]}”" if place < len(category.keys) else "missing"
    return f"is {what} ({percent(share)} of rows)"
