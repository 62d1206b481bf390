"""The records of goals other than prediction. Like those in `records`, they are the stored format.

A goal's own settings are held as plain values, and its results as files, so that the catalog can be read
without loading any goal.
"""

from typing import Any

from msgspec import Struct

from dm_lib.access.actor import Role
from dm_lib.monitor.verdict import Verdict
from dm_lib.prepare.population import Population
from dm_lib.store.catalog import Opinion
from dm_lib.store.snapshots import StoredTable


class GoalChoice(Struct, frozen=True, tag="goal"):
    goal: str


class Bar(Struct, frozen=True):
    """A success criterion: the worst value of a measure that will do."""

    measure: str
    value: float


class GoalCriteria(Struct, frozen=True, tag="goal criteria"):
    goal: str
    bars: tuple[Bar, ...]


class GoalSetup(Struct, frozen=True, kw_only=True, tag="goal set-up"):
    """A table, its columns' roles, and the filter that `rows` of its rows pass."""

    goal: str
    source: int
    settings: dict[str, Any]
    population: Population | None
    rows: int
    prepared_file: str


class KeptTable(Struct, frozen=True):
    table: StoredTable
    private: bool


class GoalModel(Struct, frozen=True, kw_only=True, tag="goal model"):
    setup: int
    name: str
    title: str
    method: dict[str, Any]
    model_file: str
    assessment_file: str
    measures: dict[str, float | None]
    tables: dict[str, KeptTable]
    reference_file: str | None
    """The watched inputs as they were in training, if the goal watches any."""


class GoalSelection(Struct, frozen=True, tag="goal selection"):
    model: str


class GoalNames(Struct, frozen=True, tag="goal names"):
    model: str
    names: tuple[str, ...]


class GoalComment(Opinion, frozen=True, tag="goal comment"):
    model: str
    text: str


class GoalSignOff(Opinion, frozen=True, kw_only=True, tag="goal sign-off"):
    model: str
    approved: bool
    reason: str
    role: Role


class GoalDeployment(Struct, frozen=True, tag="goal deployment"):
    model: str
    approval: int | None


class GoalBatch(Struct, frozen=True, kw_only=True, tag="goal batch"):
    """New rows that a model checked. Those of a broken feed have no figures."""

    model: str
    name: str
    digest: str
    rows: int
    verdict: Verdict
    figures_file: str | None
    drift_file: str | None
    remarks: tuple[str, ...]
    carried_file: str | None = None


class GoalRepeat(Struct, frozen=True, tag="goal repeat"):
    """A batch's rows were loaded again."""

    batch: int
