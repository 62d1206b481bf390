"""What the endpoint takes and gives for one model."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dm_lib.core.expr import Call, Const, Expr, reads
from dm_lib.core.table import Column, ColumnType, fold, unique_names
from dm_lib.evaluate.policy import Policy
from dm_lib.model.model import Model
from dm_lib.model.scored import NOTE, PREDICTION, score_columns
from dm_lib.model.task import ManyClasses
from dm_lib.project.project import Project

MOST_ROWS = 10_000
MOST_BYTES = 20_000_000
DECISION = Column("decision", "text")

Row = tuple[object, ...]
"""A value for each input, in order and of its type, or None."""

_EXAMPLES: dict[ColumnType, object] = {
    "integer": 1,
    "number": 1.5,
    "text": "text",
    "boolean": True,
    "date": "2024-01-31",
    "timestamp": "2024-01-31T09:30:00Z",
}
_ANY_LENGTH = 1e15


@dataclass(frozen=True)
class Contract:
    name: str
    model: Model
    key: str | None
    deployment: str | None = None
    version: int | None = None
    policy: Policy | None = None
    """The deployed policy, if it can decide about a row without seeing the rest of a list."""

    @classmethod
    def of(cls, project: Project) -> "Contract":
        """For the champion; or for the selected model, if none is deployed."""
        candidate, line = project.deployments.scorer, project.deployments.line
        model = project.modeling.model(candidate)
        if not (live := line.champion):
            return cls(candidate.name, model, candidate.design.key)
        policy = live.body.policy if _decides_by_row(live.body.policy, model) else None
        return cls(candidate.name, model, candidate.design.key, line.name, line.number(live), policy)

    @property
    def identity(self) -> dict[str, object]:
        return {"model": self.name, "deployment": self.deployment, "version": self.version}

    @property
    def label(self) -> str:
        if self.deployment is None:
            return f"the selected model, {self.name}"
        return f"version {self.version} of “{self.deployment}”, {self.name}"

    @cached_property
    def inputs(self) -> tuple[Column, ...]:
        """The model's, and each row's value if the decision rests on that."""
        own, value = self.model.inputs, self.policy and self.policy.value_column
        if not value or any(fold(column.name) == fold(value) for column in own):
            return own
        return (*own, Column(value, "number"))

    @cached_property
    def outputs(self) -> tuple[Column, ...]:
        """Named as `dm score` names them."""
        task = self.model.task
        columns = [PREDICTION] * isinstance(task, ManyClasses) + score_columns(task)
        if self.model.population:
            (note,) = unique_names([NOTE.name], (column.name for column in columns))
            columns.append(Column(note, NOTE.type))
        return (*columns, *[DECISION] * bool(self.policy))

    @property
    def example(self) -> dict[str, object]:
        """A row of placeholders, which owe nothing to the data. It passes a simple population filter."""
        passing = _passing(self.model.population.test) if self.model.population else {}
        return {
            column.name: passing[column.name]
            if _suits(passing.get(column.name), column)
            else _EXAMPLES[column.type]
            for column in self.inputs
        }

    def results(self, rows: list[Row], scores: np.ndarray) -> list[dict[str, object]]:
        """Each row's outputs. An ineligible row has only its note."""
        task, population = self.model.task, self.model.population
        columns = [[task.classes[n] for n in scores.argmax(axis=1)]] if isinstance(task, ManyClasses) else []
        columns += np.atleast_2d(scores.T).tolist()
        blanks = np.isnan(task.ranked(scores)).tolist()
        cells = [[None if blank else v for v, blank in zip(c, blanks, strict=True)] for c in columns]
        if population:
            cells.append([f"Not eligible: {population.formula}" if blank else None for blank in blanks])
        if self.policy:
            cells.append(self._decisions(self.policy, rows, task.ranked(scores)))
        names = [column.name for column in self.outputs]
        return [dict(zip(names, each, strict=True)) for each in zip(*cells, strict=True)]

    def _decisions(self, policy: Policy, rows: list[Row], ranked: np.ndarray) -> list[str | None]:
        values = None
        if policy.value_column:
            place = [fold(column.name) for column in self.inputs].index(fold(policy.value_column))
            values = np.array([row[place] for row in rows], float)
            values[np.isinf(values)] = np.nan
        priorities, _ = policy.apply(ranked, values)
        (act, leave), cutoff = policy.terms.decisions, math.inf if policy.cutoff is None else policy.cutoff
        return [None if math.isnan(each) else act if each >= cutoff else leave for each in priorities]


def _decides_by_row(policy: Policy, model: Model) -> bool:
    """A fixed depth, a budget and a capacity all apply to a whole list. An amount needs economics."""
    if policy.fixed_depth is not None:
        return False
    return policy.economics.deepest(_ANY_LENGTH) == 1 if policy.economics else bool(model.task.classes)


def _passing(test: Expr) -> dict[str, object]:
    """Values that meet the test's comparisons of a column with a constant."""
    match test:
        case Call("and" | "or", (left, right)):
            return _passing(right) | _passing(left)
        case Call("equals", (Call("tidy", (left,)), Call("tidy", (right,)))):
            return _passing(Call("equals", (left, right)))
        case Call("equals" | "at_most", (other, Const(value)) | (Const(value), other)):
            return dict.fromkeys(reads(other), value)
        case Call("less", (other, Const(int(limit) | float(limit)))):
            return dict.fromkeys(reads(other), limit - 1)
        case Call("less", (Const(int(limit) | float(limit)), other)):
            return dict.fromkeys(reads(other), limit + 1)
    return {}


def _suits(value: object, column: Column) -> bool:
    return type(value) in (int, float) if column.numeric else type(value) is str and column.type == "text"
