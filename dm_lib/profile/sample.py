"""Some rows of a table as arrays, and their bins, for the measures that compare columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.table import Column, Relation
from dm_lib.profile.bins import MISSING, date_text, value_text


@dataclass(frozen=True)
class Bins:
    codes: np.ndarray  # each row's position in `labels`
    labels: Sequence[str]


@dataclass(frozen=True)
class Variable:
    """Numbers, seconds from 1970, or positions in `levels`; NaN where missing."""

    column: Column
    values: np.ndarray
    levels: Sequence[str] | None = None

    @property
    def name(self) -> str:
        return self.column.name

    @cached_property
    def ascending(self) -> np.ndarray:
        return np.sort(self.values[~np.isnan(self.values)])

    def binned(self, most: int) -> Bins:
        """Every level, or about `most` bins of equal depth. The last bin holds the missing."""
        missing = np.isnan(self.values)
        if self.levels is not None:
            return Bins(np.where(missing, len(self.levels), self.values).astype(int), [*self.levels, MISSING])
        ends = _bin_ends(self.ascending, most)
        lows, highs = self.ascending[ends[:-1]], self.ascending[ends[1:] - 1]
        codes = np.where(missing, len(lows), highs.searchsorted(self.values))
        return Bins(codes, [*map(self._span, lows, highs), MISSING])

    def commonest(self, most: int, bins: int = 0) -> np.ndarray:
        """Each row's bin, numbered from the fullest. All after the first `most` share one number."""
        codes = self.binned(bins).codes
        places = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
        return np.asarray(np.minimum(places, most)[codes])

    def text(self, value: float) -> str:
        return date_text(value) if self.column.temporal else value_text(value)

    def _span(self, low: float, high: float) -> str:
        if self.column.temporal and high - low < 86_400 and low % 86_400:
            return " to ".join(dict.fromkeys(date_text(end // 1, time=True) for end in (low, high)))
        return " to ".join(dict.fromkeys(map(self.text, (low, high))))


def _bin_ends(ascending: np.ndarray, most: int) -> np.ndarray:
    """Where each bin starts, then where the last ends. A value that could fill a bin has its own."""
    rows = len(ascending)
    runs = np.flatnonzero(np.r_[True, ascending[1:] != ascending[:-1], True][: rows + 1])
    if len(runs) - 1 <= most:
        return runs
    heavy = np.flatnonzero(np.diff(runs) >= rows / most)
    fixed = np.unique([0, *runs[heavy], *runs[heavy + 1], rows])
    depth = max(1, (rows - np.diff(runs)[heavy].sum()) / max(most - len(heavy), most / 2))
    wanted = [np.linspace(a, b, max(1, round((b - a) / depth)) + 1) for a, b in pairwise(fixed)]
    return np.unique(runs[runs.searchsorted(np.concatenate(wanted).round())])


def fetch(db: Db, relation: Relation, extra: Sequence[str] = ()) -> tuple[list[Variable], list[np.ndarray]]:
    """The relation's columns, and the numeric expressions in `extra`."""
    selected = [*map(_selected, relation.columns), *(f"({expression})::DOUBLE" for expression in extra)]
    listed = ", ".join(f"{expression} AS c{i}" for i, expression in enumerate(selected))
    arrays = db.arrow(f"SELECT {listed} FROM {relation.sql}").columns
    variables = []
    for column, array in zip(relation.columns, arrays, strict=False):
        if column.numeric or column.temporal:
            values = array.to_numpy()
            variables.append(Variable(column, np.where(np.isfinite(values), values, np.nan)))
        else:
            coded = array.dictionary_encode().combine_chunks()
            codes = coded.indices.to_numpy(zero_copy_only=False).astype(float)
            variables.append(Variable(column, codes, coded.dictionary.to_pylist()))
    return variables, [array.to_numpy() for array in arrays[len(variables) :]]


def _selected(column: Column) -> str:
    name = sql.name(column.name)
    if column.temporal:
        return f"epoch({name})"
    return f"{name}::{'DOUBLE' if column.numeric else 'VARCHAR'}"


def ranks(values: np.ndarray) -> np.ndarray:
    """Ranks from 0 to 1, shared among ties. NaN stays NaN."""
    known = ~np.isnan(values)
    _, places, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    result = np.full(len(values), np.nan)
    result[known] = (counts.cumsum() - counts / 2)[places] / known.sum()
    return result
