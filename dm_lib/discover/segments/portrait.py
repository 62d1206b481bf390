"""What sets each segment apart from the population, in figures and in words."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from dm_lib.core.table import fold
from dm_lib.core.words import percent, series
from dm_lib.discover.axes import Amount, Category
from dm_lib.discover.segments.layout import common_levels
from dm_lib.discover.space import Survey
from dm_lib.profile.bins import MISSING

TELLING = 0.3  # a lean that is worth a mention
LEAST_PORTRAYED = 3  # the figures of fewer rows would be somebody’s own values
TOO_FEW = "too few"
_IN_NAME, _IN_DESCRIPTION = 2, 4
_NAME_LENGTH = 45


class Facet(Struct, frozen=True, kw_only=True):
    """An amount's median, or one level's share, as text: in the population and in each segment.

    `leans` are the segments' means less the population's, in the population's standard deviations.
    """

    column: str
    level: str | None
    used: bool  # whether the column helped to form the segments
    dated: bool = False
    overall: str
    values: tuple[str, ...]
    leans: tuple[float, ...]

    @property
    def title(self) -> str:
        return self.column if self.level is None else f"{self.column}: {self.level}"

    def trait(self, segment: int) -> str:
        """Such as `high spend`."""
        if self.level is not None:
            return f"no {self.column}" if self.level == MISSING else f"{self.column} {self.level}"
        words = ("early", "late") if self.dated else ("low", "high")
        return f"{words[self.leans[segment] > 0]} {self.column}"

    def evidence(self, segment: int) -> str:
        if self.values[segment] == TOO_FEW:
            return self.trait(segment)
        lead = "median " * (self.level is None)
        return f"{self.trait(segment)} ({lead}{self.values[segment]} against {self.overall})"


def facets(sample: Survey, groups: np.ndarray, used: bool) -> Iterator[Facet]:
    """`groups` gives the segment of each of the sample's first rows, and leaves none empty."""
    members = [groups == group for group in range(groups.max() + 1)]
    space, cells = sample.space, sample.cells[: len(groups)]
    for amount, values, scaled in zip(space.amounts, cells.T, space.held(cells).T, strict=False):
        yield _of_amount(amount, values, scaled, members, used)
    for category, places in space.places(cells):
        yield from _of_levels(category, places, members, used)


def names(found: Sequence[Facet], segments: int) -> list[str]:
    """A different name for each segment."""

    def name(segment: int, traits: int) -> str:
        words = [facet.trait(segment) for facet in _telling(found, segment)[:traits]]
        while len(words) > 1 and len(", ".join(words)) > _NAME_LENGTH:
            words.pop()
        return _sentence(" ".join(", ".join(words).split()) or "near the average")[:_NAME_LENGTH].strip()

    def clashing(given: list[str]) -> list[bool]:
        return [[*map(fold, given)].count(fold(each)) > 1 for each in given]

    short = [name(segment, _IN_NAME) for segment in range(segments)]
    longer = [name(n, _IN_NAME + clash) for n, clash in enumerate(clashing(short))]
    return [longer[n] + f" ({n + 1})" * clash for n, clash in enumerate(clashing(longer))]


def description(found: Sequence[Facet], segment: int) -> str:
    traits = [facet.evidence(segment) for facet in _telling(found, segment)[:_IN_DESCRIPTION]]
    return _sentence(series(traits) or "close to the population in every column") + "."


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def _telling(found: Sequence[Facet], segment: int) -> list[Facet]:
    """The most telling facet of each column, the strongest first. A level tells only by being commoner."""
    best: dict[str, Facet] = {}
    for facet in sorted(found, key=lambda facet: -abs(facet.leans[segment])):
        lean = facet.leans[segment] if facet.level is not None else abs(facet.leans[segment])
        if facet.used and lean >= TELLING:
            best.setdefault(facet.column, facet)
    return list(best.values())


def _portrayed(values: Sequence[str], members: Sequence[np.ndarray]) -> tuple[str, ...]:
    return tuple(
        v if rows.sum() >= LEAST_PORTRAYED else TOO_FEW for v, rows in zip(values, members, strict=True)
    )


def _of_amount(
    amount: Amount, values: np.ndarray, scaled: np.ndarray, members: Sequence[np.ndarray], used: bool
) -> Facet:
    medians, leans, typical = [], [], amount.typical
    for rows in (rows & ~np.isnan(values) for rows in members):
        median, lean = (float(np.median(values[rows])), float(scaled[rows].mean())) if rows.any() else (0, 0)
        medians.append(amount.roughly(median) if rows.any() else MISSING)
        # A lean that the median does not show would contradict the figures beside it.
        leans.append(round(lean, 3) if lean * (median - typical) > 0 else 0.0)
    return Facet(
        column=amount.column.name,
        level=None,
        used=used,
        dated=amount.column.temporal,
        overall=amount.roughly(typical),
        values=_portrayed(medians, members),
        leans=tuple(leans),
    )


def _of_levels(
    category: Category, places: np.ndarray, members: Sequence[np.ndarray], used: bool
) -> Iterator[Facet]:
    for place in common_levels(category):
        has = places == place
        overall, shares = float(has.mean()), [float(has[rows].mean()) for rows in members]
        yield Facet(
            column=category.column.name,
            level=category.labels[place],
            used=used,
            overall=percent(overall, 0),
            values=_portrayed([percent(share, 0) for share in shares], members),
            leans=tuple(round((share - overall) / float(has.std() or 1), 3) for share in shares),
        )
