"""Conditions on a model's features, in the table's own column names and units.

The fitted recipe is run over each input's distinct values. A condition on a feature is then a choice among
those values, whatever the steps did. So the words are exact for the rows that they were made from.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.table import Relation
from dm_lib.explain.variables import Dates, Levels, Numbers, Variable
from dm_lib.model.families.rules import Condition
from dm_lib.model.model import Model, matrices
from dm_lib.prepare.recipe import FittedRecipe, conform, plain

Clause = Condition | Sequence[Condition]
"""A condition, or several of which any will do. An empty one is passed over."""

_MOST_NAMED = 50


@dataclass(frozen=True)
class _Reading:
    """A feature's value for a gap in the variable, and then for each of the variable's values."""

    variable: Variable
    feature: np.ndarray


@dataclass(frozen=True)
class Wording:
    _readings: tuple[_Reading, ...]

    @classmethod
    def of(cls, db: Db, model: Model, raw_sample: Relation) -> "Wording":
        """A feature keeps its own name if it has several inputs, or jumps about too much to list."""
        recipe, origins = model.recipe, model.recipe.origins
        variables, probes = _probes(db, plain(conform(raw_sample, recipe.inputs), ()))
        single = {n: variables[min(raw)] for n, raw in enumerate(origins.values()) if len(raw) == 1}
        probed = _features(db, recipe, probes, {n: len(each.values) + 1 for n, each in single.items()})
        readings = {n: _Reading(single[n], x) for n, x in probed.items() if _traceable(single[n], x)}
        rest = {n: None for n in range(len(origins)) if n not in readings}
        for n, x in _features(db, recipe, raw_sample, rest).items():
            name, values = list(origins)[n], np.unique(x[~np.isnan(x)])
            own = Numbers(
                name + " (as prepared)" * (name in variables), values.tolist(), np.isnan(x).any().item()
            )
            readings[n] = _Reading(own, np.append(np.nan, values))
        return cls(tuple(readings[n] for n in range(len(origins))))

    def within(self, feature: int, low: float | None, high: float | None, missing: bool) -> str:
        """`low < feature <= high`, with its gaps if `missing`. None or an infinity is no bound."""
        reading = self._readings[feature]
        return reading.variable.says(Condition(feature, low, high, missing).admits(reading.feature))

    def together(self, clauses: Iterable[Clause]) -> list[str]:
        """Phrases that all hold, one for each column. A column that is not narrowed is left out."""
        merged: dict[Variable, np.ndarray] = {}
        mixed = []
        for clause in clauses:
            choices = self._choices([clause] if isinstance(clause, Condition) else clause)
            if len(choices) > 1:
                mixed.append(f"({' or '.join(each.says(choice) for each, choice in choices.items())})")
            else:
                merged |= {each: choice & merged.get(each, True) for each, choice in choices.items()}
        return [
            each.says(choice) for each, choice in merged.items() if not each.excludes_none(choice)
        ] + mixed

    def _choices(self, any_of: Sequence[Condition]) -> dict[Variable, np.ndarray]:
        choices: dict[Variable, np.ndarray] = {}
        for condition in any_of:
            reading = self._readings[condition.feature]
            choices[reading.variable] = condition.admits(reading.feature) | choices.get(
                reading.variable, False
            )
        return choices


def _probes(db: Db, rows: Relation) -> tuple[dict[str, Variable], Relation]:
    """The columns as variables, and rows that hold a gap and then each one's values, side by side."""
    found = {
        column: db.arrow(f"SELECT DISTINCT {sql.name(column.name)} FROM {rows.sql} ORDER BY 1").column(0)
        for column in rows.columns
    }
    variables, padded, longest = dict[str, Variable](), {}, max(map(len, found.values()))
    for column, distinct in found.items():
        kind, values = (
            Numbers if column.numeric else Dates if column.temporal else Levels,
            distinct.drop_null(),
        )
        variables[column.name] = kind(column.name, values.to_pylist(), bool(distinct.null_count))
        # Short columns repeat their last value, since a look-up that misses is slow.
        own = pa.concat_arrays([pa.nulls(1, values.type), *values.chunks])
        padded[column.name] = own.take(np.minimum(np.arange(longest + 1), len(values)))
    db.register("probes", pa.table(padded))
    return variables, Relation("probes", rows.columns)


def _features(
    db: Db, recipe: FittedRecipe, raw: Relation, lengths: Mapping[int, int | None]
) -> dict[int, np.ndarray]:
    """The first so many values of some of the features."""
    if not lengths:
        return {}
    prepared = recipe.apply(raw)
    wanted = Relation(prepared.sql, tuple(prepared.columns[n] for n in lengths))
    matrix = np.concatenate([np.empty((0, len(lengths))), *matrices(db, wanted)])
    return {n: x[:length].copy() for (n, length), x in zip(lengths.items(), matrix.T, strict=True)}


def _traceable(variable: Variable, feature: np.ndarray) -> bool:
    """Whether any band of the feature is a few stretches of the variable, or a short list of its values."""
    x = feature[1:]
    if len(x) - np.unique(x, return_counts=True)[1].max(initial=0) <= _MOST_NAMED:
        return True
    steps = np.sign(np.diff(x[~np.isnan(x)]))
    return not isinstance(variable, Levels) and int(np.count_nonzero(np.diff(steps[steps != 0]))) <= 2
