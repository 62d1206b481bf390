"""The values that make a row unusual, in the table's own words."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dm_lib.core import sql
from dm_lib.core.words import percent
from dm_lib.discover.anomalies.detector import Detector
from dm_lib.discover.axes import Category
from dm_lib.discover.space import Space

MOST_REASONS = 3
NOTABLE = 2.0  # standard deviations
_EXTREME = 3.0
_BLANK = "\x1f{}\x1f"  # stands for a value that the model does not list
_LONGEST = 80


class Oddest(NamedTuple):
    """For each row, the place of its oddest column, and how odd the value is.

    If it is odd only beside the rest of its row, `partner` is the column that says so most; otherwise −1.
    """

    place: np.ndarray
    oddness: np.ndarray
    partner: np.ndarray
    expected: np.ndarray


def reasons(detector: Detector, cells: np.ndarray) -> list[str]:
    """For each row, up to three values, the oddest first. They must go through `completed` before being shown."""
    said = [list[str]() for _ in cells]
    for turn, found in enumerate(oddest(detector, cells)):
        for row in np.flatnonzero(found.oddness > (NOTABLE if turn else 0)):
            place, partner, expected = found.place[row], found.partner[row], found.expected[row]
            said[row].append(_reason(detector.space, cells[row], place, partner, expected))
    return ["; ".join(each) for each in said]


def completed(space: Space, said: str, table: str) -> str:
    """SQL that writes each unlisted value from the rows called `table` into the reasons that `said` gives."""
    for place, category in enumerate(space.categories, len(space.amounts)):
        value = f"left({table}.{sql.name(category.column.name)}::VARCHAR, {_LONGEST})"
        said = f"replace({said}, {sql.literal(_BLANK.format(place))}, coalesce({value}, ''))"
    return said


def oddest(detector: Detector, cells: np.ndarray) -> Iterator[Oddest]:
    """Each row's oddest value, then its next oddest, and so on.

    A value is odd if it is far from its column's middle, or from what the rest of its row leads one to expect.
    Once named it is blanked, since beside one wild value all that move with it would seem odd too.
    """
    points, ellipse, rows = detector.points(cells), detector.ellipse, np.arange(len(cells))
    precision, centre = ellipse.precision.values, ellipse.centre.values
    spreads = np.sqrt(np.linalg.inv(precision).diagonal())
    links = precision - np.diag(precision.diagonal())
    for _ in range(MOST_REASONS):
        filled, known = ellipse.filled(points), ~np.isnan(points)
        excess = (filled - centre) @ precision / precision.diagonal()
        alone, beside = abs(filled - centre) / spreads, abs(excess) * np.sqrt(precision.diagonal())
        oddness = np.maximum(alone, beside) * known
        at = rows, oddness.argmax(axis=1)
        pulls = abs(links[at[1]]) * spreads * known
        itself = (alone[at] >= np.minimum(_EXTREME, 0.75 * beside[at])) | ~pulls.any(axis=1)
        yield Oddest(at[1], oddness[at], np.where(itself, -1, pulls.argmax(axis=1)), (filled - excess)[at])
        points[at] = np.nan


def _reason(space: Space, row: np.ndarray, place: int, partner: int, expected: float) -> str:
    axis, value = space.axes[place], float(row[place])
    if isinstance(axis, Category):
        return f"{axis.column.name} {_level(axis, int(value), _BLANK.format(place))}"
    usual = axis.typical if partner < 0 else axis.unscaled(expected)
    side = (("early", "late") if axis.column.temporal else ("low", "high"))[bool(value > usual)]
    said = f"{axis.column.name} is {side} at {axis.text(value)}"
    if partner < 0:
        return f"{said} (typical {axis.roughly(usual)})"
    other = space.amounts[partner]
    return f"{said}, given {other.column.name} {other.text(float(row[partner]))} (expected {axis.roughly(usual)})"


def _level(category: Category, place: int, blank: str) -> str:
    if place == len(category.keys):
        return f"is “{blank}” (rare or new)"
    share = category.counts[place] / sum(category.counts)
    what = f"“{category.levels[place]}”" if place < len(category.keys) else "missing"
    return f"is {what} ({percent(share)} of rows)"
