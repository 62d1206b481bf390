"""A column's values, and the words for any choice among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from dm_lib.core.rounding import roundest
from dm_lib.core.words import series

_MOST_LISTED = 25


@dataclass(frozen=True, eq=False)
class Variable:
    """`values` are distinct and in order. A choice has a truth value for a gap, then one for each of them."""

    name: str
    values: Sequence[Any]
    has_gaps: bool

    def says(self, choice: np.ndarray) -> str:
        gap, chosen = self.has_gaps and choice[0], choice[1:]
        if not chosen.any():
            return f"{self.name} is {'missing' if gap else 'none of the values seen'}"
        if chosen.all():
            return f"{self.name} is {'anything' if self.excludes_none(choice) else 'not missing'}"
        within, without = self._phrases(chosen), self._phrases(~chosen)
        if len(within) > max(2, len(without)) or self._all_but_points(chosen):
            known = "missing or " if gap else "known and " * self.has_gaps
            return f"{self.name} is {known}not {series(without, 'or', _MOST_LISTED)}"
        return f"{self.name} is {series(within, 'or', _MOST_LISTED)}" + ", or missing" * bool(gap)

    def excludes_none(self, choice: np.ndarray) -> bool:
        return bool(choice[0 if self.has_gaps else 1 :].all())

    def _phrases(self, chosen: np.ndarray) -> list[str]:
        raise NotImplementedError

    def _all_but_points(self, chosen: np.ndarray) -> bool:
        return False


class Levels(Variable):
    def _phrases(self, chosen: np.ndarray) -> list[str]:
        """Spellings that differ in case or outer spaces are named once, unless they are told apart."""
        others = {level.strip().lower() for level in compress(self.values, ~chosen)}
        named: dict[str, str] = {}
        for level in compress(self.values, chosen):
            tidy = level.strip().lower()
            if tidy in others or tidy in ("", "missing"):
                named[level] = f"“{level}”"
            else:
                named.setdefault(tidy, level.strip())
        return list(named.values())


class Ordered(Variable):
    def _phrases(self, chosen: np.ndarray) -> list[str]:
        return [self._span(start, end) for start, end in _runs(chosen)]

    def _all_but_points(self, chosen: np.ndarray) -> bool:
        """Whether the choice is long stretches with single values left out between them."""
        lengths = np.diff(_runs(~chosen))
        return bool(chosen[0] and chosen[-1] and (lengths == 1).all() and chosen.sum() > len(lengths) + 1)

    def _span(self, start: int, end: int) -> str:
        raise NotImplementedError


class Dates(Ordered):
    def _span(self, start: int, end: int) -> str:
        first, last = _moment(self.values[start]), _moment(self.values[end - 1])
        if end - start == 1:
            return first
        if start == 0:
            return f"before {_moment(self.values[end])}"
        return f"{first} or later" if end == len(self.values) else f"{first} to {last}"


class Numbers(Ordered):
    def _span(self, start: int, end: int) -> str:
        if end - start == 1:
            return _figure(self.values[start])
        if start == 0:
            high, starts_next = self._cut(end)
            return f"{'under' if starts_next else 'at most'} {_figure(high)}"
        low, included = self._cut(start)
        lower = f"{'at least' if included else 'over'} {_figure(low)}"
        if end == len(self.values):
            return lower
        high, starts_next = self._cut(end)
        if self._whole:
            return f"{_figure(low + (not included))} to {_figure(high - starts_next)}"
        return f"{lower} and {'under' if starts_next else 'at most'} {_figure(high)}"

    def _cut(self, place: int) -> tuple[float, bool]:
        """The roundest number between a value and the one before, and whether it is that value itself."""
        cut = roundest(float(self.values[place - 1]), float(self.values[place]))
        return cut, bool(cut == self.values[place])

    @cached_property
    def _whole(self) -> bool:
        values = np.asarray(self.values)
        return bool(((values % 1 == 0) & (np.abs(values) < 2**52)).all())


def _runs(chosen: np.ndarray) -> list[list[int]]:
    """The start and end of each unbroken stretch."""
    runs: list[list[int]] = (
        np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2).tolist()
    )
    return runs


def _figure(value: float) -> str:
    """Every digit. Years and codes of four digits go without a separator."""
    return format(float(value) + 0, "," if abs(value) >= 10_000 else "").removesuffix(".0").replace("-", "−")


def _moment(value: datetime) -> str:
    return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
